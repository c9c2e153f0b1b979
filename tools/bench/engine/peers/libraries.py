"""The peers that are index libraries, with no database around them."""

from pathlib import Path

import numpy as np

from ..datasets import Metric
from .base import Peer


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

    def search(self, queries: np.ndarray, k: int, effort: float) -> np.ndarray:
        self.index.set_ef(effort)
        return self.index.knn_query(queries, k, num_threads=1)[0]


class Faiss(Peer):
    module = "faiss"

    def build(self, base: np.ndarray, metric: Metric, folder: Path) -> None:
        self.lib.omp_set_num_threads(1)
        distance = self.lib.METRIC_L2 if metric == "l2" else self.lib.METRIC_INNER_PRODUCT
        index = self.lib.index_factory(base.shape[1], "HNSW32,SQ8,Refine(SQfp16)", distance)
        self.lib.downcast_index(index.base_index).hnsw.efConstruction = 200
        index.train(base)
        index.add(base)
        self.lib.write_index(index, str(folder / "index"))

    def load(self, dim: int, metric: Metric, folder: Path) -> None:
        self.lib.omp_set_num_threads(1)
        self.index = self.lib.read_index(str(folder / "index"))
        self.graph = self.lib.downcast_index(self.index.base_index)

    def search(self, queries: np.ndarray, k: int, effort: float) -> np.ndarray:
        """Rescores spare candidates, up to 2k in all: SQ8 alone can stop short of recall 0.99."""
        self.graph.hnsw.efSearch, self.index.k_factor = effort, min(effort / k, 2)
        return (self.index if effort > k else self.graph).search(queries, k)[1]


class Usearch(Peer):
    module = "usearch.index"

    def build(self, base: np.ndarray, metric: Metric, folder: Path) -> None:
        """The library picks the processor's fastest float type; its i8 stops short of the targets."""
        distance = "ip" if metric == "dot" else "l2sq"
        index = self.lib.Index(ndim=base.shape[1], metric=distance, connectivity=16, expansion_add=200)
        index.add(np.arange(len(base)), base, threads=1)
        index.save(str(folder / "index"))

    def load(self, dim: int, metric: Metric, folder: Path) -> None:
        self.index = self.lib.Index.restore(str(folder / "index"))

    def search(self, queries: np.ndarray, k: int, effort: float) -> np.ndarray:
        self.index.expansion_search = effort
        return self.index.search(queries, k, threads=1).keys.reshape(len(queries), -1)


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

    def search(self, queries: np.ndarray, k: int, effort: float) -> np.ndarray:
        return self.index.search(self.widened(queries), k, effort, num_threads=1)[0]


class SymphonyQg(RabitqHnsw):
    """It uses L2 for rows of unit length, since its recall with the inner product is far lower."""

    kind, bits, updatable = "SymqgIndex", 32, False
