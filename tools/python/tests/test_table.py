"""Memories as columns."""

from typing import Any

import pytest

from conftest import Script, line
from dormouse import InvalidError, Store

pyarrow = pytest.importorskip("pyarrow")


def columns(store: Store, **options: Any) -> dict[str, list[Any]]:
    table = pyarrow.table(store.table(**options))
    table.validate(full=True)
    return table.to_pydict()


def test_a_table_is_a_listing(store: Store) -> None:
    store.remember_many({"visual": line(4)}, times=[2, 4, 3, 1], notes=list("abcd"), fields={"lap": [1, 1, 1, 2]})
    found = columns(store, where="lap = 1", order="time", descending=True, limit=2)
    assert (found["id"], found["note"], found["lap"], found["x"]) == ([2, 3], ["b", "c"], [1, 1], [None, None])
    assert list(columns(store, columns=["lap", "note", "id"])) == ["lap", "note", "id"]
    assert columns(store, columns=["id", "lap"], limit=0) == {"id": [], "lap": []}


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([None, True, None], "bool"),
        ([2**62 + 1, None, 3], "int64"),
        ([1, None, 2.5], "double"),
        (["a", None, ""], "large_string"),
        ([None, [], ["a", "b"]], "list<item: large_string>"),
    ],
)
def test_a_field_is_a_typed_column(store: Store, values: list[Any], kind: str) -> None:
    store.remember_many({"visual": line(3)}, fields={"value": values})
    column = pyarrow.table(store.table())["value"]
    assert (str(column.type), column.to_pylist()) == (kind, values)


def test_mixed_kinds_lose_nothing(store: Store) -> None:
    store.remember_many({"visual": line(3)}, fields={"mixed": [1, None, "1"], "large": [2**53 + 1, 0.5, None]})
    assert columns(store, columns=["mixed", "large"]) == {
        "mixed": [{"integer": 1, "text": None}, None, {"integer": None, "text": "1"}],
        "large": [{"integer": 2**53 + 1, "float": None}, {"integer": None, "float": 0.5}, None],
    }


def test_a_field_never_hides_a_built_in_column(store: Store) -> None:
    store.remember(time=1, place=(1, 2), fields={"x": "own", "room": "hall"})
    expected = {"x": [1], "fields.x": ["own"]}
    assert columns(store).items() >= expected.items()
    expected |= {"fields.room": ["hall"], "fields.later": [None]}
    assert columns(store, columns=expected.keys()) == expected


@pytest.mark.parametrize(
    ("names", "message"), [(["rooom"], "room"), (["place"], "x, y, z"), (["id", "id"], "twice"), ([], "empty")]
)
def test_a_wrong_column_is_named(store: Store, names: list[str], message: str) -> None:
    store.remember(fields={"room": "hall"})
    with pytest.raises(InvalidError, match=message):
        store.table(columns=names)


def test_a_table_outlives_its_store_and_serves_again(store: Store) -> None:
    store.remember(fields={"room": "hall"}, time=1)
    table = store.table(columns=["time", "room"])
    store.close()
    table.__arrow_c_stream__()  # One that nobody takes is released.
    assert pyarrow.table(table) == pyarrow.table(table) and pyarrow.schema(table).names == table.column_names
    frame = pytest.importorskip("pandas").DataFrame.from_arrow(table)
    assert (frame.room[0], frame.time[0].timestamp()) == ("hall", 1)


def test_polars_needs_no_pyarrow(script: Script) -> None:
    pytest.importorskip("polars")
    rows = script("""
        sys.modules["pyarrow"] = None
        import polars
        store = dormouse.open(path, MODALITIES)
        store.remember(fields={"objects": ["cup"]}, key="a")
        print(polars.DataFrame(store.table(dreams=True)).select("key", "objects").rows())
    """)
    assert rows == "[('a', ['cup'])]"
