"""Putting ids, times, poses, tags and fields, as users write them, into the one form that the native module takes."""

import dataclasses
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from numbers import Real
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._records import EPOCH, Modality, Settings
from .errors import InvalidError, UnknownIdError

Time = datetime | np.datetime64 | float
Ids = SupportsIndex | Iterable[SupportsIndex]
Bytes = bytes | bytearray | memoryview
Definition = Modality | tuple[int, str] | tuple[int, str, str]
Progress = Callable[[str, float], object]
Value = bool | int | float | str | Sequence[str] | np.generic


def natural(value: SupportsIndex, what: str, least: int = 0, bits: int = 63) -> int:
    """Checks an integer that must be at least `least` and fit in `bits` bits. `what` names it in the error."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{what} must be an integer, not {value!r}") from None
    if not least <= number < 1 << bits:
        raise InvalidError(f"{what} is {number}, but must be from {least} to 2**{bits} - 1")
    return number


def memory_id(value: SupportsIndex) -> int:
    if isinstance(value, bool | np.bool_):
        raise TypeError("an id must be an integer, not a bool")
    number = operator.index(value)
    if not 0 <= number < 1 << 64:
        raise UnknownIdError(f"no memory has id {number}")
    return number


def memory_ids(values: Any) -> list[int]:
    if isinstance(values, str | Bytes):
        raise TypeError(f"an id must be an integer, not {values!r}; find() gives the id of a key")
    if isinstance(values, np.ndarray):
        values = values.flat
    return [memory_id(value) for value in ([values] if is_one_id(values) else values)]


def id_array(values: Any) -> NDArray[np.uint64]:
    """As `memory_ids`, with no Python object for each id of an array."""
    if hasattr(values, "__array__") and not isinstance(values, np.ma.MaskedArray):
        values = np.asarray(values)
        if values.dtype.kind in "iu" and values.min(initial=0) >= 0:
            return values.astype(np.uint64).reshape(-1)
    return np.array(memory_ids(values), np.uint64)


def is_one_id(values: Any) -> bool:
    return isinstance(values, _native.Hit) or not np.iterable(values)


def _is_number(value: Any) -> bool:
    """NumPy's timedelta64 counts as a `Real` too, but its number is not in seconds."""
    return isinstance(value, Real) and not isinstance(value, np.timedelta64)


def _plain_duration(value: Any) -> Any:
    """Turns a `numpy.timedelta64` into a `timedelta`, and leaves any other value as it is."""
    return timedelta(seconds=value / np.timedelta64(1, "s")) if isinstance(value, np.timedelta64) else value


def seconds(value: float, name: str) -> float:
    if not _is_number(value):
        raise TypeError(f"{name} must be a number of seconds, not {type(value).__name__}")
    if not float(value) >= 0:
        raise InvalidError(f"{name} must be 0 or more seconds, not {value}")
    return float(value)


def nanoseconds(time: Time) -> int:
    if isinstance(time, np.datetime64):
        # A cast to nanoseconds would overflow without an error, so the range is checked in days.
        if not np.datetime64("1678") <= time.astype("datetime64[D]") < np.datetime64("2262"):
            raise InvalidError(f"time {time} is not in the years 1678 to 2261")
        return int(time.astype("datetime64[ns]").astype(np.int64))
    if isinstance(time, datetime):
        if time.utcoffset() is None:
            raise InvalidError(f"time {time} has no time zone; give it one, or call .astimezone() for the local one")
        if not 1678 <= time.astimezone(timezone.utc).year <= 2261:
            raise InvalidError(f"time {time} is not in the years 1678 to 2261")
        return (time - EPOCH) // timedelta(microseconds=1) * 1000 + getattr(time, "nanosecond", 0)  # pandas has them.
    if _is_number(time):
        return _native.nanoseconds(float(time))
    raise TypeError(f"a time must be a datetime, a numpy.datetime64 or Unix seconds, not {time!r}")


def bound(given: Any, name: str) -> int:
    """The nanoseconds of `since` or `until`, which is a time or an age."""
    given = _plain_duration(given)
    if isinstance(given, timedelta):
        if given < timedelta(0):
            raise InvalidError(f"{name} is an age of {given.total_seconds()} seconds, but must be 0 or more")
        given = datetime.now(timezone.utc) - given
    # As Unix seconds, -60 lies in 1969, and `since` would choose every memory.
    if isinstance(given, Real) and float(given) < 0:
        raise InvalidError(f"{name}={given} lies before 1970; give a timedelta for an age, or else a datetime")
    # A datetime or a float names a whole microsecond, or `until=memory.time` would leave that memory out.
    is_exact = isinstance(given, np.datetime64) or hasattr(given, "nanosecond")
    return nanoseconds(given) + (999 if name == "until" and not is_exact else 0)


def half_life(given: timedelta | float) -> timedelta:
    given = _plain_duration(given)
    length = given.total_seconds() if isinstance(given, timedelta) else float(given)
    if not 0 < length < timedelta.max.total_seconds():
        raise InvalidError(f"the half-life is {length} seconds, but must be above 0 and finite")
    return timedelta(seconds=length)


def _numbers(given: ArrayLike, shapes: list[tuple[int, ...]], expected: str) -> list[float]:
    values = np.asarray(given, dtype=np.float64)
    if values.shape not in shapes:
        raise InvalidError(f"{expected}, not {given!r}")
    return values.reshape(-1).tolist()


