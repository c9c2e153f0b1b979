"""Durable writes, opening, wear on the device, and the control loop."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import median

import apsw
import numpy as np

from .datasets import DataSet, Metric
from .measure import Bench, device_bytes, in_new_process, print_table, seconds
from .peers import peer_index
from .peers.databases import SqliteVec
from .peers.libraries import Hnswlib
from .sqlite import durable
from .stores import indexed_store

SINGLE_WRITES = 3000
ROUNDS = 5
DAY_COMMITS = 8 * 3600  # one a second
DAYS = 3  # Not every night merges index tables, so several are counted.
COMMITS_BEFORE_CUT = 3000
TICKS = 1200
STRIDE = 7919  # A prime, which scatters the reinforced rows. The `days` job uses it too.


def sqlite_vec_single(base: np.ndarray, folder: Path) -> float:
    peer = SqliteVec()
    peer.build(base[:0], "l2", folder)
    insert, rows = partial(durable(peer.db).execute, "insert into items(v) values (?)"), base[:SINGLE_WRITES]
    return seconds(lambda: [insert((bytes(row),)) for row in rows]) / len(rows)


def compare_writes(bench: Bench, sets: Sequence[DataSet]) -> None:
    names, single_rows, bulk_rows = ["dormouse", "bare", "sqlite-vec", "sled"], [], []
    for data in sets:
        base, figures = data.load("base"), bench.job("writes", data.path("base"), bench.scratch("writes"))
        single, bulk = figures["single"], figures["bulk"]
        single["sqlite-vec"] = sqlite_vec_single(base, bench.scratch("writes"))
        loads = (partial(SqliteVec().build, base, "l2", bench.scratch("writes")) for _ in range(3))
        bulk["sqlite-vec"] = median(map(seconds, loads))
        cost, lead = single["dormouse"] / single["bare"], bulk["sqlite-vec"] / bulk["dormouse"]
        single_rows.append([data.name, *(f"{single[name] * 1e6:.0f}" for name in names), f"**{cost:.2f}**"])
        bulk_rows.append([data.name, *(f"{len(base) / bulk[name] / 1e3:.0f}" for name in names), f"**{lead:.1f}×**"])
    header = ["", "Dormouse", "Bare file", "sqlite-vec", "sled (not durable)"]
    print_table("One durable write: mean µs", [*header, "Share of the bare file's time"], single_rows)
    print_table("Durable bulk load: thousands of rows a second", [*header, "Over sqlite-vec"], bulk_rows)


def open_hnswlib(folder: Path, metric: Metric, query: np.ndarray) -> float:
    peer = Hnswlib()
    _ = peer.lib  # Importing it is not timed.
    return seconds(lambda: peer.load(query.shape[1], metric, folder)) + peer.run(query, 100)[1]


def compare_open(bench: Bench, sets: Sequence[DataSet]) -> None:
    rows = []
    for data in sets:
        store, metric, index = indexed_store(bench, data), data.metric, peer_index("hnswlib", data)
        theirs = median(in_new_process(open_hnswlib, index, metric, data.load("query")[:1]) for _ in range(ROUNDS))
        opening = partial(bench.job, "open", store, data.path("query"))
        clean = median(opening()["seconds"] for _ in range(ROUNDS))
        bench.job("days", data.path("base"), store, COMMITS_BEFORE_CUT, 1, "--crash")
        cut = median(opening("--crash")["seconds"] for _ in range(ROUNDS))
        cells = (f"{value * 1e3:.1f}" for value in (clean, theirs, cut))
        rows.append([data.name, *cells, f"**{clean / theirs:.2f}**", f"**{cut / clean:.2f}**"])
    header = ["", "Dormouse", "hnswlib", "Dormouse after a cut", "Share of hnswlib's time", "Cut over clean"]
    print_table("Opening, up to the first answer: ms", header, rows)


def sqlite_days(database: apsw.Connection, base: np.ndarray) -> None:
    """The commits of the `days` job. Decay is a counter here too, so its night rewrites no row."""
    for second in range(DAYS * DAY_COMMITS):
        with database:
            row = (second, second, bytes(base[second % len(base)]))
            database.execute("insert into memories values (null, ?, ?, 0, 1, ?)", row)
            used = second * STRIDE % len(base) + 1
            database.execute("update memories set level = level + 0.1 where id = ?", (used,))
        if (second + 1) % DAY_COMMITS == 0:
            database.execute("delete from memories where level <= ?", (0.01 * (second + 1) / DAY_COMMITS,))
    database.close()


def compare_wear(bench: Bench, sets: Sequence[DataSet]) -> None:
    rows = []
    for data in sets:
        base, store = data.load("base"), indexed_store(bench, data)
        our_bytes = device_bytes(store, partial(bench.job, "days", data.path("base"), store, DAY_COMMITS, DAYS))
        folder = bench.scratch("sqlite")
        database = apsw.Connection(str(folder / "memories"))
        with database:
            database.execute("create table memories(id integer primary key, time, x, y, level real, vector)")
            database.executemany("insert into memories values (null, 0, null, null, 1, ?)", zip(map(bytes, base)))
        their_bytes = device_bytes(folder, partial(sqlite_days, durable(database), base))
        sizes = (f"{value / DAYS / 1e6:.0f}" for value in (our_bytes, their_bytes))
        rows.append([data.name, *sizes, f"**{our_bytes / their_bytes:.2f}**"])
        shutil.rmtree(folder)
    print_table("Sent to the device over a day and a night: MB", ["", "Dormouse", "SQLite", "Share"], rows)


def time_ticks(bench: Bench, sets: Sequence[DataSet]) -> None:
    data = sets[0]
    ticks = bench.job("ticks", indexed_store(bench, data), data.path("query"), TICKS)
    cells = (f"{ticks[name] * 1e6:.0f}" for name in ("median", "p999", "max"))
    row = [data.name, str(ticks["nights"]), str(ticks["stalls"]), *cells, f"**{ticks['p999'] / 0.1:.2%}**"]
    header = ["", "Nights", "Stalls", "Median", "99.9%", "Longest", "Share of the tick at 99.9%"]
    print_table(f"The engine's part of {TICKS} ticks at 10 Hz: µs", header, [row])
