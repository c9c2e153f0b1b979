"""Transactions, which commit several writes as one, and recorders, whose writes never wait for the disk."""

from collections.abc import Callable
from typing import Any

from . import _exit, _native, _steps, _vectors
from ._encoder import Encoder
from ._values import checked_settings
from ._writing import Write, Writer


class Transaction(Writer[None]):
    """Writes that happen whole or not at all, from `Store.transaction` or `Recorder.transaction`.

    A `with` block commits it at the end, and abandons it on an exception. It only collects its writes: it holds no
    lock, and nobody sees them before the commit.
    """

    def __init__(self, store: _native.Store, finish: Callable[[_native.Transaction], tuple[list[int], int]]) -> None:
        self._store, self._finish, self._native = store, finish, store.transaction()
        self._force = False
        self._state = "open"
        self._defined: dict[str, str] = {}
        self.ids: list[int] = []
        """After the commit, the id of each memory that was remembered, in order. A recorder's has none."""
        self.updated = 0
        """After the commit, how many memories its updates were for. A recorder's stays 0."""

    def _write(self, write: Write) -> None:
        self._store.check()
        write(self._native)

    def _push_step(self, parts: _steps.Parts) -> None:
        self._write(lambda transaction: transaction.push_step(parts, True))

    def _encoders(self) -> dict[str, str]:
        return self._defined | _vectors.encoders_of(self._store.snapshot())

    def define(self, name: str, width: int | Encoder, metric: str | None = None, encoder: str = "") -> None:
        """As `Store.define`."""
        super().define(name, width, metric, encoder)
        self._defined[name] = width.name if isinstance(width, Encoder) else encoder

    def configure(self, *, force: bool = False, **changes: Any) -> None:
        """As `Store.configure`. Once it is given, `force` also holds for this transaction's later settings."""
        checked, force = checked_settings(changes), self._force or bool(force)
        self._write(lambda transaction: transaction.configure(checked, force))
        self._force = force

    def skip_missing(self) -> None:
        """Leaves out the writes to memories that are gone by the commit, as another writer may remove them."""
        self._write(lambda transaction: transaction.skip_missing())

    def check(self) -> None:
        """Raises now what the commit would, for all but unknown ids and keys and a lack of room."""
        self._write(lambda transaction: transaction.check())

    def commit(self) -> list[int]:
        """Returns `ids` once the writes would survive a power cut. If any write is wrong, none happens."""
        self._state = "ended"
        self.ids, self.updated = self._finish(self._native)
        return self.ids

    def abandon(self) -> None:
        """Drops the writes that are not committed."""
        self._state = "ended"
        self._native.abandon()

    def __enter__(self) -> "Transaction":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None and self._state == "open":
            self.commit()
        self.abandon()

    def __repr__(self) -> str:
        return f"<dormouse.Transaction on {str(self._store.path)!r}: {self._state}>"


class Recorder(Writer[None]):
    """Queues writes and returns at once, however slow the disk is. Get it from `Store.recorder`.

    The queue is committed in order: about once a second, before any direct write, and when the store sleeps or closes,
    a `with` block of the recorder ends, or Python exits. Only then can a write be recalled, and only then does it
    survive a kill. All recorders of a store share the queue, but each reports only its own refused writes.
    """

    def __init__(self, store: _native.Store) -> None:
        self._store, self._recorder = store, store.recorder()

    def _open(self) -> _native.Recorder:
        self._store.check()
        return self._recorder

    def _write(self, write: Write) -> None:
        transaction = self._store.transaction()
        write(transaction)
        self._submit(transaction)

    def _push_step(self, parts: _steps.Parts) -> None:
        self._recorder.push_step(parts)
        if _exit.has_begun:
            self.flush()

    def _encoders(self) -> dict[str, str]:
        return _vectors.encoders_of(self._store.snapshot())

    def _submit(self, transaction: _native.Transaction) -> tuple[list[int], int]:
        self._open().submit(transaction)
        if _exit.has_begun:
            self.flush()
        return [], 0

    def transaction(self) -> Transaction:
        """Starts several writes whose commit only queues them. They are still all or nothing."""
        return Transaction(self._store, self._submit)

    def flush(self) -> None:
        """Waits until all that is queued is durable. Raises if any of its writes was refused since its last flush."""
        self._open().flush()

    @property
    def refused(self) -> int:
        """How many of its writes were refused when their turn came, as by a full budget. `flush` says why."""
        return self._open().refused()

    @property
    def backlog_bytes(self) -> int:
        """Roughly the bytes that wait to be committed."""
        return self._open().backlog_bytes()

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, *_: object) -> None:
        if self._store.is_open():
            self.flush()

    def __repr__(self) -> str:
        return f"<dormouse.Recorder of {str(self._store.path)!r}>"