def place(given: ArrayLike) -> list[float]:
    return _numbers(given, [(2,), (3,)], "a place is (x, y) or (x, y, z)")


def orientation(given: ArrayLike) -> list[float]:
    return _numbers(given, [(), (4,)], "an orientation is a heading in radians or a quaternion (x, y, z, w)")


def motion(given: ArrayLike) -> tuple[list[float], list[float]]:
    """The turn and the shift of a `move`."""
    numbers = _numbers(given, [(3,), (7,)], "a move is (dx, dy, dyaw) or (dx, dy, dz, qx, qy, qz, qw)")
    return (numbers[2:], [*numbers[:2], 0.0]) if len(numbers) == 3 else (numbers[3:], numbers[:3])


def tags(given: str | Iterable[str]) -> list[str]:
    if isinstance(given, Mapping) or not np.iterable(given):  # A list of a dict would drop its values.
        raise TypeError(f"tags are strings, as in ['kitchen', 'floor=2'], not {type(given).__name__}")
    return [given] if isinstance(given, str) else list(given)


def names(given: str | Iterable[str], what: str) -> list[str]:
    listed = list(given) if np.iterable(given) and not isinstance(given, str | Mapping) else [given]
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(f"{what} takes a string or a list of strings, not {given!r}")
    return [str(name) for name in listed]


def as_bytes(data: Bytes) -> bytes:
    if isinstance(data, np.ndarray) and data.dtype.hasobject:
        raise TypeError("the bytes of an array of objects are only their addresses; serialise it first")
    return data if isinstance(data, bytes) else memoryview(data).tobytes()


def payload(given: tuple[str, Bytes]) -> tuple[str, bytes]:
    if not (isinstance(given, tuple | list) and len(given) == 2):
        raise TypeError(f"a payload is (media_type, bytes), not {type(given).__name__}")
    return given[0], as_bytes(given[1])


def definition(name: str, given: Definition) -> tuple[str, int, str, str]:
    if not (isinstance(given, tuple | list) and len(given) in (2, 3)):
        raise TypeError(f"modality {name!r} must be (width, metric) or (width, metric, encoder), not {given!r}")
    width, metric, encoder = Modality(*given)
    return name, natural(width, "a modality's width"), metric, encoder


def by_modality(given: Mapping[str, Any], what: str) -> list[tuple[str, Any]]:
    if not isinstance(given, Mapping):
        raise TypeError(f"{what} must be a dict by modality, such as {{'visual': ...}}, not {type(given).__name__}")
    return list(given.items())


def checked_settings(changes: dict[str, Any]) -> dict[str, Any]:
    known = {field.name: field.type for field in dataclasses.fields(Settings)}
    if unknown := changes.keys() - known.keys():
        raise TypeError(f"unknown setting {min(unknown)!r}; the settings are {', '.join(known)}")
    return {name: _setting(name, known[name], value) for name, value in changes.items()}


def _setting(name: str, kind: object, value: Any) -> Any:
    if name == "merge_within":
        return {} if value is None else dict(by_modality(value, name))
    return value if kind is float or value is None else natural(value, name)


def by_name(given: Any, what: str) -> dict[str, Any]:
    """The items of a mapping, or the columns of a DataFrame."""
    if given is None:
        return {}
    if not hasattr(given, "items"):
        raise TypeError(f"{what} must be a dict by name, such as {{'room': 'hall'}}, not {type(given).__name__}")
    items = dict(given.items())
    for name in items:
        if not isinstance(name, str):
            raise TypeError(f"the names of {what} must be strings, not {name!r}")
    return items


def is_missing(value: Any) -> bool:
    """Whether it is `None`, NaN, NaT or pandas' NA."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return bool(np.isnat(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def plain_value(given: Any) -> bool | int | float | str | list[Any] | None:
    """A field's value in Python's own types."""
    if isinstance(given, bool | int | float | str):
        return given
    if is_missing(given):
        return None
    if isinstance(given, tuple):
        return list(given)
    if hasattr(given, "detach"):  # A tensor, such as a detector's confidence.
        return given.tolist()
    if isinstance(given, np.generic | np.ndarray) and given.dtype.kind in "biufUOT":
        if given.ndim:
            return given.tolist()
        return float(given) if given.dtype.kind == "f" else plain_value(given.item())
    raise TypeError(f"a value is a bool, an int, a float, a str or a list of str, not {type(given).__name__}")


def plain_parameter(given: Any) -> Any:
    """A parameter in Python's own types. A time, or an age, becomes a tuple of its nanoseconds."""

    def scalar(value: Any) -> Any:
        if isinstance(value, datetime | np.datetime64 | timedelta | np.timedelta64) and not is_missing(value):
            return (bound(value, "the parameter"),)
        return plain_value(value)

    is_list = np.iterable(given) and not isinstance(given, str | Bytes | Mapping)
    return [scalar(value) for value in given] if is_list else scalar(given)


CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "time": nanoseconds,
    "place": place,
    "orientation": orientation,
    "tags": tags,
    "payload": payload,
    "episode": lambda episode: natural(episode, "an episode", bits=64),
}


def part(name: str, value: Any) -> Any:
    return CONVERTERS[name](value) if name in CONVERTERS else value


def parts(**given: Any) -> dict[str, Any]:
    """The parts of one memory that were given, in canonical form."""
    return {name: part(name, value) for name, value in given.items() if value is not None}
