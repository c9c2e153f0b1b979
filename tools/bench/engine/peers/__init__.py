"""The other engines that Python can call, each on one thread, and their indexes, which are kept between runs."""

import zlib
from collections.abc import Callable
from pathlib import Path

from ..datasets import DataSet
from ..measure import fresh
from .base import Peer
from .databases import Chroma, LanceDb, QdrantEdge, QdrantEdgeF32, SqliteVec, Zvec, ZvecF32
from .libraries import Faiss, FaissF32, Hnswlib, RabitqHnsw, SymphonyQg, Usearch, UsearchF32

PEERS: dict[str, type[Peer]] = {
    "hnswlib": Hnswlib,
    "faiss": Faiss,
    "usearch": Usearch,
    "rabitq-hnsw": RabitqHnsw,
    "qdrant-edge": QdrantEdge,
    "zvec": Zvec,
    "lancedb": LanceDb,
    "chroma": Chroma,
    "sqlite-vec": SqliteVec,
    "symphonyqg": SymphonyQg,
}
# Where one of these misses a recall target with its short codes, it is timed with `f32` vectors too.
F32 = "-f32"
F32_PEERS: dict[str, type[Peer]] = {
    "faiss-f32": FaissF32,
    "usearch-f32": UsearchF32,
    "qdrant-edge-f32": QdrantEdgeF32,
    "zvec-f32": ZvecF32,
}
VARIANTS = PEERS | F32_PEERS
# Those that can insert, and are quick enough to answer every query.
CLOSEST_PEERS = [name for name, peer in PEERS.items() if peer.updatable and not peer.max_queries]


def cached_index(name: str, data: DataSet, build: Callable[[Path], object]) -> Path:
    """The folder of a peer's index of these rows, which is built only if no earlier run left one."""
    folder = data.folder / "indexes" / f"{name}-{data.name}-{zlib.crc32(data.load('base').data):08x}"
    if not (folder / "whole").exists():
        build(fresh(folder))
        (folder / "whole").touch()
    return folder


def peer_index(name: str, data: DataSet) -> Path:
    return cached_index(name, data, lambda new: VARIANTS[name]().build(data.load("base"), data.metric, new))


def open_peer(name: str, data: DataSet) -> Peer:
    peer = VARIANTS[name]()
    peer.load(data.load("query").shape[1], data.metric, peer_index(name, data))
    return peer
