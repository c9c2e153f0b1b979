"""Writes a drive in each form of ROS recording, with `rosbags`."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

TF = "tf2_msgs/msg/TFMessage"
START = 1_760_000_000 * 10**9
FORMS = [
    *("-".join(pair) for pair in product(("sqlite3", "mcap"), ("none", "file", "message"))),
    *(f"ros1-{compression}" for compression in ("none", "lz4", "bz2")),
]
# The topic, the log time and the message.
Entry = tuple[str, int, Any]


class Messages:
    """Makes the messages of ROS 1 or of ROS 2."""

    def __init__(self, form: str) -> None:
        self.form, self.is_ros1 = form, form.startswith("ros1")
        self.types = get_typestore(Stores.ROS1_NOETIC if self.is_ros1 else Stores.ROS2_HUMBLE)
        if self.is_ros1:
            self.types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))

    def make(self, kind: str, *fields: Any) -> Any:
        return self.types.types[kind.replace("/", "/msg/")](*fields)

    def header(self, stamp: int, frame: str) -> Any:
        time = self.make("builtin_interfaces/Time", *divmod(stamp, 10**9))
        return self.make("std_msgs/Header", *[0] * self.is_ros1, time, frame)

    def transform(self, stamp: int, parent: str, child: str, pose: Iterable[float]) -> Any:
        x, y, yaw = pose
        shift = self.make("geometry_msgs/Vector3", x, y, 0.0)
        turn = self.make("geometry_msgs/Quaternion", 0.0, 0.0, np.sin(yaw / 2), np.cos(yaw / 2))
        transform = self.make("geometry_msgs/Transform", shift, turn)
        link = self.make("geometry_msgs/TransformStamped", self.header(stamp, parent), child, transform)
        return self.make("tf2_msgs/TFMessage", [link])

    def scan(self, stamp: int, frame: str, ranges: Any) -> Any:
        geometry = (-np.pi / 2, np.pi / 2, np.pi / len(ranges), 0.0, 0.1, 0.05, 80.0)
        values = (np.asarray(ranges, np.float32), np.zeros(0, np.float32))
        return self.make("sensor_msgs/LaserScan", self.header(stamp, frame), *geometry, *values)

    def picture(self, stamp: int, path: Path, is_raw: bool) -> Any:
        header = self.header(stamp, "camera")
        if not is_raw:
            return self.make("sensor_msgs/CompressedImage", header, "jpeg", np.fromfile(path, np.uint8))
        pixels = np.asarray(Image.open(path).resize((640, 480))).ravel()
        return self.make("sensor_msgs/Image", header, 480, 640, "rgb8", 0, 3 * 640, pixels)

    def drive(self, scans: Any, poses: Any) -> Iterator[Entry]:
        """Ten scans a second, each with a transform."""
        yield "/tf_static", START, self.transform(0, "base_link", "laser", (0.25, 0.0, 0.0))
        for tick, (ranges, pose) in enumerate(zip(scans, poses, strict=True)):
            time = START + tick * 10**8
            yield "/tf", time, self.transform(time, "odom", "base_link", pose)
            yield "/scan", time + 10**7, self.scan(time, "laser", ranges)

    def film(self, frames: list[Path], is_raw: bool) -> Iterator[Entry]:
        for tick, path in enumerate(frames):
            time = START + tick * 10**9 // 30
            yield "/tf", time, self.transform(time, "odom", "base_link", (tick / 30, 0.0, 0.0))
            yield "/camera", time + 10**7, self.picture(time, path, is_raw)

    def write(self, path: Path, entries: Iterable[Entry]) -> None:
        serialize = self.types.serialize_ros1 if self.is_ros1 else self.types.serialize_cdr
        connections = {}
        with self.writer(path) as writer:
            for topic, time, message in entries:
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.types)
                writer.write(connections[topic], time, serialize(message, kind))

    def writer(self, path: Path) -> AbstractContextManager[Any]:
        storage, compression = self.form.upper().split("-")
        if self.is_ros1:
            ros1 = rosbag1.Writer(path)
            if compression != "NONE":
                ros1.set_compression(ros1.CompressionFormat[compression])
            return ros1
        ros2 = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
        ros2.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
        return ros2
