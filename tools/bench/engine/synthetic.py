"""Synthetic vectors and poses, for sizes that no recording reaches."""

from typing import Any

import numpy as np

WIDTH, SHEET_DIMENSIONS = 192, 16
START = 1_800_000_000
ROOMS, LABELS = 10, 10_000


def sheet_rows(count: int, width: int, seed: int) -> np.ndarray:
    """Noisy points of a curved sheet, which the index was not tuned on. Each seed gives other points of it."""
    shape, rng = np.random.default_rng(0), np.random.default_rng(seed)
    inner = shape.standard_normal((SHEET_DIMENSIONS, width), np.float32) / SHEET_DIMENSIONS**0.5
    outer = shape.standard_normal((width, width), np.float32) / width**0.5
    rows = np.empty((count, width), np.float32)
    for part in np.array_split(rows, -(-count // 10_000)):
        part[:] = np.tanh(2 * rng.standard_normal((len(part), SHEET_DIMENSIONS), np.float32) @ inner) @ outer
        part += 0.1 * rng.standard_normal(part.shape, np.float32)
    return rows


def patrol(count: int) -> dict[str, Any]:
    """Arguments of `remember_many`, for one memory a second on laps of a building."""
    rng, ticks = np.random.default_rng(0), np.arange(count)
    angles = ticks / 300
    places = np.stack([50 * np.sin(3 * angles), 30 * np.sin(4 * angles), np.zeros(count)], 1)
    fields = {
        "room": np.char.add("room", rng.integers(ROOMS, size=count).astype(str)),
        "label": np.char.add("label", rng.integers(LABELS, size=count).astype(str)),
        "confidence": rng.random(count),
        "shift": ticks * 100 // count,
    }
    poses = {"places": places + rng.normal(0, 0.3, places.shape), "orientations": quaternions(angles), "frames": "map"}
    return {"times": START + ticks, "fields": fields, **poses}


def quaternions(headings: np.ndarray) -> np.ndarray:
    return np.stack([0 * headings, 0 * headings, np.sin(headings / 2), np.cos(headings / 2)], 1)
