"""Searching as a robot does: one query a tick, with cold caches. Every engine is called from Python."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median

import dormouse
import numpy as np

from .curves import TARGETS
from .datasets import DataSet, K
from .measure import Bench, one_core, print_ranges, print_table, ratio_text
from .peers import CLOSEST_PEERS, F32_PEERS, open_peer
from .peers.base import Call
from .search import OURS, fastest, saved_curves
from .stores import indexed_store

TICK_SECONDS, TICKS = 0.1, 40
# The peers that were fastest in the table `search` are timed, and always hnswlib, which has the least code to load.
COLD_PEERS, ALWAYS_TIMED = 3, "hnswlib"
CACHE_FLUSH_BYTES = 128 << 20

Prepare = Callable[[np.ndarray], Call]  # It is given a matrix of one row.


def cold_seconds(engines: dict[str, Prepare], queries: np.ndarray) -> dict[str, float]:
    """The engines take turns. Before each call, other data pushes them out of the caches."""
    other, taken = np.zeros(CACHE_FLUSH_BYTES, np.uint8), {name: list[float]() for name in engines}
    for query in queries[np.linspace(0, len(queries) - 1, TICKS).astype(int), None]:
        for name, prepare in engines.items():
            due, call = time.perf_counter() + TICK_SECONDS, prepare(query)
            other += 1
            time.sleep(max(0, due - time.perf_counter()))
            start = time.perf_counter()
            call()
            taken[name].append(time.perf_counter() - start)
    return {name: median(each) for name, each in taken.items()}


def prepare_ours(store: dormouse.Store, query: np.ndarray, effort: float) -> Call:
    return partial(store.recall, "visual", query[0], K, recall=effort)


def compare_cold(bench: Bench, sets: Sequence[DataSet]) -> None:
    """Each engine gets the least effort that met the highest recall target in the table `search`."""
    rows, leads = [], []
    for data in sets:
        curves = saved_curves(bench, data)
        ranked = [name for _, name in fastest(curves, [*CLOSEST_PEERS, *F32_PEERS], TARGETS[-1])]
        names = [name for place, name in enumerate(ranked) if place < COLD_PEERS or name == ALWAYS_TIMED]
        with dormouse.open(indexed_store(bench, data), read_only=True) as store, one_core():
            engines: dict[str, Prepare] = {OURS: partial(prepare_ours, store, effort=curves[OURS][-1].effort)}
            for name in names:
                engines[name] = partial(open_peer(name, data).prepare, effort=curves[name][-1].effort)
            theirs = cold_seconds(engines, data.load("query"))
        ours = theirs.pop(OURS)
        leads.append(min(theirs.values()) / ours if theirs else None)
        peers = ", ".join(f"{name} {seconds * 1e6:.0f}" for name, seconds in theirs.items())
        rows.append([data.name, f"{ours * 1e6:.0f}", peers or "-", f"**{ratio_text(leads[-1])}**"])
    title = f"One query every 100 ms with cold caches, at recall {TARGETS[-1]} or more: median µs"
    print_table(title, ["", OURS, "Peers that can insert", "Over the best"], rows)
    print_ranges({"Over the best peer that can insert": leads})
