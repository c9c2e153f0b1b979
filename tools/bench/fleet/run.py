#!/usr/bin/env python3
"""Time pushes to a folder beside PyArrow writing the same table, in alternating rounds of one run.

Needs Linux, the packages in requirements.txt, and
`cargo build --release -p dormouse-cli -p dormouse-fleet --features fleet --bins --examples`.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pyarrow
import pyarrow.parquet

Figures = TypeVar("Figures")

ROOT = Path(__file__).resolve().parents[3]
PEERS: dict[str, dict[str, Any]] = {
    "PyArrow, tuned": {"compression": "none", "use_dictionary": False, "write_statistics": False},
    "PyArrow, defaults": {},
}


class Pusher:
    def __init__(self, built: Path, work: Path, width: int) -> None:
        self.built, self.work, self.width, self.store = built, work, width, work / "robot.mem"

    def fill(self, count: int) -> None:
        subprocess.check_call([self.built / "examples/fill", self.store, str(count), str(self.width)])

    def push(self) -> tuple[float, int, float]:
        """Returns the seconds from start to exit, the bytes sent, and the peak of RAM in MB."""
        push = ["sync", "push", self.store, f"file://{self.work}/fleet", "--ledger", self.work / "ledger", "--json"]
        # A child of this process would count the table's RAM as its own.
        command = ["/usr/bin/time", "--format=%M", self.built / "dormouse", *push]
        start = time.perf_counter()
        done = subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return time.perf_counter() - start, json.loads(done.stdout)["bytes"], int(done.stderr.split()[-1]) / 1000

    def first_push(self) -> tuple[float, int, float]:
        for folder in ("fleet", "ledger"):
            shutil.rmtree(self.work / folder, ignore_errors=True)
        os.sync()
        return self.push()


def time_pyarrow(table: pyarrow.Table, path: Path, options: dict[str, Any]) -> tuple[float, float]:
    """Returns the seconds until it is written, and until it is on the disk as a push is."""
    os.sync()
    start = time.perf_counter()
    pyarrow.parquet.write_table(table, path, **options)
    written = time.perf_counter() - start
    with open(path) as file:
        os.fsync(file)
    synced = time.perf_counter() - start
    path.unlink()
    return written, synced


def warmed(write: Callable[[], Figures]) -> Figures:
    """Times the second of two runs, so that no writer depends on what ran before it."""
    write()
    return write()


def compare(pusher: Pusher, rounds: int, peers: list[str]) -> None:
    pusher.first_push()
    [file] = (pusher.work / "fleet").rglob("*.parquet")
    table = pyarrow.parquet.ParquetFile(file).read()
    pushes, writes = [], []
    for _ in range(rounds):
        pushes.append(warmed(pusher.first_push))
        writes.append(
            [warmed(partial(time_pyarrow, table, pusher.work / "peer.parquet", PEERS[peer])) for peer in peers]
        )
    seconds, sent, ram = map(statistics.median, zip(*pushes, strict=True))
    print("| Writer | Seconds | Ratio | Without its sync | Ratio |\n| --- | --- | --- | --- | --- |")
    print(f"| First push: {sent / 1e6:,.0f} MB, in {ram:.0f} MB of RAM | {seconds:.2f} | | | |")
    for peer, times in zip(peers, zip(*writes, strict=True), strict=True):
        written, synced = map(statistics.median, zip(*times, strict=True))
        print(f"| {peer} | {synced:.2f} | {synced / seconds:.2f} | {written:.2f} | {written / seconds:.2f} |")


def later_pushes(pusher: Pusher) -> None:
    print("\n| Later push | Seconds | Bytes |\n| --- | --- | --- |")
    for count in (0, 1000, 10_000):
        pusher.fill(count)
        seconds, sent, _ = pusher.push()
        print(f"| {count:,} new memories | {seconds:.2f} | {sent:,} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--built", type=Path, default=ROOT / "target/release", help="the folder of the programs")
    parser.add_argument("--count", type=int, default=1_000_000)
    parser.add_argument("--width", type=int, default=128)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer", choices=PEERS, action="append")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.built) as work:
        pusher = Pusher(options.built.resolve(), Path(work).resolve(), options.width)
        pusher.fill(options.count)
        compare(pusher, options.rounds, options.peer or list(PEERS))
        later_pushes(pusher)


if __name__ == "__main__":
    main()
