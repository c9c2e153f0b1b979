"""Opening a store, and what only a store can do."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

from numpy.typing import ArrayLike

from . import _arrays, _exit, _native, _values, _vectors
from ._columns import Columns, FieldColumns
from ._encoder import Encoder
from ._night import Night
from ._reading import Reader, Snapshot
from ._records import Removals, with_merges
from ._replay import Replay
from ._sharing import Claim, Follower
from ._transaction import Recorder, Transaction
from ._values import Bytes, Definition, Progress, Time, checked_settings, natural, seconds
from ._writing import Write, Writer
from .errors import InvalidError


class Store(Reader, Writer[int]):
    """A robot's memory, in one folder, from `open`. Threads may share it, and a `with` block closes it.

    Each method that writes is one transaction: it returns once the write would survive a power cut, and changes
    nothing if it fails.
    """

    def __init__(self, native: _native.Store) -> None:
        if not isinstance(native, _native.Store):
            raise TypeError("a store comes from dormouse.open(path)")
        self._native, self._recall_if_plain = native, native.recall_if_plain
        _exit.watch(native)

    def _view(self) -> _native.Snapshot:
        return self._native.snapshot()

    def _write(self, write: Write) -> int:
        transaction = self._native.transaction()
        write(transaction)
        ids, updated = self._native.commit(transaction)
        return ids[0] if ids else updated  # `remember` returns the id, and `update` the count.

    def remember_many(
        self,
        vectors: Mapping[str, ArrayLike] | None = None,
        *,
        keys: Iterable[str | None] | None = None,
        times: Iterable[Time | None] | Time | None = None,
        places: Iterable[ArrayLike | None] | None = None,
        orientations: Iterable[ArrayLike | None] | float | None = None,
        frames: Iterable[str | None] | None = None,
        fields: FieldColumns | None = None,
        episodes: Iterable[int | None] | int | None = None,
        tags: Iterable[str | Iterable[str] | None] | None = None,
        notes: Iterable[str | None] | None = None,
        sources: Iterable[str | None] | None = None,
        payloads: Iterable[tuple[str, Bytes] | None] | tuple[str, Bytes] | None = None,
        scores: Iterable[float | None] | float | None = None,
        pinned: Iterable[bool | None] | bool | None = None,
    ) -> _arrays.Integers:
        """Adds a memory for each row, all or none, and returns their ids. `vectors` has a matrix for each modality.

        Each other argument, and each of `fields`, has one entry for each row, as `remember` takes it, or a single entry
        for all rows: `tags="hall"` and `tags=[["hall", "night"]]` tag every row. It may be a list, an array or a column
        of pandas, Polars or Arrow. `None` or NaN is a missing entry.
        """
        given = _values.by_modality({} if vectors is None else vectors, "vectors")
        _vectors.check_encoders(given, self._encoders)
        matrices = _arrays.matrices(given)
        parts: dict[str, Any] = {"key": keys, "time": times, "place": places, "orientation": orientations}
        parts |= {"frame": frames, "episode": episodes, "tags": tags, "note": notes, "source": sources}
        parts |= {"payload": payloads, "score": scores, "pinned": pinned}
        columns = Columns.of(parts, fields)
        lengths = [entries for _, entries in columns.lengths()]
        if not matrices and not lengths:
            raise InvalidError("a batch needs the vectors of at least one modality, or some other column")
        rows = len(matrices[0]) if matrices else next((entries for entries in lengths if entries != 1), 1)
        columns.check(rows)
        named = [(modality, matrix) for (modality, _), matrix in zip(given, matrices, strict=True)]
        return self._native.remember_rows(rows, named, columns)

    def configure(self, *, force: bool = False, **changes: Any) -> None:
        """Changes the named `Settings`.

        If a lower `bytes_max` or `steps_max` would remove anything at once, it raises `WouldRemoveError`, which says
        how much, unless `force` is true.
        """
        with self.transaction() as transaction:
            transaction.configure(force=force, **changes)

    def forecast_settings(self, **changes: Any) -> Removals:
        """The dry run: what `configure` would remove at once with `force`. It works on a read-only store."""
        return Removals(*self._native.forecast_settings(checked_settings(changes)))

    def transaction(self) -> Transaction:
        """Starts several writes that happen whole or not at all."""
        return Transaction(self._native, self._native.commit)

    def recorder(self) -> Recorder:
        """For a control loop, which must never wait for the disk."""
        self._native.check()
        return Recorder(self._native)

    def snapshot(self) -> Snapshot:
        """The store as it is now, for several reads that must agree."""
        return Snapshot(self._view())

    def replay(self, name: str = "replay", *, cache_bytes: int | None = None, threads: int | None = None) -> Replay:
        """Replay of the steps, with the priorities that were last saved in the state `name`, if any.

        It keeps up to `cache_bytes` of steps in RAM, by default 256 MiB. Up to so many `threads` fill a large batch, by
        default one for each core, up to 4.
        """
        return Replay(self._native, name, cache_bytes, threads)

    def refresh(self) -> None:
        """Takes in all that other processes have committed. A writer also does that at each write, and each second."""
        self._native.refresh()

    def follow(self) -> Follower:
        """Starts to follow the commits after the present snapshot, whichever process makes them."""
        return Follower(self._native.follow())

    def claim(self, name: str) -> Claim:
        """Takes the claim of this name, or raises `LockedError` at once if it is held.

        It stops no write: programs use it to agree on who keeps a state. What the last holder committed is visible.
        """
        return Claim(self._native.claim(name))

    def nrem(self, decay: float | None = None, *, progress: Progress | None = None) -> Night:
        """Sleeps: merges repeats, lowers every unpinned score, removes what reaches zero, and indexes new vectors.

        `decay` replaces the store's for this night. `forecast` is the dry run. `progress(work, share)` is called now
        and then on this thread, and stops the work by raising.
        """
        night, report = self._native.nrem(decay, progress)
        return Night(**with_merges(report), _store=self._native, _night=night)

    def reindex(self, *, progress: Progress | None = None) -> None:
        """Builds the index now if many vectors are not indexed yet. Call it after a bulk load."""
        self._native.reindex(progress)

    def compact(self, *, progress: Progress | None = None) -> None:
        """Frees the space of all that is forgotten and rebuilds the indexes, with no decay."""
        self._native.compact(progress)

    def backup(self, path: str | PathLike[str], *, progress: Progress | None = None) -> None:
        """Makes a whole, durable copy in a new or empty folder, while others go on writing."""
        self._native.backup(path, progress)

    def bytes(self) -> int:
        """The total size of the store's files."""
        return self._native.bytes()

    def close(self) -> None:
        """Commits what the recorder holds, and stops being a writer. Any later use raises `ClosedError`."""
        self._native.close()

    @property
    def closed(self) -> bool:
        """Whether it is closed, or belongs to the process that this one was forked from."""
        return not self._native.is_open()

    @property
    def path(self) -> Path:
        """The folder, as an absolute path."""
        return self._native.path

    @property
    def identity(self) -> int:
        """A random number that the store got when it was made, and that its backups share."""
        return self._native.identity

    def __enter__(self) -> "Store":
        self._native.check()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a store cannot be pickled or copied; pass its path, and open that")

    def __repr__(self) -> str:
        holds = "closed" if self.closed else f"{len(self)} memories, modalities {list(self.modalities)}"
        return f"<dormouse.Store {str(self.path)!r}: {holds}>"


