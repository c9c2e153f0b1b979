"""The writes that a store, a transaction and a recorder all take."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, SupportsFloat, SupportsIndex, TypeVar

from numpy.typing import ArrayLike

from . import _arrays, _native, _values
from ._values import Bytes, Ids, Time, memory_ids, natural
from .errors import InvalidError

Id = TypeVar("Id")
Write = Callable[[_native.Transaction], None]


class Writer(ABC, Generic[Id]):
    """The writing methods of `Store`, `Transaction` and `Recorder`.

    A store commits each call before it returns, a transaction collects it, and a recorder queues it.
    """

    @abstractmethod
    def _write(self, write: Write) -> Id: ...

    def remember(
        self,
        vectors: Mapping[str, ArrayLike] | None = None,
        *,
        key: str | None = None,
        time: Time | None = None,
        place: ArrayLike | None = None,
        episode: int | None = None,
        tags: str | Iterable[str] | None = None,
        note: str | None = None,
        source: str | None = None,
        payload: tuple[str, Bytes] | None = None,
        score: float | None = None,
        pinned: bool | None = None,
        encoders: Mapping[str, str] | None = None,
    ) -> Id:
        """Adds a memory with a vector for each of some modalities. A store returns its id.

        If the `key` is known, that memory is updated: what is given replaces, and the rest stays. `time` is an aware
        datetime, a `numpy.datetime64` or Unix seconds (default: now), `place` is (x, y) or (x, y, z) in metres, and
        `payload` is (media_type, bytes). `encoders` names what made each vector, which must be what its modality names.
        """
        named = dict(_values.by_modality(encoders or {}, "encoders"))
        given = _values.by_modality({} if vectors is None else vectors, "vectors")
        arrays = [(name, _arrays.vector(values, name), named.pop(name, None)) for name, values in given]
        if named:
            raise InvalidError(f"encoders names {min(named)!r}, for which there is no vector")
        fields: dict[str, Any] = {"key": key, "time": time, "place": place, "episode": episode, "tags": tags}
        fields |= {"note": note, "source": source, "payload": payload, "score": score, "pinned": pinned}
        ready = {name: _values.field(name, value) for name, value in fields.items() if value is not None}
        return self._write(lambda it: it.remember(arrays, ready))

    def forget(self, ids: Ids) -> None:
        """Removes one memory or many, pinned or not, with their dreams. The next sleep takes them off the disk."""
        self._write(lambda it: it.forget(memory_ids(ids)))

    def reinforce(self, ids: Ids) -> None:
        """Raises the score of one memory or many, because they were of use."""
        self._write(lambda it: it.reinforce(memory_ids(ids)))

    def pin(self, ids: Ids) -> None:
        """Keeps one memory or many from fading, and from giving way to a budget."""
        self._write(lambda it: it.pin(memory_ids(ids)))

    def unpin(self, ids: Ids) -> None:
        """Lets one memory or many fade again."""
        self._write(lambda it: it.unpin(memory_ids(ids)))

    def put_state(self, name: str, data: Bytes) -> None:
        """Stores a new version of a named blob, such as a checkpoint. The version before it is kept too."""
        self._write(lambda it: it.put_state(name, _values.as_bytes(data)))

    def remove_state(self, name: str) -> None:
        """Removes both versions of a state, if there are any."""
        self._write(lambda it: it.remove_state(name))

    def push_step(
        self,
        observation: ArrayLike,
        action: SupportsIndex,
        reward: SupportsFloat,
        terminated: bool = False,
        truncated: bool = False,
    ) -> None:
        """Adds what was observed (flattened), the action then taken, and its reward. The flags are Gymnasium's.

        The oldest steps go once there are `Settings.steps_max`.
        """
        values, choice = _arrays.floats(observation, "the observation").reshape(-1), natural(action, "action", bits=32)
        self._write(lambda it: it.push_step(values, choice, float(reward), bool(terminated), bool(truncated)))

    def end_episode(self) -> None:
        """Marks the last step as truncated unless it ends its episode already. Call it after a restart."""
        self._write(lambda it: it.end_episode())

    def define(self, name: str, width: int, metric: str, encoder: str = "") -> None:
        """Adds a modality, or checks that the store's is the same."""
        self._write(lambda it: it.define(_values.definition(name, (width, metric, encoder))))
