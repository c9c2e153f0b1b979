"""The plain values that a store gives back."""

import math
from dataclasses import dataclass, fields
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arrays import Floats, Integers

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return str(value.tolist()) if value.dtype == np.int64 and value.size <= 8 else f"<{value.dtype} {value.shape}>"
    if isinstance(value, Merges):
        return f"<{len(value)}>"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name!r}: {_brief(item)}" for name, item in value.items()) + "}"
    return repr(value)


class BriefRepr:
    """A `repr` for dataclasses that gives arrays by their shape, and leaves out what is not set."""

    def __repr__(self: Any) -> str:
        values = ((field.name, getattr(self, field.name)) for field in fields(self) if field.name[0] != "_")
        shown = (f"{name}={_brief(value)}" for name, value in values if value is not None)
        return f"{type(self).__name__}({', '.join(shown)})"


class Modality(NamedTuple):
    """One sense: a width, the metric "cosine", "l2" or "dot", and what makes its vectors, if that is named."""

    width: int
    metric: str
    encoder: str = ""


class Payload(NamedTuple):
    """Media that is kept with a memory."""

    media_type: str
    data: bytes

    def __repr__(self) -> str:
        return f"Payload({self.media_type!r}, <{len(self.data)} bytes>)"


@dataclass(frozen=True, eq=False, repr=False)
class Changes(BriefRepr):
    """The ids of the memories and dreams that came, changed and went between two snapshots.

    A change is a new write of a key, an update, a reinforcement or a pin. Decay is none.
    """

    added: Integers
    changed: Integers
    removed: Integers


@dataclass(frozen=True)
class Dream:
    """How a dream came about: the memory that gave each modality's vector, the reaction, and the night's number."""

    sources: dict[str, int]
    reaction: float
    night: int


@dataclass(frozen=True, repr=False)
class Details(BriefRepr):
    """A memory without its vectors and payload."""

    id: int
    key: str | None
    time_ns: int
    place: tuple[float, ...] | None
    orientation: tuple[float, float, float, float] | None
    """A quaternion in ROS's order: x, y, z, w."""
    frame: str | None
    fields: dict[str, Any]
    episode: int | None
    tags: list[str]
    note: str | None
    source: str | None
    score: float
    pinned: bool
    dream: Dream | None
    modalities: list[str]
    media_type: str | None
    revision: int
    """The commit that last wrote it. Scores and pins change without this."""
    has_slept: bool
    """Whether an NREM has come since that commit."""
    dreamt: int
    """How many dreams have boosted it, up to 255."""
    nights_left: int | None
    """Which NREM will remove it if nothing raises its score: 1 is the next. `None` if it does not fade."""

    @property
    def time(self) -> datetime:
        """When it happened, in UTC. `time_ns` has it exactly, as nanoseconds since 1970."""
        return EPOCH + timedelta(microseconds=self.time_ns // 1000)

    @property
    def yaw(self) -> float | None:
        """The orientation's heading on a flat map, in radians counterclockwise from the x axis."""
        if self.orientation is None:
            return None
        x, y, z, w = self.orientation
        return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)

    def __index__(self) -> int:
        return self.id


@dataclass(frozen=True, repr=False)
class Memory(Details):
    """A memory with its vectors and payload."""

    vectors: dict[str, Floats]
    payload: Payload | None

    def __eq__(self, other: object) -> bool:
        def comparable(memory: Memory) -> dict[str, Any]:
            return vars(memory) | {"vectors": {name: vector.tobytes() for name, vector in memory.vectors.items()}}

        return isinstance(other, Memory) and comparable(self) == comparable(other)


@dataclass(frozen=True)
class Explanation:
    """How `explain` answered a query, and what that cost."""

    path: Literal["near cells", "scan", "exact", "blend", "originals"]
    """The way that it took: the index's cells near the query, a scan of most vectors in RAM, exact search, a blend
    of modalities, score or recency, or the originals on disk where no index is in RAM."""
    vectors: int
    """The vectors that it was asked among, before any filter."""
    cells: int
    """The cells of the index that it chose from."""
    scanned: int
    """The vectors whose distances it estimated, from one bit a value."""
    measured: int
    """The vectors and centres of cells that it measured finely, in RAM."""
    reads: int
    """The vectors that it read from disk."""


