"""Putting arrays into the one layout that the engine reads."""

import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InvalidError

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

_FLOAT32 = np.dtype(np.float32)


def floats(values: Any, what: str) -> Floats:
    """The values as aligned, C-ordered, native float32. An array that is so already is not copied."""
    if type(values) is np.ndarray and values.dtype is _FLOAT32 and values.flags.carray:
        return values
    array = numbers(values, what)
    with np.errstate(over="ignore"):  # The engine refuses the infinity, and says where it is.
        return np.require(array, _FLOAT32, ["C", "A"])


def numbers(values: Any, what: str) -> NDArray[Any]:
    """The values as a NumPy array of real numbers, in their own type where NumPy has that."""
    if hasattr(values, "detach"):  # NumPy refuses tensors that need gradients, hold bfloat16 or lie on a GPU.
        needs_cast = values.is_floating_point() and str(values.dtype) not in ("torch.float16", "torch.float64")
        values = (values.float() if needs_cast else values).detach().cpu()
    if isinstance(values, np.ndarray) and hasattr(values, "mask") and np.any(values.mask):
        raise InvalidError(f"{what} has masked values; fill them first")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InvalidError(f"{what} is no regular array: {error}") from None
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{what} must hold real numbers, but is {type(values).__name__} of {array.dtype}")
    return array


def vector(values: ArrayLike, modality: str) -> Floats:
    array = floats(values, "the vector")
    if array.ndim == 1:
        return array
    if array.shape[:-1] == (1,):  # A batch of one, as an encoder returns it.
        return array.reshape(-1)
    raise InvalidError(f"the {modality!r} vector has shape {array.shape}, but must have one dimension")


def matrices(given: list[tuple[str, ArrayLike]]) -> list[Floats]:
    """One matrix for each modality, with equally many rows, that is safe to read without the GIL."""
    arrays = [_matrix(values, modality) for modality, values in given]
    if len({len(array) for array in arrays}) > 1:
        counts = {modality: len(array) for (modality, _), array in zip(given, arrays, strict=True)}
        raise InvalidError(f"the matrices must have equally many rows, but have {counts}")
    return arrays


def _matrix(values: ArrayLike, modality: str) -> Floats:
    array = floats(values, f"the {modality!r} matrix")
    if array.shape == (0,):
        return array.reshape(0, 0)
    if array.ndim != 2:
        raise InvalidError(f"the {modality!r} matrix has shape {array.shape}, but must be (rows, width)")
    # The engine checks a row, stores it and indexes it in three passes, which must all see the same values.
    # So the matrix is copied if another thread could write to it.
    is_private_copy = isinstance(values, np.ndarray | list) and array is not values and array.flags.owndata
    may_change = threading.active_count() > 1 and not is_private_copy and _is_writable(array)
    return array.copy() if may_change else array


def _is_writable(array: Any) -> bool:
    return isinstance(array, np.ndarray) and (array.flags.writeable or _is_writable(array.base))


def step_numbers(numbers: ArrayLike) -> Integers:
    array = np.asarray(numbers)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"step numbers must be integers, not {array.dtype}")
    if array.min(initial=0) < -1:
        raise InvalidError(f"no step has number {array.min()}")
    return array.astype(np.int64, order="C")
