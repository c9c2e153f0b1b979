"""Poses, fields, conditions and listings."""

import gc
import math
import pickle
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from types import MappingProxyType
from typing import Any

import numpy as np
import pytest

import dormouse
from conftest import line
from dormouse import InvalidError, Store

ROOMS = ["hall", "kitchen", "hall", None, "o'clock", "kitchen"]


@pytest.fixture
def house(store: Store) -> Store:
    objects = [["cup"], ["cup", "sink"], [], None, ["key"], ["sink"]]
    fields: dict[str, Any] = {"room": ROOMS, "confidence": np.arange(6) / 5, "objects": objects}
    places = np.arange(12).reshape(6, 2)
    store.remember_many({"visual": line(6)}, times=[10, 60, 30, 40, 50, 20], places=places, frames="map", fields=fields)
    return store


def typed(fields: dict[str, Any]) -> dict[str, Any]:
    """So that 1, 1.0 and True differ."""
    return {name: (type(value), value) for name, value in fields.items()}


def test_a_memory_needs_no_vector_and_keeps_the_kinds_of_its_fields(store: Store) -> None:
    fields: dict[str, Any] = {"open": True, "count": 2**62, "mass": 1.0, "room": "küche", "objects": ["cup", "cup"]}
    details = store.details(store.remember(orientation=1.57, frame="floor1", fields=fields))
    assert typed(details.fields) == typed(fields) and (details.frame, details.modalities) == ("floor1", [])
    assert details.yaw == pytest.approx(1.57)
    assert details.orientation == pytest.approx((0, 0, math.sin(0.785), math.cos(0.785)))


def test_numpy_scalars_are_values_and_nan_is_missing(store: Store) -> None:
    given: dict[str, Any] = {"a": np.bool_(True), "b": np.uint8(3), "c": np.float32(0.5), "d": np.str_("x")}
    given |= {"e": np.array(["x"]), "f": np.array(2), "g": ("y",), "h": None, "i": np.float32("nan"), "j": math.nan}
    expected = {"a": True, "b": 3, "c": 0.5, "d": "x", "e": ["x"], "f": 2, "g": ["y"]}
    assert typed(store.details(store.remember(fields=given)).fields) == typed(expected)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (np.array([0.5, np.nan], np.float32), [0.5, None]),
        (np.array([1, 0, 2], ">i2")[::2], [1, 2]),
        (np.array([1, 2], np.uint64), [1, 2]),
        (np.array([True, False]), [True, False]),
        (np.array(["a", "b"]), ["a", "b"]),
        (np.array([["a"], ["b"]]), [["a"], ["b"]]),
        (np.ma.masked_equal([1, 2], 2), [1, None]),
        ([np.int32(1), "a"], [1, "a"]),
        (range(2), [0, 1]),
        ("hall", ["hall", "hall"]),
        (np.float32(2), [2.0, 2.0]),
        ([["a", "b"]], [["a", "b"], ["a", "b"]]),
    ],
)
def test_a_field_takes_any_kind_of_column(store: Store, column: Any, expected: list[Any]) -> None:
    store.remember_many({"visual": line(2)}, fields={"value": column})
    assert repr([memory.fields.get("value") for memory in store.list()]) == repr(expected)


def test_pandas_columns_keep_their_kinds_and_gaps(store: Store) -> None:
    pandas = pytest.importorskip("pandas")
    columns = {"count": pandas.array([1, None], "Int64"), "open": pandas.array([True, None], "boolean")}
    fields = pandas.DataFrame(columns | {"room": ["hall", None], "kind": pandas.Categorical(["cup", None])})
    rest = pandas.DataFrame({"x": [1, None], "y": [2, None], "episode": [3, None], "note": ["a", None]}, index=[7, 3])
    times = pandas.Series(pandas.to_datetime([1, 2], utc=True))
    store.remember_many(fields=fields, places=rest[["x", "y"]], episodes=rest.episode, notes=rest.note, times=times)
    full, bare = store.list()
    assert typed(full.fields) == typed({"count": 1, "open": True, "room": "hall", "kind": "cup"})
    assert (full.place, full.episode, full.note, full.time_ns) == ((1, 2), 3, "a", 1)
    assert (bare.fields, bare.place, bare.episode, bare.note) == ({}, None, None, None)


