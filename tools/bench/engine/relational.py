"""Correcting poses, reading a table and finding the newest, from Python, beside SQLite.

The memories are those of a synthetic patrol. SQLite gets its rows as Python objects made beforehand, a cache that holds
the whole database, and no vectors or pictures to step around.
"""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import apsw
import dormouse
import numpy as np
import pyarrow

from .datasets import DataSet, K
from .measure import Bench, one_core, print_table, seconds, times, written_bytes
from .storage import durable
from .synthetic import ROOMS, WIDTH, patrol, quaternions, sheet_rows

# The memories of each comparison, for each of `--rows`. By default they are 100,000, 200,000 and a million.
POSES_PER_ROW, TABLE_PER_ROW, NEWEST_PER_ROW = 2, 4, 20
ROUNDS, QUERIES = 3, 200
PICTURE = ("image/jpeg", bytes(range(256)) * 8)


def new_database(bench: Bench) -> apsw.Connection:
    database = durable(apsw.Connection(str(bench.scratch("sqlite") / "memories")))
    database.pragma("cache_size", -1_000_000)
    return database


def copy_to_sqlite(bench: Bench, table: dormouse.Table) -> apsw.Connection:
    """A time becomes an integer, and a list becomes one text."""

    def values(column: Any) -> list[Any]:
        if pyarrow.types.is_list(column.type):
            return [",".join(items) for items in column.to_pylist()]
        return (column.cast("int64") if pyarrow.types.is_timestamp(column.type) else column).to_pylist()

    database, names = new_database(bench), table.column_names
    with database:
        database.execute(f"create table memories(id integer primary key, {', '.join(names[1:])})")
        rows = zip(*map(values, pyarrow.table(table).columns), strict=True)
        database.executemany(f"insert into memories values ({', '.join('?' * len(names))})", rows)
    database.pragma("wal_checkpoint", "truncate")
    return database


def take_turns(*jobs: Callable[[], object]) -> list[float]:
    """Each job's median seconds, after a round that warms the caches. A slow spell of the machine meets them all."""
    rounds = [[seconds(job) for job in jobs] for _ in range(ROUNDS + 1)]
    return [median(taken) for taken in zip(*rounds[1:], strict=True)]


class Correction(NamedTuple):
    """What correcting all poses once costs. The bytes include what is put off until the database closes."""

    seconds: float
    bytes: float


Poses = tuple[np.ndarray, np.ndarray]


def drifted(poses: Poses, rng: np.random.Generator) -> Poses:
    """As a loop closure would move them: the later a pose is, the more, up to about a metre."""
    shares = np.linspace(0.01, 1, len(poses[0]))
    headings = 2 * np.arctan2(poses[1][:, 2], poses[1][:, 3]) + 0.05 * shares
    return poses[0] + shares[:, None] * rng.normal(size=3), quaternions(headings)


def correct_ours(bench: Bench, parts: dict[str, Any], rounds: list[Poses]) -> tuple[Correction, list[list[str]]]:
    """Also gives the rows of a table of recall's time before and after."""
    count, queries = len(parts["times"]), sheet_rows(QUERIES, WIDTH, seed=2)
    filters: dict[str, dict[str, Any]] = {"No filter": {}, "Within 10 m of a spot": {"near": (0, 0), "within": 10}}
    with dormouse.open(bench.scratch("poses.mem"), {"visual": (WIDTH, "l2")}) as store:

        def recall_all(options: dict[str, Any]) -> None:
            for query in queries:
                store.recall("visual", query, K, **options)

        ids = store.remember_many({"visual": sheet_rows(count, WIDTH, seed=1)}, payloads=PICTURE, **parts)
        store.compact()
        recalls = [partial(recall_all, options) for options in filters.values()]
        before, start = take_turns(*recalls), written_bytes()
        taken = [seconds(partial(store.update, ids, places=places, orientations=facing)) for places, facing in rounds]
        after = take_turns(*recalls)
        assert store.details(ids[-1]).place == tuple(rounds[-1][0][-1])
    rows = [
        [name, f"{1e6 * old / QUERIES:.1f}", f"{1e6 * new / QUERIES:.1f}", f"**{new / old:.2f}**"]
        for name, old, new in zip(filters, before, after, strict=True)
    ]
    return Correction(median(taken), (written_bytes() - start) / len(rounds)), rows


def correct_sqlite(bench: Bench, first: Poses, rounds: list[Poses], rebuilds: bool) -> Correction:
    database = new_database(bench)
    database.execute("create table poses(id integer primary key, x, y, z, qx, qy, qz, qw)")

    def prepare(poses: Poses, is_new: bool) -> Callable[[], None]:
        rows = [(id, *pose) for id, pose in enumerate(np.hstack(poses).tolist(), 1)]
        boxes = [row[:3] for row in rows]

        def write() -> None:
            with database:
                database.executemany("replace into poses values (?, ?, ?, ?, ?, ?, ?, ?)", rows)
                if is_new:
                    database.execute("drop table if exists places")
                    database.execute("create virtual table places using rtree(id, x0, x1, y0, y1)")
                    database.execute("insert into places select id, x, x, y, y from poses")
                else:
                    database.executemany("update places set x0 = ?2, x1 = ?2, y0 = ?3, y1 = ?3 where id = ?1", boxes)

        return write

    prepare(first, is_new=True)()
    database.pragma("wal_checkpoint", "truncate")
    start = written_bytes()
    taken = [seconds(prepare(poses, rebuilds)) for poses in rounds]
    database.close()
    return Correction(median(taken), (written_bytes() - start) / len(rounds))


