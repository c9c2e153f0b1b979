"""Checks the poses of imported recordings, in each form and against a real robot's `/tf`.

Usage: poses.py DORMOUSE FOLDER [DATA]
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from recordings import FORMS, Messages
from rosbags.highlevel import AnyReader
from store import Store


def check_forms(program: Path, work: Path) -> None:
    """Every form that `rosbags` writes gives the same memories."""
    scans = np.random.default_rng(1).uniform(1, 9, (3000, 90))
    poses = [(tick / 10, 2.0, 0.0) for tick in range(len(scans))]
    results = []
    for form in FORMS:
        messages = Messages(form)
        path = work / (f"{form}.bag" if messages.is_ros1 else form)
        messages.write(path, messages.drive(scans, poses))
        store = Store(program, work / f"{form}.mem", path)
        store.run("export", work / "vectors.npy")
        located = [[memory[name] for name in ("time", "place", "frame")] for memory in store.memories]
        results.append((located, (work / "vectors.npy").read_bytes()))
        assert results[-1] == results[0], form
    assert np.allclose([place for _, place, _ in results[0][0]], np.array(poses)[:, :2] + [0.25, 0])


def planar(link: Any) -> tuple[float, float, float, float]:
    """The stamp, x, y and heading of a transform."""
    stamp, shift, turn = link.header.stamp, link.transform.translation, link.transform.rotation
    return stamp.sec + stamp.nanosec / 1e9, shift.x, shift.y, 2 * np.arctan2(turn.z, turn.w)


def check_turtlebot(program: Path, work: Path, data: Path) -> None:
    """Adds a lidar to a recording of Nav2, and places it by interpolating `/tf` in NumPy."""
    entries, links = [], dict[tuple[str, str], list[Any]]()
    with AnyReader([data / "bags/nav2_turtlebot.mcap"]) as reader:
        for connection, time, raw in reader.messages():
            message: Any = reader.deserialize(raw, connection.msgtype)
            entries.append((connection.topic, time, message))
            for link in message.transforms if connection.topic == "/tf" else []:
                links.setdefault((link.header.frame_id, link.child_frame_id), []).append((time, link))

    odometry = links["odom", "base_link"][40:-1:3]
    stamps = np.array([planar(link)[0] for _, link in odometry]) + 0.013
    place = np.full(len(stamps), -0.04 + 0j)
    for frames in ("odom", "base_link"), ("map", "odom"):
        times, x, y, yaw = np.array([planar(link) for _, link in links[frames]]).T
        turn = np.interp(stamps, times, np.unwrap(yaw))
        place = np.interp(stamps, times, x + 1j * y) + place * np.exp(1j * turn)

    messages = Messages("mcap-none")
    for name, offset, error_max in ("shared", 0, 1e-3), ("uptime", -900, 0.05), ("zero", None, 0.05):
        scans = []
        for (time, _), stamp in zip(odometry, stamps, strict=True):
            given = 0 if offset is None else round((stamp + offset) * 1e9)
            scans.append(("/scan", time + 13_000_000, messages.scan(given, "rplidar_link", [1, 2])))
        messages.write(work / name, sorted(entries + scans, key=lambda entry: entry[1]))
        memories = Store(program, work / f"{name}.mem", work / name).memories
        assert {memory["frame"] for memory in memories} == {"map"}, name
        errors = abs(np.array([complex(*memory["place"][:2]) for memory in memories]) - place)
        median, high, most = np.quantile(errors, [0.5, 0.99, 1])
        print(f"stamps {name}: {len(errors)} scans, errors {median:.4f}, {high:.4f}, {most:.4f} m")
        assert high < error_max, name


if __name__ == "__main__":
    dormouse, folder, *real = map(Path, sys.argv[1:])
    check_forms(dormouse, folder)
    for real_data in real:
        check_turtlebot(dormouse, folder, real_data)
