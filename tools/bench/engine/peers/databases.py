"""The peers that are embedded databases."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..datasets import Metric
from .base import Peer, padded

FEW_EFFORTS = (10, 14, 20, 30, 50, 80, 128, 256, 512)  # for the slow peers
# Qdrant Edge scans a filter's matches if they take less than a threshold. It is timed with its default and a lower one.
QDRANT_SCAN_KILOBYTES = (10_000, 1000)


class QdrantEdge(Peer):
    module = "qdrant_edge"
    full_scan_kilobytes = 10

    def fill(self, shard: Any, base: np.ndarray) -> None:
        points = [self.lib.Point(number, row.tolist()) for number, row in enumerate(base)]
        shard.update(self.lib.UpdateOperation.upsert_points(points))

    def condition(self, query: int) -> Any:
        """The filter for the query of this number."""
        return None

    def build(self, base: np.ndarray, metric: Metric, folder: Path) -> None:
        qdrant = self.lib
        shard = qdrant.EdgeShard.create(
            str(folder),
            qdrant.EdgeConfig(
                qdrant.EdgeVectorParams(
                    base.shape[1], qdrant.Distance.Euclid if metric == "l2" else qdrant.Distance.Dot
                ),
                hnsw_config=qdrant.HnswIndexConfig(16, 200, self.full_scan_kilobytes, max_indexing_threads=1),
                quantization_config=qdrant.ScalarQuantizationConfig(
                    qdrant.ScalarType.Int8, memory=qdrant.Memory.Pinned
                ),
                optimizers=qdrant.EdgeOptimizersConfig(
                    default_segment_number=1, indexing_threshold=1, max_segment_size=10**9
                ),
                max_search_threads=1,
                wal_enabled=False,
            ),
        )
        self.fill(shard, base)
        shard.optimize()
        if shard.info().indexed_vectors_count < len(base):
            raise RuntimeError("Qdrant Edge left rows out of its HNSW index")
        shard.flush()
        shard.close()

    def load(self, dim: int, metric: Metric, folder: Path) -> None:
        self.shard, self.queries, self.setting = self.lib.EdgeShard.load(str(folder)), np.empty(0), (0, 0.0)

    def search(self, queries: np.ndarray, k: int, effort: float) -> np.ndarray:
        """A repeated call with the same array object reuses its request, so making that is not timed."""
        if queries is not self.queries or (k, effort) != self.setting:
            qdrant, self.queries, self.setting = self.lib, queries, (k, effort)
            codes = qdrant.QuantizationSearchParams(rescore=effort > k, oversampling=max(1, min(effort / k, 2)))
            params = qdrant.SearchParams(hnsw_ef=effort, quantization=codes)
            self.request = qdrant.QueryBatchRequest(
                [
                    qdrant.QueryRequest(
                        k,
                        query=qdrant.Query.Nearest(row),
                        filter=self.condition(number),
                        params=params,
                        with_payload=False,
                        with_vector=False,
                    )
                    for number, row in enumerate(queries.tolist())
                ]
            )
        return padded([[hit.id for hit in hits] for hits in self.shard.query_batch(self.request)], k)


class SqliteVec(Peer):
    """An exact scan. It runs through APSW, since many builds of Python's `sqlite3` cannot load extensions."""

    module, efforts, max_queries = "sqlite_vec", (0,), 10
    metrics = ("l2", "cosine")

    def build(self, base: np.ndarray, metric: Metric, folder: Path) -> None:
        self.load(base.shape[1], metric, folder)
        with self.db:
            self.db.execute(f"create virtual table items using vec0(v float[{base.shape[1]}])")
            self.db.executemany("insert into items(rowid, v) values (?, ?)", enumerate(map(bytes, base)))

    def load(self, dim: int, metric: Metric, folder: Path) -> None:
        self.db = import_module("apsw").Connection(str(folder / "index"))
        self.db.enable_load_extension(True)
        self.db.load_extension(self.lib.loadable_path())
        self.db.pragma("mmap_size", 1 << 40)

    def search(self, queries: np.ndarray, k: int, effort: float) -> np.ndarray:
        sql = "select rowid from items where v match ? and k = ?"
        return np.array([[number for (number,) in self.db.execute(sql, (bytes(row), k))] for row in queries])


@cache
def start_zvec() -> Any:
    """It can be set up only once in a process."""
    zvec = import_module("zvec")
    zvec.init(query_threads=1, optimize_threads=1, log_level=zvec.LogLevel.ERROR)
    return zvec


