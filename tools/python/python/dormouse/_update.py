"""Putting the arguments of `update` into the forms that the native module takes."""

from collections.abc import Iterable, Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _values
from ._columns import Columns, FieldColumns
from ._query import Filter
from .errors import InvalidError

Target = NDArray[np.uint64] | str | Mapping[str, Any]
Vectors = Mapping[str, ArrayLike] | None


def target(ids: _values.Ids | None, key: str | None, options: Mapping[str, Any]) -> Target:
    """The ids, the key or the filter. A variable that happens to be `None` or empty must not choose every memory."""
    if unknown := options.keys() - Filter.__annotations__.keys():
        raise TypeError(f"update() got an unexpected keyword argument {min(unknown)!r}")
    filters = [name for name, value in options.items() if value is not None and not _is_no_tags(name, value)]
    chosen = [name for name, value in (("ids", ids), ("key", key)) if value is not None] + filters[:1]
    if len(chosen) > 1:
        hint = {"key": "to_key", "frame": "to_frame", "tag": "add_tags"}.get(chosen[1])
        advice = f"; to change the {chosen[1]}, use {hint}" if hint else ""
        raise InvalidError(f"{chosen[0]} and {chosen[1]} both choose the memories to update, so give one{advice}")
    if ids is not None:
        return _values.id_array(ids)
    if key is not None:
        if not isinstance(key, str):
            raise TypeError(f"a key is a string, not {type(key).__name__}")
        return key
    if not set(filters) - {"params", "dreams"}:
        raise InvalidError('an update needs ids, a key or a filter; where="true" chooses every memory')
    return options


def _is_no_tags(name: str, value: Any) -> bool:
    return name == "tag" and isinstance(value, Sized) and not isinstance(value, str) and len(value) == 0


def columns_by_id(parts: Mapping[str, Any], fields: FieldColumns | None, vectors: Vectors) -> Columns:
    columns = Columns.of(parts, fields)
    given = _values.by_modality({} if vectors is None else vectors, "vectors")
    matrices = _arrays.matrices(given)
    columns.vectors = [(modality, matrix) for (modality, _), matrix in zip(given, matrices, strict=True)]
    return columns


def common_columns(parts: Mapping[str, Any], fields: FieldColumns | None, vectors: Vectors) -> Columns:
    """Takes each field and vector as one value, so that a list of texts is a field's value and not a column."""
    columns = Columns.of(parts, None)
    columns.fields = {name: [value] for name, value in _values.by_name(fields, "fields").items()}
    given = _values.by_modality({} if vectors is None else vectors, "vectors")
    columns.vectors = [(modality, _arrays.vector(values, modality)[None]) for modality, values in given]
    return columns


def add_parts(columns: Columns, same: Mapping[str, Any]) -> None:
    """Adds the parts that are the same for all the memories."""
    for name, value in same.items():
        if name in columns.parts:
            raise InvalidError(f"the {name} is given twice, once for all the memories and once for each")
        columns.parts[name] = [value]


def check_rows(columns: Columns, target: Target) -> None:
    if isinstance(target, np.ndarray):
        columns.check(len(target))
    elif many := [name for name, entries in columns.lengths() if entries != 1]:
        raise InvalidError(f"a {many[0]} for each memory needs their ids, in the same order")


def edits(
    unset: Iterable[str], add_tags: Iterable[str], remove_tags: Iterable[str], move: ArrayLike | None
) -> dict[str, Any]:
    lists = {"unset": unset, "add_tags": add_tags, "remove_tags": remove_tags}
    motion = None if move is None else _values.motion(move)
    return {name: _values.names(given, name) for name, given in lists.items()} | {"motion": motion}
