"""What keeps a store safe when nobody is watching."""

import time
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import dormouse
from dormouse import _values

SEEN = {"visual": [1.0, 2.0]}


def make(path: Path) -> dormouse.Store:
    return dormouse.open(path, {"visual": (2, "l2")})


def test_each_recorder_hears_of_its_own_refusals(path: Path) -> None:
    with make(path) as store:
        mine, other = store.recorder(), store.recorder()
        mine.remember(key="unknown", pinned=True)
        other.flush()
        assert (mine.refused, other.refused) == (1, 0)
        with pytest.raises(dormouse.InvalidError, match="no memory has the key"):
            mine.flush()


def test_a_time_filter_takes_an_age_and_no_negative_number(path: Path) -> None:
    with make(path) as store:
        old, new = store.remember(SEEN, time=time.time() - 3e7), store.remember(SEEN)
        assert store.ids(since=timedelta(hours=1)).tolist() == [new]
        assert store.ids(until=timedelta(hours=1)).tolist() == [old]
        assert len(store.recall("visual", [1, 2], since=timedelta(hours=1))) == 1
        for since in (-60, -60.0, timedelta(seconds=-60)):
            with pytest.raises(dormouse.InvalidError, match="since"):
                store.ids(since=since)
            with pytest.raises(dormouse.InvalidError, match="since"):
                store.recall("visual", np.ones(2, np.float32), since=since)


def test_a_numpy_duration_is_an_age_and_never_a_number_of_seconds(path: Path) -> None:
    age: Any = np.timedelta64(2_000_000_000, "ns")  # As Unix seconds, its number lies in 2033.
    with make(path) as store:
        old, new = store.remember(SEEN, time=time.time() - 60), store.remember(SEEN, time=time.time() + 60)
        assert store.ids(since=age).tolist() == [new]
        assert store.ids(until=age).tolist() == [old]
        assert store.ids(where="time > :age", params={"age": age}).tolist() == [new]
        assert _values.half_life(age) == timedelta(seconds=2)
        with pytest.raises(TypeError, match="a time must be"):
            store.remember(SEEN, time=age)
        with pytest.raises(TypeError, match="number of seconds"):
            store.follow().wait(age)


def test_an_empty_list_of_tags_does_not_update_every_memory(path: Path) -> None:
    with make(path) as store:
        store.remember(SEEN)
        with pytest.raises(dormouse.InvalidError, match="needs ids, a key or a filter"):
            store.update(tag=[], note="all")


def test_a_store_and_its_backup_are_private(path: Path) -> None:
    with make(path) as store:
        store.backup(path.with_name("backup"))
    for folder in (path, path.with_name("backup")):
        assert {file.stat().st_mode & 0o077 for file in (folder, *folder.iterdir())} == {0}


def test_replay_goes_on_without_a_damaged_step(path: Path) -> None:
    with make(path) as store:
        for number in range(20):
            store.push_step([number + 0.3] * 4, action=0, reward=0.0)
        log = (path / "log").read_bytes()
        at = log.index(np.full(4, 7.3, np.float32).tobytes())
        with (path / "log").open("r+b") as file:
            file.seek(at)
            file.write(bytes([log[at] ^ 1]))
        numbers = store.replay().sample(200, 3, seed=1).numbers
        assert set(numbers[numbers >= 0].tolist()) == set(range(20)) - {7}
        assert store.stats().damaged == 1
