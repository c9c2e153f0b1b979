"""Changing memories and modalities."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import dormouse
from conftest import line
from dormouse import InvalidError, Store


@pytest.fixture
def route(store: Store) -> Store:
    parts: dict[str, Any] = {"places": [(1, 0), (2, 0), (3, 0)], "orientations": 0.0, "frames": "odom", "tags": "new"}
    store.remember_many({"visual": line(3)}, keys=["a", None, None], notes="seen", fields={"lap": [1, 1, 2]}, **parts)
    return store


def test_an_update_is_for_ids_a_key_or_a_filter(route: Store) -> None:
    assert route.update(key="a", fields={"objects": ["cup", "sink"]}, to_key="b", tags=["x", "y"]) == 1
    assert route.update(2, fields={"lap": None}, unset=["note", "place"], score=3, pinned=True) == 1
    assert route.update([2, 3], fields={"room": "hall"}, add_tags="checked", remove_tags=["new"]) == 2
    assert route.update(where="lap = :lap", params={"lap": 2}, note="last", time=5, episode=7) == 1
    assert route.update(where="lap = 9", note="never") == route.update([], places=np.empty((0, 2))) == 0
    first, second, third = route.list()
    assert (first.key, first.fields, first.tags) == ("b", {"lap": 1, "objects": ["cup", "sink"]}, ["x", "y"])
    assert (second.fields, second.tags, second.note, second.place) == ({"room": "hall"}, ["checked"], None, None)
    assert (second.score, second.pinned, third.note, third.time_ns, third.episode) == (3, True, "last", 5 * 10**9, 7)


def test_poses_are_corrected_one_by_one_in_one_commit(route: Store) -> None:
    revision = route.stats().revision
    places = np.array([[30, 1, 5], [10, 1, np.nan], [np.nan] * 3])
    fields: dict[str, Any] = {"lap": np.array([7.5, np.nan, 9]), "a": 1}
    assert route.update(np.array([3, 1, 2]), places=places, orientations=[0.3, 0.1, 0.2], fields=fields) == 3
    memories = route.list()
    assert [memory.place for memory in memories] == [(10, 1), (2, 0), (30, 1, 5)]
    assert [memory.yaw for memory in memories] == pytest.approx([0.1, 0.2, 0.3])
    assert [memory.fields for memory in memories] == [{"a": 1}, {"a": 1, "lap": 9}, {"a": 1, "lap": 7.5}]
    assert route.stats().revision == revision + 1


@pytest.mark.parametrize("move", [(10, 0, math.pi / 2), (10, 0, 0, 0, 0, 0.5**0.5, 0.5**0.5)])
def test_a_frame_is_turned_and_then_shifted(route: Store, move: tuple[float, ...]) -> None:
    other = route.remember(place=(1, 0), frame="attic")
    with pytest.raises(dormouse.AmbiguousFrameError):
        route.update(where="true", move=move)
    assert route.update(frame="odom", move=move, to_frame="map") == 3
    moved = route.details(2)
    assert (moved.place, moved.yaw, moved.frame) == (pytest.approx((10, 2)), pytest.approx(math.pi / 2), "map")
    assert route.details(other).place == (1, 0)


def test_transactions_and_recorders_update_too(route: Store) -> None:
    with route.transaction() as transaction:
        transaction.remember(fields={"lap": 2})
        transaction.update(where="lap = 2", note="second")
        assert route.count(where="note = 'second'") == 0
    assert (transaction.ids, transaction.updated) == ([4], 2)
    with route.recorder() as recorder:
        recorder.update([1, 2], notes=["one", "two"])
    assert [memory.note for memory in route.list()] == ["one", "two", "second", "second"]


def test_an_encoder_can_be_changed(route: Store) -> None:
    route.define("better", 2, "l2")
    route.update(route.ids(), vectors={"better": [[0, 1], [0, 2], [0, 3]]})
    route.update(1, vectors={"better": [0, 9]})
    route.drop_modality("visual")
    route.rename_modality("better", "visual")
    assert list(route.modalities) == ["audio", "visual"]
    assert [hit.id for hit in route.recall("visual", [0, 0])] == [2, 3, 1]


REFUSALS: list[tuple[Callable[[Any], object], type[Exception], str]] = [
    (lambda store: store.update(note="x"), InvalidError, "needs ids, a key or a filter"),
    (lambda store: store.update(where=None, dreams=True, note="x"), InvalidError, "needs ids"),
    (lambda store: store.update(1, frame="map"), InvalidError, "use to_frame"),
    (lambda store: store.update(1, key="z"), InvalidError, "use to_key"),
    (lambda store: store.update(1, nose="x"), TypeError, "'nose'"),
    (lambda store: store.update("a", note="x"), TypeError, "find"),
    (lambda store: store.update(np.array([True, False, True]), note="x"), TypeError, "not a bool"),
    (lambda store: store.update(np.array([1, -1]), note="x"), dormouse.UnknownIdError, "-1"),
    (lambda store: store.update([1, 9], notes=["x", "y"]), dormouse.UnknownIdError, "9"),
    (lambda store: store.update(key="z", note="x"), dormouse.UnknownKeyError, '^no memory has the key "z"$'),
    (lambda store: store.update([1, 2], places=np.ones((3, 2))), InvalidError, "2 rows, but 3"),
    (lambda store: store.update([1, 1], places=np.ones((2, 2))), InvalidError, "id 1 is given twice"),
    (lambda store: store.update([1, 2], places=np.ones((2, 2)), place=(1, 2)), InvalidError, "given twice"),
    (lambda store: store.update([1, 2], notes=["x", "y"], move=(1, 0, 0)), InvalidError, "two updates"),
    (lambda store: store.update(where="true", places=np.ones((3, 2))), InvalidError, "needs their ids"),
    (lambda store: store.update(1, move=(1, 2)), InvalidError, "a move is"),
    (lambda store: store.update(1, move=(math.nan, 0, 0)), InvalidError, "NaN"),
    (lambda store: store.update(1, unset="time"), InvalidError, "cannot be unset"),
    (lambda store: store.update(1, fields={"note": None}), InvalidError, "cannot be called"),
    (lambda store: store.update(1, add_tags=[1]), TypeError, "add_tags takes"),
    (lambda store: store.drop_modality("smell"), dormouse.UnknownModalityError, "smell"),
]


@pytest.mark.parametrize(("call", "kind", "message"), REFUSALS, ids=[message for _, _, message in REFUSALS])
def test_a_bad_update_is_named_and_changes_nothing(
    route: Store, call: Callable[[Store], object], kind: type[Exception], message: str
) -> None:
    before = route.list()
    with pytest.raises(kind, match=message):
        call(route)
    assert route.list() == before


def test_an_empty_list_of_tags_does_not_update_every_memory(store: Store) -> None:
    store.remember({"visual": line(1)[0]})
    with pytest.raises(InvalidError, match="needs ids, a key or a filter"):
        store.update(tag=[], note="all")
