"""Dreaming (REM). `Store.nrem` returns the `Night` that does it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Floats, Integers
from ._records import BriefRepr, Forecast, Payload
from ._values import natural
from .errors import Error


@dataclass(frozen=True, repr=False, eq=False)
class Scene(BriefRepr):
    """A moment that never happened: for each modality, the vector of a memory drawn by its score, and its id."""

    vectors: dict[str, Floats]
    sources: dict[str, int]
    _scene: _native.Scene


@dataclass(frozen=True, repr=False, eq=False)
class Sample:
    """Memories drawn by score, as columns with a row for each draw. A number that a memory lacks is NaN."""

    ids: Integers
    vectors: dict[str, Floats]
    fields: dict[str, NDArray[Any]]
    """A field that some memory lacks, or whose values are lists or of mixed kinds, is an array of objects."""
    scores: NDArray[np.float64]
    times_ns: Integers
    places: NDArray[np.float64]
    orientations: NDArray[np.float64]
    tags: list[list[str]]
    notes: list[str | None]
    payloads: list[Payload | None]

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<dormouse.Sample of {len(self)}: vectors {list(self.vectors)}, fields {list(self.fields)}>"


def _column(values: list[Any]) -> NDArray[Any]:
    kinds = set(map(type, values))
    is_plain = kinds <= {int, float} or kinds in ({bool}, {str})
    return np.array(values) if is_plain else np.fromiter(values, dtype=object, count=len(values))


@dataclass(frozen=True, repr=False, eq=False)
class Night(Forecast):
    """What `Store.nrem` did, and the way to dream."""

    unfinished: Error | None
    """The error that kept the night from freeing space or building an index, if any. The NREM itself is committed."""
    _store: _native.Store
    _night: _native.Night

    def seed(self, seed: int) -> "Night":
        """Seeds the draws. By default the seed follows from the store's history."""
        self._night.seed(natural(seed, "seed", bits=64))
        return self

    def dream(self, react: Callable[[Scene], SupportsFloat]) -> int | None:
        """Draws a scene, and keeps it with the number that `react` makes of it. `react` may use the store.

        Returns the dream's id, or `None` if there is nothing to dream of. If `react` raises, nothing is kept.
        """
        scene = self.draw()
        return None if scene is None else self.keep(scene, react(scene))

    def draw(self) -> Scene | None:
        """Draws a scene, and changes nothing."""
        self._store.check()
        if (drawn := self._night.draw()) is None:
            return None
        parts = drawn.parts()
        return Scene({name: vector for name, _, vector in parts}, {name: id for name, id, _ in parts}, drawn)

    def sample(self, modality: str, count: int) -> Sample:
        """Draws whole memories for a learner to rehearse, each in proportion to its score, and changes nothing.

        A memory can come several times. All have a vector in `modality`, and there are none if no memory has.
        """
        self._store.check()
        columns = self._night.sample(modality, natural(count, "count"))
        columns["fields"] = {name: _column(values) for name, values in columns["fields"].items()}
        columns["payloads"] = [payload and Payload(*payload) for payload in columns["payloads"]]
        return Sample(**columns)

    def keep(self, scene: Scene, reaction: SupportsFloat) -> int:
        """Stores the scene as it was drawn and boosts its sources, in one transaction. Returns the dream's id."""
        if not isinstance(reaction, SupportsFloat):
            raise TypeError(f"a reaction must be a number, not {reaction!r}")
        return self._night.keep(scene._scene, float(reaction))
