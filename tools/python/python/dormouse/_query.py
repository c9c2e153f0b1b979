"""The options of recall and of listing."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone
from numbers import Real
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from . import _values
from .errors import InvalidError

Also = Mapping[str, tuple[ArrayLike, float]]


class Filter(TypedDict, total=False):
    """Keyword arguments that choose memories. A memory must meet them all. `None` is as good as leaving one out."""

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


_DREAMS = {False: 0, True: 1, "only": 2}


def options(given: Mapping[str, Any]) -> Mapping[str, Any]:
    return _convert(given, Options)


def conditions(given: Mapping[str, Any]) -> Mapping[str, Any]:
    return _convert(given, Filter)


def _convert(given: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    if unknown := given.keys() - kind.__optional_keys__:
        known = ", ".join(kind.__annotations__)
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}; the options are {known}")
    out = {name: value for name, value in given.items() if value is not None}
    for name in out.keys() & {"since", "until"}:
        out[name] = _bound(name, out[name])
    for name in out.keys() & {"since", "until", "at"}:
        # A datetime or a float names a whole microsecond, or `until=memory.time` would leave that memory out.
        spare = 999 if name == "until" and not isinstance(out[name], np.datetime64) else 0
        out[name] = _values.nanoseconds(out[name]) + spare
    if ("near" in out) != ("within" in out):
        raise InvalidError("near and within go together, as in near=(2.0, 1.5), within=3.0")
    if "near" in out:
        out["near"] = _values.place(out["near"]), out.pop("within")
    if "tag" in out:
        out["tag"] = _values.tags(out["tag"])
    if "dreams" in out:
        if out["dreams"] not in _DREAMS:
            raise InvalidError(f"dreams is {out['dreams']!r}, but must be False, True or 'only'")
        out["dreams"] = _DREAMS[out["dreams"]]
    if out.pop("exact", False):
        out["recall"] = 1.0
    if "half_life" in out:
        out["half_life"] = _half_life(out["half_life"])
    return out


def _bound(name: str, given: Any) -> Any:
    """Turns an age into a time. As Unix seconds, -60 lies in 1969, and `since` would choose every memory."""
    if isinstance(given, timedelta):
        if given < timedelta(0):
            raise InvalidError(f"{name} is an age of {given.total_seconds()} seconds, but must be 0 or more")
        return datetime.now(timezone.utc) - given
    if isinstance(given, Real) and float(given) < 0:
        raise InvalidError(f"{name}={given} lies before 1970; give a timedelta for an age, or else a datetime")
    return given


def _half_life(given: timedelta | float) -> timedelta:
    seconds = given.total_seconds() if isinstance(given, timedelta) else float(given)
    if not 0 < seconds < timedelta.max.total_seconds():
        raise InvalidError(f"the half-life is {seconds} seconds, but must be above 0 and finite")
    return timedelta(seconds=seconds)


def further_cues(also: Also) -> list[tuple[str, ArrayLike, float]]:
    cues = _values.by_modality(also, "also")
    for modality, cue in cues:
        if not (isinstance(cue, tuple) and len(cue) == 2):
            raise TypeError(f"also[{modality!r}] must be (vector, weight)")
    return [(modality, vector, weight) for modality, (vector, weight) in cues]
