"""What the benchmark asks of an engine."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..datasets import K, Metric

Call = Callable[[], Any]


class Searcher(ABC):
    """An engine whose speed can be traded for recall."""

    # The values to try for the setting that buys recall, cheapest first. For HNSW it is `ef`.
    efforts: Sequence[float] = (6, 8, 10, 12, 14, 17, 20, 24, 30, 40, 50, 64, 80, 100, 128, 160, 200, 256, 384, 512)
    updatable = True  # takes inserts after the build
    max_queries: int | None = None  # a slow one is timed on this many queries only
    pass_seconds_max = 1.0  # after a pass this long, no higher effort is tried

    @abstractmethod
    def run(self, queries: np.ndarray, effort: float) -> tuple[np.ndarray, float]:
        """The row numbers found for each query, and the seconds taken for all."""


class Peer(Searcher):
    """`build` indexes the rows by number into an empty folder; `load` opens that for searching."""

    module: str
    metrics: Sequence[Metric] = ("l2", "cosine", "dot")

    @cached_property
    def lib(self) -> Any:
        return import_module(self.module)

    @abstractmethod
    def build(self, base: np.ndarray, metric: Metric, folder: Path) -> None: ...

    @abstractmethod
    def load(self, dim: int, metric: Metric, folder: Path) -> None: ...

    @abstractmethod
    def prepare(self, queries: np.ndarray, effort: float) -> Call:
        """Applies the settings and makes the arguments. Only the call that it returns is timed."""

    @abstractmethod
    def rows(self, answer: Any) -> np.ndarray:
        """The K row numbers for each query, from the result of such a call."""

    def run(self, queries: np.ndarray, effort: float) -> tuple[np.ndarray, float]:
        call = self.prepare(queries, effort)
        start = time.perf_counter()
        answer = call()
        taken = time.perf_counter() - start
        return self.rows(answer), taken


def rescored_share(effort: float) -> float:
    """How many candidates a peer with 8-bit codes rescores for each hit. The codes alone can miss recall 0.99."""
    return max(1, min(effort / K, 2))


def padded(answers: Sequence[Sequence[int]], k: int) -> np.ndarray:
    """An engine may find fewer than k rows."""
    return np.array([[*answer, *[-1] * k][:k] for answer in answers])
