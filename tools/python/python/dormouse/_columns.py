"""Putting the columns of `remember_many` and `update` into the forms that the native module takes.

A column has one entry for each row, or a single entry for all rows. It becomes a list, or else an array of float64,
int64 or bool, which the native module reads without making a Python object for any row.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _values
from ._arrays import Floats
from .errors import InvalidError

Column = list[Any] | NDArray[Any]
FieldColumns = Mapping[str, _values.Value | ArrayLike | Iterable[_values.Value | None] | None]

# For each part, the NumPy kinds that need no check row by row, and the type that they are passed as.
_ARRAY_TYPES: dict[str, dict[str, type]] = {
    "time": dict.fromkeys("fiu", np.float64),
    "score": dict.fromkeys("fiu", np.float64),
    "pinned": {"b": np.bool_},
}
_FIELD_TYPES: dict[str, type] = {"f": np.float64, "i": np.int64, "u": np.int64, "b": np.bool_}


@dataclass
class Columns:
    """The columns of one call, by the name of the part, field or modality."""

    parts: dict[str, Column]
    fields: dict[str, Column]
    vectors: list[tuple[str, Floats]] = field(default_factory=list)

    @staticmethod
    def of(parts: Mapping[str, Any], fields: FieldColumns | None) -> "Columns":
        return Columns(
            {name: _part_column(name, given) for name, given in parts.items() if given is not None},
            {name: _field_column(name, given) for name, given in _by_field(fields).items()},
        )

    def lengths(self) -> list[tuple[str, int]]:
        return [(name, len(column)) for name, column in [*self.parts.items(), *self.fields.items(), *self.vectors]]

    def check(self, rows: int) -> None:
        for name, entries in self.lengths():
            if entries not in (1, rows):
                message = f"there are {rows} rows, but {entries} entries for {name}; give one each or one in all"
                raise InvalidError(message + (_wrapping_hint(name) if name == "tags" or name in self.fields else ""))
        if rows > 1 and len(self.parts.get("key", ())) == 1:
            raise InvalidError(f"there are {rows} rows but one key, and keys are unique")
        for name, column in self.fields.items():
            if rows > 1 and isinstance(column, _OneText):
                raise InvalidError(f"there are {rows} rows, but a list of one text for {name}{_wrapping_hint(name)}")


class _OneText(list[str]):
    """A column such as `["cup"]`. For several rows it could mean the text or the list, so it is then refused."""


def _wrapping_hint(name: str) -> str:
    return f". To give every row the same list of {name}, wrap it in another list, as in [['a', 'b']]"


def _by_field(given: Any) -> dict[str, Any]:
    """The tables of Arrow and Polars have no `items`, as a dict or a DataFrame of pandas has."""
    if not hasattr(given, "items"):
        for names in ("column_names", "columns"):
            if hasattr(given, names) and hasattr(given, "__getitem__"):
                return {name: given[name] for name in getattr(given, names)}
    return _values.by_name(given, "fields")


def _part_column(name: str, given: Any) -> Column:
    if _is_one_entry(name, given):
        return [_values.part(name, given)]
    entries = _entries(name, given)
    if name in ("place", "orientation") and (poses := _pose_array(name, entries)) is not None:
        return poses
    if isinstance(entries, np.ndarray):
        kind = entries.dtype.kind if entries.ndim == 1 else ""
        if wanted := _ARRAY_TYPES.get(name, {}).get(kind):
            return np.require(entries, wanted, ["C", "A"])
        if name == "time" and kind == "M" and len(entries) and not np.isnat(entries).any():
            for extreme in (entries.min(), entries.max()):
                _values.nanoseconds(extreme)  # Raises if it is out of range.
            return entries.astype("datetime64[ns]").astype(np.int64)
        entries = list(entries) if kind in ("M", "m") else entries.tolist()
    if name == "episode":  # pandas turns a column of integers into floats as soon as one is missing.
        entries = [int(entry) if isinstance(entry, float) and entry.is_integer() else entry for entry in entries]
    if name not in _values.CONVERTERS and set(map(type, entries)) <= {str}:
        return entries
    return [None if _values.is_missing(entry) else _values.part(name, entry) for entry in entries]


def _field_column(name: str, given: Any) -> Column:
    if _is_one_entry("", given):
        return [given]
    entries = _entries(name, given)
    if isinstance(entries, np.ndarray):
        kind = entries.dtype.kind
        fits = kind != "u" or entries.max(initial=0) < 1 << 63
        if entries.ndim == 1 and kind in _FIELD_TYPES and fits:
            return np.require(entries, _FIELD_TYPES[kind], ["C", "A"])
        entries = list(entries) if kind in "Mm" else entries.tolist()  # `tolist` would turn times into integers.
    return _OneText(entries) if len(entries) == 1 and isinstance(entries[0], str) else entries


def _is_one_entry(name: str, given: Any) -> bool:
    if isinstance(given, tuple) and given and name in ("place", "payload"):
        return isinstance(given[0], Real | str)
    if isinstance(given, tuple) and len(given) == 4 and name == "orientation":
        return isinstance(given[0], Real)
    return isinstance(given, str | bytes) or not np.iterable(given)


def _entries(name: str, given: Any) -> Column:
    if isinstance(given, set | frozenset | Mapping):
        raise TypeError(f"the {name} of a batch needs a sequence in the order of the rows, not {type(given).__name__}")
    # Arrow and Polars keep the nanoseconds of a time only in an array, which is in UTC.
    if getattr(getattr(given, "type", None), "tz", None) or getattr(getattr(given, "dtype", None), "time_zone", None):
        return np.asarray(given)
    # These can tell a missing integer, which an array cannot: masked arrays, Arrow, Polars and pandas' own types.
    if isinstance(given, np.ma.MaskedArray):
        return given.tolist()
    if not isinstance(getattr(given, "dtype", None), np.dtype):
        for method in ("to_pylist", "to_list", "tolist"):
            if hasattr(given, method):
                return getattr(given, method)()
    return np.asarray(given) if hasattr(given, "__array__") else list(given)


def _pose_array(name: str, entries: Column) -> NDArray[np.float64] | None:
    """Returns `None` if the entries differ in length, as when some are `None`."""
    with suppress(TypeError, ValueError):
        array = np.require(entries, np.float64, ["C", "A", "E"])
        if array.shape[1:] in ([(2,), (3,)] if name == "place" else [(), (4,)]):
            return array
    return None
