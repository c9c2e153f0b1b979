"""Opening, closing, settings, backups and damage."""

import errno
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import dormouse
from conftest import line
from dormouse import Store


def test_the_path_alone_opens_only_what_exists(path: Path) -> None:
    with pytest.raises(dormouse.NotAStoreError):
        dormouse.open(path)
    assert not path.exists()
    with dormouse.open(str(path), {"text": (3, "cosine", "v1")}) as store:
        assert repr(store) == f"<dormouse.Store {str(path)!r}: 0 memories, modalities ['text']>"
        with pytest.raises(dormouse.LockedError):
            dormouse.open(path, exclusive=True)
    with pytest.raises(dormouse.WrongEncoderError):
        dormouse.open(path, {"text": (3, "cosine", "v2")})
    with pytest.raises(dormouse.IoError) as raised:
        dormouse.open(path.parent / ("x" * 300), create=True)
    assert raised.value.errno == errno.ENAMETOOLONG


def test_dropping_a_store_commits_its_backlog_and_unlocks_it(path: Path) -> None:
    dormouse.open(path, {"visual": (1, "l2")}).recorder().remember({"visual": [1]})
    assert len(dormouse.open(path, exclusive=True)) == 1


def test_readers_and_snapshots_see_one_commit(store: Store) -> None:
    store.remember_many({"visual": line(1)})
    snapshot = store.snapshot()
    with dormouse.open(store.path, read_only=True) as reader:
        store.remember_many({"visual": line(2)})
        assert (len(snapshot), len(reader), len(store)) == (1, 1, 3)
        reader.refresh()
        assert len(reader.recall("visual", [0, 0, 0, 0])) == 3
        with pytest.raises(dormouse.ReadOnlyError):
            reader.forget(1)
    store.close()
    assert snapshot.get(1).vectors["visual"][0] == 1


def test_all_use_after_close_says_so(store: Store) -> None:
    store.remember_many({"visual": line(1)})
    night, recorder, transaction, replay = store.nrem(), store.recorder(), store.transaction(), store.replay()
    store.close()
    store.close()
    uses: list[Callable[[], object]] = [
        *(store.stats, store.nrem, store.recorder, store.compact, night.draw, recorder.flush, recorder.end_episode),
        *(transaction.end_episode, transaction.commit, replay.save),
        lambda: store.recall("visual", [0, 0, 0, 0]),
        lambda: store.remember_many({"visual": line(1)}),
        lambda: replay.sample(1),
    ]
    for use in uses:
        with pytest.raises(dormouse.ClosedError, match="closed"):
            use()
    assert store.closed and "closed" in repr(store)


def test_settings_change_one_by_one_and_are_kept(store: Store) -> None:
    changes: dict[str, object] = {"merge_within": {"visual": 0.5}, "merge_radius": 2}
    changes |= {"score_initial": 2, "score_max": 3, "reinforcement": 0.5, "decay": 0.25, "dream_boost": 0.125}
    changes |= {"dream_share": 0.75, "dream_cap_min": 7, "steps_max": 9, "bytes_max": 10**7}
    with store.transaction() as transaction:
        for name, value in changes.items():
            transaction.configure(force=False, **{name: value})
    store.close()
    with dormouse.open(store.path) as again:
        assert vars(again.settings) == changes
        again.configure(bytes_max=None)
        assert vars(again.settings) == {**changes, "bytes_max": None}


def test_a_change_of_settings_undoes_no_other(store: Store) -> None:
    changes = {"bytes_max": 10**7, "steps_max": 9, "dream_cap_min": 7, "score_max": 3}
    with store.transaction() as transaction, ThreadPoolExecutor() as pool:
        transaction.configure(decay=0.25)
        list(pool.map(lambda name: store.configure(force=False, **{name: changes[name]}), changes))
    assert vars(store.settings).items() >= {**changes, "decay": 0.25}.items()


