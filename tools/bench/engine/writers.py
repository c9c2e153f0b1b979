"""Several processes in one store, from Python: durable writes beside SQLite, and how soon a follower hears of one."""

import time
from collections.abc import Callable, Sequence
from multiprocessing import get_context
from multiprocessing.queues import SimpleQueue
from multiprocessing.synchronize import Barrier
from pathlib import Path
from statistics import median, quantiles

import apsw
import dormouse
import numpy as np

from .datasets import DataSet
from .measure import Bench, print_table
from .sqlite import durable

WRITES = 6000
ROUNDS = 5
FOLLOWED_WRITES = 500
SPAWN = get_context("spawn")

Write = Callable[[np.ndarray], object]
Opener = Callable[[Path, int], Write]


def open_ours(folder: Path, width: int) -> Write:
    store = dormouse.open(folder / "store", {"visual": (width, "l2")})
    return lambda row: store.remember({"visual": row})


def open_sqlite(folder: Path, _width: int) -> Write:
    database = apsw.Connection(str(folder / "database"))
    database.set_busy_timeout(60_000)
    durable(database).execute("create table if not exists memories(id integer primary key, time, vector)")
    return lambda row: database.execute("insert into memories(time, vector) values (?, ?)", (time.time(), bytes(row)))


def write_share(opener: Opener, folder: Path, rows: np.ndarray, barrier: Barrier) -> None:
    write = opener(folder, rows.shape[1])
    barrier.wait()
    for row in rows:
        write(row)
    barrier.wait()


def writes_per_second(opener: Opener, folder: Path, rows: np.ndarray, processes: int) -> float:
    """Writes a second, from when all have opened the store until the last is done."""
    opener(folder, rows.shape[1])
    barrier = SPAWN.Barrier(processes + 1, timeout=600)
    shares = np.array_split(rows, processes)
    writers = [SPAWN.Process(target=write_share, args=(opener, folder, share, barrier)) for share in shares]
    for writer in writers:
        writer.start()
    barrier.wait()
    start = time.perf_counter()
    barrier.wait()
    elapsed = time.perf_counter() - start
    for writer in writers:
        writer.join()
    return len(rows) / elapsed


def follow(folder: Path, delays: "SimpleQueue[float]") -> None:
    follower = dormouse.open(folder / "store", read_only=True).follow()
    delays.put(0.0)
    for changes in follower:
        now, snapshot = time.time_ns(), follower.snapshot()
        for added in changes.added:
            delays.put((now - snapshot.details(added).time_ns) / 1e9)


def follower_delays(folder: Path, rows: np.ndarray) -> list[float]:
    """Seconds from the start of each write until another process has it in a snapshot."""
    write, queue, delays = open_ours(folder, rows.shape[1]), SPAWN.SimpleQueue(), []
    follower = SPAWN.Process(target=follow, args=(folder, queue))
    follower.start()
    queue.get()
    for row in rows:
        time.sleep(0.01)
        write(row)
        delays.append(queue.get())
    follower.kill()
    return delays


def compare_writers(bench: Bench, sets: Sequence[DataSet]) -> None:
    table = []
    for data in sets:
        rows, cells = np.array(data.load("base")[:WRITES]), [data.name]
        for processes in (1, 4):
            openers = (open_ours, open_sqlite)
            rounds = [
                [writes_per_second(opener, bench.scratch("writers"), rows, processes) for opener in openers]
                for _ in range(ROUNDS)
            ]
            ours, theirs = map(median, zip(*rounds, strict=True))
            cells += [f"{ours:,.0f}", f"{theirs:,.0f}", f"**{ours / theirs:.2f}×**"]
        percentiles = quantiles(follower_delays(bench.scratch("writers"), rows[:FOLLOWED_WRITES]), n=100)
        table.append([*cells, f"{percentiles[49] * 1e3:.2f}", f"{percentiles[98] * 1e3:.2f}"])
    rates = [title for count in ("1 process", "4 processes") for title in (count, "SQLite", "Over SQLite")]
    header = ["", *rates, "To a follower, median ms", "99th percentile"]
    print_table("Several writers: durable writes a second", header, table)
