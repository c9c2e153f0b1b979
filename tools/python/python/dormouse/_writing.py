"""The writes that a store, a transaction and a recorder all take."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Generic, SupportsFloat, SupportsIndex, TypeVar

from numpy.typing import ArrayLike

from . import _arrays, _native, _steps, _update, _values, _vectors
from ._columns import FieldColumns
from ._encoder import Encoder
from ._query import Filter
from ._records import Dream
from ._values import Bytes, Ids, Time, Value, memory_ids
from .errors import InvalidError

if TYPE_CHECKING:
    from typing_extensions import Unpack

Id = TypeVar("Id")
Write = Callable[[_native.Transaction], None]


class Writer(ABC, Generic[Id]):
    """The writing methods of `Store`, `Transaction` and `Recorder`.

    A store commits each call before it returns, a transaction collects it, and a recorder queues it.
    """

    @abstractmethod
    def _write(self, write: Write) -> Id: ...

    @abstractmethod
    def _encoders(self) -> dict[str, str]:
        """The name of each modality's encoder, as a write would find it."""

    def remember(
        self,
        vectors: Mapping[str, ArrayLike] | None = None,
        *,
        key: str | None = None,
        time: Time | None = None,
        place: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        frame: str | None = None,
        fields: Mapping[str, Value | None] | None = None,
        episode: int | None = None,
        tags: str | Iterable[str] | None = None,
        note: str | None = None,
        source: str | None = None,
        payload: tuple[str, Bytes] | None = None,
        score: float | None = None,
        pinned: bool | None = None,
        dream: Dream | None = None,
        encoders: Mapping[str, str] | None = None,
        unless_known: bool = False,
    ) -> Id:
        """Adds a memory, with a vector for each of some modalities or with none. A store returns its id.

        If the `key` is known, that memory is updated and reinforced: what is given replaces, and the rest stays. With
        `unless_known`, a memory of the same thing by `Settings.merge_within` is reinforced instead, if there is one,
        and its id is returned.

        `time` is an aware datetime, a `numpy.datetime64` or Unix seconds (default: now). `place` is (x, y) or (x, y, z)
        in metres, and `orientation` is a heading in radians or a quaternion (x, y, z, w), both in `frame`. Each of
        `fields` is a bool, an int, a float, a str or a list of str, or is missing if it is `None` or NaN. `payload` is
        (media_type, bytes). `dream` is for copying a dream. `encoders` names what made each vector, which must be what
        its modality names. The vectors of an `Encoder` are checked without it.
        """
        named = dict(_values.by_modality(encoders or {}, "encoders"))
        given = _values.by_modality({} if vectors is None else vectors, "vectors")
        _vectors.check_encoders(given, self._encoders)
        arrays = [(name, _arrays.vector(values, name), named.pop(name, None)) for name, values in given]
        if named:
            raise InvalidError(f"encoders names {min(named)!r}, for which there is no vector")
        parts = _values.parts(key=key, time=time, place=place, orientation=orientation, frame=frame, episode=episode)
        parts |= _values.parts(tags=tags, note=note, source=source, payload=payload, score=score, pinned=pinned)
        values = _values.by_name(fields, "fields")
        dreamt = None if dream is None else (list(dream.sources.items()), dream.reaction, dream.night)
        return self._write(lambda transaction: transaction.remember(arrays, parts, values, dreamt, bool(unless_known)))

    def update(
        self,
        ids: Ids | None = None,
        *,
        key: str | None = None,
        fields: FieldColumns | None = None,
        vectors: Mapping[str, ArrayLike] | None = None,
        tags: Iterable[str | Iterable[str] | None] | None = None,
        pinned: Iterable[bool | None] | bool | None = None,
        time: Time | None = None,
        place: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        to_frame: str | None = None,
        to_key: str | None = None,
        episode: int | None = None,
        note: str | None = None,
        source: str | None = None,
        payload: tuple[str, Bytes] | None = None,
        score: float | None = None,
        times: Iterable[Time | None] | None = None,
        places: Iterable[ArrayLike | None] | None = None,
        orientations: Iterable[ArrayLike | None] | float | None = None,
        frames: Iterable[str | None] | None = None,
        episodes: Iterable[int | None] | None = None,
        notes: Iterable[str | None] | None = None,
        sources: Iterable[str | None] | None = None,
        payloads: Iterable[tuple[str, Bytes] | None] | None = None,
        scores: Iterable[float | None] | None = None,
        unset: str | Iterable[str] = (),
        add_tags: str | Iterable[str] = (),
        remove_tags: str | Iterable[str] = (),
        move: ArrayLike | None = None,
        **options: Unpack[Filter],
    ) -> Id:
        """Changes the memories of `ids`, of a `key`, or that pass a `Filter`. A store returns how many they were.

        What is given replaces, and the rest stays. `key` and `frame` choose memories, so `to_key` and `to_frame` set
        those parts.

        Args:
            time, place, orientation, episode, note, source, payload, score: One value for all the memories.
            times, places, orientations, frames, episodes, notes, sources, payloads, scores: One entry for each of
                `ids`, as `remember_many` takes them. A missing entry leaves that part as it is.
            fields, vectors, tags, pinned: As `remember_many` takes them if `ids` is a collection, and otherwise as
                `remember` does. A field that is given a missing value is removed.
            unset: The names of fields or parts to remove, such as "note".
            move: (dx, dy, dyaw) turns the poses about their frame's origin and then shifts them. In three dimensions
                it is (dx, dy, dz, qx, qy, qz, qw). The poses must all be in one frame.
        """
        target = _update.target(ids, key, options)
        same = _values.parts(time=time, place=place, orientation=orientation, frame=to_frame, key=to_key, score=score)
        same |= _values.parts(episode=episode, note=note, source=source, payload=payload)
        each: dict[str, Any] = {"time": times, "place": places, "orientation": orientations, "frame": frames}
        each |= {"episode": episodes, "note": notes, "source": sources, "payload": payloads, "score": scores}
        if ids is None or _values.is_one_id(ids):
            columns = _update.common_columns(each, fields, vectors)
            same |= _values.parts(tags=tags, pinned=pinned)
        else:
            columns = _update.columns_by_id(each | {"tags": tags, "pinned": pinned}, fields, vectors)
        _vectors.check_encoders((vectors or {}).items(), self._encoders)
        _update.add_parts(columns, same)
        _update.check_rows(columns, target)
        edits = _update.edits(unset, add_tags, remove_tags, move)
        return self._write(lambda transaction: transaction.update(target, columns, edits))

    def forget(self, ids: Ids) -> None:
        """Removes one memory or many, pinned or not, with their dreams. The next sleep takes them off the disk."""
        self._write(lambda transaction: transaction.forget(memory_ids(ids)))

    def reinforce(self, ids: Ids) -> None:
        """Raises the score of one memory or many, because they were of use."""
        self._write(lambda transaction: transaction.reinforce(memory_ids(ids)))

    def pin(self, ids: Ids) -> None:
        """Keeps one memory or many from fading, and from being evicted by a budget."""
        self._write(lambda transaction: transaction.pin(memory_ids(ids)))

    def unpin(self, ids: Ids) -> None:
        """Lets one memory or many fade again."""
        self._write(lambda transaction: transaction.unpin(memory_ids(ids)))

    def put_state(self, name: str, data: Bytes) -> None:
        """Stores a new version of a named blob, such as a checkpoint. The version before it is kept too."""
        self._write(lambda transaction: transaction.put_state(name, _values.as_bytes(data)))

    def remove_state(self, name: str) -> None:
        """Removes both versions of a state, if there are any."""
        self._write(lambda transaction: transaction.remove_state(name))

    def push_step(
        self,
        observation: _steps.Observation,
        action: SupportsIndex | ArrayLike,
        reward: SupportsFloat,
        terminated: bool = False,
        truncated: bool = False,
        *,
        stream: SupportsIndex = 0,
        final_observation: _steps.Observation | None = None,
    ) -> None:
        """Adds what was observed, the action then taken, and its reward. The flags are Gymnasium's.

        An observation is an array or a dictionary of them, and an action is an integer or an array. Arrays keep their
        shapes and types, but an observation that is one array of float64 becomes float32, and a list becomes one
        vector. The first step gives the log its layout, and a step with another raises `InvalidError`.

        `stream` is the number of the environment or robot. `final_observation` is what the last action of an episode
        led to. The oldest steps go once there are `Settings.steps_max`.
        """
        rest = float(reward), bool(terminated), bool(truncated), stream
        try:
            self._push_step((observation, action, *rest, final_observation))
        except InvalidError as refusal:
            # A log of flat float32 vectors and integer actions takes an array of any shape that has as many values,
            # so the step is tried again in that form.
            if isinstance(observation, Mapping):
                raise
            last = None if final_observation is None else _steps.flattened(final_observation)
            try:
                self._push_step((_steps.flattened(observation), _steps.integer_action(action), *rest, last))
            except (InvalidError, TypeError):
                raise refusal from None

    def _push_step(self, parts: _steps.Parts) -> None:
        self._write(lambda transaction: transaction.push_step(parts, False))

    def end_episode(self, stream: SupportsIndex | None = None) -> None:
        """Marks the last step of a stream, or of each, as truncated unless it ends its episode already.

        Call it after a restart.
        """
        number = None if stream is None else _steps.stream(stream)
        self._write(lambda transaction: transaction.end_episode(number))

    def clear_steps(self) -> None:
        """Removes all steps, so that the log takes any layout again. Their numbers are not reused."""
        self._write(lambda transaction: transaction.clear_steps())

    def define(self, name: str, width: int | Encoder, metric: str | None = None, encoder: str = "") -> None:
        """Adds a modality, or checks that the store's is the same.

        An `Encoder` can stand for the width, the metric and the encoder's name. The store then also keeps where its
        model is, so that the command line can search the modality.
        """
        if isinstance(width, Encoder) and metric is None and not encoder:
            self._write(lambda transaction: width._native.define(name, transaction))
        elif isinstance(width, Encoder) or metric is None:
            raise TypeError("a modality needs either a width and a metric, or an Encoder alone")
        else:
            self._write(lambda transaction: transaction.define(_values.definition(name, (width, metric, encoder))))

    def rename_modality(self, old: str, new: str) -> None:
        """Gives a modality another name, and keeps its vectors and index. Its transaction cannot write memories."""
        self._write(lambda transaction: transaction.rename_modality(old, new))

    def drop_modality(self, name: str) -> None:
        """Removes a modality and all its vectors. The memories stay. Its transaction cannot write memories."""
        self._write(lambda transaction: transaction.drop_modality(name))
