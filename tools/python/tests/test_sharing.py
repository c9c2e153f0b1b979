"""Several programs in one store."""

import fcntl
import os
from pathlib import Path

import pytest

import dormouse
from conftest import Script


def test_processes_write_one_store_and_a_follower_misses_nothing(script: Script) -> None:
    output = script("""
        follower = dormouse.open(path, MODALITIES).follow()
        for writer in range(3):
            if os.fork() == 0:
                with dormouse.open(path) as store:
                    for number in range(40):
                        store.remember({"audio": [1 + writer, number]}, key=f"{writer}/{number}")
                os._exit(0)
        keys = []
        for changes in follower:
            keys += [follower.snapshot().details(id).key for id in changes.added]
            if len(keys) >= 120:
                break
        print(len(keys), len(set(keys)), [os.wait()[1] for _ in range(3)], follower.wait(0.01))
    """)
    assert output == "120 120 [0, 0, 0] None"


def test_changes_name_what_came_changed_and_went(store: dormouse.Store) -> None:
    kept, gone = store.remember(note="kept"), store.remember(note="gone")
    before = store.snapshot()
    with dormouse.open(store.path) as other:
        new = other.remember(note="new")
        other.forget(gone)
    with store.transaction() as transaction:
        transaction.skip_missing()
        transaction.pin(gone)
        transaction.pin(kept)
    assert repr(store.snapshot().changes_since(before)) == f"Changes(added=[{new}], changed=[{kept}], removed=[{gone}])"


def test_a_write_times_out_while_another_writer_holds_the_lock(path: Path) -> None:
    with dormouse.open(path, create=True, busy_timeout=0.05) as store:
        folder = os.open(path, os.O_RDONLY)
        fcntl.flock(folder, fcntl.LOCK_EX)
        with pytest.raises(dormouse.BusyError, match="has not ended its commit in 50ms"):
            store.remember(note="late")
        os.close(folder)
        assert store.remember(note="in time") == 1
    for timeout in (-1, float("nan")):
        with pytest.raises(dormouse.InvalidError, match="busy_timeout"):
            dormouse.open(path, busy_timeout=timeout)


def test_a_claim_has_one_holder(store: dormouse.Store) -> None:
    with dormouse.open(store.path) as other:
        with store.claim("map"), pytest.raises(dormouse.LockedError, match="using its map"):
            other.claim("map")
        other.claim("map").release()
