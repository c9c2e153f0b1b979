"""Prioritised replay of a store's steps."""

import random
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _native
from ._records import Steps
from ._transaction import Transaction
from ._values import natural
from .errors import InvalidError


@dataclass(frozen=True, repr=False, eq=False)
class Batch(Steps):
    """Windows of steps, one a row, in arrays of shape (windows, context + length).

    A window's first step is at column `context`. Where its episode is too short to fill the row, `numbers` is -1.
    """

    weights: _arrays.Floats
    """Each step's weight in a loss, which undoes the bias of the draw. It is 0 for context and padding."""
    returns: _arrays.Floats
    """The discounted sum of the rewards of each step and up to `n_steps - 1` after it in its episode."""
    next_observations: Any
    """The observation at which each return stops. After a terminal step with no final observation, it is zeros."""
    discounts: _arrays.Floats
    """The target for a step is `returns + discounts * value(next_observations)`. It is 0 after a terminal step."""
    has_next: NDArray[np.bool_]
    """Whether the log knows what a step led to. If not, its return is 0 and its next observation is its own."""


class Replay:
    """The priorities that one learner gives to a store's steps, from `Store.replay`. New steps get the greatest."""

    def __init__(self, store: _native.Store, name: str, cache_bytes: int | None, threads: int | None) -> None:
        cache_bytes = None if cache_bytes is None else natural(cache_bytes, "cache_bytes")
        threads = None if threads is None else natural(threads, "threads", least=1)
        self._store, self._name = store, name
        self._native = _native.Replay(store.snapshot(), name, cache_bytes, threads)
        self._seeds = random.Random()

    def sample(
        self,
        windows: int,
        length: int = 1,
        *,
        context: int = 0,
        correction: float = 0.5,
        bootstrap: bool = False,
        uniform: bool = False,
        n_steps: int = 1,
        discount: float = 0.99,
        seed: int | None = None,
    ) -> Batch:
        """Draws windows of consecutive steps of one episode. There are none if no step has a priority.

        With a `length` of 1 and no context, it draws only steps whose next observation is known, unless there are none
        yet. `n_steps` and `discount` shape the batch's `returns`, and `uniform` ignores the priorities.

        `context` adds up to so many steps before each window, as for a burn-in. `correction` (β, 0 to 1) is how far the
        weights undo the priorities. With `bootstrap`, if the episode goes on after a window, its last step has weight 0
        and serves only as the target of the steps before it.
        """
        sizes = natural(windows, "windows"), natural(length, "length", least=1), natural(context, "context")
        options = *sizes, correction, bool(bootstrap), bool(uniform), natural(n_steps, "n_steps", least=1), discount
        seed = self._seeds.getrandbits(64) if seed is None else natural(seed, "seed", bits=64)
        return Batch(**self._native.sample(self._store.snapshot(), options, seed))

    def update(self, numbers: ArrayLike, priorities: ArrayLike) -> None:
        """Sets these steps' priorities, from 0 to 4000. Padding and steps that are no longer kept are skipped."""
        is_ready = type(numbers) is np.ndarray and numbers.dtype == np.int64 and numbers.flags.carray
        steps = np.asarray(numbers) if is_ready else _arrays.step_numbers(numbers)
        values = _arrays.floats(priorities, "priorities")
        if values.shape == ():
            values = np.full(steps.shape, values)
        elif steps.shape not in (values.shape, (*values.shape, 1)):
            raise InvalidError(f"the numbers have shape {steps.shape}, but the priorities {values.shape}")
        self._native.update(self._store.snapshot(), steps, values)

    def priority(self, number: int) -> float | None:
        """A step's priority, if the step is kept."""
        return self._native.priority(self._store.snapshot(), natural(number, "a step's number"))

    def save(self, transaction: Transaction | None = None) -> None:
        """Stores the priorities as a state: with the rest of this transaction, or else at once."""
        if transaction is None:
            with Transaction(self._store, self._store.commit) as own:
                return self.save(own)
        transaction._write(lambda native: self._native.save(native, self._name))

    def __repr__(self) -> str:
        return f"<dormouse.Replay {self._name!r} of {str(self._store.path)!r}>"
