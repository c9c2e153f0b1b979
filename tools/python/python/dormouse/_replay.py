"""Prioritised replay of a store's steps."""

import secrets
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _native
from ._reading import Snapshot
from ._records import Steps
from ._transaction import Transaction
from ._values import natural
from .errors import DamagedError, InvalidError


@dataclass(frozen=True, repr=False, eq=False)
class Batch(Steps):
    """Windows of steps, one a row, in arrays of shape (windows, context + length).

    A window's first step is at column `context`. Where its episode is too short to fill the row, `numbers` is -1.
    """

    weights: _arrays.Floats
    """Each step's weight in a loss, which undoes the bias of the draw. It is 0 for context and padding."""


class Replay:
    """The priorities that one learner gives to a store's steps, from `Store.replay`. New steps get the greatest."""

    def __init__(self, store: _native.Store, name: str) -> None:
        self._store, self._name, self._native = store, name, _native.Replay(store.snapshot(), name)

    def sample(
        self,
        windows: int,
        length: int = 1,
        *,
        context: int = 0,
        correction: float = 0.5,
        bootstrap: bool = False,
        seed: int | None = None,
    ) -> Batch:
        """Draws windows of consecutive steps of one episode. There are none if no step has a priority.

        `context` adds up to so many steps before each window, as for a burn-in. `correction` (β, 0 to 1) is how far the
        weights undo the priorities. With `bootstrap`, a window's last step only lends its value if its episode goes
        on, and weighs nothing.
        """
        if not 0 <= correction <= 1:
            raise InvalidError(f"correction is {correction}, but must be from 0 to 1")
        shape = natural(windows, "windows"), natural(context, "context") + natural(length, "length", least=1)
        numbers, weights = np.full(shape, -1, np.int64), np.zeros(shape, np.float32)
        seed = secrets.randbits(64) if seed is None else natural(seed, "seed", bits=64)
        view = self._store.snapshot()
        while True:
            damaged = view.stats()["damaged"]
            drawn = self._native.sample(view, (numbers, weights), context, correction, bootstrap, seed)
            try:
                return Batch(**vars(Snapshot(view).steps(numbers[:drawn])), weights=weights[:drawn])
            except DamagedError:
                # The step is set aside now, so the next draw leaves it out.
                if view.stats()["damaged"] == damaged:
                    raise
                numbers.fill(-1)
                weights.fill(0)

    def update(self, numbers: ArrayLike, priorities: ArrayLike) -> None:
        """Sets the priorities, from 0 to 4000, of the steps with these numbers. Padding and steps gone are skipped."""
        steps, values = _arrays.step_numbers(numbers), _arrays.floats(priorities, "priorities")
        if values.shape not in (steps.shape, ()):
            raise InvalidError(f"the numbers have shape {steps.shape}, but the priorities {values.shape}")
        real = steps >= 0
        self._native.update(self._store.snapshot(), steps[real].tolist(), np.broadcast_to(values, steps.shape)[real])

    def priority(self, number: int) -> float | None:
        """A step's priority, if the step is kept."""
        return self._native.priority(self._store.snapshot(), natural(number, "a step's number"))

    def save(self, transaction: Transaction | None = None) -> None:
        """Stores the priorities as a state: with the rest of this transaction, or else at once."""
        if transaction is None:
            with Transaction(self._store, self._store.commit) as own:
                return self.save(own)
        transaction._write(lambda it: self._native.save(it, self._name))

    def __repr__(self) -> str:
        return f"<dormouse.Replay {self._name!r} of {str(self._store.path)!r}>"
