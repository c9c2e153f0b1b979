"""Verifying and salvaging a store, even one that is too damaged to open."""

from os import PathLike
from typing import Any

from . import _native
from ._records import Damage, Salvage, Verification
from ._values import Progress


def verify(path: str | PathLike[str], *, progress: Progress | None = None) -> Verification:
    """Reads every byte of a store, even while a writer has it open. Damage is a result, not an error."""
    return Verification(**_with_damage(_native.verify(path, progress)))


def salvage(path: str | PathLike[str], new: str | PathLike[str], *, progress: Progress | None = None) -> Salvage:
    """Copies all that is sound in a damaged store into a new one. The original is left alone."""
    return Salvage(**_with_damage(_native.salvage(path, new, progress)))


def _with_damage(report: dict[str, Any]) -> dict[str, Any]:
    return report | {"damage": [Damage(*pair) for pair in report["damage"]]}
