"""The kinds of value that a time or an age can be."""

import time
from datetime import datetime, timedelta, timezone
from typing import Any

import numpy as np
import pytest

import dormouse
from dormouse import Store, _values

SEEN = {"visual": [1, 2, 3, 4]}


@pytest.mark.parametrize(
    "moment",
    [1e9, 10**9, np.float32(1e9), np.datetime64("2001-09-09T01:46:40"), datetime.fromtimestamp(1e9, timezone.utc)],
)
def test_times_of_any_kind_mean_the_same(store: Store, moment: Any) -> None:
    assert store.details(store.remember(SEEN, time=moment)).time_ns == 10**18
    assert store.ids(since=moment, until=moment).tolist() == [1]


def test_a_time_filter_takes_an_age_and_no_negative_number(store: Store) -> None:
    old, new = store.remember(SEEN, time=time.time() - 3e7), store.remember(SEEN)
    assert store.ids(since=timedelta(hours=1)).tolist() == [new]
    assert store.ids(until=timedelta(hours=1)).tolist() == [old]
    assert len(store.recall("visual", [1, 2, 3, 4], since=timedelta(hours=1))) == 1
    for since in (-60, -60.0, timedelta(seconds=-60)):
        with pytest.raises(dormouse.InvalidError, match="since"):
            store.ids(since=since)
        with pytest.raises(dormouse.InvalidError, match="since"):
            store.recall("visual", np.ones(4, np.float32), since=since)


def test_a_numpy_duration_is_an_age_and_never_a_number_of_seconds(store: Store) -> None:
    age: Any = np.timedelta64(2_000_000_000, "ns")  # As Unix seconds, its number lies in 2033.
    old, new = store.remember(SEEN, time=time.time() - 60), store.remember(SEEN, time=time.time() + 60)
    assert store.ids(since=age).tolist() == [new]
    assert store.ids(until=age).tolist() == [old]
    assert store.ids(where="time > :age", params={"age": age}).tolist() == [new]
    assert _values.half_life(age) == timedelta(seconds=2)
    with pytest.raises(TypeError, match="a time must be"):
        store.remember(SEEN, time=age)
    with pytest.raises(TypeError, match="number of seconds"):
        store.follow().wait(age)