def test_a_budget_is_kept(path: Path) -> None:
    with dormouse.open(path, {"wide": (1000, "l2")}, bytes_max=1_000_000) as store:
        for _ in range(40):
            store.remember_many({"wide": np.ones((10, 1000))})
        assert 0 < len(store) < 400 and store.bytes() <= 1_000_000
        with pytest.raises(dormouse.BudgetFullError):
            store.remember_many({"wide": np.ones((400, 1000))}, pinned=True)


def test_settings_that_would_remove_anything_need_force(path: Path) -> None:
    with dormouse.open(path, {"wide": (1000, "l2")}) as store:
        store.remember_many({"wide": np.ones((1000, 1000))})
        for _ in range(3):
            store.push_step([0.5], 0, 0.0)
        assert store.forecast_settings(steps_max=1) == (0, 0, 2)
        with pytest.raises(dormouse.WouldRemoveError, match="0 memories, 0 dreams and 2 steps.*force=True"):
            store.configure(steps_max=1)
        store.configure(steps_max=1, force=True)
    with dormouse.open(path, read_only=True) as reader:
        evicted = reader.forecast_settings(bytes_max=1_000_000).memories
    with pytest.raises(dormouse.WouldRemoveError, match=f"remove {evicted} memories"):
        dormouse.open(path, bytes_max=1_000_000)
    assert len(dormouse.open(path, read_only=True)) == 1000
    dormouse.open(path, bytes_max=1_000_000, force=True).close()
    with dormouse.open(path, bytes_max=1_000_000) as store:
        assert (len(store), store.stats().evicted, len(store.steps())) == (1000 - evicted, evicted, 1)


def test_reading_everything_leaves_out_what_is_damaged(store: Store) -> None:
    store.remember_many({"visual": line(3)}, notes=["one", "the second", "three"])
    for value in (0.25, 1234.5, 0.75):
        store.push_step([value], 0, 0.0)
    store.compact()
    store.close()
    for segment in store.path.glob("segment-*"):
        flawed = segment.read_bytes().replace(b"the second", b"the recond")
        segment.write_bytes(flawed.replace(np.float32(1234.5).tobytes(), np.float32(1235.5).tobytes()))
    with dormouse.open(store.path) as damaged:
        assert len(damaged.table()) == 2
        assert [memory.id for memory in damaged.list()] == [1, 3]
        assert damaged.steps().numbers.tolist() == [0, 2]


def test_damage_is_found_and_the_rest_is_salvaged(store: Store, tmp_path: Path) -> None:
    store.remember_many({"visual": line(3)}, notes=["one", "the second", "three"])
    store.backup(copy := tmp_path / "copy.mem")
    assert dormouse.verify(copy) and dormouse.verify(copy).memories == 3
    [segment] = copy.glob("segment-*")
    segment.write_bytes(segment.read_bytes().replace(b"the second", b"the sec0nd"))

    found = dormouse.verify(copy)
    assert not found and found.damage[0].path == segment
    with dormouse.open(copy, indexes=False) as damaged:
        assert damaged.identity == store.identity
        with pytest.raises(dormouse.DamagedError):
            damaged.get(2)
    saved = dormouse.salvage(copy, tmp_path / "saved.mem")
    assert (saved.memories, saved.lost_memories.tolist()) == (2, [2])
    assert list(dormouse.open(tmp_path / "saved.mem")) == [1, 3]


def test_the_engines_messages_reach_logging(store: Store, caplog: pytest.LogCaptureFixture) -> None:
    store.remember_many({"visual": line(3000)})
    store.compact()
    store.close()
    [graph] = store.path.glob("graph-*")
    os.truncate(graph, graph.stat().st_size // 2)
    dormouse.open(store.path).close()
    [record] = caplog.records
    assert (record.name, record.levelname) == ("dormouse", "WARNING") and "made again" in record.message


def test_a_store_and_its_backup_are_private(store: Store) -> None:
    store.backup(store.path.with_name("backup"))
    store.close()
    for folder in (store.path, store.path.with_name("backup")):
        assert {file.stat().st_mode & 0o077 for file in (folder, *folder.iterdir())} == {0}
