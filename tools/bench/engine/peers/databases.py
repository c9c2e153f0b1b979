"""The peers that are embedded databases."""

from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..datasets import K, Metric
from .base import Call, Peer, padded, rescored_share

FEW_EFFORTS = (10, 14, 20, 30, 50, 80, 128, 256, 512)  # for the slow peers
# Qdrant Edge scans a filter's matches if they take less than a threshold. It is timed with its default and a lower one.
QDRANT_SCAN_KILOBYTES = (10_000, 1000)


class QdrantEdge(Peer):
    module = "qdrant_edge"
    full_scan_kilobytes = 10

    def fill(self, shard: Any, base: np.ndarray) -> None:
        points = [self.lib.Point(number, row.tolist()) for number, row in enumerate(base)]
        shard.update(self.lib.UpdateOperation.upsert_points(points))

    def quantization(self) -> Any:
        return self.lib.ScalarQuantizationConfig(self.lib.ScalarType.Int8, memory=self.lib.Memory.Pinned)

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
                quantization_config=self.quantization(),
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
        self.shard = self.lib.EdgeShard.load(str(folder))

    def prepare(self, queries: np.ndarray, effort: float) -> Call:
        qdrant = self.lib
        codes = qdrant.QuantizationSearchParams(rescore=effort > K, oversampling=rescored_share(effort))
        params = qdrant.SearchParams(hnsw_ef=effort, quantization=codes)
        options = {"params": params, "with_payload": False, "with_vector": False}
        requests = [
            qdrant.QueryRequest(K, query=qdrant.Query.Nearest(row), filter=self.condition(number), **options)
            for number, row in enumerate(queries.tolist())
        ]
        return partial(self.shard.query_batch, qdrant.QueryBatchRequest(requests))

    def rows(self, answer: Any) -> np.ndarray:
        return padded([[hit.id for hit in hits] for hits in answer], K)


class QdrantEdgeF32(QdrantEdge):
    def quantization(self) -> Any:
        return None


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

    def prepare(self, queries: np.ndarray, effort: float) -> Call:
        sql = "select rowid from items where v match ? and k = ?"
        return lambda: [self.db.execute(sql, (bytes(row), K)).fetchall() for row in queries]

    def rows(self, answer: Any) -> np.ndarray:
        return np.array(answer)[:, :, 0]


@cache
def start_zvec() -> Any:
    """It can be set up only once in a process."""
    zvec = import_module("zvec")
    zvec.init(query_threads=1, optimize_threads=1, log_level=zvec.LogLevel.ERROR)
    return zvec


class Zvec(Peer):
    """HNSW on 8-bit codes, through its quickest call, which gives row numbers and needs a read-only collection."""

    module, batch_rows = "zvec", 1000
    quantization = "INT8"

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
            quantize_type=getattr(zvec.QuantizeType, self.quantization),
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

    def condition(self, query: int) -> str | None:
        """The filter for the query of this number."""
        return None

    def settings(self, effort: float) -> Any:
        return self.lib.HnswQueryParam(effort, is_using_refiner=effort > K, scale_factor=rescored_share(effort))

    def prepare(self, queries: np.ndarray, effort: float) -> Call:
        search, settings = self.collection.query_internal_ids, self.settings(effort)
        requests = [
            (self.lib.Query("vector", vector=row, param=settings), self.condition(number))
            for number, row in enumerate(queries)
        ]
        return lambda: [search(query, topk=K, filter=text) for query, text in requests]

    def rows(self, answer: Any) -> np.ndarray:
        return padded(answer, K)


class ZvecF32(Zvec):
    quantization = "UNDEFINED"

    def settings(self, effort: float) -> Any:
        return self.lib.HnswQueryParam(effort)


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

    def prepare(self, queries: np.ndarray, effort: float) -> Call:
        def request(row: np.ndarray) -> Any:
            query = self.table.search(row).distance_type(self.distance).limit(K).ef(effort)
            query = query.refine_factor(2) if effort >= 2 * K else query
            return query.select(["_distance"]).with_row_id(True)

        requests = [request(row) for row in queries]
        return lambda: [each.to_arrow() for each in requests]

    def rows(self, answer: Any) -> np.ndarray:
        """In a table of one fragment, a row's id is its number."""
        return padded([hits["_rowid"].to_pylist() for hits in answer], K)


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

    def prepare(self, queries: np.ndarray, effort: float) -> Call:
        """A new effort takes effect only when the index is reopened."""
        if effort != self.effort:
            self.client.get_collection("rows").modify(configuration={"hnsw": {"ef_search": effort}})
            self.client.close()
            self.client, self.effort = self.connect(self.folder), effort
            self.collection = self.client.get_collection("rows", embedding_function=None)
        return partial(self.collection.query, queries, n_results=K, include=[])

    def rows(self, answer: Any) -> np.ndarray:
        return padded([[int(name) for name in names] for names in answer["ids"]], K)