@dataclass(frozen=True)
class Settings:
    """A store's settings. `Store.configure` changes them."""

    score_initial: float
    """The score of a new memory."""
    score_max: float
    """The score that reinforcement stops at."""
    reinforcement: float
    """What `reinforce` adds."""
    decay: float
    """What each NREM takes from every unpinned score."""
    dream_boost: float
    """What a memory gains from the first dream about it. Each further one gives half as much."""
    dream_share: float
    """Dreams are capped at this share of the memories, or at `dream_cap_min`."""
    dream_cap_min: int
    """The least that the cap on dreams can be."""
    steps_max: int
    """How many of the newest steps are kept."""
    bytes_max: int | None
    """The budget: what the store's files may take. Dreams are evicted first, then the least needed memories."""
    merge_within: dict[str, float]
    """For some modalities, the distance within which a night merges memories of the same thing."""
    merge_radius: float
    """How far apart the places of two memories that merge may be."""


class Removals(NamedTuple):
    """What a change of settings removes at once. `memories` leaves dreams out."""

    memories: int
    dreams: int
    steps: int


@dataclass(frozen=True)
class Stats:
    """How much a store holds, and has been through. `memories` leaves dreams out."""

    memories: int
    dreams: int
    steps: int
    sleeps: int
    last_id: int
    revision: int
    evicted: int
    """How many memories a budget has ever removed."""
    damaged: int
    """How many records are known to be damaged, and so are set aside. `verify` also finds those not read yet."""


@dataclass(frozen=True, repr=False, eq=False)
class Steps(BriefRepr):
    """Steps as arrays of the shape of `numbers`. Where a number is -1, all is 0."""

    numbers: Integers
    observations: Any
    """An array or a dictionary of arrays, as they were pushed. Their own axes follow those of `numbers`."""
    actions: NDArray[Any]
    rewards: Floats
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    streams: Integers

    def __len__(self) -> int:
        return len(self.numbers)


@dataclass(frozen=True, repr=False, eq=False)
class Merges(BriefRepr):
    """The memories that are merged away, each with the one that it goes into and their distance."""

    absorbed: Integers
    survivors: Integers
    distances: Floats

    def __len__(self) -> int:
        return len(self.absorbed)


class Eviction(NamedTuple):
    """A memory that a full budget would remove, and why."""

    id: int
    score: float
    stand_in: int | None
    """The memory that is most like it among those left by its turn. `None` if it goes for its score or as a dream."""
    novelty: float
    """From 0 for an exact copy of its stand-in, to 1 if it has none."""


@dataclass(frozen=True, repr=False, eq=False)
class Forecast(BriefRepr):
    """What an NREM does: how many memories move to long-term memory, and which are merged and forgotten."""

    consolidated: int
    forgotten: Integers
    forgotten_dreams: Integers
    merges: Merges
    evicted: int
    """How many memories a budget has removed so far, apart from any night."""

    @property
    def merged(self) -> int:
        """How many memories are merged into others, and so go."""
        return len(self.merges)


def with_merges(report: dict[str, Any]) -> dict[str, Any]:
    return report | {"merges": Merges(**report["merges"])}


class Damage(NamedTuple):
    """What is wrong with one file."""

    path: Path
    what: str


@dataclass(frozen=True)
class Verification:
    """What `verify` found. It is true if the store is sound."""

    files: int
    bytes: int
    memories: int
    damage: list[Damage]

    def __bool__(self) -> bool:
        return not self.damage


@dataclass(frozen=True, repr=False, eq=False)
class Salvage(BriefRepr):
    """What `salvage` saved and lost."""

    memories: int
    steps: int
    states: int
    lost_memories: Integers
    lost_steps: int
    lost_states: list[str]
    damage: list[Damage]
