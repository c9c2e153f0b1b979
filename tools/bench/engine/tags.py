"""Recall among the memories that have a tag, from Python, beside Qdrant Edge."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .curves import TARGETS, Ours, speeds_at_targets
from .datasets import DataSet, K, Truth
from .measure import Bench, print_table
from .peers import cached_index
from .peers.databases import QDRANT_SCAN_KILOBYTES, QdrantEdge
from .stores import new_store

# The rows are split at random into 2 groups, again into 20, and again into 1,000. Each group has a tag.
GROUP_COUNTS = (2, 20, 1000)
QUERIES = 300
# Dormouse copies the codes of a filter that repeats. These passes keep that from happening halfway through a curve.
WARMING_PASSES = 20

Groups = dict[int, np.ndarray]  # For each count of groups, the group of each row.


class QdrantWithTags(QdrantEdge):
    """Its payload indexes are made before the graph, so that the graph gets their extra edges."""

    def __init__(self, groups: Groups, full_scan_kilobytes: int) -> None:
        self.groups, self.full_scan_kilobytes = groups, full_scan_kilobytes
        self.group_count = GROUP_COUNTS[0]  # Which of the splits the queries filter by.

    def fill(self, shard: Any, base: np.ndarray) -> None:
        qdrant = self.lib
        for count in self.groups:
            shard.update(qdrant.UpdateOperation.create_field_index(f"of{count}", qdrant.PayloadSchemaType.Keyword))
        points = [
            qdrant.Point(row, vector.tolist(), {f"of{count}": str(group[row]) for count, group in self.groups.items()})
            for row, vector in enumerate(base)
        ]
        shard.update(qdrant.UpdateOperation.upsert_points(points))

    def condition(self, query: int) -> Any:
        match = self.lib.MatchValue(str(query % self.group_count))
        return self.lib.Filter(must=[self.lib.FieldCondition(f"of{self.group_count}", match=match)])


def open_peers(data: DataSet, groups: Groups) -> list[QdrantWithTags]:
    peers, base = [QdrantWithTags(groups, size) for size in QDRANT_SCAN_KILOBYTES], data.load("base")
    for peer in peers:
        name = f"qdrant-edge-filtered-{peer.full_scan_kilobytes}"
        peer.load(base.shape[1], data.metric, cached_index(name, data, partial(peer.build, base, data.metric)))
    return peers


def compare_tags(bench: Bench, sets: Sequence[DataSet]) -> None:
    rows = []
    for data in sets:
        base, queries, rng = data.load("base"), data.load("query")[:QUERIES], np.random.default_rng(0)
        groups = {count: rng.permutation(len(base)) % count for count in GROUP_COUNTS}
        peers = open_peers(data, groups)
        with new_store(bench.scratch("tags.mem"), data) as store:
            tags = [[f"{group[row]} of {count}" for count, group in groups.items()] for row in range(len(base))]
            store.remember_many({"visual": base}, tags=tags)
            store.compact()
            for count, group in groups.items():
                if len(base) <= K * count:
                    continue
                wanted = np.arange(len(queries)) % count  # Each query asks for the next group.
                truth = Truth.find(base, queries, data.metric, passing=group == wanted[:, None])
                filters = [{"tag": f"{number} of {count}"} for number in wanted]
                searcher = Ours(store, filters)
                for _ in range(WARMING_PASSES):
                    searcher.run(queries, TARGETS[-1])
                ours, theirs = speeds_at_targets(searcher, queries, truth), []
                for peer in peers:
                    peer.group_count = count
                    theirs.append(speeds_at_targets(peer, queries, truth))
                cells = []
                for our_speed, *peer_speeds in zip(ours, *theirs, strict=True):
                    our_speed, best = our_speed or np.nan, max(filter(None, peer_speeds), default=np.nan)
                    cells += [f"{1e6 / our_speed:.0f}", f"{1e6 / best:.0f}", f"**{our_speed / best:.1f}×**"]
                rows.append([f"{data.name}, {100 / count:g}%", *cells])
    header = [text for target in TARGETS for text in (f"Dormouse at {target}", "Qdrant Edge", "Speed")]
    print_table("Recall by a tag: µs a query, at a measured recall@10", ["Rows that pass", *header], rows)
