"""What a store and a snapshot can both answer."""

from __future__ import annotations

import builtins
import gc
import operator
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _native, _query, _vectors
from ._arrays import Floats, Integers
from ._query import Also, Filter, Listing, Options
from ._records import (
    Changes,
    Details,
    Dream,
    Eviction,
    Explanation,
    Forecast,
    Memory,
    Merges,
    Modality,
    Payload,
    Settings,
    Stats,
    Steps,
    with_merges,
)
from ._values import checked_settings, memory_id, names, natural
from .errors import DamagedError

if TYPE_CHECKING:
    from typing_extensions import Unpack

# `list` reads this many memories in one native call, so that Python can handle Ctrl-C between the calls.
_PAGE = 1024


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The cycle collector would search a growing list again and again, for three times as long as making it takes."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _details(found: dict[str, Any]) -> Details:
    if place := found["place"]:
        found["place"] = place[:2] if place[2] is None else place
    if dream := found["dream"]:
        found["dream"] = Dream(dict(dream[0]), *dream[1:])
    # The constructor of a frozen class would take longer than reading the memory did.
    details = object.__new__(Details)
    object.__setattr__(details, "__dict__", found)
    return details


class Reader(ABC):
    """The reading methods of `Store` and `Snapshot`. Each call sees one commit, and changes nothing."""

    _recall_if_plain: Callable[..., builtins.list[_native.Hit] | None]
    """The fast path of `recall`. It returns `None` unless the vector is a float32 array that needs no conversion."""

    @abstractmethod
    def _view(self) -> _native.Snapshot: ...

    def _encoders(self) -> dict[str, str]:
        return _vectors.encoders_of(self._view())

    def _given_cues(
        self, modality: str, vector: ArrayLike, also: Also | None
    ) -> builtins.list[tuple[str, ArrayLike, float]]:
        given = [(modality, vector, 1.0), *_query.further_cues({} if also is None else also)]
        _vectors.check_encoders([(name, values) for name, values, _ in given], self._encoders)
        return given

    def _cues(self, modality: str, vector: ArrayLike, also: Also | None) -> builtins.list[tuple[str, Floats, float]]:
        given = self._given_cues(modality, vector, also)
        return [(name, _arrays.vector(values, name), weight) for name, values, weight in given]

    def recall(
        self, modality: str, vector: ArrayLike, k: int = 10, *, also: Also | None = None, **options: Unpack[Options]
    ) -> builtins.list[_native.Hit]:
        """The `k` best matches, best first, or all matches if there are fewer. See `Options` for filters and ranks.

        `also={"audio": (sound, 0.5)}` compares further modalities. The distance is then the weighted mean, in which
        the first modality has weight 1.
        """
        if also is None and (hits := self._recall_if_plain(modality, vector, k, options)) is not None:
            return hits
        return self._view().recall(self._cues(modality, vector, also), natural(k, "k"), options)

    def explain(
        self, modality: str, vector: ArrayLike, k: int = 10, *, also: Also | None = None, **options: Unpack[Options]
    ) -> tuple[builtins.list[_native.Hit], Explanation]:
        """The hits that `recall` gives for these arguments, and how they were found and what that cost."""
        hits, found = self._view().explain(self._cues(modality, vector, also), natural(k, "k"), options)
        return hits, Explanation(**found)

    def recall_many(
        self,
        modality: str,
        queries: ArrayLike,
        k: int = 10,
        *,
        threads: int | None = None,
        also: Also | None = None,
        **options: Unpack[Options],
    ) -> tuple[Integers, Floats]:
        """As `recall` for each row of `queries`, on so many threads (default: one for each core).

        Returns ids and distances, both of shape (rows, k). A row with fewer than `k` hits ends in id -1 at distance
        infinity. `also` takes matrices.
        """
        given = self._given_cues(modality, queries, also)
        matrices = _arrays.matrices([(name, matrix) for name, matrix, _ in given])
        cues = [(name, matrix, weight) for (name, _, weight), matrix in zip(given, matrices, strict=True)]
        threads = (os.cpu_count() or 1) if threads is None else natural(threads, "threads", least=1, bits=10)
        shape = len(matrices[0]), natural(k, "k")
        answers = np.full(shape, -1, np.int64), np.full(shape, np.inf, np.float32)
        self._view().recall_many(cues, options, threads, answers)
        return answers

    def ids(self, **options: Unpack[Listing]) -> Integers:
        """The ids of the memories that pass a filter, in an order. See `Listing`."""
        return self._view().ids(options)

    def list(self, **options: Unpack[Listing]) -> builtins.list[Details]:
        """The memories that `ids` gives, without their vectors and payloads. For many, `table` is much faster.

        A damaged memory is logged and left out.
        """
        view = self._view()
        ids = view.ids(options).tolist()
        pages = (view.sound_details(ids[start : start + _PAGE]) for start in range(0, len(ids), _PAGE))
        with _collector_paused() if len(ids) > _PAGE else nullcontext():
            return [_details(found) for page in pages for found in page]

    def table(self, *, columns: str | Iterable[str] | None = None, **options: Unpack[Listing]) -> _native.Table:
        """What `list` gives, as columns for `pyarrow.table`, `polars.DataFrame` or `pandas.DataFrame.from_arrow`.

        `columns` names those that are wanted, and the others then cost nothing. Only `key`, `note`, `source`,
        `media_type` and the columns of dreams read the disk.
        """
        return self._view().table(None if columns is None else names(columns, "columns"), options)

    def count(self, **options: Unpack[Filter]) -> int:
        """How many memories pass a `Filter`."""
        return self._view().count(options)

    def count_by(self, name: str, **options: Unpack[Filter]) -> builtins.list[tuple[Any, int]]:
        """Each value of a field or other part with how many memories have it, the most common first.

        A list counts for each of its items, and `None` counts the memories that have no value.
        """
        return self._view().count_by(name, options)

    def frames(self) -> builtins.list[str]:
        """The frames that places lie in, in order. "" stands for places that have none."""
        return self._view().frames()

    def find(self, key: str) -> int | None:
        """The id of the memory that has this key."""
        return self._view().find(key)

    def get(self, id: SupportsIndex) -> Memory:
        """A memory with its vectors and payload. Raises `UnknownIdError` if there is none."""
        snapshot = Snapshot(self._view())
        details = snapshot.details(id)
        vectors: dict[str, Any] = {name: snapshot.vector(id, name) for name in details.modalities}
        return Memory(**vars(details), vectors=vectors, payload=snapshot.payload(id))

    def details(self, id: SupportsIndex) -> Details:
        """All of a memory but its vectors and payload."""
        return _details(self._view().details(memory_id(id)))

    def vector(self, id: SupportsIndex, modality: str) -> Floats | None:
        """A memory's vector in one modality, exactly as it was stored."""
        return self._view().vector(memory_id(id), modality)

    def payload(self, id: SupportsIndex) -> Payload | None:
        """A memory's picture or sound."""
        found = self._view().payload(memory_id(id))
        return Payload(*found) if found else None

    def state(self, name: str) -> bytes | None:
        """The newest version of a state."""
        return self._view().state(name, previous=False)

    def previous_state(self, name: str) -> bytes | None:
        """The version before the newest, to fall back on."""
        return self._view().state(name, previous=True)

    def state_names(self) -> builtins.list[str]:
        """The names of the states, in order."""
        return self._view().state_names()

    def step_range(self) -> range:
        """The numbers of the steps that are kept. They count from 0 and are never reused."""
        return range(*self._view().step_range())

    def steps(self, numbers: ArrayLike | None = None) -> Steps:
        """The steps with these numbers, a range or an array of any shape, or else all that are kept and sound."""
        view = self._view()
        if numbers is None:
            kept = np.arange(*view.step_range())
            try:
                return Snapshot(view).steps(kept)
            except DamagedError:
                numbers = np.setdiff1d(kept, np.array(view.find_damaged_steps(), np.int64))
        array = _arrays.step_numbers(numbers)
        return Steps(**view.steps(array.reshape(-1), array.shape))

    def forecast(self, decay: float | None = None) -> Forecast:
        """The dry run: what the next NREM would do, with the store's decay or this one."""
        return Forecast(**with_merges(self._view().forecast(decay)))

    def forecast_merges(self, **changes: Any) -> Merges:
        """What the next NREM would merge if the named `Settings` were changed. Use it to choose `merge_within`."""
        return Merges(**self._view().forecast_merges(checked_settings(changes)))

    def merge_distances_to_try(self, modality: str) -> builtins.list[float]:
        """Five distances that are worth a `forecast_merges`, rising. They are scaled to how far the vectors spread."""
        return self._view().merge_distances_to_try(modality)

    def forecast_evictions(self, count: int = 10) -> builtins.list[Eviction]:
        """The first memories that a full budget would remove, in order, each with the reason."""
        return [Eviction(*found) for found in self._view().forecast_evictions(natural(count, "count"))]

    def stats(self) -> Stats:
        """Counts, from RAM."""
        return Stats(**self._view().stats())

    @property
    def modalities(self) -> dict[str, Modality]:
        """The modalities by name, in the order that they were added."""
        return {definition[0]: Modality(*definition[1:]) for definition in self._view().modalities()}

    @property
    def settings(self) -> Settings:
        """The store's settings, which `configure` changes."""
        return Settings(**self._view().settings())

    def __contains__(self, id: SupportsIndex) -> bool:
        return 0 < operator.index(id) < 1 << 64 and self._view().contains(memory_id(id))

    def __len__(self) -> int:
        return self.stats().memories

    def __iter__(self) -> Iterator[int]:
        return iter(self.ids().tolist())


class Snapshot(Reader):
    """The store at one commit, from `Store.snapshot`. It never changes, even once the store is closed.

    While it lives, the space of what has since been forgotten is not given back.
    """

    def __init__(self, native: _native.Snapshot) -> None:
        self._native, self._recall_if_plain = native, native.recall_if_plain

    def _view(self) -> _native.Snapshot:
        return self._native

    def changes_since(self, older: Snapshot) -> Changes:
        """Which memories were added, changed and removed since an older snapshot of the same store."""
        if not isinstance(older, Snapshot):
            raise TypeError(f"older must be a Snapshot, not {type(older).__name__}")
        return Changes(*self._native.changes_since(older._native))

    def __repr__(self) -> str:
        stats = self.stats()
        return f"<dormouse.Snapshot at revision {stats.revision}: {stats.memories} memories>"
