"""Stores of a data set's rows. Row n has the id n + 1."""

from pathlib import Path

import dormouse
import numpy as np

from .datasets import DataSet
from .measure import Bench

DAY_ROWS = 5000


def new_store(path: Path, data: DataSet, indexes: bool = True, background: bool = True) -> dormouse.Store:
    modalities = {"visual": (data.load("query").shape[1], data.metric)}
    return dormouse.open(path, modalities, indexes=indexes, background=background)


def unindexed_store(bench: Bench, data: DataSet) -> Path:
    with new_store(bench.scratch("rows.mem"), data, indexes=False) as store:
        store.remember_many({"visual": data.load("base")})
        return store.path


def indexed_store(bench: Bench, data: DataSet) -> Path:
    path = unindexed_store(bench, data)
    bench.job("index", path)
    return path


def mid_day_store(bench: Bench, data: DataSet) -> tuple[Path, np.ndarray]:
    """Its last rows came after its sleep, and every fifth older row is forgotten. Also returns the rows that remain."""
    base = data.load("base")
    older = len(base) - min(DAY_ROWS, len(base) // 2)
    # With no thread of its own the store leaves the whole day unindexed, which is the worst case.
    with new_store(bench.scratch("mid-day.mem"), data, indexes=False, background=False) as store:
        ids = store.remember_many({"visual": base[:older]})
        store.nrem()
        store.remember_many({"visual": base[older:]})
        store.forget(ids[::5])
        return store.path, np.setdiff1d(np.arange(len(base)), np.arange(0, older, 5))
