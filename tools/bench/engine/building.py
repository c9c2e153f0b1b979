"""What an index costs: the first build, a night among near-copies, and RAM."""

from collections.abc import Sequence
from pathlib import Path

import dormouse
import numpy as np

from .datasets import DataSet, K
from .measure import Bench, in_new_process, print_ranges, print_table, ram_bytes, ratio_text, seconds
from .peers.libraries import Hnswlib
from .stores import indexed_store, unindexed_store

NIGHT_ROWS = 16_000
NOISES = (0.01, 0.001)  # The noise of a near-copy, relative to the standard deviation of its values.


def build_hnswlib(data: DataSet, folder: Path) -> tuple[float, int]:
    """The seconds, and the bytes of RAM beyond those of Python and the rows."""
    peer, metric, base = Hnswlib(), data.metric, data.load("base")
    _ = peer.lib  # Importing it is not measured.
    before = ram_bytes("VmRSS")
    return seconds(lambda: peer.build(base, metric, folder)), ram_bytes("VmHWM") - before


def compare_build(bench: Bench, sets: Sequence[DataSet]) -> None:
    rows, leads = [], []
    for data in sets:
        ours = bench.job("index", unindexed_store(bench, data))
        their_seconds, their_ram = in_new_process(build_hnswlib, data, bench.scratch("hnswlib"))
        leads.append(their_seconds / ours["seconds"])
        taken = [f"{ours['seconds']:.1f}", f"{their_seconds:.1f}", f"**{ratio_text(leads[-1])}**"]
        sizes = [f"{ours['ram_bytes'] / 1e6:.0f}", f"{their_ram / 1e6:.0f}", f"**{ours['ram_bytes'] / their_ram:.2f}**"]
        rows.append([data.name, *taken, *sizes])
    header = ["", "Dormouse, s", "hnswlib, s", "Speed", "Dormouse, MB", "hnswlib, MB", "Share of its RAM"]
    print_table("Building the index on one thread", header, rows)
    print_ranges({"Speed over hnswlib": leads})


def night_seconds(bench: Bench, data: DataSet, rows: np.ndarray) -> float:
    modalities = {"visual": (rows.shape[1], data.metric)}
    with dormouse.open(bench.scratch("night.mem"), modalities, background=False, threads=1) as store:
        store.remember_many({"visual": rows})
        return seconds(store.nrem)


def compare_nights(bench: Bench, sets: Sequence[DataSet]) -> None:
    rows, costs = [], []
    for data in sets:
        varied = data.load("base")[:NIGHT_ROWS]
        first, second = np.array_split(varied, 2)
        jitter = second[0].std() * np.random.default_rng(0).standard_normal(second.shape, np.float32)
        usual = night_seconds(bench, data, varied)
        parked = [night_seconds(bench, data, np.vstack([first, second[0] + noise * jitter])) for noise in NOISES]
        costs += [taken / usual for taken in parked]
        rows.append(
            [data.name, f"{usual:.2f}", *(f"{taken:.2f} (**{ratio_text(taken / usual)}**)" for taken in parked)]
        )
    header = ["", "Varied", *(f"Half are copies of one, with {noise:.1%} noise" for noise in NOISES)]
    print_table(f"A first night of up to {NIGHT_ROWS:,} memories on one thread: s", header, rows)
    print_ranges({"Time over a night on varied data": costs})


def ram_of_store(path: Path, queries: np.ndarray) -> tuple[float, float]:
    """Bytes for each memory once it is open, and after the queries, which may have filled caches."""
    before = ram_bytes("VmRSS")
    with dormouse.open(path, read_only=True) as store:
        opened = ram_bytes("VmRSS")
        for query in queries:
            store.recall("visual", query, K)
        return (opened - before) / len(store), (ram_bytes("VmRSS") - before) / len(store)


def measure_ram(bench: Bench, sets: Sequence[DataSet]) -> None:
    rows = []
    for data in sets:
        queries = data.load("query")
        sizes = in_new_process(ram_of_store, indexed_store(bench, data), queries)
        rows.append([data.name, str(queries[0].nbytes), *(f"{size:.0f}" for size in sizes)])
    print_table("RAM for each memory: bytes", ["", "Its vector as f32", "Just opened", "After the queries"], rows)
