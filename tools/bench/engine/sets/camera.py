"""A virtual camera that goes round a real room again and again.

A round follows a hand-held recording from its first frame to its last. It has its own pace, and pans,
zooms and rolls smoothly within those frames, under its own light and with its own sensor noise. Once in
each round the camera is parked, and then only the noise changes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

MOVING_FRAMES = 850
PARKED_FRAMES = (20, 50, 100, 20, 50, 200, 20, 50, 100, 900)  # round by round: 15% of all frames
DUSK = np.array([0.35, 0.25, 0.15])  # the gain of red, green and blue under a dim lamp


@dataclass(frozen=True)
class Shot:
    """Everything that decides a picture, but for the noise's draw."""

    scene: np.ndarray
    zoom: float  # the share of the scene's width that is seen
    pan: np.ndarray  # right and down, from -1 to 1 of the room that the zoom leaves
    roll: float  # degrees
    light: np.ndarray  # the gain of red, green and blue
    noise: float  # in grey levels
    hidden: float = 0.0  # the share of the width that is covered: from the left, or if negative from the right

    def take(self, size: tuple[int, int], random: np.random.Generator) -> np.ndarray:
        """The picture, of this width and height. It is cut at twice the size and then averaged, against aliasing."""
        extent, double = np.array(self.scene.shape[1::-1]), 2 * np.array(size)
        centre = extent / 2 * (1 + self.pan * (1 - self.zoom))
        warp = cv2.getRotationMatrix2D(tuple(centre), self.roll, double[0] / (self.zoom * extent[0]))
        warp[:, 2] += double / 2 - centre
        view = cv2.warpAffine(self.scene, warp, double.tolist(), borderMode=cv2.BORDER_REFLECT)
        picture = cv2.resize(view, size, interpolation=cv2.INTER_AREA) * self.light
        edge = round(self.hidden * size[0])
        picture[:, slice(edge) if edge >= 0 else slice(edge, None)] = random.uniform(10, 90, 3) if edge else 0
        return np.clip(picture + self.noise * random.standard_normal(picture.shape, np.float32), 0, 255).round()


def read_frames(folder: Path) -> list[np.ndarray]:
    return [np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)) for path in sorted(folder.glob("*.jpg"))]


def wander(steps: int, turns: int, random: np.random.Generator) -> np.ndarray:
    """A smooth path within -1 and 1, which eases from one random point to the next."""
    points, place = random.uniform(-1, 1, turns + 1), np.linspace(0, turns, steps, endpoint=False)
    leg = place.astype(int)
    return points[leg] + (points[leg + 1] - points[leg]) * (1 - np.cos(np.pi * (place - leg))) / 2


def one_round(scenes: list[np.ndarray], frames: int, random: np.random.Generator) -> list[Shot]:
    progress = np.cumsum(1 + 0.6 * wander(frames, 8, random))
    seen = (progress / progress[-1] * (len(scenes) - 1)).astype(int)
    zoom, right, down, roll, flicker = (wander(frames, 16, random) for _ in range(5))
    light, noise = random.uniform(0.7, 1.2) * random.uniform(0.92, 1.08, 3), random.uniform(0.5, 3)
    pan, gain = np.stack([right, down], 1), light * (1 + 0.1 * flicker[:, None])
    return [Shot(scenes[seen[n]], 0.7 + 0.25 * zoom[n], pan[n], 6 * roll[n], gain[n], noise) for n in range(frames)]


def plan_shots(recordings: Path, rounds: int, queries: int) -> dict[str, list[Shot]]:
    """The shots to store, in time order, and those of each kind of query. Each kind has a later round to itself."""
    random, kitchen = np.random.default_rng(0), read_frames(recordings / "kitchen/frames")
    stored, parked = [], []
    for number in range(rounds):
        shots, stop = one_round(kitchen, MOVING_FRAMES, random), random.integers(MOVING_FRAMES)
        stay = [shots[stop]] * PARKED_FRAMES[number % len(PARKED_FRAMES)]
        stored += shots[:stop] + stay + shots[stop:]
        parked += stay

    def later_round(scenes: list[np.ndarray] = kitchen) -> list[Shot]:
        return one_round(scenes, queries, random)

    def covered() -> float:
        return float(random.uniform(1 / 3, 1 / 2) * random.choice((-1, 1)))

    return {
        "base": stored,
        "query": later_round(),
        "query-light": [replace(shot, light=shot.light * DUSK) for shot in later_round()],
        "query-hidden": [replace(shot, hidden=covered()) for shot in later_round()],
        "query-new-room": later_round(read_frames(recordings / "rtabmap-loop/frames")),
        "query-parked": [parked[number] for number in np.linspace(0, len(parked) - 1, queries).astype(int)],
    }


def film(shots: list[Shot], size: tuple[int, int], random: np.random.Generator) -> Iterator[np.ndarray]:
    return (shot.take(size, random) for shot in shots)
