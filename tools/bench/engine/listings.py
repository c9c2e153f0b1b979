"""Reading a synthetic patrol as a table, and finding its newest memories, from Python, beside SQLite.

SQLite stores no vectors.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import apsw
import dormouse
import numpy as np
import pyarrow

from .datasets import DataSet, K
from .measure import Bench, one_core, print_table, ratio_text, take_turns
from .sqlite import new_database
from .synthetic import ROOMS, WIDTH, patrol, sheet_rows

TABLE_PER_ROW, NEWEST_PER_ROW = 4, 20  # times `--rows`, so 200,000 and a million by default
QUERIES = 200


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


def time_table(store: dormouse.Store, database: apsw.Connection, columns: list[str] | None) -> list[str]:
    select = f"select {', '.join(columns or ['*'])} from memories"
    with one_core():
        ours, theirs = take_turns(
            lambda: pyarrow.table(store.table(columns=columns)), lambda: database.execute(select).fetchall()
        )
    return [f"{ours * 1e3:.0f}", f"{theirs * 1e3:.0f}", f"**{ratio_text(theirs / ours)}**"]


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
    """A condition, the value of its parameter in each query, and the indexes to try in SQLite."""

    where: str
    value: Callable[[int], object]
    indexes: list[str]


QUESTIONS = {
    "A room, 10%": Question("room = :value", lambda query: f"room{query % ROOMS}", ["room, time"]),
    "A room and a confidence, 1%": Question(
        "room = :value and confidence > 0.9", lambda query: f"room{query % ROOMS}", ["room, time, confidence"]
    ),
    "A shift long ago, 1%": Question("shift = :value", lambda query: query % 50, ["shift, time"]),
    "A label, 0.01%": Question("label = :value", lambda query: f"label{query}", ["label, time"]),
    "A confidence, 0.01%": Question(
        "confidence > :value", lambda query: 0.9999 - query * 1e-8, ["confidence, time", "time, confidence"]
    ),
}


def time_newest(store: dormouse.Store, database: apsw.Connection, question: Question, index: str) -> list[float]:
    """The seconds of one query, in Dormouse and in SQLite."""
    where, parameters = question.where, [{"value": question.value(query)} for query in range(QUERIES)]
    database.execute(f"drop index if exists chosen; create index chosen on memories({index})")
    database.pragma("wal_checkpoint", "truncate")
    select = f"select id from memories indexed by chosen where {where} order by time desc limit {K}"

    def ours() -> list[np.ndarray]:
        return [store.ids(where=where, params=params, order="time", descending=True, limit=K) for params in parameters]

    def theirs() -> list[Any]:
        return [database.execute(select, params).fetchall() for params in parameters]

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
            rows.append([name, f"{ours * 1e6:.1f}", f"{theirs * 1e6:.1f}", f"**{ratio_text(theirs / ours)}**"])
        database.close()
    header = ["The condition, and the share that meets it", "Dormouse", "SQLite with the best index", "Speed"]
    print_table(f"The newest {K} that meet a condition, among {count:,}: µs", header, rows)
