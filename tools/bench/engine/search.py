"""Queries a second at equal recall, the recall that was asked for, and building."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .datasets import DataSet, K, exact_neighbours
from .measure import Bench, in_new_process, print_table, ram_bytes, seconds
from .peers import PEERS, Hnswlib, Searcher, cached_index, metric_of, open_peer

TARGETS = (0.95, 0.99)
REPEATS = 5
DAY_ROWS = 5000
ASKED_RECALLS = (0.8, 0.85, 0.9, 0.92, 0.94, 0.95, 0.96, 0.97, 0.98, 0.985, 0.99, 0.993, 0.995, 0.998, 1.0)

Speeds = list[float | None]  # queries a second at each target, if it is reached


class RustSearcher(Searcher):
    """A job that holds its index and the queries, and times itself."""

    def __init__(self, command: list[str], efforts: Sequence[float] = Searcher.efforts) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.efforts = efforts

    def run(self, queries: np.ndarray, effort: float) -> tuple[np.ndarray, float]:
        assert self.process.stdin and self.process.stdout
        print(effort, file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        return np.array([(rows + [-1] * K)[:K] for rows in answer["rows"]]), answer["seconds"]

    def __del__(self) -> None:
        self.process.communicate()


def recall(searcher: Searcher, queries: np.ndarray, truth: np.ndarray, effort: float) -> float:
    return float((searcher.run(queries, effort)[0][:, :K, None] == truth[:, None, :]).any(1).mean())


def speed(searcher: Searcher, queries: np.ndarray, effort: float) -> float:
    searcher.run(queries, effort)  # warms the caches, and lets a peer prepare its request
    return len(queries) / min(searcher.run(queries, effort)[1] for _ in range(REPEATS))


def speeds_at_targets(searcher: Searcher, queries: np.ndarray, truth: np.ndarray) -> Speeds:
    """Interpolates log speed against measured recall, between the efforts on either side of each target."""
    queries, truth = queries[: searcher.max_queries], truth[: searcher.max_queries]
    speeds: Speeds = []
    missed = 0.0
    for number, effort in enumerate(searcher.efforts):
        reached = recall(searcher, queries, truth, effort)
        for target in (target for target in TARGETS[len(speeds) :] if reached >= target):
            here = speed(searcher, queries, effort)
            gain = max(speed(searcher, queries, searcher.efforts[number - 1]) / here, 1) if number else 1
            speeds.append(here * gain ** ((reached - target) / (reached - missed)))
        if len(speeds) == len(TARGETS):
            break
        missed = reached
    return speeds + [None] * (len(TARGETS) - len(speeds))


def ours(bench: Bench, store: Path, data: DataSet) -> Searcher:
    return RustSearcher(bench.command("search", store, data.path("query")), ASKED_RECALLS)


def indexed_store(bench: Bench, data: DataSet) -> tuple[Path, float, int]:
    """A new store of the set's rows, and the seconds and RAM that its index took."""
    store = bench.scratch(f"{data.name}.mem")
    bench.job("load", data.path("base"), store)
    built = bench.job("index", store)
    return store, built["seconds"], built["ram_bytes"]


def hnsw_rs(bench: Bench, data: DataSet, base: np.ndarray) -> Searcher:
    indexes = data.folder / "indexes"
    folder = cached_index("hnsw_rs", base, indexes, lambda new: bench.job("hnsw-rs-build", data.path("base"), new))
    return RustSearcher(bench.command("hnsw-rs-search", folder, data.path("query")))


