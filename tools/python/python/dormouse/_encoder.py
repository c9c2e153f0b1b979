"""Turning pictures, texts, sounds and scans into vectors."""

import os
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _native
from ._records import Modality
from ._values import natural
from ._vectors import Vectors, made_by
from .errors import InvalidError

Input = TypeVar("Input")


class Encoder:
    """Makes the vectors that the command line makes. Threads may share it, and it releases the GIL.

    `name` is a hub name such as "google/siglip-base-patch16-224" or "facebook/dinov2-small", a model's folder, or one
    of the built-in "dormouse-look-1", "dormouse-sound-1" and "dormouse-scan-2". A model is downloaded once. Its
    weights for pictures, and those for texts, are each read when they are first needed.

    Each method takes several inputs, and returns an array with a row for each.
    """

    def __init__(self, name: str | os.PathLike[str]) -> None:
        self._native = _native.Encoder(os.fspath(name), _download)

    @property
    def modality(self) -> Modality:
        """The width and the metric of its vectors, and its name."""
        return Modality(*self._native.modality("")[1:])

    @property
    def name(self) -> str:
        """What its modalities call it. A model's name is made from its weights, wherever they came from."""
        return self.modality.encoder

    @property
    def width(self) -> int:
        """The values in a vector."""
        return self.modality.width

    def pictures(self, pictures: Iterable[ArrayLike]) -> Vectors:
        """Each is a uint8 array of any size: RGB of shape (height, width, 3), or grey of shape (height, width)."""
        if isinstance(pictures, np.ndarray) and pictures.ndim in (2, 3):
            raise InvalidError("pictures takes a list or an array of four dimensions; pass one picture as [picture]")
        return self._stack(self._native.picture(_rgb(picture)) for picture in _several(pictures, "pictures"))

    def texts(self, texts: Iterable[str]) -> Vectors:
        """Each vector lies near those of the pictures that its text describes. Only SigLIP reads texts."""
        return self._stack(self._native.text(text) for text in _several(texts, "texts"))

    def sounds(self, clips: Iterable[ArrayLike], rate: int) -> Vectors:
        """Each clip is one channel of `rate` samples a second, with full scale at ±1."""
        rate = natural(rate, "rate", bits=32)
        return self._stack(self._native.sound(_samples(clip), rate) for clip in _several(clips, "sounds"))

    def scans(self, scans: Iterable[ArrayLike], range_max: float) -> Vectors:
        """Each scan is a laser's ranges in metres, in the order of its beams. `range_max` is the sensor's limit."""
        return self._stack(self._native.scan(_series(scan, "scan"), range_max) for scan in _several(scans, "scans"))

    def _stack(self, rows: Iterable[_arrays.Floats]) -> Vectors:
        return made_by(self.name, np.array(list(rows), np.float32).reshape(-1, self.width))

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self._native.origin(),)

    def __repr__(self) -> str:
        return f"dormouse.Encoder({self._native.origin()!r})"


def _download(model: str, file: str) -> str:
    # It is imported late, since it takes longer to import than the rest of this package.
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # The cache comes first, so that a robot needs no network and the weights never change.
    cached = try_to_load_from_cache(model, file)
    return cached if isinstance(cached, str) else str(hf_hub_download(model, file))


def _several(inputs: Iterable[Input], method: str) -> Iterable[Input]:
    if isinstance(inputs, str | bytes) or not np.iterable(inputs):
        raise TypeError(f"{method} takes a list, not one {type(inputs).__name__}; put it in brackets")
    return inputs


def _as_imported(image: Any) -> Any:
    """A Pillow image as the command line reads its file: upright, in colours, and on white."""
    from PIL import Image, ImageOps

    if image.mode.startswith(("I", "F")):
        raise InvalidError(f"a picture must have 8 bits a channel, but has Pillow's mode {image.mode}")
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def _rgb(picture: ArrayLike) -> NDArray[np.uint8]:
    array = np.asarray(_as_imported(picture) if hasattr(picture, "convert") else picture)
    if array.dtype != np.uint8:
        raise InvalidError(f"a picture must be an array of uint8, but is {type(picture).__name__} of {array.dtype}")
    if array.ndim == 2:
        return np.stack([array] * 3, axis=-1).copy(order="C")
    if array.ndim != 3 or array.shape[2] != 3:
        raise InvalidError(f"a picture has shape {array.shape}, but must be (height, width, 3) or (height, width)")
    return np.ascontiguousarray(array)


def _samples(clip: ArrayLike) -> _arrays.Floats:
    # Readers of WAV files give 16-bit integers, which would be taken as 32,768 times too loud.
    if isinstance(clip, np.ndarray) and clip.dtype.kind in "iu":
        raise InvalidError(f"a clip holds {clip.dtype}, but must hold floats within ±1; divide it by its full scale")
    return _series(clip, "clip")


def _series(values: ArrayLike, what: str) -> _arrays.Floats:
    array = _arrays.floats(values, f"a {what}")
    if np.ndim(values) != 1:
        raise InvalidError(f"a {what} has shape {np.shape(values)}, but must have one dimension; pass one as [{what}]")
    return array
