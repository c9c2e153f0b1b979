"""Recall under a condition on fields, beside Qdrant Edge and zvec with indexes on the same fields.

Each row has a room and a confidence, at random. A condition asks for a range of confidences, and the narrower ones also
for a room. The peers get their filters made beforehand, and Qdrant Edge gets all queries in one request. Dormouse gets
one call for each query, with the condition's text and parameters.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from .curves import TARGETS, Ours, Speeds, speeds_at_targets
from .datasets import DataSet, K, Truth
from .measure import Bench, one_core, print_ranges, print_table, ratio_text
from .peers import cached_index
from .peers.databases import QDRANT_SCAN_KILOBYTES, QdrantEdge, Zvec
from .stores import new_store

QUERIES, ROOMS = 200, 10
SHARES = (0.5, 0.05, 0.001)


@dataclass(frozen=True)
class Fields:
    rooms: np.ndarray
    confidences: np.ndarray

    @staticmethod
    def make(rows: int) -> "Fields":
        """Each room's confidences are evenly spread, so that a condition passes the share that it is meant to."""
        ranks = np.random.default_rng(0).permutation(rows)
        return Fields(np.char.add("room", (ranks % ROOMS).astype(str)), (ranks + 0.5) / rows)

    def of_row(self, row: int) -> dict[str, Any]:
        return {"room": str(self.rooms[row]), "confidence": float(self.confidences[row])}


@dataclass(frozen=True)
class Condition:
    room: str | None
    low: float
    high: float

    @staticmethod
    def draw(share: float, rng: np.random.Generator) -> "Condition":
        room = f"room{rng.integers(ROOMS)}" if share < 1 / ROOMS else None
        width = share * ROOMS if room else share
        low = rng.uniform(0.001, 1 - width)
        return Condition(room, low, low + width)

    def passes(self, fields: Fields) -> np.ndarray:
        in_range = (fields.confidences >= self.low) & (fields.confidences < self.high)
        return in_range & (fields.rooms == self.room) if self.room else in_range

    def options(self) -> dict[str, Any]:
        where, params = "confidence >= :low and confidence < :high", {"low": self.low, "high": self.high}
        if self.room:
            return {"where": f"room = :room and {where}", "params": {**params, "room": self.room}}
        return {"where": where, "params": params}


class QdrantWithFields(QdrantEdge):
    """Its payload indexes are made before the graph, so that the graph gets their extra edges."""

    def __init__(self, fields: Fields, full_scan_kilobytes: int) -> None:
        self.fields, self.full_scan_kilobytes = fields, full_scan_kilobytes

    def fill(self, shard: Any, base: np.ndarray) -> None:
        qdrant = self.lib
        for name, kind in (("room", qdrant.PayloadSchemaType.Keyword), ("confidence", qdrant.PayloadSchemaType.Float)):
            shard.update(qdrant.UpdateOperation.create_field_index(name, kind))
        points = [qdrant.Point(row, vector.tolist(), self.fields.of_row(row)) for row, vector in enumerate(base)]
        shard.update(qdrant.UpdateOperation.upsert_points(points))

    def set_conditions(self, conditions: Sequence[Condition]) -> None:
        self.conditions = conditions

    def condition(self, query: int) -> Any:
        qdrant, condition = self.lib, self.conditions[query]
        room = [qdrant.FieldCondition("room", match=qdrant.MatchValue(condition.room))] if condition.room else []
        confidence = qdrant.FieldCondition("confidence", range=qdrant.RangeFloat(gte=condition.low, lt=condition.high))
        return qdrant.Filter(must=[*room, confidence])


class ZvecWithFields(Zvec):
    """It has inverted indexes. By default it scans the matches if they are under a tenth of the rows."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields

    def scalar_schemas(self) -> list[Any]:
        zvec = self.lib
        by_range = zvec.InvertIndexParam(enable_range_optimization=True)
        return [
            zvec.FieldSchema("room", zvec.DataType.STRING, index_param=zvec.InvertIndexParam()),
            zvec.FieldSchema("confidence", zvec.DataType.DOUBLE, index_param=by_range),
        ]

    def scalars(self, row: int) -> dict[str, Any]:
        return self.fields.of_row(row)

    def set_conditions(self, conditions: Sequence[Condition]) -> None:
        self.filters = [
            (f"room = '{condition.room}' and " if condition.room else "")
            + f"confidence >= {condition.low} and confidence < {condition.high}"
            for condition in conditions
        ]

    def condition(self, query: int) -> str:
        return self.filters[query]


def open_peers(data: DataSet, fields: Fields) -> dict[str, QdrantWithFields | ZvecWithFields]:
    peers: dict[str, QdrantWithFields | ZvecWithFields] = {"zvec-fields": ZvecWithFields(fields)}
    peers |= {f"qdrant-edge-fields-{size}": QdrantWithFields(fields, size) for size in QDRANT_SCAN_KILOBYTES}
    base = data.load("base")
    for name, peer in peers.items():
        peer.load(base.shape[1], data.metric, cached_index(name, data, partial(peer.build, base, data.metric)))
    return peers


def measure(bench: Bench, data: DataSet) -> Iterator[tuple[str, Speeds, Speeds, Speeds]]:
    """Each case's name, with the speeds of Dormouse, of the better Qdrant Edge, and of zvec."""
    base, queries, rng = data.load("base"), data.load("query"), np.random.default_rng(1)
    queries, fields = queries[:: max(1, len(queries) // QUERIES)], Fields.make(len(base))
    peers = open_peers(data, fields)
    with new_store(bench.scratch("fields.mem"), data) as store:
        store.remember_many({"visual": base}, fields={"room": fields.rooms, "confidence": fields.confidences})
        store.compact()
        for share, kind in product(SHARES, ("fixed", "changing")):
            if share * len(base) <= K:
                continue
            drawn = [Condition.draw(share, rng) for _ in queries]
            conditions = drawn if kind == "changing" else drawn[:1] * len(queries)
            passing = np.array([condition.passes(fields) for condition in conditions])
            truth = Truth.find(base, queries, data.metric, passing=passing)
            for peer in peers.values():
                peer.set_conditions(conditions)
            with one_core():
                ours = speeds_at_targets(Ours(store, [condition.options() for condition in conditions]), queries, truth)
                zvec, *qdrants = (speeds_at_targets(peer, queries, truth) for peer in peers.values())
            qdrant = [best(speeds) for speeds in zip(*qdrants, strict=True)]
            yield f"{data.name}, {100 * share:g}%, {kind}", ours, qdrant, zvec


def best(speeds: Sequence[float | None]) -> float | None:
    return max(filter(None, speeds), default=None)


def compare_conditions(bench: Bench, sets: Sequence[DataSet]) -> None:
    rows, leads = [], []
    for data in sets:
        for name, *engines in measure(bench, data):
            cells = []
            for speeds in zip(*engines, strict=True):
                ours, theirs = speeds[0], best(speeds[1:])
                leads.append(ours / theirs if ours and theirs else None)
                cells += [*(f"{1e6 / speed:.0f}" if speed else "-" for speed in speeds), f"**{ratio_text(leads[-1])}**"]
            rows.append([name, *cells])
    header = [text for target in TARGETS for text in (f"Dormouse at {target}", "Qdrant Edge", "zvec", "Over the best")]
    title = "Recall under a condition on fields: µs a query, at a measured recall@10"
    print_table(title, ["Rows that pass, and parameters", *header], rows)
    print_ranges({"Over the better peer": leads})
