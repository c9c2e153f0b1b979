"""The other engines that Python can call, each on one thread, and their indexes, which are kept between runs."""

import zlib
from collections.abc import Callable
from pathlib import Path

from ..datasets import DataSet
from ..measure import fresh
from .base import Peer
from .databases import Chroma, LanceDb, QdrantEdge, SqliteVec, Zvec
from .libraries import Faiss, Hnswlib, RabitqHnsw, SymphonyQg, Usearch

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
    return cached_index(name, data, lambda new: PEERS[name]().build(data.load("base"), data.metric, new))


def open_peer(name: str, data: DataSet) -> Peer:
    peer = PEERS[name]()
    peer.load(data.load("query").shape[1], data.metric, peer_index(name, data))
    return peer
