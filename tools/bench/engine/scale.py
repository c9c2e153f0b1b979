"""All cores, and a million memories."""

import os
import subprocess
from collections.abc import Sequence
from functools import partial

import dormouse
import numpy as np

from .curves import REPEATS
from .datasets import QUERIES, DataSet, K
from .measure import Bench, print_table, seconds
from .stores import unindexed_store
from .synthetic import sheet_rows

MILLION, WIDTH = 1_000_000, 384
DAY_ROWS, NIGHTS = 8 * 3600, 8


def compare_cores(bench: Bench, sets: Sequence[DataSet]) -> None:
    cores, rows = len(os.sched_getaffinity(0)), []
    for data in sets:
        builds = {1: list[float](), cores: list[float]()}
        for threads in 2 * list(builds):
            path = unindexed_store(bench, data)
            builds[threads].append(bench.job("index", path, "--threads", threads)["seconds"])
        with dormouse.open(path, read_only=True) as store:
            search = partial(store.recall_many, "visual", np.tile(data.load("query"), (10, 1)), K)
            pairs = [[seconds(partial(search, threads=threads)) for threads in (1, cores)] for _ in range(REPEATS)]
        one, many = np.min(pairs, 0)
        rows.append(
            [data.name, f"**{one / many / cores:.2f}**", f"**{min(builds[1]) / min(builds[cores]) / cores:.2f}**"]
        )
    print_table(f"On {cores} cores: share of a linear speed-up", ["", "`recall_many`", "Building the index"], rows)


def peak_megabytes(*command: object) -> float:
    """Through GNU time, since a child of this process would inherit its peak."""
    done = subprocess.run(["time", "-f", "%M", *map(str, command)], capture_output=True, check=True)
    return int(done.stderr.split()[-1]) * 1024 / 1e6


def measure_million(bench: Bench, _: Sequence[DataSet]) -> None:
    path, queries = bench.scratch("million.mem"), sheet_rows(QUERIES, WIDTH, 1)
    np.save(bench.scratch("inputs") / "queries.npy", queries)
    with dormouse.open(path, {"visual": (WIDTH, "l2")}, indexes=False, background=False) as store:
        store.remember_many({"visual": sheet_rows(MILLION, WIDTH, 2)})
    built = bench.job("index", path, "--threads", len(os.sched_getaffinity(0)))
    ram = peak_megabytes(bench.program, "recall", path, "--file", bench.work / "scratch/inputs/queries.npy", "--json")
    rows = [
        ["Peak RAM of `recall --file`", f"**{ram:.0f} MB**"],
        ["Peak RAM of a full build", f"{built['ram_bytes'] / 1e6:.0f} MB"],
    ]
    with dormouse.open(path, background=False) as store:
        truth = store.recall_many("visual", queries, K, exact=True)[0]
        for asked in 0.95, 0.99:
            search = partial(store.recall_many, "visual", queries, K, recall=asked, threads=1)
            met = (search()[0][:, :, None] == truth[:, None]).any(1).mean()
            rows.append([f"Recall met for {asked}", f"**{met:.4f}**, in {seconds(search) / QUERIES * 1e6:.0f} µs"])
        nights = []
        for night in range(NIGHTS):
            store.remember_many({"visual": sheet_rows(DAY_ROWS, WIDTH, 3 + night)})
            nights.append(seconds(store.nrem) / built["seconds"])
    rows.append(["A full build", f"{built['seconds']:.1f} s"])
    rows.append(
        [f"Nights after days of {DAY_ROWS:,}, as shares of that", ", ".join(f"{share:.3f}" for share in nights)]
    )
    print_table(f"A million memories of width {WIDTH}", ["", ""], rows)
