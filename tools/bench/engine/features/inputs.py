"""What the features and their yardsticks start from. Each input is made when it is first needed."""

import itertools
import json
import os
import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any

import apsw
import dormouse
import hnswlib
import numpy as np

from ..datasets import DataSet, K, Truth
from ..measure import fresh, seconds
from ..peers import cached_index
from ..peers.base import Searcher
from ..stores import new_store
from ..synthetic import patrol

# The Rust and C++ sides, tools/bench/src/features.rs and tools/c/bench/features.cpp, repeat these.
TAGS, DREAMS, STATE_BYTES_PER_ROW = 20, 100, 80
CONDITION = "room = 'room3' and confidence > 0.5"  # A twentieth of the patrol meets it.
NEAR_METRES = 10
BATCHES, BATCH_STEPS = 1000, 256

DAY_SHARE, STEPS_MAX = 0.03, 100_000


def copy_folder(source: Path, target: Path) -> Path:
    """Returns once the copy is on the disk."""
    for path in source.iterdir():
        with shutil.copyfile(path, target / path.name).open("rb") as file:
            os.fsync(file.fileno())
    return target


class Inputs:
    def __init__(self, data: DataSet, folder: Path) -> None:
        self.data, self.folder = data, folder
        self.base, self.queries = data.load("base"), data.load("query")
        self.tags = [f"t{row % TAGS}" for row in range(len(self.base))]
        (folder / "tags.csv").write_text("\n".join(["tags", *self.tags]))
        self.day = self.another_day(seed=0)
        self.matrices = {"base": data.path("base"), "query": data.path("query")}
        made = {"day": self.day, "known": self.base[:1000], "few": self.queries[:100], "one": self.queries[:1]}
        for name, matrix in made.items():
            self.matrices[name] = folder / f"{name}.npy"
            np.save(self.matrices[name], matrix)

    def another_day(self, seed: int) -> np.ndarray:
        """A day sees the last rows again, with noise."""
        seen = self.base[-int(DAY_SHARE * len(self.base)) :]
        return seen + 0.3 * seen.std() * np.random.default_rng(seed).standard_normal(seen.shape, np.float32)

    @cached_property
    def patrol(self) -> dict[str, Any]:
        return patrol(len(self.base))

    def prepare(self, name: str, change: Callable[[dormouse.Store], object], source: Path | None = None) -> Path:
        """A new store, or a copy of `source`, after a change."""
        path = self.folder / f"{name}.mem"
        if not path.exists():
            if source:
                copy_folder(source, fresh(path))
            with new_store(path, self.data, background=False) as store:
                change(store)
        return path

    def load(self, store: dormouse.Store, **parts: Any) -> None:
        store.remember_many({"visual": self.base}, **parts)
        store.reindex()

    def empty_store(self) -> Path:
        return self.prepare("empty", lambda _: None)

    def tagged_store(self) -> Path:
        """Each memory has a vector and one of twenty tags."""
        return self.prepare("tagged", lambda store: self.load(store, tags=self.tags))

    def patrol_store(self) -> Path:
        """Each memory has a vector, a time, a pose and four fields."""
        return self.prepare("patrol", lambda store: self.load(store, **self.patrol))

    def evening_store(self) -> Path:
        return self.prepare("evening", lambda store: store.remember_many({"visual": self.day}), self.tagged_store())

    def morning_store(self) -> Path:
        return self.prepare("morning", lambda store: store.nrem(), self.evening_store())

    def merging_store(self) -> Path:
        def turn_merging_on(store: dormouse.Store) -> None:
            store.configure(merge_within={"visual": median(store.merge_distances_to_try("visual"))})

        # It has no tags, since memories with different tags never merge.
        return self.prepare("merging", turn_merging_on, self.prepare("bare", self.load))

    def full_store(self) -> Path:
        def fill_budget(store: dormouse.Store) -> None:
            store.configure(bytes_max=store.bytes(), force=True)
            # Setting a budget leaves spare room, so days are written until one of them has to evict.
            evicted, seeds = store.stats().evicted, itertools.count(1)
            while store.stats().evicted == evicted:
                store.remember_many({"visual": self.another_day(next(seeds))})
            store.reindex()

        return self.prepare("full", fill_budget, self.prepare("bare", self.load))

    def steps_store(self) -> Path:
        def push_steps(store: dormouse.Store) -> None:
            with store.transaction() as transaction:
                for row in self.base[:STEPS_MAX]:
                    transaction.push_step(row, 0, 1.0)

        return self.prepare("steps", push_steps)

    @cached_property
    def tagged_database(self) -> Path:
        rows = zip(range(len(self.base)), self.tags, map(bytes, self.base), strict=True)
        return self.database("tagged", "time, score real, tag, vector", "?, 1, ?, ?", rows)

    @cached_property
    def patrol_database(self) -> Path:
        """It has no vectors to step around."""
        parts = self.patrol
        columns = [parts["times"], *parts["places"].T, *parts["orientations"].T, *parts["fields"].values()]
        names = ", ".join(["time, x, y, z, qx, qy, qz, qw", *parts["fields"]])
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return self.database("patrol", names, ", ".join("?" * len(columns)), rows)

    def database(self, name: str, columns: str, values: str, rows: Any) -> Path:
        """A folder with the SQLite database `memories`, which has a table of that name and no index."""
        folder = fresh(self.folder / f"{name}.sqlite")
        database = apsw.Connection(str(folder / "memories"))
        with database:
            database.execute(f"create table memories(id integer primary key, {columns})")
            database.executemany(f"insert into memories values (null, {values})", rows)
        database.pragma("journal_mode", "wal")
        database.close()
        return folder

    def new_graph(self) -> Any:
        return hnswlib.Index("l2" if self.data.metric == "l2" else "ip", self.base.shape[1])

    @cached_property
    def graph_folder(self) -> Path:
        """Holds hnswlib's `index` and `build.json`. They are kept between runs, since a build takes minutes."""

        def build(folder: Path) -> None:
            graph, queries = self.new_graph(), self.queries[:200]
            graph.init_index(len(self.base), M=16, ef_construction=200)
            taken = seconds(lambda: graph.add_items(self.base)) + seconds(lambda: graph.save_index(f"{folder}/index"))
            truth = Truth.find(self.base, queries, self.data.metric)
            for effort in Searcher.efforts:
                graph.set_ef(effort)
                if truth.recall(graph.knn_query(queries, K)[0]) >= 0.99:
                    break
            (folder / "build.json").write_text(json.dumps({"seconds": taken, "effort": effort}))

        return cached_index("hnswlib-timed", self.data, build)

    @cached_property
    def graph_build(self) -> dict[str, Any]:
        """The `seconds` of the build on all cores, and the least `effort` that gives a recall of 0.99."""
        return json.loads((self.graph_folder / "build.json").read_text())

    def load_graph(self, spare_rows: int = 0) -> Any:
        graph = self.new_graph()
        graph.load_index(str(self.graph_folder / "index"), len(self.base) + spare_rows)
        graph.set_ef(self.graph_build["effort"])
        return graph

    @cached_property
    def graph(self) -> Any:
        return self.load_graph()
