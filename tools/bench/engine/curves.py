"""Speed against recall.

Every engine has a setting that trades speed for recall, called its effort here. Raising the effort step by step gives
a curve, and engines are compared where their curves cross the same measured recall.
"""

import json
import subprocess
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import dormouse
import numpy as np

from .datasets import K, Truth
from .peers.base import Peer, Searcher, padded

TARGETS = (0.95, 0.99)
# Dormouse's effort is the recall that it is asked for.
ASKED_RECALLS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.9995, 1.0)
REPEATS, REPEAT_SECONDS = 5, 0.3

Speeds = list[float | None]  # queries a second at each target, if it is reached


class Point(NamedTuple):
    effort: float
    recall: float
    speed: float  # queries a second


class RustSearcher(Searcher):
    """A Rust job that holds an index and the queries. For each effort that it is sent, it times all of them."""

    def __init__(self, command: list[str]) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, queries: np.ndarray, effort: float) -> tuple[np.ndarray, float]:
        assert self.process.stdin and self.process.stdout
        print(effort, file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        return padded(answer["rows"], K), answer["seconds"]

    def __del__(self) -> None:
        self.process.communicate()


class OursFromRust(RustSearcher):
    efforts, pass_seconds_max = ASKED_RECALLS, np.inf


class Ours(Searcher):
    """One call from Python for each query. `options` apply to every query, and `per_query` adds some for each."""

    efforts, pass_seconds_max = ASKED_RECALLS, np.inf

    def __init__(self, store: dormouse.Store, per_query: Sequence[dict[str, Any]] = (), **options: Any) -> None:
        self.store, self.per_query, self.options = store, per_query, options

    def run(self, queries: np.ndarray, effort: float) -> tuple[np.ndarray, float]:
        search = self.store.recall
        shared: dict[str, Any] = self.options | {"recall": effort}
        calls = [
            (row, shared | self.per_query[number] if self.per_query else shared) for number, row in enumerate(queries)
        ]
        start = time.perf_counter()
        answers = [search("visual", row, K, **options) for row, options in calls]
        taken = time.perf_counter() - start
        return padded([[hit.id - 1 for hit in hits] for hits in answers], K), taken


class OneByOne(Searcher):
    """One call of a peer for each query, as a matrix of one row."""

    def __init__(self, peer: Peer) -> None:
        self.peer = peer

    def run(self, queries: np.ndarray, effort: float) -> tuple[np.ndarray, float]:
        calls = [self.peer.prepare(row, effort) for row in queries[:, None]]
        start = time.perf_counter()
        answers = [call() for call in calls]
        taken = time.perf_counter() - start
        return np.concatenate([self.peer.rows(answer) for answer in answers]), taken


def best_speed(searcher: Searcher, queries: np.ndarray, effort: float) -> float:
    """The best of a few passes, or of fewer if they are slow. An earlier pass must have warmed the caches."""
    passes: list[float] = []
    while len(passes) < REPEATS and sum(passes) < REPEAT_SECONDS:
        passes.append(searcher.run(queries, effort)[1])
    return len(queries) / min(passes)


def trace(searcher: Searcher, queries: np.ndarray, truth: Truth) -> list[Point]:
    """Raises the effort until the highest target is met. The points on either side of a target get several passes."""
    step = -(-len(queries) // (searcher.max_queries or len(queries)))
    queries, truth = np.ascontiguousarray(queries[::step]), Truth(truth.rows[::step])
    curve: list[Point] = []
    for effort in searcher.efforts:
        recall = truth.recall(searcher.run(queries, effort)[0])  # This pass also warms the caches.
        before = max((point.recall for point in curve), default=0)
        if any(before < target <= recall for target in TARGETS):
            point = Point(effort, recall, best_speed(searcher, queries, effort))
            if curve:
                searcher.run(queries, curve[-1].effort)
                curve[-1] = curve[-1]._replace(speed=best_speed(searcher, queries, curve[-1].effort))
        else:
            point = Point(effort, recall, len(queries) / searcher.run(queries, effort)[1])
        curve.append(point)
        if recall >= TARGETS[-1] or len(queries) / point.speed > searcher.pass_seconds_max:
            break
    return curve


def speed_at(curve: Sequence[Point], target: float) -> float | None:
    """Interpolates log speed against measured recall, between the efforts on either side of the target."""
    for number, above in enumerate(curve):
        if above.recall >= target:
            if number == 0:
                return above.speed
            below = curve[number - 1]
            spare = (above.recall - target) / (above.recall - below.recall)
            return float(above.speed * max(below.speed / above.speed, 1) ** spare)
    return None


def speeds_at_targets(searcher: Searcher, queries: np.ndarray, truth: Truth) -> Speeds:
    curve = trace(searcher, queries, truth)
    return [speed_at(curve, target) for target in TARGETS]
