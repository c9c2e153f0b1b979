"""Converting the parts of a step that the native module cannot copy as they are. It calls these by name."""

from collections.abc import Mapping
from typing import Any, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays
from ._values import natural
from .errors import InvalidError

Observation = Union[ArrayLike, Mapping[str, ArrayLike]]  # noqa: UP007 - Older NumPy's ArrayLike does not take `|`.
Parts = tuple[Any, Any, float, bool, bool, Any, Any]
"""The arguments of `push_step`, in their order."""


def observation(value: Any) -> NDArray[Any] | dict[str, NDArray[Any]]:
    if not isinstance(value, Mapping):
        return _array(value, "the observation") if hasattr(value, "dtype") and value.shape else flattened(value)
    if not value or not all(isinstance(name, str) and name.encode() for name in value):
        raise InvalidError(f"an observation needs arrays whose names are strings, but has the names {list(value)}")
    return {name: _array(array, f"the observation's {name!r}") for name, array in value.items()}


def flattened(value: Any) -> _arrays.Floats:
    return np.asarray(_arrays.floats(value, "the observation")).reshape(-1)


def action(value: Any) -> int | NDArray[Any]:
    is_array = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
    return _array(value, "the action") if is_array else integer_action(value)


def integer_action(value: Any) -> int:
    return natural(value, "action", bits=32)


def stream(value: Any) -> int:
    return natural(value, "stream", bits=32)


def _array(values: Any, what: str) -> NDArray[Any]:
    """The values in C order and in their own type. Python's floats, which have none, become float32."""
    array = _arrays.numbers(values, what)
    if array.dtype.kind == "f" and (array.itemsize > 8 or not hasattr(values, "dtype")):
        return _arrays.floats(array, what)
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")
