"""Writing memories and reading them back."""

from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import dormouse
from conftest import line
from dormouse import Store

NOON = datetime(2031, 5, 6, 12, 0, 0, 123456, tzinfo=timezone(timedelta(hours=2)))
SEEN = {"visual": [1, 2, 3, 4]}
PARTS: dict[str, Any] = {
    "key": "door",
    "time": NOON,
    "place": (2.0, 1.5, 0.25),
    "episode": 7,
    "tags": ["hall", "küche"],
    "note": "creaks",
    "source": "camera",
    "payload": ("image/jpeg", b"\xff\xd8"),
    "score": 2.5,
    "pinned": True,
}


def test_every_part_comes_back_after_reopening(store: Store) -> None:
    id = store.remember(vectors={"visual": [1, 2, 3, 4], "audio": [0.5, 1]}, **PARTS)
    store.close()
    with dormouse.open(store.path) as again:
        memory = again.get(id)
        assert {name: getattr(memory, name) for name in PARTS} == PARTS
        assert {name: vector.tolist() for name, vector in memory.vectors.items()} == {**SEEN, "audio": [0.5, 1]}
        assert (again.find("door"), again.find("window"), list(again), len(again)) == (id, None, [id], 1)
        assert again.modalities == {"visual": (4, "l2", ""), "audio": (2, "cosine", "")}
        assert "key='door'" in repr(memory) and "'visual': <float32 (4,)>" in repr(memory)


def test_a_known_key_updates_only_what_is_given(store: Store) -> None:
    id = store.remember(SEEN, key="door", tags="hall", place=(1, 2))
    assert store.remember(key="door", note="oiled") == id
    details = store.details(id)
    assert (details.tags, details.note, details.place) == (["hall"], "oiled", (1, 2))
    assert store.vector(id, "audio") is None and store.payload(id) is None


def test_a_batch_takes_a_column_for_every_part(store: Store) -> None:
    columns: dict[str, Any] = {
        name if name in ("tags", "pinned") else name + "s": [value, None] for name, value in PARTS.items()
    }
    ids = store.remember_many(vectors={"visual": line(2), "audio": np.ones((2, 2))}, **columns)
    assert ids.dtype == np.int64 and ids.tolist() == [1, 2]
    full, bare = map(store.get, ids)
    assert {name: getattr(full, name) for name in PARTS} == PARTS
    assert (bare.key, bare.tags, bare.score, bare.modalities) == (None, [], 1.0, ["visual", "audio"])


def test_columns_may_be_arrays_or_one_value_for_all(store: Store) -> None:
    times = np.array([1, 2, 3], "datetime64[ns]")
    store.remember_many({"visual": line(3)}, times=times, places=np.eye(3), tags="hall", pinned=np.ones(3, bool))
    store.remember_many({"visual": line(2)}, tags=[["a", "b"]], scores=2, keys=np.array(["x", "y"]))
    store.remember_many({"visual": line(2)}, tags=["a", "b"])
    assert [memory.tags for memory in store.list()] == [["hall"]] * 3 + [["a", "b"]] * 2 + [["a"], ["b"]]
    assert [(memory.time_ns, memory.place, memory.pinned) for memory in store.list()][2] == (3, (0, 0, 1), True)
    assert (store.find("y"), store.details(5).score) == (5, 2)
    assert store.remember_many({"visual": []}).tolist() == []


def test_ids_may_be_one_or_many_or_hits(store: Store) -> None:
    ids = store.remember_many({"visual": line(6)})
    store.forget(ids[0])
    store.forget(ids[1:3])
    store.reinforce(store.recall("visual", [0, 0, 0, 0], k=1)[0])
    store.pin(store.recall("visual", [9, 0, 0, 0], k=2))
    store.unpin({5})
    assert [(memory.id, memory.score, memory.pinned) for memory in store.list()] == [
        (4, 1.1, False),
        (5, 1, False),
        (6, 1, True),
    ]
    assert [id in store for id in (-1, 0, 3, 4, 2**70)] == [False, False, False, True, False]


def test_a_transaction_is_all_or_nothing(store: Store) -> None:
    with store.transaction() as transaction:
        transaction.remember(SEEN)
        transaction.put_state("brain", b"one")
        assert (len(store), store.state("brain")) == (0, None)
    assert (transaction.ids, store.state("brain")) == ([1], b"one")
    with pytest.raises(dormouse.InvalidError, match="has ended"):
        transaction.forget(1)

    with pytest.raises(ZeroDivisionError), store.transaction() as transaction:
        transaction.forget(1)
        raise ZeroDivisionError
    with pytest.raises(dormouse.UnknownIdError), store.transaction() as transaction:
        transaction.forget([1, 2])
        transaction.check()
    with store.transaction() as transaction:
        transaction.forget(1)
        transaction.abandon()
    assert 1 in store


def test_states_keep_two_versions(store: Store) -> None:
    for data in (b"1", bytearray(b"2"), np.array([51], np.uint8).data):
        store.put_state("brain", data)
    assert (store.state("brain"), store.previous_state("brain"), store.state_names()) == (b"3", b"2", ["brain"])
    store.remove_state("brain")
    assert store.state_names() == []


def test_the_recorder_queues_until_it_is_flushed(path: Path) -> None:
    with dormouse.open(path, {"visual": (4, "l2")}, background=False, backlog_bytes_max=10_000) as store:
        with store.recorder() as recorder:
            with recorder.transaction() as transaction:
                transaction.remember(SEEN)
                transaction.push_step([0], 0, 0)
            with pytest.raises(dormouse.WrongWidthError):
                recorder.remember({"visual": [1]})
            assert len(store) == 0 and recorder.backlog_bytes > 0
        assert (len(store), store.stats().steps, recorder.backlog_bytes, recorder.refused) == (1, 1, 0, 0)
        with pytest.raises(dormouse.BacklogFullError):
            for _ in range(1000):
                recorder.remember(SEEN)


def test_each_recorder_hears_of_its_own_refusals(store: Store) -> None:
    mine, other = store.recorder(), store.recorder()
    mine.remember(key="unknown", pinned=True)
    other.flush()
    assert (mine.refused, other.refused) == (1, 0)
    with pytest.raises(dormouse.InvalidError, match="no memory has the key"):
        mine.flush()
