"""The data sets on disk, and their true neighbours. `sets/` tells how each is made.

A set is NAME_base.npy, the rows to store, and NAME_query.npy. Other kinds of query are NAME_query-KIND.npy.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

QUERIES, K = 1000, 10
TIE = 1e-12  # Distances that differ by this share or less are equal but for float64's rounding.

Metric = Literal["l2", "cosine", "dot"]


@dataclass(frozen=True)
class DataSet:
    """Any other set can be timed by putting its base and query files in the folder."""

    name: str
    folder: Path

    def path(self, part: str) -> Path:
        return self.folder / f"{self.name}_{part}.npy"

    def load(self, part: str) -> np.ndarray:
        return np.load(self.path(part))

    @cached_property
    def metric(self) -> Metric:
        """The dot product if the name ends in -dot, cosine if the rows have unit length, and otherwise L2."""
        if self.name.endswith("-dot"):
            return "dot"
        base = self.load("base")
        return "cosine" if np.allclose(np.einsum("ij,ij->i", base, base), 1, atol=2e-3) else "l2"

    def query_parts(self) -> list[str]:
        others = sorted(self.folder.glob(f"{self.name}_query-*.npy"))
        return ["query", *(path.stem.removeprefix(f"{self.name}_") for path in others)]

    def truth(self, part: str = "query", kept: np.ndarray | None = None) -> "Truth":
        return Truth.find(self.load("base"), self.load(part), self.metric, kept)

    def make(self) -> "DataSet":
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self.path("query").exists():
            from . import sets  # Its libraries start threads, which a run that only measures can do without.

            if self.name not in sets.MAKERS:
                raise SystemExit(f"{self.path('query')} is missing; only {', '.join(sets.MAKERS)} can be made")
            sets.write(self.name, self.folder)
        return self


@dataclass(frozen=True)
class Truth:
    """For each query, the rows that count as found: its K nearest, and any that tie with the last of them."""

    rows: list[set[int]]

    @staticmethod
    def find(
        base: np.ndarray,
        queries: np.ndarray,
        metric: Metric,
        kept: np.ndarray | None = None,
        passing: np.ndarray | None = None,
    ) -> "Truth":
        """Compares in float64 with every row, or with the row numbers in `kept`.

        `passing` has a mask of those rows for each query, where each has a filter of its own.
        """
        kept = np.arange(len(base)) if kept is None else kept
        base, queries = base[kept].astype(np.float64), queries.astype(np.float64)
        if metric == "cosine":
            base, queries = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (base, queries))
        if metric == "l2":  # A column with a large offset would drown the others in the squares below.
            base, queries = base - base.mean(0), queries - base.mean(0)
        half_squares = (base * base).sum(1) / 2 if metric == "l2" else 0
        rows: list[set[int]] = []
        for batch in np.array_split(queries, max(1, len(queries) // 100)):
            for distances in half_squares - batch @ base.T:  # These sort as the true distances do.
                if passing is not None:
                    distances[~passing[len(rows)]] = np.inf
                last = np.partition(distances, K - 1)[K - 1]
                rows.append(set(kept[distances <= last + TIE * abs(last)].tolist()))
        return Truth(rows)

    def recall(self, found: np.ndarray) -> float:
        """A row that is given twice counts once."""
        answers = zip(self.rows, found[:, :K].tolist(), strict=True)
        return sum(len(true.intersection(answer)) for true, answer in answers) / (K * len(found))
