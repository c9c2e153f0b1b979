"""Correcting all poses of a synthetic patrol, from Python, beside SQLite with an R-tree.

SQLite gets its rows as ready-made Python objects, and stores no vectors or pictures.
"""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import dormouse
import numpy as np

from .datasets import DataSet, K
from .measure import Bench, print_table, ratio_text, seconds, take_turns, written_bytes
from .sqlite import new_database
from .synthetic import WIDTH, patrol, quaternions, sheet_rows

POSES_PER_ROW = 2  # times `--rows`, so 100,000 by default
ROUNDS, QUERIES = 3, 200
PICTURE = ("image/jpeg", bytes(range(256)) * 8)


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
        taken = [seconds(partial(store.update, ids, places=places, orientations=turns)) for places, turns in rounds]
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

    def prepare(poses: Poses, rebuilds_tree: bool) -> Callable[[], None]:
        rows = [(id, *pose) for id, pose in enumerate(np.hstack(poses).tolist(), 1)]
        boxes = [row[:3] for row in rows]

        def write() -> None:
            with database:
                database.executemany("replace into poses values (?, ?, ?, ?, ?, ?, ?, ?)", rows)
                if rebuilds_tree:
                    database.execute("drop table if exists places")
                    database.execute("create virtual table places using rtree(id, x0, x1, y0, y1)")
                    database.execute("insert into places select id, x, x, y, y from poses")
                else:
                    database.executemany("update places set x0 = ?2, x1 = ?2, y0 = ?3, y1 = ?3 where id = ?1", boxes)

        return write

    prepare(first, rebuilds_tree=True)()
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
        [
            name,
            f"{cost.seconds * 1e3:.0f}",
            f"{cost.bytes / count:.0f}",
            f"**{ratio_text(cost.seconds / ours.seconds)}**",
        ]
        for name, cost in costs.items()
    ]
    header = ["", "ms", "Bytes written for each", "Time over Dormouse's"]
    print_table(f"Correcting {count:,} poses in one durable transaction", header, rows)
    print_table("Recall around the corrections: µs a query", ["", "Before", "After", "After over before"], recall_rows)
