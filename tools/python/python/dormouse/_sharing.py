"""What programs that share a store need: following its commits, and claims."""

import math

from . import _native
from ._reading import Snapshot
from ._records import Changes
from ._values import seconds


class Follower:
    """Tells of each change to a store, whichever process makes it, from `Store.follow`.

    As an iterator it gives the `Changes` of each `wait`, and never ends.
    """

    def __init__(self, native: _native.Follower) -> None:
        self._native = native

    def snapshot(self) -> Snapshot:
        """The store as it was when the following began, or when `wait` last returned."""
        return Snapshot(self._native.snapshot())

    def wait(self, timeout: float | None = None) -> Changes | None:
        """Waits for the next commit, moves on to the latest one, and says what all those commits did.

        It gives `None` after `timeout` seconds without one.
        """
        ids = self._native.wait(math.inf if timeout is None else seconds(timeout, "timeout"))
        return None if ids is None else Changes(*ids)

    def __iter__(self) -> "Follower":
        return self

    def __next__(self) -> Changes:
        while (changes := self.wait()) is None:
            pass
        return changes


class Claim:
    """The sole right to a job in a store, from `Store.claim`. It ends with its `with` block or its process."""

    def __init__(self, native: _native.Claim) -> None:
        self._native = native

    def release(self) -> None:
        """Ends it now."""
        self._native.release()

    def __enter__(self) -> "Claim":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