class Zvec(Peer):
    """HNSW on 8-bit codes, through its quickest call, which gives row numbers and needs a read-only collection."""

    module, batch_rows = "zvec", 1000

    def scalar_schemas(self) -> list[Any]:
        return []

    def scalars(self, row: int) -> dict[str, Any]:
        return {}

    def build(self, base: np.ndarray, metric: Metric, folder: Path) -> None:
        zvec = start_zvec()
        index = zvec.HnswIndexParam(
            zvec.MetricType.L2 if metric == "l2" else zvec.MetricType.IP,
            m=16,
            ef_construction=200,
            quantize_type=zvec.QuantizeType.INT8,
            use_contiguous_memory=True,
            use_flat_contiguous_memory=True,
        )
        field = zvec.VectorSchema("vector", zvec.DataType.VECTOR_FP32, base.shape[1], index_param=index)
        schema = zvec.CollectionSchema("rows", fields=self.scalar_schemas(), vectors=field)
        collection = zvec.create_and_open(str(folder / "index"), schema)
        for start in range(0, len(base), self.batch_rows):
            rows = enumerate(base[start : start + self.batch_rows].tolist(), start)
            collection.insert(
                [zvec.Doc(str(number), vectors={"vector": row}, fields=self.scalars(number)) for number, row in rows]
            )
        collection.optimize()
        if collection.stats.index_completeness["vector"] < 1:
            raise RuntimeError("zvec left rows out of its HNSW index")

    def load(self, dim: int, metric: Metric, folder: Path) -> None:
        zvec = start_zvec()
        self.collection = zvec.open(str(folder / "index"), zvec.CollectionOption(read_only=True))

    def settings(self, k: int, effort: float) -> Any:
        """Rescores up to 2k candidates, as the other peers with 8-bit codes do."""
        return self.lib.HnswQueryParam(effort, is_using_refiner=effort > k, scale_factor=max(1, min(effort / k, 2)))

    def search(self, queries: np.ndarray, k: int, effort: float) -> np.ndarray:
        settings = self.settings(k, effort)
        search, query = self.collection.query_internal_ids, self.lib.Query
        return np.array([search(query("vector", vector=row, param=settings), topk=k) for row in queries])


class LanceDb(Peer):
    """One HNSW graph on 8-bit codes."""

    module, efforts, max_queries = "lancedb", FEW_EFFORTS, 50

    def build(self, base: np.ndarray, metric: Metric, folder: Path) -> None:
        arrow = import_module("pyarrow")
        rows = arrow.table({"vector": arrow.FixedSizeListArray.from_arrays(base.ravel(), base.shape[1])})
        index = self.lib.index.HnswSq("dot" if metric == "dot" else "l2", num_partitions=1, m=16, ef_construction=200)
        self.lib.connect(folder).create_table("rows", rows).create_index("vector", config=index)

    def load(self, dim: int, metric: Metric, folder: Path) -> None:
        self.table, self.distance = self.lib.connect(folder).open_table("rows"), "dot" if metric == "dot" else "l2"

    def search(self, queries: np.ndarray, k: int, effort: float) -> np.ndarray:
        """In a table of one fragment, a row's id is its number."""

        def nearest(row: np.ndarray) -> list[int]:
            query = self.table.search(row).distance_type(self.distance).limit(k).ef(effort)
            query = query.refine_factor(2) if effort >= 2 * k else query
            return query.select(["_distance"]).with_row_id(True).to_arrow()["_rowid"].to_pylist()

        return padded([nearest(row) for row in queries], k)


class Chroma(Peer):
    module, efforts, max_queries = "chromadb", FEW_EFFORTS, 200

    def connect(self, folder: Path) -> Any:
        return self.lib.PersistentClient(folder, self.lib.Settings(anonymized_telemetry=False))

    def build(self, base: np.ndarray, metric: Metric, folder: Path) -> None:
        graph = {"space": "l2" if metric == "l2" else "ip", "max_neighbors": 16, "ef_construction": 200}
        with self.connect(folder) as client:
            settings, batch_rows = {"hnsw": graph | {"num_threads": 1}}, client.get_max_batch_size()
            collection = client.create_collection("rows", configuration=settings, embedding_function=None)
            for start in range(0, len(base), batch_rows):
                rows = base[start : start + batch_rows]
                collection.add([str(number) for number in range(start, start + len(rows))], rows)

    def load(self, dim: int, metric: Metric, folder: Path) -> None:
        self.folder, self.client, self.effort = folder, self.connect(folder), 0.0

    def search(self, queries: np.ndarray, k: int, effort: float) -> np.ndarray:
        """A new effort takes effect only when the index is reopened, which happens in the untimed first pass."""
        if effort != self.effort:
            self.client.get_collection("rows").modify(configuration={"hnsw": {"ef_search": effort}})
            self.client.close()
            self.client, self.effort = self.connect(self.folder), effort
            self.collection = self.client.get_collection("rows", embedding_function=None)
        answers = self.collection.query(queries, n_results=k, include=[])["ids"]
        return padded([[int(name) for name in answer] for answer in answers], k)
