"""The Python package, beside its peers and beside the same calls from Rust."""

import statistics
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE
from typing import NamedTuple

import dormouse

from .curves import TARGETS, OneByOne, Ours, RustSearcher, speed_at, trace
from .datasets import DataSet, K
from .measure import Bench, one_core, print_table, ratio_text, seconds
from .peers import CLOSEST_PEERS, open_peer
from .search import fastest, peers_for
from .stores import indexed_store, new_store

SEARCH_ROUNDS, LOAD_ROUNDS = 41, 7
Cells = dict[str, str]  # of one column, by the title of their row


class Comparison(NamedTuple):
    """Queries a second at one target: ours, and those of the best peer, if any reaches it."""

    ours: float
    theirs: float | None = None
    peer: str = ""

    @property
    def lead(self) -> float | None:
        return self.ours / self.theirs if self.theirs else None

    def __str__(self) -> str:
        peer = f"{self.peer} {1e6 / self.theirs:.1f} µs" if self.theirs else "no peer reaches it"
        return f"**{ratio_text(self.lead)}** ({1e6 / self.ours:.1f} µs; {peer})"


def beside_peers(bench: Bench, data: DataSet, store: dormouse.Store) -> list[Comparison]:
    """Every engine gets one call from Python for each query."""
    queries, truth = data.load("query"), data.truth()
    peers = {name: OneByOne(open_peer(name, data)) for name in peers_for(bench, data) if name in CLOSEST_PEERS}
    with one_core():
        ours = trace(Ours(store), queries, truth)
        curves = {name: trace(peer, queries, truth) for name, peer in peers.items()}
    comparisons = []
    for target in TARGETS:
        speed, ranked = speed_at(ours, target), fastest(curves, peers, target)
        assert speed, "an exact search meets every target"
        comparisons.append(Comparison(speed, *ranked[0]) if ranked else Comparison(speed))
    return comparisons


def single_recall(bench: Bench, data: DataSet, store: dormouse.Store) -> Cells:
    return {
        f"One `recall` at a measured {target}: speed over the best peer that can insert": str(comparison)
        for target, comparison in zip(TARGETS, beside_peers(bench, data, store), strict=True)
    }


def time_over_rust(ours: Callable[[], float], rust: Callable[[], float], rounds: int, count: int) -> str:
    """The two take turns, so that a change in the machine's load falls on both."""
    pairs = [(ours(), rust()) for _ in range(rounds + 1)][1:]
    ratio = statistics.median(python / rust for python, rust in pairs)
    return f"**{ratio:.2f}** ({1e6 * statistics.median(python for python, _ in pairs) / count:.1f} µs a row)"


def batch_recall(bench: Bench, data: DataSet, store: dormouse.Store) -> Cells:
    queries, rust = data.load("query"), RustSearcher(bench.command("search-many", store.path, data.path("query")))

    def compare(recall: float) -> str:
        return time_over_rust(
            lambda: seconds(lambda: store.recall_many("visual", queries, K, recall=recall, threads=1)),
            lambda: rust.run(queries, recall)[1],
            SEARCH_ROUNDS,
            len(queries),
        )

    return {f"`recall_many` at {recall}: time over Rust's": compare(recall) for recall in TARGETS}


def batch_load(bench: Bench, data: DataSet) -> Cells:
    base = data.load("base")
    job = subprocess.Popen(bench.command("loads", data.path("base")), stdin=PIPE, stdout=PIPE, text=True)

    def ours() -> float:
        with new_store(bench.scratch("load.mem"), data, background=False) as store:
            return seconds(lambda: store.remember_many({"visual": base}))

    def rust() -> float:
        assert job.stdin and job.stdout
        print(bench.scratch("load.mem"), file=job.stdin, flush=True)
        return float(job.stdout.readline())

    with job, ThreadPoolExecutor(1) as pool:
        rows = {"`remember_many`: time over Rust's `remember_rows`": time_over_rust(ours, rust, LOAD_ROUNDS, len(base))}
        pool.submit(int).result()  # Starts the pool's thread, which then idles.
        rows["The same with other threads alive, so with a copy"] = time_over_rust(ours, rust, LOAD_ROUNDS, len(base))
        job.communicate()
    return rows


def compare_python(bench: Bench, sets: Sequence[DataSet]) -> None:
    columns = []
    for data in sets:
        with dormouse.open(indexed_store(bench, data), read_only=True) as store:
            recalls = single_recall(bench, data, store) | batch_recall(bench, data, store)
            columns.append(recalls | batch_load(bench, data))
    rows = [[row, *(column[row] for column in columns)] for row in columns[0]]
    print_table("From Python", ["", *(data.name for data in sets)], rows)