@pytest.mark.parametrize(("library", "make"), [("pyarrow", "table"), ("polars", "DataFrame")])
def test_the_columns_of_a_table_go_back_in(store: Store, library: str, make: str) -> None:
    read = getattr(pytest.importorskip(library), make)
    times = np.array([1_700_000_000_000_000_001, 2], "datetime64[ns]")
    store.remember_many(times=times, fields={"count": [1, None], "objects": [["cup"], []]})
    fields, rest = read(store.table(columns=["count", "objects"])), read(store.table())
    store.remember_many(times=rest["time"], fields=fields)
    found = [(memory.time_ns, typed(memory.fields)) for memory in store.list()]
    assert found[2:] == found[:2]


def test_orientations_are_headings_or_quaternions(store: Store) -> None:
    store.remember_many(orientations=np.array([0.5, np.nan]), frames=["a", "b"])
    store.remember_many(orientations=np.array([[0, 0, 1, 0], [0, 0, 0, 2]], np.float32))
    store.remember_many(orientations=[0.25, None, (0, 0, 0, 1)], notes="mixed")
    store.remember_many({"visual": line(4)}, orientations=(0, 0, 1, 0))
    expected = [0.5, None, math.pi, 0, 0.25, None, 0, *[math.pi] * 4]
    assert [memory.yaw for memory in store.list()] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("where", "params", "expected"),
    [
        ("room = 'hall' and confidence > 0.1", None, [3]),
        ("room = :room", {"room": "o'clock"}, [5]),
        ("room = :room", {"room": "' or true or '"}, []),
        ("room = :room", MappingProxyType({"room": np.str_("hall")}), [1, 3]),
        ("room in :rooms", {"rooms": {"hall", "o'clock"}}, [1, 3, 5]),
        ("id in :ids", {"ids": np.array([6, 2])}, [2, 6]),
        ("confidence >= :least", {"least": np.float32(0.75)}, [5, 6]),
        ("objects has :thing or room is null", {"thing": "cup"}, [1, 2, 4]),
        ("time > :then", {"then": datetime.fromtimestamp(45, timezone.utc)}, [2, 5]),
        ("time in :times", {"times": np.array([10, 20], "datetime64[s]")}, [1, 6]),
        ("time > :age", {"age": timedelta(days=1)}, []),
    ],
)
def test_every_call_takes_the_same_conditions(house: Store, where: str, params: Any, expected: list[int]) -> None:
    options: dict[str, Any] = {"where": where, "params": params, "frame": "map"}
    origin = np.zeros(4, np.float32)
    assert house.ids(**options).tolist() == [memory.id for memory in house.list(**options)] == expected
    assert [hit.id for hit in house.recall("visual", origin, **options)] == expected
    assert [hit.id for hit in house.explain("visual", [0, 0, 0, 0], **options)[0]] == expected
    assert house.recall_many("visual", [origin], **options)[0][0, : len(expected) + 1].tolist() == [*expected, -1]
    assert house.count(**options) == len(house.table(**options)) == len(expected)
    assert house.update(note="seen", **options) == len(expected)


def test_a_repeated_condition_follows_its_parameters_and_the_store(house: Store) -> None:
    def count(room: str) -> int:
        return house.count(where="room = :room", params={"room": room})

    assert [count("hall"), count("porch"), count("hall")] == [2, 0, 2]
    house.remember(fields={"room": "porch"})
    assert count("porch") == 1


def test_a_listing_has_an_order_a_limit_and_an_offset(house: Store) -> None:
    assert house.ids(order="time", descending=True, limit=3).tolist() == [2, 5, 4]
    assert [memory.id for memory in house.list(order="room", offset=3)] == [6, 5, 4]
    assert house.ids(order="distance", near=(6.2, 7), limit=2).tolist() == [4, 5]
    assert house.count_by("room") == [("hall", 2), ("kitchen", 2), ("o'clock", 1), (None, 1)]
    assert house.count_by("objects", where="room = 'kitchen'") == [("sink", 2), ("cup", 1)]


