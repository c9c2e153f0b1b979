"""The peers that are index libraries, with no database around them."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..datasets import K, Metric
from .base import Call, Peer, rescored_share


class Hnswlib(Peer):
    module = "hnswlib"

    def build(self, base: np.ndarray, metric: Metric, folder: Path) -> None:
        index = self.lib.Index("l2" if metric == "l2" else "ip", base.shape[1])
        index.init_index(len(base), M=16, ef_construction=200)
        index.add_items(base, num_threads=1)
        index.save_index(str(folder / "index"))

    def load(self, dim: int, metric: Metric, folder: Path) -> None:
        self.index = self.lib.Index("l2" if metric == "l2" else "ip", dim)
        self.index.load_index(str(folder / "index"))

    def prepare(self, queries: np.ndarray, effort: float) -> Call:
        self.index.set_ef(effort)
        return partial(self.index.knn_query, queries, K, num_threads=1)

    def rows(self, answer: Any) -> np.ndarray:
        return answer[0]


class Faiss(Peer):
    module, factory = "faiss", "HNSW32,SQ8,Refine(SQfp16)"

    def graph_of(self, index: Any) -> Any:
        return self.lib.downcast_index(index.base_index)

    def build(self, base: np.ndarray, metric: Metric, folder: Path) -> None:
        self.lib.omp_set_num_threads(1)
        distance = self.lib.METRIC_L2 if metric == "l2" else self.lib.METRIC_INNER_PRODUCT
        index = self.lib.index_factory(base.shape[1], self.factory, distance)
        self.graph_of(index).hnsw.efConstruction = 200
        index.train(base)
        index.add(base)
        self.lib.write_index(index, str(folder / "index"))

    def load(self, dim: int, metric: Metric, folder: Path) -> None:
        self.lib.omp_set_num_threads(1)
        self.index = self.lib.read_index(str(folder / "index"))
        self.graph = self.graph_of(self.index)

    def prepare(self, queries: np.ndarray, effort: float) -> Call:
        self.graph.hnsw.efSearch, self.index.k_factor = effort, rescored_share(effort)
        return partial((self.index if effort > K else self.graph).search, queries, K)

    def rows(self, answer: Any) -> np.ndarray:
        return answer[1]


class FaissF32(Faiss):
    factory = "HNSW32,Flat"

    def graph_of(self, index: Any) -> Any:
        return index

    def prepare(self, queries: np.ndarray, effort: float) -> Call:
        self.index.hnsw.efSearch = effort
        return partial(self.index.search, queries, K)


class Usearch(Peer):
    module = "usearch.index"
    dtype: str | None = None  # The library picks the processor's fastest float. Its i8 stops short of the targets.

    def build(self, base: np.ndarray, metric: Metric, folder: Path) -> None:
        distance = "ip" if metric == "dot" else "l2sq"
        index = self.lib.Index(
            ndim=base.shape[1], metric=distance, dtype=self.dtype, connectivity=16, expansion_add=200
        )
        index.add(np.arange(len(base)), base, threads=1)
        index.save(str(folder / "index"))

    def load(self, dim: int, metric: Metric, folder: Path) -> None:
        self.index = self.lib.Index.restore(str(folder / "index"))

    def prepare(self, queries: np.ndarray, effort: float) -> Call:
        self.index.expansion_search = effort
        return partial(self.index.search, queries, K, threads=1)

    def rows(self, answer: Any) -> np.ndarray:
        return answer.keys.reshape(-1, K)


class UsearchF32(Usearch):
    dtype = "f32"


class RabitqHnsw(Peer):
    module, kind, bits = "rabitqlib", "HnswIndex", 9
    width_min = 64

    def widened(self, rows: np.ndarray) -> np.ndarray:
        """The library refuses narrow rows, and columns of zeros change no distance."""
        missing = self.width_min - rows.shape[1]
        return np.hstack([rows, np.zeros((len(rows), missing), np.float32)]) if missing > 0 else rows

    def build(self, base: np.ndarray, metric: Metric, folder: Path) -> None:
        base = self.widened(base)
        settings = {"nbits": self.bits, "metric": "ip" if metric == "dot" else "l2", "ef_construction": 200, "seed": 0}
        index = getattr(self.lib, self.kind)(base.shape[1], **settings)
        index.add(base, num_threads=1)
        index.save(folder / "index")

    def load(self, dim: int, metric: Metric, folder: Path) -> None:
        self.index = getattr(self.lib, self.kind).load(folder / "index")

    def prepare(self, queries: np.ndarray, effort: float) -> Call:
        return partial(self.index.search, self.widened(queries), K, effort, num_threads=1)

    def rows(self, answer: Any) -> np.ndarray:
        return answer[0]


class SymphonyQg(RabitqHnsw):
    """It uses L2 for rows of unit length, since its recall with the inner product is far lower."""

    kind, bits, updatable = "SymqgIndex", 32, False
