"""The same work by a peer, or the least that the disk allows. Each function returns its seconds."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import apsw
import numpy as np
import orjson

from ..datasets import K
from ..measure import fresh, seconds
from ..sqlite import durable
from .inputs import (
    BATCH_STEPS,
    BATCHES,
    CONDITION,
    NEAR_METRES,
    STATE_BYTES_PER_ROW,
    STEPS_MAX,
    TAGS,
    Inputs,
    copy_folder,
)

INSERT = "insert into memories values (null, 0, 1, null, ?)"
SAMPLED_SEARCHES = 5000


def output(inputs: Inputs) -> Path:
    folder = fresh(inputs.folder / "output")
    os.sync()
    return folder


# Bare files


def write_seconds(path: Path, data: bytes | memoryview) -> float:
    def write() -> None:
        with path.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())

    return seconds(write)


def write_state(inputs: Inputs) -> float:
    return write_seconds(output(inputs) / "state", b"\1" * STATE_BYTES_PER_ROW * len(inputs.base))


def write_matrix(inputs: Inputs) -> float:
    return write_seconds(output(inputs) / "rows", inputs.base.data)


def read_store(inputs: Inputs) -> float:
    store, buffer = inputs.tagged_store(), bytearray(1 << 20)

    def read() -> None:
        for path in store.iterdir():
            with path.open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass

    return seconds(read)


def copy_store(inputs: Inputs) -> float:
    store, target = inputs.tagged_store(), output(inputs)
    return seconds(lambda: copy_folder(store, target))


# orjson


def orjson_write(inputs: Inputs) -> float:
    path, options = output(inputs) / "rows.jsonl", orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE

    def write() -> None:
        with path.open("wb") as file:
            for row, tag in zip(inputs.base, inputs.tags, strict=True):
                file.write(orjson.dumps({"vectors": {"visual": row}, "tags": [tag]}, option=options))
            file.flush()
            os.fsync(file.fileno())

    return seconds(write)


def orjson_read(inputs: Inputs) -> float:
    orjson_write(inputs)
    with (inputs.folder / "output/rows.jsonl").open("rb") as lines:
        rows = (np.array(orjson.loads(line)["vectors"]["visual"], np.float32) for line in lines)
        return seconds(lambda: np.stack(list(rows)))


# hnswlib, at a measured recall of 0.99


def hnswlib_build(inputs: Inputs) -> float:
    return float(inputs.graph_build["seconds"])


def load_and_search(inputs: Inputs, queries: np.ndarray) -> float:
    """On all cores, as the command line does. Freeing the index is not timed."""
    _, loaded = inputs.graph_build, []
    return seconds(lambda: loaded.append(inputs.load_graph())) + seconds(lambda: loaded[0].knn_query(queries, K))


def hnswlib_start(inputs: Inputs) -> float:
    return load_and_search(inputs, inputs.queries[:1])


def hnswlib_load_and_recall(inputs: Inputs) -> float:
    return load_and_search(inputs, inputs.queries)


def search_seconds(inputs: Inputs, queries: np.ndarray, k: int = K, threads: int = -1) -> float:
    graph = inputs.graph
    return seconds(lambda: graph.knn_query(queries, k, num_threads=threads))


def hnswlib_recall(inputs: Inputs) -> float:
    return search_seconds(inputs, inputs.queries, threads=1)


def hnswlib_recall_on_all_cores(inputs: Inputs) -> float:
    return search_seconds(inputs, inputs.queries)


def hnswlib_visits(inputs: Inputs) -> float:
    """The first search for visits asks for 64 matches for each visit."""
    return search_seconds(inputs, inputs.queries[:100], k=64 * K, threads=1)


def hnswlib_search_day(inputs: Inputs) -> float:
    return search_seconds(inputs, inputs.day)


def hnswlib_search_all(inputs: Inputs) -> float:
    """One search for each row. The first rows are timed, and stand for all."""
    sample = inputs.base[:SAMPLED_SEARCHES]
    return search_seconds(inputs, sample) * len(inputs.base) / len(sample)


def hnswlib_add_day(inputs: Inputs) -> float:
    graph, path = inputs.load_graph(len(inputs.day)), output(inputs) / "index"
    return seconds(lambda: graph.add_items(inputs.day)) + seconds(lambda: graph.save_index(str(path)))


# NumPy, with the rows that pass gathered beforehand


def scan_seconds(rows: np.ndarray, queries: np.ndarray) -> float:
    half_squares = (rows * rows).sum(1) / 2

    def scan() -> None:
        for query in queries:
            np.argpartition(half_squares - rows @ query, K)

    return seconds(scan)


def numpy_scan(inputs: Inputs) -> float:
    return scan_seconds(inputs.base, inputs.queries[:1])


def numpy_tag(inputs: Inputs) -> float:
    return scan_seconds(inputs.base[::TAGS].copy(), inputs.queries)


def numpy_where(inputs: Inputs) -> float:
    with closing(connect(inputs.patrol_database)) as database:
        passing = [row for (row,) in database.execute(f"select id - 1 from memories where {CONDITION}")]
    return scan_seconds(inputs.base[passing], inputs.queries)


def numpy_near(inputs: Inputs) -> float:
    return scan_seconds(inputs.base[np.linalg.norm(inputs.patrol["places"], axis=1) <= NEAR_METRES], inputs.queries)


def numpy_draw(inputs: Inputs) -> float:
    """Gathers each step's observation and the next one."""
    observations, rng = inputs.base[:STEPS_MAX], np.random.default_rng(0)

    def draw() -> None:
        for _ in range(BATCHES):
            numbers = rng.integers(len(observations) - 1, size=BATCH_STEPS)
            _batch = observations[numbers], observations[numbers + 1]

    return seconds(draw)