def test_places_in_different_frames_are_never_compared(house: Store) -> None:
    upstairs = house.remember(place=(0, 1), frame="attic")
    with pytest.raises(dormouse.AmbiguousFrameError, match="frame=") as raised:
        house.ids(near=(0, 1), within=1)
    assert raised.value.frames == house.frames() == ["attic", "map"]
    assert house.ids(near=(0, 1), within=1, frame="attic").tolist() == [upstairs]


def test_a_mistake_is_shown_with_its_position(house: Store) -> None:
    with pytest.raises(dormouse.ConditionError, match="confidence") as raised:
        house.ids(where="pinned or confidense > 0")
    assert pickle.loads(pickle.dumps(raised.value)).position == 11


WHEN = np.array([1, 2], "datetime64[ns]")
REFUSALS: list[tuple[Callable[[Any], object], type[Exception], str]] = [
    (lambda store: store.remember(fields={"time": 1}), InvalidError, "cannot be called"),
    (lambda store: store.remember(fields={"a": math.inf}), InvalidError, "must be finite"),
    (lambda store: store.remember(fields={"a": 2**63}), InvalidError, "64 bits"),
    (lambda store: store.remember(fields={"a": [1]}), TypeError, "a: .*only strings"),
    (lambda store: store.remember(fields={"a": np.ones(2)}), TypeError, "only strings"),
    (lambda store: store.remember(fields={"a": {"b": 1}}), TypeError, "not dict"),
    (lambda store: store.remember(fields={"a": b"b"}), TypeError, "not bytes"),
    (lambda store: store.remember(fields={1: 1}), TypeError, "must be strings"),
    (lambda store: store.remember(fields=["a"]), TypeError, "dict by name"),
    (lambda store: store.remember(orientation=(1, 2, 3)), InvalidError, "an orientation is"),
    (lambda store: store.remember(orientation=(0, 0, 0, 0)), InvalidError, "no rotation"),
    (lambda store: store.remember_many(fields={"a": WHEN}), TypeError, "not datetime64"),
    (lambda store: store.remember_many(fields={"a": np.full(2, 2**63, np.uint64)}), InvalidError, "64 bits"),
    (lambda store: store.remember_many(fields={"a": [1, 2], "b": [1, 2, 3]}), InvalidError, "2 rows, but 3"),
    (lambda store: store.remember_many(fields={"a": [1, 2], "b": ["cup"]}), InvalidError, "wrap it"),
    (lambda store: store.remember_many(places=[[1, 2], [np.nan, 2]]), InvalidError, "row 1: a place holds NaN"),
    (lambda store: store.remember_many(times=np.array(["2000", "3000"], "datetime64")), InvalidError, "3000"),
    (lambda store: store.ids(where="room = :room"), dormouse.ConditionError, "no value is given"),
    (lambda store: store.ids(where="room = :room", params={"room": None}), InvalidError, "is null"),
    (lambda store: store.ids(where="room = :room", params={"room": b"a"}), TypeError, "parameter :room"),
    (lambda store: store.ids(where="room = :room", params=["hall"]), TypeError, "dict by name"),
    (lambda store: store.ids(params={"room": "hall"}), InvalidError, "needs a condition"),
    (lambda store: store.ids(where={"room": "hall"}), TypeError, "where: "),
    (lambda store: store.ids(wher=None), TypeError, "'wher'; the options are where"),
    (lambda store: store.ids(limit=-1), InvalidError, "limit is -1"),
    (lambda store: store.ids(order="rom"), InvalidError, "room"),
    (lambda store: store.count(limit=1), TypeError, "'limit'"),
    (lambda store: store.recall("visual", [0, 0, 0, 0], order="time"), TypeError, "'order'"),
]


@pytest.mark.parametrize(("call", "kind", "message"), REFUSALS, ids=[message for _, _, message in REFUSALS])
def test_bad_input_is_named_and_changes_nothing(
    house: Store, call: Callable[[Store], object], kind: type[Exception], message: str
) -> None:
    before = house.stats()
    with pytest.raises(kind, match=message):
        call(house)
    assert house.stats() == before


@pytest.mark.parametrize("is_enabled", [False, True])
def test_a_long_list_leaves_the_cycle_collector_as_it_was(store: Store, is_enabled: bool) -> None:
    ids = store.remember_many({"visual": line(2000)})
    (gc.enable if is_enabled else gc.disable)()
    try:
        assert [memory.id for memory in store.list()] == list(ids)
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()
