"""Searching as a robot does: with cold caches, and with filters. Every engine is called from Python."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any

import dormouse
import numpy as np

from .curves import TARGETS, Ours, speeds_at_targets
from .datasets import DataSet, K, Truth
from .measure import Bench, one_core, print_ranges, print_table, times
from .peers import RIVALS, cached_index, open_peer
from .peers.databases import QdrantEdge
from .search import OURS, fastest, saved_curves
from .stores import indexed_store, new_store

TICK_SECONDS, TICKS = 0.1, 40
COLD_PEERS = 3  # the fastest of `search`
EVICTING_BYTES = 128 << 20
GROUPS = (2, 20, 1000)  # Each row is in one of so many, at random, and each query asks for another.


def cold_seconds(calls: dict[str, Callable[[np.ndarray], object]], queries: np.ndarray) -> dict[str, float]:
    """They take turns. Before each call the caches are filled with other data, and the tick is waited out."""
    other, taken = np.zeros(EVICTING_BYTES, np.uint8), {name: list[float]() for name in calls}
    for query in queries[np.linspace(0, len(queries) - 1, TICKS).astype(int)]:
        for name, call in calls.items():
            due = time.perf_counter() + TICK_SECONDS
            other += 1
            time.sleep(max(0, due - time.perf_counter()))
            fresh, start = query.copy(), time.perf_counter()
            call(fresh)
            taken[name].append(time.perf_counter() - start)
    return {name: median(each) for name, each in taken.items()}


def compare_cold(bench: Bench, sets: Sequence[DataSet]) -> None:
    """Each engine has the least effort at which `search` found it to meet the last target."""
    rows, leads = [], []
    for data in sets:
        curves = saved_curves(bench, data)
        names = [name for _, name in fastest(curves, RIVALS, TARGETS[-1])[:COLD_PEERS]]
        with dormouse.open(indexed_store(bench, data), read_only=True) as store, one_core():
            calls: dict[str, Callable[[np.ndarray], object]] = {
                OURS: partial(store.recall, "visual", k=K, recall=curves[OURS][-1].effort)
            }
            for name in names:
                search, effort = open_peer(name, data).search, curves[name][-1].effort
                calls[name] = partial(lambda search, effort, query: search(query[None], K, effort), search, effort)
            theirs = cold_seconds(calls, data.load("query"))
        ours = theirs.pop(OURS)
        leads.append(min(theirs.values()) / ours if theirs else None)
        peers = ", ".join(f"{name} {seconds * 1e6:.0f}" for name, seconds in theirs.items())
        rows.append([data.name, f"{ours * 1e6:.0f}", peers or "-", f"**{times(leads[-1])}**"])
    title = f"One query every 100 ms with cold caches, at recall {TARGETS[-1]} or more: median µs"
    print_table(title, ["", OURS, "The peers that can insert and are fastest when warm", "Over the best"], rows)
    print_ranges({"Over the best peer that can insert": leads})


class FilteredQdrant(QdrantEdge):
    """With a payload index for each field, made before the graph so that it gets their extra edges."""

    full_scan_kilobytes = 10_000  # Its default, below which it scans the matches.

    def __init__(self, groups: dict[int, np.ndarray]) -> None:
        self.groups, self.count = groups, GROUPS[0]

    def fill(self, shard: Any, base: np.ndarray) -> None:
        qe = self.lib
        for count in self.groups:
            shard.update(qe.UpdateOperation.create_field_index(f"of{count}", qe.PayloadSchemaType.Keyword))
        payloads = ({f"of{count}": str(it[row]) for count, it in self.groups.items()} for row in range(len(base)))
        points = [qe.Point(row, base[row].tolist(), payload) for row, payload in enumerate(payloads)]
        shard.update(qe.UpdateOperation.upsert_points(points))

    def condition(self, query: int) -> Any:
        match = self.lib.MatchValue(str(query % self.count))
        return self.lib.Filter(must=[self.lib.FieldCondition(f"of{self.count}", match=match)])


def qdrants(data: DataSet, groups: dict[int, np.ndarray]) -> list[FilteredQdrant]:
    """At its default, and set to walk its graph for all but the fewest matches."""
    peers, base, metric = [FilteredQdrant(groups), FilteredQdrant(groups)], data.load("base"), data.metric
    peers[1].full_scan_kilobytes = 1000
    for peer in peers:
        name = f"qdrant-edge-filtered-{peer.full_scan_kilobytes}"
        peer.load(base.shape[1], metric, cached_index(name, data, partial(peer.build, base, metric)))
    return peers


def compare_filters(bench: Bench, sets: Sequence[DataSet]) -> None:
    rows = []
    for data in sets:
        base, queries, rng = data.load("base"), data.load("query")[:300], np.random.default_rng(0)
        groups = {count: rng.permutation(len(base)) % count for count in GROUPS}
        peers = qdrants(data, groups)
        with new_store(bench.scratch("tags.mem"), data) as store:
            tags = [[f"{it[row]} of {count}" for count, it in groups.items()] for row in range(len(base))]
            store.remember_many({"visual": base}, tags=tags)
            store.compact()
            for count, group in groups.items():
                members = (np.flatnonzero(group == at % count) for at in range(len(queries)))
                pairs = zip(members, queries[:, None], strict=True)
                truth = Truth([Truth.find(base, query, data.metric, kept).rows[0] for kept, query in pairs])
                asked = [{"tag": f"{at % count} of {count}"} for at in range(len(queries))]
                ours, theirs = speeds_at_targets(Ours(store, asked), queries, truth), []
                for peer in peers:
                    peer.count = count
                    theirs.append(speeds_at_targets(peer, queries.copy(), truth))
                cells = []
                for one, *others in zip(ours, *theirs, strict=True):
                    one, best = one or np.nan, max(it or 0 for it in others) or np.nan
                    cells += [f"{1e6 / one:.0f}", f"{1e6 / best:.0f}", f"**{one / best:.1f}×**"]
                rows.append([f"{data.name}, {100 / count:g}%", *cells])
    header = [text for target in TARGETS for text in (f"Dormouse at {target}", "Qdrant Edge", "Speed")]
    print_table("Filtered search: µs a query, at a measured recall@10", ["Rows that pass", *header], rows)
