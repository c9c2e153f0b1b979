"""Arrays that know which encoder made them, so that a store can refuse those of another."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from . import _native
from ._arrays import Floats
from .errors import WrongEncoderError


class Vectors(np.ndarray[Any, np.dtype[np.float32]]):
    """A float32 array from an `Encoder`. Its rows, slices, copies and pickles keep the encoder's name.

    Arithmetic and `numpy.asarray` give plain arrays, which a store takes on trust.
    """

    encoder: str | None
    """The `Encoder.name` of what made it."""

    def __array_finalize__(self, source: Any) -> None:
        self.encoder = getattr(source, "encoder", None)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else np.asarray(array)

    def __reduce__(self) -> tuple[Any, ...]:
        return made_by, (self.encoder, np.asarray(self))


def made_by(encoder: str | None, values: Floats) -> Vectors:
    vectors = values.view(Vectors)
    vectors.encoder = encoder
    return vectors


def encoders_of(snapshot: _native.Snapshot) -> dict[str, str]:
    return {name: encoder for name, _, _, encoder in snapshot.modalities()}


def check_encoders(given: Iterable[tuple[str, Any]], encoders: Callable[[], dict[str, str]]) -> None:
    """Refuses `Vectors` whose modality names another encoder. A modality that names none takes any."""
    for modality, values in given:
        is_list_of_rows = isinstance(values, list | tuple) and values and isinstance(values[0], np.ndarray)
        rows = values if is_list_of_rows else [values]
        for found in {row.encoder for row in rows if isinstance(row, Vectors) and row.encoder}:
            expected = encoders().get(modality)
            if expected and expected != found:
                raise WrongEncoderError(
                    f'modality "{modality}" holds vectors of encoder "{expected}", not of "{found}"'
                )
