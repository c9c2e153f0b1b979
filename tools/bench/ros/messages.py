"""ROS 2 messages as CDR bytes, made by `rosbags`, so that the same bytes can go on the wire and into a bag."""

import io
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

TYPES = get_typestore(Stores.ROS2_JAZZY)
SECOND = 10**9

Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Message:
    type_name: str
    data: bytes


def make(type_name: str, *fields: Any) -> Any:
    package, name = type_name.split("/")
    return TYPES.types[f"{package}/msg/{name}"](*fields)


def serialised(type_name: str, *fields: Any) -> Message:
    value = make(type_name, *fields)
    return Message(value.__msgtype__, bytes(TYPES.serialize_cdr(value, value.__msgtype__)))


def header(stamp: int, frame: str) -> Any:
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp, SECOND)), frame)


def heading(yaw: float) -> Any:
    return make("geometry_msgs/Quaternion", 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))


def clock(now: int) -> Message:
    return serialised("rosgraph_msgs/Clock", header(now, "").stamp)


def image(stamp: int, pixels: NDArray[Any], encoding: str = "rgb8") -> Message:
    height, width = pixels.shape[:2]
    data = np.frombuffer(pixels.tobytes(), np.uint8)
    return serialised(
        "sensor_msgs/Image", header(stamp, "camera"), height, width, encoding, 0, len(data) // height, data
    )


def jpeg(stamp: int, pixels: Pixels) -> Message:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG")
    data = np.frombuffer(file.getvalue(), np.uint8)
    return serialised("sensor_msgs/CompressedImage", header(stamp, "camera"), "jpeg", data)


def scan(stamp: int, ranges: NDArray[Any]) -> Message:
    angles = -math.pi, math.pi, math.tau / len(ranges)
    beams = ranges.astype(np.float32), np.zeros(0, np.float32)
    return serialised("sensor_msgs/LaserScan", header(stamp, "laser"), *angles, 0.0, 0.1, 0.05, 30.0, *beams)


def imu(stamp: int, values: NDArray[Any]) -> Message:
    acceleration, turning = (make("geometry_msgs/Vector3", *part) for part in (values[:3], values[3:]))
    unknown = np.zeros(9)
    parts = heading(0), unknown, turning, unknown, acceleration, unknown
    return serialised("sensor_msgs/Imu", header(stamp, "base_link"), *parts)


def sonar(stamp: int, metres: float) -> Message:
    return serialised("sensor_msgs/Range", header(stamp, "base_link"), 0, 0.3, 0.02, 10.0, metres, 0.0)


def odometry(stamp: int, x: float, y: float, yaw: float) -> Message:
    pose = make("geometry_msgs/Pose", make("geometry_msgs/Point", x, y, 0.0), heading(yaw))
    still = make("geometry_msgs/Vector3", 0.0, 0.0, 0.0)
    return serialised(
        "nav_msgs/Odometry",
        header(stamp, "odom"),
        "base_link",
        make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36)),
        make("geometry_msgs/TwistWithCovariance", make("geometry_msgs/Twist", still, still), np.zeros(36)),
    )


def transforms(stamp: int, *links: tuple[str, str, float, float, float]) -> Message:
    """Each link is a parent, a child, x, y and a heading."""
    stamped = []
    for parent, child, x, y, yaw in links:
        transform = make("geometry_msgs/Transform", make("geometry_msgs/Vector3", x, y, 0.0), heading(yaw))
        stamped.append(make("geometry_msgs/TransformStamped", header(stamp, parent), child, transform))
    return serialised("tf2_msgs/TFMessage", stamped)


def view(seconds: float, width: int = 320, height: int = 240) -> Pixels:
    """A striped scene whose colours and direction change with time."""
    y, x = np.mgrid[:height, :width]
    stripes = np.sin((x * math.cos(seconds) + y * math.sin(seconds)) / 9)
    colour = 128 + 70 * np.sin(seconds * np.array([0.9, 1.7, 2.3]))
    return np.asarray(colour + 50 * stripes[..., None], dtype=np.uint8)


def outline(seconds: float, beams: int = 360) -> NDArray[np.float64]:
    """The ranges of a room whose size changes with time."""
    return 4 + 2 * math.sin(1.5 * seconds) + np.sin(np.linspace(0, 3 * math.tau, beams) + seconds)


def write_bag(folder: Path, log: list[tuple[str, int, Message]]) -> None:
    """Each entry is a topic, a log time and a message."""
    with Writer(folder, version=9, storage_plugin=StoragePlugin.MCAP) as bag:
        connections = {}
        for topic, time, message in log:
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, message.type_name, typestore=TYPES)
            bag.write(connections[topic], time, message.data)