# SQLite


def connect(folder: Path) -> apsw.Connection:
    return durable(apsw.Connection(str(folder / "memories")))


def query_seconds(folder: Path, sql: str) -> float:
    with closing(connect(folder)) as database:
        return seconds(lambda: database.execute(sql).fetchall())


def change_seconds(inputs: Inputs, folder: Path, change: Callable[[apsw.Connection], object]) -> float:
    """Changes a copy of the database."""
    with closing(connect(copy_folder(folder, output(inputs)))) as database:
        return seconds(lambda: change(database))


def sqlite_list(inputs: Inputs) -> float:
    return query_seconds(inputs.tagged_database, "select id, time, score, tag from memories")


def sqlite_list_json(inputs: Inputs) -> float:
    """SQLite makes the lines and joins them, so Python gets a single text."""
    line = """json_object('id', id, 'key', null, 'time', strftime('%Y-%m-%dT%H:%M:%fZ', time, 'unixepoch'),
        'score', score, 'pinned', json('false'), 'tags', json_array(tag), 'place', null, 'orientation', null,
        'frame', null, 'fields', json_object(), 'note', null, 'source', null)"""
    return query_seconds(inputs.tagged_database, f"select group_concat({line}, char(10)) from memories")


def sqlite_timeline(inputs: Inputs) -> float:
    bars = f"select count(), avg(score) from memories group by time * 100 / {len(inputs.base)}"
    return query_seconds(inputs.tagged_database, bars)


def sqlite_fade(inputs: Inputs) -> float:
    """Decay is a counter here too, so a night only has to look for the rows that have faded."""
    return query_seconds(inputs.tagged_database, "select id from memories where score <= 0.01")


def sqlite_newest(inputs: Inputs) -> float:
    return query_seconds(
        inputs.patrol_database, f"select id from memories where {CONDITION} order by time desc limit {K}"
    )


def sqlite_nearest(inputs: Inputs) -> float:
    return query_seconds(inputs.patrol_database, f"select id from memories order by x * x + y * y limit {K}")


def sqlite_count(inputs: Inputs) -> float:
    return query_seconds(inputs.patrol_database, f"select count() from memories where {CONDITION}")


def sqlite_count_by(inputs: Inputs) -> float:
    return query_seconds(inputs.patrol_database, "select room, count() from memories group by room")


def sqlite_write_one(inputs: Inputs) -> float:
    """Includes opening and closing the database, but no start of a process."""
    folder = copy_folder(inputs.tagged_database, output(inputs))

    def write() -> None:
        with closing(connect(folder)) as database:
            database.execute(INSERT, (bytes(inputs.queries[0]),))

    return seconds(write)


def write_in_turn(inputs: Inputs, writer_count: int) -> float:
    folder = copy_folder(inputs.tagged_database, output(inputs))
    writers = [connect(folder) for _ in range(writer_count)]

    def write() -> None:
        for number, row in enumerate(inputs.queries[:100]):
            writers[number % writer_count].execute(INSERT, (bytes(row),))

    return seconds(write)


def sqlite_write(inputs: Inputs) -> float:
    return write_in_turn(inputs, 1)


def sqlite_writers(inputs: Inputs) -> float:
    return write_in_turn(inputs, 2)


def sqlite_update(inputs: Inputs) -> float:
    sql = f"update memories set label = 'checked' where {CONDITION}"
    return change_seconds(inputs, inputs.patrol_database, lambda database: database.execute(sql))


def sqlite_move(inputs: Inputs) -> float:
    sql = "update memories set x = x + 1, y = y + 2"
    return change_seconds(inputs, inputs.patrol_database, lambda database: database.execute(sql))


def sqlite_forget(inputs: Inputs) -> float:
    sql = "delete from memories where tag = 't0'"
    return change_seconds(inputs, inputs.tagged_database, lambda database: database.execute(sql))


def sqlite_reinforce(inputs: Inputs) -> float:
    sql = "update memories set score = score + 0.1 where id <= 1000"
    return change_seconds(inputs, inputs.tagged_database, lambda database: database.execute(sql))


def insert_day(inputs: Inputs, evicted: int) -> float:
    def insert(database: apsw.Connection) -> None:
        with database:
            database.execute("delete from memories where id <= ?", (evicted,))
            database.executemany(INSERT, zip(map(bytes, inputs.day)))

    return change_seconds(inputs, inputs.tagged_database, insert)


def sqlite_day(inputs: Inputs) -> float:
    return insert_day(inputs, evicted=0)


def sqlite_evict(inputs: Inputs) -> float:
    """Evicts the oldest rows, which lie together."""
    return insert_day(inputs, evicted=len(inputs.day))
