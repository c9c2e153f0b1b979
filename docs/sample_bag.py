#!/usr/bin/env python3
"""Writes the ROS 2 bag that the tutorial uses. It needs only Python's standard library.

A made-up robot with a camera and a lidar patrols a hall and a kitchen for 20 minutes, and waits at
its dock between rounds. In the first round only, it also looks into a red store room.
"""

import math
import random
import sqlite3
import struct
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

Point = tuple[float, float]
Pose = tuple[float, float, float]
Colour = tuple[int, int, int]

# Each line of walls is a colour and its corners, in metres.
WALLS: list[tuple[Colour, list[Point]]] = [
    ((200, 190, 160), [(5, 1), (5, 0), (0, 0), (0, 4), (5, 4), (5, 3)]),  # The hall
    ((70, 130, 200), [(5, 0), (11, 0), (11, 4), (9, 4)]),  # The kitchen
    ((90, 170, 90), [(7, 4), (5, 4)]),
    ((200, 50, 40), [(7, 4), (6, 4), (6, 8), (10, 8), (10, 4), (9, 4)]),  # The store room
]
DOCK: Point = (1, 2)
ROUND: list[Point] = [DOCK, (6, 2), (10, 1), (10, 3), (8, 3), (6, 2), DOCK]
FIRST_ROUND: list[Point] = [*ROUND[:5], (8, 7), *ROUND[4:]]
TOPICS = [
    (1, "/tf", "tf2_msgs/msg/TFMessage"),
    (2, "/camera/image_raw", "sensor_msgs/msg/Image"),
    (3, "/scan", "sensor_msgs/msg/LaserScan"),
]
START = 1_769_846_400  # 2026-01-31T08:00:00Z
SECONDS, PARKED_SECONDS, METRES_A_SECOND = 1200, 120, 0.25
WIDTH, HEIGHT, BEAMS = 64, 48, 90


def patrol() -> Iterator[Pose]:
    """Yields the robot's pose once a second, for ever."""
    route = FIRST_ROUND
    while True:
        for (x0, y0), (x1, y1) in pairwise(route):
            steps = round(math.hypot(x1 - x0, y1 - y0) / METRES_A_SECOND)
            for step in range(steps):
                share = step / steps
                yield x0 + share * (x1 - x0), y0 + share * (y1 - y0), math.atan2(y1 - y0, x1 - x0)
        yield from [(*DOCK, math.pi)] * PARKED_SECONDS
        route = ROUND


def nearest_wall(x: float, y: float, angle: float) -> tuple[float, Colour]:
    """Casts a ray, and returns the distance and the colour of the wall that it meets."""
    dx, dy = math.cos(angle), math.sin(angle)
    hits = [(20.0, (0, 0, 0))]
    for colour, corners in WALLS:
        for (x0, y0), (x1, y1) in pairwise(corners):
            cross = dx * (y1 - y0) - dy * (x1 - x0)
            if cross:
                distance = ((x0 - x) * (y1 - y0) - (y0 - y) * (x1 - x0)) / cross
                along_wall = ((x0 - x) * dy - (y0 - y) * dx) / cross
                if distance > 0 and 0 <= along_wall <= 1:
                    hits.append((distance, colour))
    return min(hits)


class Cdr(bytearray):
    """The body of a message in CDR, where each number is aligned to its own size."""

    def put(self, kind: str, *values: float) -> "Cdr":
        self.extend(bytes(-len(self) % struct.calcsize(kind)) + struct.pack(f"<{len(values)}{kind}", *values))
        return self

    def text(self, text: str) -> "Cdr":
        return self.put("I", len(text) + 1).put("B", *text.encode(), 0)

    def header(self, second: int, frame: str) -> "Cdr":
        return self.put("I", second, 0).text(frame)


def transform(second: int, x: float, y: float, yaw: float) -> Cdr:
    message = Cdr().put("I", 1).header(second, "map").text("base_link")
    return message.put("d", x, y, 0, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2))


def image(second: int, x: float, y: float, yaw: float) -> Cdr:
    columns = [nearest_wall(x, y, yaw + 0.6 - 1.2 * column / WIDTH) for column in range(WIDTH)]
    pixels = bytearray()
    for row in range(-HEIGHT // 2, HEIGHT // 2):
        background = (235, 235, 235) if row < 0 else (90, 80, 70)
        for distance, colour in columns:
            pixels.extend(colour if abs(row) * distance < HEIGHT / 2 else background)
    message = Cdr().header(second, "base_link").put("I", HEIGHT, WIDTH).text("rgb8").put("B", 0)
    return message.put("I", 3 * WIDTH, len(pixels)).put("B", *pixels)


def scan(second: int, x: float, y: float, yaw: float) -> Cdr:
    step = math.tau / BEAMS
    ranges = [nearest_wall(x, y, yaw - math.pi + beam * step)[0] for beam in range(BEAMS)]
    message = Cdr().header(second, "base_link").put("f", -math.pi, math.pi - step, step, 0, 1, 0.05, 20)
    return message.put("I", BEAMS).put("f", *ranges).put("I", 0)


def write_bag(path: Path) -> None:
    noise = random.Random(0)
    with sqlite3.connect(path) as bag:
        bag.execute("CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format)")
        bag.execute("CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data)")
        bag.executemany("INSERT INTO topics VALUES (?, ?, ?, 'cdr')", TOPICS)
        for second, pose in zip(range(START, START + SECONDS), patrol(), strict=False):
            x, y, yaw = (value + noise.uniform(-0.02, 0.02) for value in pose)
            for topic, make in enumerate([transform, image, scan], start=1):
                data = b"\0\1\0\0" + make(second, x, y, yaw)  # The prefix says "little-endian CDR".
                bag.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", (topic, second * 10**9, data))


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("usage: sample_bag.py NEW_FILE.db3")
    write_bag(Path(sys.argv[1]))
