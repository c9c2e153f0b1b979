"""Steps and prioritised replay."""

from typing import Any

import numpy as np
import pytest

import dormouse
from dormouse import Store


@pytest.fixture
def played(store: Store) -> Store:
    """Episodes 0-1 (terminal), 2-7 (truncated) and 8-9 (going on). Each step holds its own number."""
    with store.transaction() as transaction:
        for number in range(10):
            transaction.push_step([[number], [-number]], np.int64(number), number, number == 1, number == 7)
    return store


def test_steps_come_back_as_arrays(played: Store) -> None:
    played.end_episode()
    steps = played.steps()
    assert steps.observations.tolist() == [[number, -number] for number in range(10)]
    assert steps.numbers.tolist() == steps.actions.tolist() == steps.rewards.tolist() == list(played.step_range())
    assert (np.flatnonzero(steps.terminated).tolist(), np.flatnonzero(steps.truncated).tolist()) == ([1], [7, 9])
    assert played.steps([[9, -1], [3, 4]]).observations[..., 1].tolist() == [[-9, 0], [-3, -4]]


def test_windows_stay_in_their_episode_and_are_padded(played: Store) -> None:
    batch = played.replay().sample(200, 3, context=1, seed=0)
    rows = {(-1, 0, 1, -1), (-1, 2, 3, 4), (2, 3, 4, 5), (3, 4, 5, 6), (4, 5, 6, 7), (-1, 8, 9, -1)}
    assert set(map(tuple, batch.numbers.tolist())) == rows
    assert np.array_equal(batch.observations[..., 0], batch.numbers.clip(0))
    assert np.array_equal(batch.weights > 0, (batch.numbers >= 0) & (np.arange(4) > 0))


def test_priorities_steer_the_draws_and_are_saved(played: Store) -> None:
    replay = played.replay()
    replay.update(range(10), 0)
    assert len(replay.sample(4)) == 0
    replay.update([[3, -1]], [[2.0, np.nan]])
    with pytest.raises(dormouse.InvalidError, match="a priority is -1"):
        replay.update([3, 4], [1, -1])
    assert replay.sample(4).numbers.tolist() == [[3]] * 4
    replay.save()
    played.push_step([0, 0], 0, 0)
    assert [played.replay().priority(number) for number in (3, 4, 10, 11)] == [2, 0, 2, None]
    assert played.replay("another").priority(4) == 1


def test_an_empty_store_has_nothing_to_replay(store: Store) -> None:
    assert len(store.replay().sample(4, 2)) == len(store.steps()) == 0


def seen(mark: int) -> dict[str, Any]:
    return {"image": np.full((4, 5, 3), mark, np.uint8), "state": np.full(2, mark, np.float16)}


@pytest.mark.parametrize("cache_bytes", [0, None])
def test_a_batch_has_each_streams_next_observations_and_returns(store: Store, cache_bytes: int | None) -> None:
    # Stream 0 ends as terminal, 1 as truncated with a final observation, 2 as truncated without, and 3 goes on.
    with store.recorder() as recorder:
        for number in range(12):
            stream, is_last = number % 4, number >= 8
            flags = is_last and stream == 0, is_last and stream in (1, 2)
            final = seen(99) if number == 9 else None
            action = np.array([number, 0], np.float32)
            recorder.push_step(seen(number), action, 1, *flags, stream=stream, final_observation=final)
    replay = store.replay(cache_bytes=cache_bytes)
    batch = replay.sample(200, 1, uniform=True, n_steps=2, discount=0.5, seed=0)
    kept = batch.observations["image"].copy()
    for _ in range(3):
        replay.sample(200)
    assert np.array_equal(batch.observations["image"], kept), "a later batch must not reuse arrays that are in use"

    assert (kept.dtype, kept.shape, batch.next_observations["state"].dtype) == ("u1", (200, 1, 4, 5, 3), "f2")
    assert (batch.actions.dtype, batch.actions.shape) == ("f4", (200, 1, 2))
    assert np.array_equal(kept[..., 3, 4, 2], batch.numbers) and np.array_equal(batch.streams, batch.numbers % 4)
    columns = batch.numbers, batch.returns, batch.discounts, batch.next_observations["image"][..., 0, 0, 0]
    assert set(map(tuple, np.hstack(columns).tolist())) == {
        *((number, 1.5, 0.25, number + 8) for number in range(4)),
        *((4, 1.5, 0, 0), (5, 1.5, 0.25, 99), (6, 1, 0.5, 10), (7, 1, 0.5, 11)),
        *((8, 1, 0, 0), (9, 1, 0.5, 99)),
    }
    windows = replay.sample(50, 3, seed=0)
    assert np.all(np.diff(windows.numbers) == 4)
    assert np.array_equal(windows.has_next, windows.numbers < 10)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", ">i4"])
