"""Every part of a memory can be written and read back through Python.

`fixtures/everything.jsonl` is the export of a store with every part filled in. The tests follow the keys of its lines,
so a part that is added to the engine fails here until Python writes it and reads it in every way.
"""

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import dormouse
from dormouse import Store

Line = dict[str, Any]
EXPORT = (Path(__file__).resolve().parents[3] / "fixtures/everything.jsonl").read_text(encoding="utf-8")
HEADER, *LINES = (json.loads(text) for text in EXPORT.splitlines())
MEMORIES: list[Line] = [line for line in LINES if "id" in line]
SET_BY_THE_STORE = {"id", "dreamt", "has_slept"}
CONTENT = {"vectors", "payload"}
DREAM = ("sources", "reaction", "night")


def parts(line: Line) -> Line:
    """The arguments of `remember`. The dreams' sources are the first memory, which keeps its id."""
    given = {name: value for name, value in line.items() if name not in SET_BY_THE_STORE}
    given["time"] = np.datetime64(line["time"].removesuffix("Z"), "ns")
    given["vectors"] = {name: np.float32(values).tolist() for name, values in line["vectors"].items()}
    for name in ("place", "orientation"):
        given[name] = line[name] and tuple(line[name])
    if payload := line.get("payload"):
        given["payload"] = (payload["media_type"], base64.b64decode(payload["base64"]))
    if "sources" in line:
        given["dream"] = dormouse.Dream(*(given.pop(name) for name in DREAM))
    return given


def read(memory: dormouse.Details, name: str) -> Any:
    if name == "time":
        return np.datetime64(memory.time_ns, "ns")
    value = getattr(memory, name)
    return {modality: vector.tolist() for modality, vector in value.items()} if name == "vectors" else value


def assert_holds(memory: dormouse.Details, expected: Line) -> None:
    assert {name: read(memory, name) for name in expected} == expected
    assert list(map(type, memory.fields.values())) == list(map(type, expected["fields"].values()))


@pytest.fixture
def full(path: Path) -> Iterator[Store]:
    header = HEADER["store"]
    modalities = {one["name"]: (one["width"], one["metric"], one["encoder"] or "") for one in header["modalities"]}
    with dormouse.open(path, modalities) as store:
        store.configure(**header["settings"])
        for line in MEMORIES:
            store.remember(**parts(line))
    with dormouse.open(path) as store:
        assert vars(store.settings) == header["settings"]
        yield store


def test_get_details_and_list_give_every_part(full: Store) -> None:
    for details, line in zip(full.list(dreams=True), MEMORIES, strict=True):
        assert_holds(full.get(details), parts(line))
        assert_holds(details, {name: value for name, value in parts(line).items() if name not in CONTENT})
        assert details == full.details(details) and vars(details).keys() >= SET_BY_THE_STORE


@pytest.mark.parametrize("line", [line for line in MEMORIES if "sources" not in line], ids=lambda line: line["id"])
def test_batches_and_updates_take_every_part(full: Store, line: Line) -> None:
    def column(name: str, value: Any) -> tuple[str, Any]:
        if isinstance(value, dict):
            return name, {inner: [item] for inner, item in value.items()}
        return name if name in ("tags", "pinned") else name + "s", [value]

    full.forget(full.ids(dreams="only"))
    full.forget(full.ids())
    given = parts(line)
    [id] = full.remember_many(**dict(column(name, value) for name, value in given.items()))
    assert_holds(full.get(id), given)

    full.forget(id)
    id = full.remember(score=1)
    full.update(id, **{f"to_{name}" if name in ("key", "frame") else name: value for name, value in given.items()})
    assert_holds(full.get(id), given)


def test_a_table_has_every_part_but_the_vectors_and_payloads_themselves(full: Store) -> None:
    pyarrow = pytest.importorskip("pyarrow")
    table = pyarrow.table(full.table(dreams=True))
    times = table["time"].cast("int64").to_pylist()
    for row, time, line in zip(table.drop_columns("time").to_pylist(), times, MEMORIES, strict=True):
        row["time"] = np.datetime64(time, "ns")
        for name, axes in (("place", ["x", "y", "z"]), ("orientation", ["qx", "qy", "qz", "qw"])):
            row[name] = tuple(row[axis] for axis in axes if row[axis] is not None) or None
        if row["dream_sources"]:
            row["dream"] = dormouse.Dream(dict(row["dream_sources"]), row["dream_reaction"], row["dream_night"])
        expected = parts(line)
        assert row["modalities"] == list(expected.pop("vectors"))
        assert row["media_type"] == expected.pop("payload", [None])[0]
        for name, value in expected.pop("fields").items():
            assert value in (row[name].values() if isinstance(row[name], dict) else [row[name]])
        assert {name: row[name] for name in expected} == expected
