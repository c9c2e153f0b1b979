"""What `dormouse record` does, as an `rclpy` node with the Python package: `peer.py STORE`.

It looks at the same messages, makes vectors by the same recipes with NumPy and Pillow, judges novelty by the same rule,
and stores the same thumbnails and scans. It is spared some work: it is told its topics, takes the latest odometry as it
is, and offers no service or markers.
"""

import io
import json
import math
import sys
import time
from collections import deque
from contextlib import suppress
from typing import Any

import dormouse
import isolation
import numpy as np
import rclpy
from nav_msgs.msg import Odometry
from numpy.typing import NDArray
from PIL import Image as Picture
from rclpy.executors import ExternalShutdownException
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, LaserScan

Floats = NDArray[Any]
SECONDS_BETWEEN_LOOKS = 0.09


def soft_bins(position: Floats, bins: int) -> Floats:
    """Shares each position from 0 to 1 between the two nearest bins."""
    shares: Floats = np.maximum(0, 1 - np.abs(position[..., None] * (bins - 1) - np.arange(bins, dtype=np.float32)))
    return shares


BANDS = soft_bins((np.arange(46, dtype=np.float32) + 0.5) / 46, 4)


def encode_picture(picture: Picture.Image) -> Floats:
    """Histograms of the directions of edges at each height, and of colours."""
    rgb = np.asarray(picture.reduce(10), dtype=np.float32) / 255
    red, green, blue = rgb.transpose(2, 0, 1)
    light = red + green + blue
    across, down = light[1:-1, 2:] - light[1:-1, :-2], light[2:, 1:-1] - light[:-2, 1:-1]
    rows = (np.hypot(across, down)[:, None] @ soft_bins(np.arctan2(down, across) / math.tau % 1, 13))[:, 0]
    rows[:, 0] += rows[:, 12]
    edges = (BANDS.T @ rows[:, :12]).ravel()
    opponents = np.stack([red - green, (red + green) / 2 - blue]) / (light + 0.15)
    reds, yellows = soft_bins(0.5 + 0.5 * opponents / (np.abs(opponents) + 0.06), 4).reshape(2, -1, 4)
    colours = ((reds[:, :, None] * yellows[:, None]).reshape(-1, 16).T @ soft_bins(light.ravel() / 3, 3)).ravel()
    return np.sqrt(np.concatenate([edges / max(edges.sum(), 1e-6), colours / colours.sum()]))


def encode_scan(ranges: Floats) -> Floats:
    """The sorted ranges, and how ragged they are at six scales."""
    lags = [max(1, (len(ranges) << octave) // 180) for octave in range(6)]
    raggedness = [np.abs(ranges[lag:] - ranges[:-lag]).mean() / math.sqrt(6) for lag in lags]
    quantiles = np.interp(np.linspace(0, len(ranges) - 1, 122), np.arange(len(ranges)), np.sort(ranges))
    return np.concatenate([quantiles / math.sqrt(122), raggedness])


class Sensor:
    """The rule of `tools/record/src/novelty.rs`."""

    def __init__(self) -> None:
        self.received, self.remembered, self.last = 0, 0, 0.0
        self.seen: deque[Floats] = deque(maxlen=16)
        self.kept: deque[Floats] = deque(maxlen=16)
        self.steps: deque[float] = deque(maxlen=32)
        self.orders: deque[float] = deque(maxlen=32)

    def is_due(self) -> bool:
        self.received += 1
        if time.monotonic() - self.last < SECONDS_BETWEEN_LOOKS:
            return False
        self.last = time.monotonic()
        return True

    def is_new(self, vector: Floats) -> bool:
        if self.seen:
            distances = np.linalg.norm(np.array(self.seen) - vector, axis=1)
            self.steps.append(float(distances[-1]))
            if len(distances) > 1:
                self.orders.append(float((distances[:-1] > distances[-1]).mean()))
        self.seen.append(vector)
        length = float(np.linalg.norm(vector))
        alike = 3 * sorted(self.steps)[len(self.steps) // 2] if self.steps else 0
        if len(self.orders) < 8 or sum(self.orders) >= 0.67 * len(self.orders):
            alike = min(alike, 0.1 * length)
        if self.kept and np.linalg.norm(np.array(self.kept) - vector, axis=1).min() <= max(alike, 0.02 * length):
            return False
        self.kept.append(vector)
        self.remembered += 1
        return True


class Peer:
    def __init__(self, recorder: Any) -> None:
        self.recorder, self.camera, self.lidar = recorder, Sensor(), Sensor()
        self.pose: Any = None

    def on_odometry(self, message: Odometry) -> None:
        self.pose = message.pose.pose

    def on_image(self, message: Image) -> None:
        if not self.camera.is_due():
            return
        picture = Picture.frombuffer("RGB", (message.width, message.height), message.data, "raw", "RGB", 0, 1)
        vector = encode_picture(picture)
        if self.camera.is_new(vector):
            thumbnail = io.BytesIO()
            picture.reduce(4).save(thumbnail, "JPEG", quality=75)
            self.remember("/image", message, {"visual": vector}, ("image/jpeg", thumbnail.getvalue()))

    def on_scan(self, message: LaserScan) -> None:
        if not self.lidar.is_due():
            return
        ranges = np.fmin(np.frombuffer(message.ranges, np.float32), 20)
        vector = encode_scan(ranges)
        if self.lidar.is_new(vector):
            kept = {"angle_min": message.angle_min, "angle_step": message.angle_increment}
            text = json.dumps(kept | {"ranges": ranges.astype(float).round(2).tolist()})
            self.remember("/scan", message, {"sensory": vector}, ("application/vnd.dormouse.scan+json", text.encode()))

    def remember(self, topic: str, message: Any, vectors: dict[str, Floats], payload: tuple[str, bytes]) -> None:
        stamp = message.header.stamp
        parts = {"time": stamp.sec + stamp.nanosec / 1e9, "tags": topic, "source": topic, "payload": payload}
        if self.pose:
            position, turn = self.pose.position, self.pose.orientation
            place, orientation = (position.x, position.y, position.z), (turn.x, turn.y, turn.z, turn.w)
            parts |= {"place": place, "orientation": orientation, "frame": "odom"}
        self.recorder.remember(vectors, **parts)


def main() -> None:
    isolation.require()
    rclpy.init()
    # The parameter services would make each turn of the executor slower.
    node = rclpy.create_node("peer", start_parameter_services=False, enable_rosout=False)
    modalities: Any = {"visual": (96, "cosine"), "sensory": (128, "l2")}
    with dormouse.open(sys.argv[1], modalities=modalities) as store, store.recorder() as recorder:
        peer = Peer(recorder)
        node.create_subscription(Image, "/image", peer.on_image, 4)
        node.create_subscription(LaserScan, "/scan", peer.on_scan, qos_profile_sensor_data)
        node.create_subscription(Odometry, "/odom", peer.on_odometry, 10)
        with suppress(KeyboardInterrupt, ExternalShutdownException):
            rclpy.spin(node)
    sensors = {"/image": peer.camera, "/scan": peer.lidar}
    counts = {name: {"received": sensor.received, "remembered": sensor.remembered} for name, sensor in sensors.items()}
    print(json.dumps({"topics": counts}))
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