def test_an_array_keeps_its_shape_and_type(store: Store, dtype: str) -> None:
    array = np.arange(6).astype(dtype).reshape(2, 3).T
    store.push_step({"array": array, "scalar": array[1, 1], "list": [0.5], "none": array[:0]}, array, 0)
    steps = store.steps(0)
    for found in steps.observations["array"], steps.actions:
        assert found.dtype == array.dtype.newbyteorder("=") and np.array_equal(found, array)
    others = steps.observations
    assert (others["scalar"].shape, others["list"].dtype, others["none"].shape) == ((), np.float32, (0, 2))


def test_a_step_that_does_not_fit_is_refused_as_it_is_pushed(store: Store) -> None:
    recorder = store.recorder()
    recorder.push_step(seen(0), 1, 0)
    wrong: list[tuple[Any, Any, str]] = [
        ({"image": seen(0)["image"]}, 1, r"layout is observation \(image u8\[4, 5, 3\], state f16\[2\]\)"),
        (seen(0) | {"state": np.zeros(2, np.float32)}, 1, r"state f32\[2\]"),
        (seen(0), [0.5], r"action f32\[1\]"),
        (np.zeros(3), 1, "clear_steps"),
        (seen(0) | {"state": np.array([0, np.inf], np.float16)}, 1, "infinity"),
        ({}, 1, "names"),
    ]
    with store.transaction() as transaction:
        for writer in recorder, transaction, store:
            for observation, action, cause in wrong:
                with pytest.raises(dormouse.InvalidError, match=cause):
                    writer.push_step(observation, action, 0)
        transaction.push_step(dict(reversed(seen(1).items())), 1, 0)
    assert store.steps().observations["state"].tolist() == [[0, 0], [1, 1]]

    replay = store.replay()
    assert len(replay.sample(2)) == 2
    store.clear_steps()
    store.push_step(np.zeros((2, 2), np.uint8), 0, 0)
    assert replay.sample(1).observations.shape == (1, 1, 2, 2) and store.step_range() == range(2, 3)


def test_a_log_of_vectors_takes_any_array_of_its_width(played: Store) -> None:
    played.push_step(np.array([[3], [4]], np.uint8), 0, 0)
    assert played.steps([10]).observations.tolist() == [[3, 4]]
    with pytest.raises(dormouse.InvalidError, match=r"f32\[1\].*f32\[2\]"):
        played.push_step([1], 0, 0)


def test_replay_goes_on_without_a_damaged_step(store: Store) -> None:
    for number in range(20):
        store.push_step([number + 0.3] * 4, action=0, reward=0.0)
    log = (store.path / "log").read_bytes()
    at = log.index(np.full(4, 7.3, np.float32).tobytes())
    with (store.path / "log").open("r+b") as file:
        file.seek(at)
        file.write(bytes([log[at] ^ 1]))
    numbers = store.replay().sample(200, 3, seed=1).numbers
    assert set(numbers[numbers >= 0].tolist()) == set(range(20)) - {7}
    assert store.stats().damaged == 1
