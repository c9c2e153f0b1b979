"""Twenty days of a robot that makes one round each day, is parked for as long, and sees one other place once.

Beside `base`, in time order, and `query`, a life has three parts:

- `log` has a row for each row of `base`: its day, and its spot: the real frame, scan or utterance that it shows.
- `matches` has a row for each query, with a 1 for each spot that counts as recognising it.
- `rare` has a 1 for each query that revisits the place that was seen once. The others revisit the round.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import camera, encoders, sensors

DAYS, RARE_DAY = 20, 2
# Two poses are of the same place if they differ by no more than this.
METRES_MAX, DEGREES_MAX = 0.5, 30
PICTURE_SIZE = (96, 64)


@dataclass(frozen=True)
class Visit:
    rows: np.ndarray
    spots: np.ndarray

    def then(self, other: "Visit") -> "Visit":
        return Visit(np.concatenate([self.rows, other.rows]), np.concatenate([self.spots, other.spots]))


def life(
    go_round: Callable[[], Visit], park: Callable[[int], Visit], rare: tuple[Visit, Visit], same: np.ndarray
) -> dict[str, np.ndarray]:
    """`rare` is the one visit and its revisit. `same` says for each pair of spots if they are one place."""
    visits, log = [], []
    for day in range(DAYS):
        visit = go_round().then(rare[0]) if day == RARE_DAY else go_round()
        visits.append(visit.then(park(len(visit.rows))))
        log += [(day, spot) for spot in visits[-1].spots]
    queries = go_round().then(rare[1])
    is_rare = np.arange(len(queries.rows)) >= len(queries.rows) - len(rare[1].rows)
    base = np.concatenate([visit.rows for visit in visits])
    return {"base": base, "query": queries.rows, "log": np.array(log), "matches": same[queries.spots], "rare": is_rare}


def same_poses(places: np.ndarray, directions: np.ndarray) -> np.ndarray:
    near = np.linalg.norm(places[:, None] - places, axis=2) <= METRES_MAX
    return np.asarray(near & (directions @ directions.T >= np.cos(np.radians(DEGREES_MAX))))


def camera_life(recordings: Path) -> dict[str, np.ndarray]:
    """The round is the kitchen. The rare place is a corridor, whose revisit is the recording's own second lap."""
    random, encoder = np.random.default_rng(0), encoders.resnet18()
    kitchen, corridor = (camera.read_frames(recordings / name / "frames") for name in ("kitchen", "rtabmap-loop"))
    spots = {id(scene): spot for spot, scene in enumerate(kitchen + corridor)}

    def film(shots: list[camera.Shot]) -> Visit:
        rows = encoder.encode(camera.film(shots, PICTURE_SIZE, random))
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        return Visit(rows, np.array([spots[id(shot.scene)] for shot in shots]))

    def go_round() -> list[camera.Shot]:
        return camera.one_round(kitchen, camera.MOVING_FRAMES, random)

    poses = np.loadtxt(recordings / "kitchen/poses.csv", delimiter=",", skiprows=1)
    x, y, z, w = poses[:, 4:].T
    forward = np.column_stack([2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)])
    same = np.zeros((len(spots), len(spots)), bool)
    same[: len(kitchen), : len(kitchen)] = same_poses(poses[:, 1:4], forward)
    revisits = np.loadtxt(recordings / "rtabmap-loop/revisits.csv", int, delimiter=",", skiprows=1) - 1
    same[*(len(kitchen) + revisits.T)] = True
    walk, lap = [camera.Shot(scene, 1, np.zeros(2), 0, np.ones(3), 0) for scene in corridor], revisits[:, 0].min()
    rare = film(walk[:lap]), film(walk[lap:])
    return life(lambda: film(go_round()), lambda count: film(go_round()[:1] * count), rare, same)


def scan_life(recordings: Path) -> dict[str, np.ndarray]:
    """The round is the Intel lab, but for the twentieth of its scans that lie farthest towards one corner."""
    random, scans = np.random.default_rng(0), sensors.intel_scans(recordings)
    poses = np.loadtxt(recordings / "intel-lab/poses.csv", delimiter=",", skiprows=1)
    towards_corner = poses[:, 1] + poses[:, 2]
    is_rare = towards_corner > np.quantile(towards_corner, 0.95)

    def visit(spots: np.ndarray) -> Visit:
        return Visit(np.array([sensors.seen_again(scans[spot], random) for spot in spots]), spots)

    def park(count: int) -> Visit:
        dock = visit(np.flatnonzero(~is_rare)[:1])
        return Visit(
            dock.rows + random.normal(0, sensors.LASER_NOISE, (count, scans.shape[1])), dock.spots.repeat(count)
        )

    same = same_poses(poses[:, 1:3], np.column_stack([np.cos(poses[:, 3]), np.sin(poses[:, 3])]))
    rare = visit(np.flatnonzero(is_rare)), visit(np.flatnonzero(is_rare))
    return life(lambda: visit(np.flatnonzero(~is_rare)), park, rare, same)


def sound_life(recordings: Path) -> dict[str, np.ndarray]:
    """Each day five speakers say the ten digits. The sixth says them once. Parked, it hears only its own noise."""
    random, paths = np.random.default_rng(0), sorted(recordings.glob("fsdd/*_0.wav"))
    speakers = np.array([path.name.split("_")[1] for path in paths])
    is_rare, silence = speakers == max(speakers), len(paths)

    def visit(spots: np.ndarray) -> Visit:
        heard = [sensors.heard(sensors.read_wave(paths[spot]), random) for spot in spots]
        return Visit(np.concatenate(heard), spots.repeat([len(rows) for rows in heard]))

    def park(count: int) -> Visit:
        rows = sensors.heard(np.zeros((count + 2 * sensors.SPECTRA_PER_ROW) * sensors.HOP), random)[:count]
        return Visit(rows, np.full(count, silence))

    rare = visit(np.flatnonzero(is_rare)), visit(np.flatnonzero(is_rare))
    return life(lambda: visit(np.flatnonzero(~is_rare)), park, rare, np.eye(len(paths) + 1))
