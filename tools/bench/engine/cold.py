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
from .peers import CLOSEST_PEERS, open_peer
from .peers.base import Peer
from .search import OURS, fastest, saved_curves
from .stores import indexed_store

TICK_SECONDS, TICKS = 0.1, 40
COLD_PEERS = 3  # Only those that were fastest in the table `search` are timed.
CACHE_FLUSH_BYTES = 128 << 20


def cold_seconds(calls: dict[str, Callable[[np.ndarray], object]], queries: np.ndarray) -> dict[str, float]:
    """The engines take turns. Before each call, other data pushes them out of the caches."""
    other, taken = np.zeros(CACHE_FLUSH_BYTES, np.uint8), {name: list[float]() for name in calls}
    for query in queries[np.linspace(0, len(queries) - 1, TICKS).astype(int)]:
        for name, call in calls.items():
            due = time.perf_counter() + TICK_SECONDS
            other += 1
            time.sleep(max(0, due - time.perf_counter()))
            fresh, start = query.copy(), time.perf_counter()
            call(fresh)
            taken[name].append(time.perf_counter() - start)
    return {name: median(each) for name, each in taken.items()}


def search_one(peer: Peer, effort: float, query: np.ndarray) -> np.ndarray:
    return peer.search(query[None], K, effort)


def compare_cold(bench: Bench, sets: Sequence[DataSet]) -> None:
    """Each engine gets the least effort that met the highest recall target in the table `search`."""
    rows, leads = [], []
    for data in sets:
        curves = saved_curves(bench, data)
        names = [name for _, name in fastest(curves, CLOSEST_PEERS, TARGETS[-1])[:COLD_PEERS]]
        with dormouse.open(indexed_store(bench, data), read_only=True) as store, one_core():
            calls: dict[str, Callable[[np.ndarray], object]] = {
                OURS: partial(store.recall, "visual", k=K, recall=curves[OURS][-1].effort)
            }
            for name in names:
                calls[name] = partial(search_one, open_peer(name, data), curves[name][-1].effort)
            theirs = cold_seconds(calls, data.load("query"))
        ours = theirs.pop(OURS)
        leads.append(min(theirs.values()) / ours if theirs else None)
        peers = ", ".join(f"{name} {seconds * 1e6:.0f}" for name, seconds in theirs.items())
        rows.append([data.name, f"{ours * 1e6:.0f}", peers or "-", f"**{ratio_text(leads[-1])}**"])
    title = f"One query every 100 ms with cold caches, at recall {TARGETS[-1]} or more: median µs"
    print_table(title, ["", OURS, "The peers that can insert and are fastest when warm", "Over the best"], rows)
    print_ranges({"Over the best peer that can insert": leads})