def compare_corrections(bench: Bench, _: Sequence[DataSet]) -> None:
    count, rng = POSES_PER_ROW * bench.rows, np.random.default_rng(1)
    parts = patrol(count)
    first = parts["places"], parts["orientations"]
    rounds = [drifted(first, rng) for _ in range(ROUNDS)]
    ours, recall_rows = correct_ours(bench, parts, rounds)
    costs = {
        "Dormouse": ours,
        "SQLite, updating its R-tree": correct_sqlite(bench, first, rounds, rebuilds=False),
        "SQLite, rebuilding its R-tree": correct_sqlite(bench, first, rounds, rebuilds=True),
    }
    rows = [
        [name, f"{cost.seconds * 1e3:.0f}", f"{cost.bytes / count:.0f}", f"**{times(cost.seconds / ours.seconds)}**"]
        for name, cost in costs.items()
    ]
    header = ["", "ms", "Bytes written for each", "Time over Dormouse's"]
    print_table(f"Correcting {count:,} poses in one durable transaction", header, rows)
    print_table("Recall around the corrections: µs a query", ["", "Before", "After", "After over before"], recall_rows)


def time_table(store: dormouse.Store, database: apsw.Connection, columns: list[str] | None) -> list[str]:
    select = f"select {', '.join(columns or ['*'])} from memories"
    with one_core():
        ours, theirs = take_turns(
            lambda: pyarrow.table(store.table(columns=columns)), lambda: database.execute(select).fetchall()
        )
    return [f"{ours * 1e3:.0f}", f"{theirs * 1e3:.0f}", f"**{times(theirs / ours)}**"]


def compare_tables(bench: Bench, _: Sequence[DataSet]) -> None:
    count, rows = TABLE_PER_ROW * bench.rows, []
    vectors, few = {"visual": sheet_rows(count, WIDTH, seed=1)}, ["id", "time", "x", "y", "room", "confidence"]
    texts = {"keys": [f"frame-{row}" for row in range(count)], "notes": [f"Saw door {row}." for row in range(count)]}
    cases: list[tuple[str, dict[str, Any], list[str]]] = [
        ("No keys or notes", {}, few),
        ("Keys and notes", texts, [*few, "key", "note"]),
    ]
    for name, parts, chosen in cases:
        with dormouse.open(
            bench.scratch("table.mem"), {"visual": (WIDTH, "l2")}, indexes=False, background=False
        ) as store:
            store.remember_many(vectors, tags="patrol", **patrol(count), **parts)
            table = store.table()
            database = copy_to_sqlite(bench, table)
            rows.append([f"{name}, all {len(table.column_names)} columns", *time_table(store, database, None)])
            rows.append([f"{name}, {len(chosen)} columns", *time_table(store, database, chosen)])
            database.close()
    print_table(f"All of {count:,} memories as a table: ms", ["", "Dormouse", "SQLite's `fetchall`", "Speed"], rows)


class Question(NamedTuple):
    """A condition, its parameter for the query of each number, and the indexes of which SQLite gets the best."""

    where: str
    value: Callable[[int], object]
    indexes: list[str]


QUESTIONS = {
    "A room, 10%": Question("room = :value", lambda at: f"room{at % ROOMS}", ["room, time"]),
    "A room and a confidence, 1%": Question(
        "room = :value and confidence > 0.9", lambda at: f"room{at % ROOMS}", ["room, time, confidence"]
    ),
    "A shift long ago, 1%": Question("shift = :value", lambda at: at % 50, ["shift, time"]),
    "A label, 0.01%": Question("label = :value", lambda at: f"label{at}", ["label, time"]),
    "A confidence, 0.01%": Question(
        "confidence > :value", lambda at: 0.9999 - at * 1e-8, ["confidence, time", "time, confidence"]
    ),
}


def time_newest(store: dormouse.Store, database: apsw.Connection, question: Question, index: str) -> list[float]:
    """The seconds of one query, in Dormouse and in SQLite."""
    where, asked = question.where, [{"value": question.value(at)} for at in range(QUERIES)]
    database.execute(f"drop index if exists chosen; create index chosen on memories({index})")
    database.pragma("wal_checkpoint", "truncate")
    select = f"select id from memories indexed by chosen where {where} order by time desc limit {K}"

    def ours() -> list[np.ndarray]:
        return [store.ids(where=where, params=params, order="time", descending=True, limit=K) for params in asked]

    def theirs() -> list[Any]:
        return [database.execute(select, params).fetchall() for params in asked]

    assert [ids.tolist() for ids in ours()] == [[id for (id,) in rows] for rows in theirs()]
    with one_core():
        return [taken / QUERIES for taken in take_turns(ours, theirs)]


def compare_newest(bench: Bench, _: Sequence[DataSet]) -> None:
    count, rows = NEWEST_PER_ROW * bench.rows, []
    with dormouse.open(bench.scratch("newest.mem"), create=True) as store:
        parts = patrol(count)
        store.remember_many(**parts)
        store.compact()
        database = copy_to_sqlite(bench, store.table(columns=["id", "time", *parts["fields"]]))
        for name, question in QUESTIONS.items():
            pairs = [time_newest(store, database, question, index) for index in question.indexes]
            ours, theirs = min(pairs, key=lambda pair: pair[1])
            rows.append([name, f"{ours * 1e6:.1f}", f"{theirs * 1e6:.1f}", f"**{times(theirs / ours)}**"])
        database.close()
    header = ["The condition, and the share that meets it", "Dormouse", "SQLite with the best index", "Speed"]
    print_table(f"The newest {K} that meet a condition, among {count:,}: µs", header, rows)