def open(
    path: str | PathLike[str],
    modalities: Mapping[str, Definition | Encoder] | None = None,
    *,
    create: bool | None = None,
    read_only: bool = False,
    exclusive: bool = False,
    busy_timeout: float = 10.0,
    bytes_max: int | None = None,
    force: bool = False,
    indexes: bool = True,
    background: bool = True,
    threads: int | None = None,
    backlog_bytes_max: int | None = None,
) -> Store:
    """Opens the store in the folder `path`, at its last commit, even after a crash.

    Args:
        modalities: By name, (width, metric) or (width, metric, encoder), where the metric is "cosine", "l2" or "dot".
            Each is added if the store lacks it, and is otherwise checked to be the same. An `Encoder` can stand for
            all three values.
        create: Whether a store is made where there is none. Default: if `modalities` is given.
        read_only: Takes no lock and writes nothing, so it works beside a writer. `refresh` shows later commits.
        exclusive: Whether this must be the only writer, so that opening another raises `LockedError`.
        busy_timeout: How many seconds a write waits for another process's commit, before `BusyError`.
        bytes_max: Sets the budget for the store's files. Default: the budget that it has, if any.
        force: Lets a new or lower `bytes_max` remove what no longer fits. Without it, that raises `WouldRemoveError`.
        indexes: Whether the indexes are held in RAM. Without them it opens at once, and recall reads every vector.
        background: Whether the store has threads of its own. Without them a run repeats exactly, but the recorder
            commits only in `flush` and before a direct write, and only `nrem`, `reindex` and `compact` build indexes.
        threads: How many threads build an index while the caller waits. Default: one for each core.
        backlog_bytes_max: How much the recorder may hold in RAM. Default: 64 MiB.
    """
    given = _values.by_modality({} if modalities is None else modalities, "modalities")
    encoders = {name: encoder for name, encoder in given if isinstance(encoder, Encoder)}
    given = [(name, encoders[name].modality if name in encoders else definition) for name, definition in given]
    counts = {"bytes_max": bytes_max, "threads": threads, "backlog_bytes_max": backlog_bytes_max}
    options = {
        "modalities": [_values.definition(name, definition) for name, definition in given],
        "create": modalities is not None if create is None else bool(create),
        "read_only": bool(read_only),
        "exclusive": bool(exclusive),
        "busy_timeout": seconds(busy_timeout, "busy_timeout"),
        "force": bool(force),
        "indexes": bool(indexes),
        "background": bool(background),
        **{name: None if count is None else natural(count, name) for name, count in counts.items()},
    }
    store = Store(_native.Store(path, options))
    if not read_only:
        for name, encoder in encoders.items():
            store.define(name, encoder)  # This records where the model is.
    return store
