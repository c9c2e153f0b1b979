"""The same work by a peer, or the least that the disk allows."""

import os
import shutil
from pathlib import Path

import apsw
import hnswlib
import numpy as np
import orjson

from ..datasets import K, Truth
from ..measure import Bench, Stopwatch
from ..peers.base import Searcher
from ..storage import durable
from .inputs import STATE_BYTES_PER_ROW, TAGS, WIDTH, WRITES, Inputs


def write(path: Path, data: bytes | memoryview) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def files(watch: Stopwatch, store: Path, inputs: Inputs, folder: Path) -> None:
    piece, state = bytearray(1 << 20), b"\1" * STATE_BYTES_PER_ROW * len(inputs.base)
    with watch("verify"):
        for path in store.iterdir():
            with path.open("rb", buffering=0) as file:
                while file.readinto(piece):
                    pass
    with watch("backup", "push", "push again", "pull"):
        for path in store.iterdir():
            with shutil.copyfile(path, folder / path.name).open("rb") as file:
                os.fsync(file.fileno())
    with watch("checkpoint"):
        write(folder / "state", state)
    with watch("export npy"):
        write(folder / "rows.npy", inputs.base.data)
    with watch("export jsonl"), (folder / "rows.jsonl").open("wb") as text:
        options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
        for row, tag in zip(inputs.base, inputs.tags, strict=True):
            text.write(orjson.dumps({"vectors": {"visual": row}, "tags": [tag]}, option=options))
        os.fsync(text.fileno())
    with watch("import jsonl"), (folder / "rows.jsonl").open("rb") as lines:
        np.stack([np.array(orjson.loads(line)["vectors"]["visual"], np.float32) for line in lines])


def graph(watch: Stopwatch, inputs: Inputs, folder: Path) -> None:
    index, loaded = hnswlib.Index("l2", WIDTH), hnswlib.Index("l2", WIDTH)
    with watch("load", "import jsonl", "pull"):
        index.init_index(len(inputs.base) + len(inputs.day), M=16, ef_construction=200)
        index.add_items(inputs.base)
        index.save_index(str(folder / "index"))
    with watch("start"):
        loaded.load_index(str(folder / "index"))
        loaded.knn_query(inputs.queries[0], K)
    truth = Truth.find(inputs.base, inputs.queries[:200], "l2")
    for effort in Searcher.efforts:
        index.set_ef(effort)
        if truth.recall(index.knn_query(inputs.queries[:200], K)[0]) >= 0.99:
            break
    with watch("recall"):
        index.knn_query(inputs.queries, K, num_threads=1)
    with watch("nrem"):
        index.add_items(inputs.day)
        index.save_index(str(folder / "index"))


def scans(watch: Stopwatch, inputs: Inputs) -> None:
    """The rows that pass are gathered beforehand."""
    for name, rows, queries in (
        ("filter", inputs.base[::TAGS].copy(), inputs.queries),
        ("click", inputs.base, inputs.day[:1]),
    ):
        norms = (rows * rows).sum(1) / 2
        with watch(name):
            for query in queries:
                np.argpartition(norms - rows @ query, K)


def table(watch: Stopwatch, inputs: Inputs, folder: Path) -> None:
    database, insert = durable(apsw.Connection(str(folder / "table"))), "insert into memories values (null, ?, 1, ?, ?)"
    with database:
        database.execute("create table memories(id integer primary key, time, score real, tag, vector)")
        database.executemany(insert, zip(range(len(inputs.base)), inputs.tags, map(bytes, inputs.base), strict=True))
    with watch("list"):
        database.execute("select id, time, score, tag from memories").fetchall()
    with watch("first view"):
        database.execute(
            f"select count(), avg(score) from memories group by time * 100 / {len(inputs.base)}"
        ).fetchall()
    with watch("write", "rem"):
        for row in inputs.base[:WRITES]:
            database.execute(insert, (0, None, bytes(row)))
    with watch("forget"):
        database.execute("delete from memories where tag = 't0'")
    with watch("nrem"):
        database.execute("delete from memories where score <= 0.01")  # Decay is a counter here too.
    database.close()


def measure(bench: Bench, inputs: Inputs) -> dict[str, float]:
    watch = Stopwatch()
    files(watch, bench.work / "scratch/page.mem", inputs, bench.scratch("life"))
    graph(watch, inputs, bench.scratch("life"))
    scans(watch, inputs)
    table(watch, inputs, bench.scratch("life"))
    return watch.seconds