def mid_day_speeds(bench: Bench, data: DataSet, base: np.ndarray, queries: np.ndarray) -> Speeds:
    store, day_rows = bench.scratch("mid-day.mem"), min(DAY_ROWS, len(base) // 2)
    bench.job("mid-day", data.path("base"), store, day_rows)
    kept = np.setdiff1d(np.arange(len(base)), np.arange(0, len(base) - day_rows, 5))
    return speeds_at_targets(ours(bench, store, data), queries, kept[exact_neighbours(base[kept], queries)])


def compare_search(bench: Bench, sets: Sequence[DataSet]) -> None:
    columns: dict[str, Speeds] = {}
    for data in sets:
        base, queries, truth = map(data.load, ("base", "query", "truth"))
        store = indexed_store(bench, data)[0]
        speeds = {"Dormouse": speeds_at_targets(ours(bench, store, data), queries, truth)}
        speeds["Dormouse in mid-day"] = mid_day_speeds(bench, data, base, queries)
        speeds["hnsw_rs"] = speeds_at_targets(hnsw_rs(bench, data, base), queries, truth)
        for name in PEERS:
            speeds[name] = speeds_at_targets(open_peer(name, base, data.folder / "indexes"), queries, truth)
        for name, found in speeds.items():
            columns.setdefault(name, []).extend(found)

    def ratios(name: str, others: list[str]) -> list[str]:
        best = [max(one or 0 for one in column) for column in zip(*(columns[it] for it in others), strict=True)]
        return [f"{one / two:.2f}×" if one and two else "-" for one, two in zip(columns[name], best, strict=True)]

    can_insert = ["hnsw_rs", *(name for name, peer in PEERS.items() if peer.updatable)]
    rows = [[name, *(f"{one / 1000:.3g}" if one else "-" for one in found)] for name, found in columns.items()]
    rows.append(["**Over the best peer that can insert**", *ratios("Dormouse", can_insert)])
    rows.append(["**Over SymphonyQG, which cannot**", *ratios("Dormouse", ["symphonyqg"])])
    rows.append(["**In mid-day, over the best that can insert**", *ratios("Dormouse in mid-day", can_insert)])
    header = ["", *(f"{data.name} at {target}" for data in sets for target in TARGETS)]
    print_table("Search: thousands of queries a second, at a measured recall@10", header, rows)


def check_asked_recall(bench: Bench, sets: Sequence[DataSet]) -> None:
    asked, rows = (0.9, *TARGETS, 0.999, 1.0), []
    for data in sets:
        searcher = ours(bench, indexed_store(bench, data)[0], data)
        queries, truth = data.load("query"), data.load("truth")
        met = [(recall(searcher, queries, truth, one), speed(searcher, queries, one)) for one in asked]
        rows.append([data.name, *(f"{share:.4f} ({rate / 1000:.3g})" for share, rate in met)])
    title = "The recall that was asked for: what is met (thousands of queries a second)"
    print_table(title, ["", *(f"{one:g}" for one in asked)], rows)


def build_hnswlib(base_path: Path, folder: Path) -> tuple[float, int]:
    """Its RAM is counted above that of Python and the rows."""
    peer, base = Hnswlib(), np.load(base_path)
    metric, _ = metric_of(base[:1000]), peer.lib
    before = ram_bytes("VmRSS")
    return seconds(lambda: peer.build(base, metric, folder)), ram_bytes("VmHWM") - before


def compare_build(bench: Bench, sets: Sequence[DataSet]) -> None:
    rows = []
    for data in sets:
        _, our_seconds, our_ram = indexed_store(bench, data)
        their_seconds, their_ram = in_new_process(build_hnswlib, data.path("base"), bench.scratch("hnswlib"))
        times = [f"{our_seconds:.1f}", f"{their_seconds:.1f}", f"**{their_seconds / our_seconds:.1f}×**"]
        sizes = [f"{our_ram / 1e6:.0f}", f"{their_ram / 1e6:.0f}", f"**{our_ram / their_ram:.2f}**"]
        rows.append([data.name, *times, *sizes])
    header = ["", "Dormouse, s", "hnswlib, s", "Speed", "Dormouse, MB", "hnswlib, MB", "Share of its RAM"]
    print_table("Building the index on one thread", header, rows)
