"""The options of recall and of listing. The native module reads them."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike

from . import _values

Also = Mapping[str, tuple[ArrayLike, float]]


class Filter(TypedDict, total=False):
    """Keyword arguments that choose memories. A memory must meet them all. `None` is the same as leaving one out."""

    where: str | None
    """A condition, as in "room = :room and confidence > 0.9"."""
    params: Mapping[str, Any] | None
    """The value of each `:name` in `where`: a field's value, a time, an age, or a collection for `in`."""
    frame: str | None
    """In this frame, or in none if it is "". `near` needs it once places lie in several frames."""
    since: _values.Time | timedelta | None
    """At this time or later. A `timedelta` is an age."""
    until: _values.Time | timedelta | None
    """At this time or earlier. A `timedelta` is an age."""
    near: ArrayLike | None
    """A place, (x, y) or (x, y, z), that goes with `within`."""
    within: float | None
    """The greatest distance from `near`, in metres."""
    tag: str | Sequence[str] | None
    """With this tag, or with all of these."""
    dreams: bool | Literal["only"] | None
    """Whether dreams take part. Default: they do not."""


class Listing(Filter, total=False):
    """Keyword arguments of `ids`, `list` and `table`."""

    order: str | None
    """By "time", "score", a field or other part, or "distance" from `near`, which then needs no `within`. Memories that
    lack the value come last. Default: by id."""
    descending: bool | None
    """Puts the greatest first."""
    limit: int | None
    """The most memories to return. Default: all."""
    offset: int | None
    """Leaves out so many at the start."""


class Options(Filter, total=False):
    """Keyword arguments of `recall`, `recall_many` and `explain`."""

    recall: float | None
    """The share of the true nearest that is found, on average. Default: 0.99."""
    exact: bool | None
    """Finds the true nearest: a recall of 1. It needs the disk, so it is refused with `without_disk`."""
    max_distance: float | None
    """Leaves out memories that are farther than this. Under "dot", -3 asks for a product of at least 3."""
    score_weight: float | None
    """Ranks by `distance - weight * score / score_max`. Default: 0."""
    recency_weight: float | None
    """Ranks by `distance - weight / (1 + age / half_life)`. Default: 0."""
    half_life: timedelta | float | None
    """The age, or seconds, at which recency has fallen to a half. Default: one day."""
    at: _values.Time | None
    """The time that ages count from. Default: that of the newest memory not dated in the future."""
    without_disk: bool | None
    """Answers from RAM alone, so that a stalled disk cannot hold up a control loop. `recall` still holds."""


def further_cues(also: Also) -> list[tuple[str, ArrayLike, float]]:
    cues = _values.by_modality(also, "also")
    for modality, cue in cues:
        if not (isinstance(cue, tuple) and len(cue) == 2):
            raise TypeError(f"also[{modality!r}] must be (vector, weight)")
    return [(modality, vector, weight) for modality, (vector, weight) in cues]
