"""Checks that Dormouse reads what other programs write, and that they read what it writes.

Usage: interchange.py DORMOUSE FOLDER. Leaves some pictures in FOLDER/pictures.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from mcap.reader import make_reader
from mcap.writer import Writer
from rosbags.typesys import Stores, get_typestore
from scenes import rotated_exif, scene
from store import Store

TYPES = get_typestore(Stores.ROS2_JAZZY)


def check_pictures(program: Path, work: Path) -> None:
    folder, forms = work / "pictures", work / "forms"
    folder.mkdir()
    forms.mkdir()
    for seed in (1, 2, 3):
        scene(seed).save(folder / f"{seed}.jpg")
    for name in ("turned.jpg", "turned.png"):
        scene(2).rotate(90, expand=True).save(forms / name, exif=rotated_exif())
    scene(2).save(forms / "progressive.jpg", progressive=True)
    scene(2).resize((1999, 1499)).save(forms / "large.jpg")
    for mode, name in (("CMYK", "inks.jpg"), ("RGBA", "alpha.png"), ("P", "palette.png")):
        scene(2).convert(mode).save(forms / name)
    for answer in Store(program, work / "pictures.mem", folder).run("recall", "--file", forms):
        nearest, second = answer["hits"][:2]
        assert nearest["id"] == 2 and nearest["distance"] < second["distance"] / 10, answer


def make_message(kind: str, **fields: Any) -> Any:
    """Fields that are not given get 0.5, 1 or "odom", whose terminating zero makes the next field need padding."""
    for name, (node, detail) in TYPES.fielddefs[kind][1]:
        if name in fields:
            continue
        if node.name == "NAME":
            fields[name] = make_message(str(detail))
        elif node.name == "BASE":
            fields[name] = {"string": "odom", "float32": 0.5, "float64": 0.5}.get(str(detail[0]), 1)
        else:
            fields[name] = np.full(int(detail[1]), 0.5, detail[0][1][0])
    return TYPES.types[kind](**fields)


def check_recording(program: Path, work: Path) -> None:
    def geometry(kind: str, **fields: Any) -> Any:
        return make_message(f"geometry_msgs/msg/{kind}", **fields)

    def sensor(kind: str, **fields: Any) -> Any:
        return make_message(f"sensor_msgs/msg/{kind}", **fields)

    pose = geometry("Pose", position=geometry("Point", x=3, y=-4, z=0))
    with_covariance = geometry("PoseWithCovariance", pose=pose)
    grey = np.asarray(scene(1).convert("L")).ravel()
    sensors = [
        sensor("Imu", linear_acceleration=geometry("Vector3", x=1, y=2, z=3)),
        sensor("Range", max_range=4, range=2.5),
        sensor("LaserScan", range_max=8, ranges=np.full(9, np.inf, np.float32)),
        sensor("Image", width=640, height=480, step=640, encoding="mono8", data=grey),
        sensor("CompressedImage", data=np.fromfile(work / "pictures/1.jpg", np.uint8)),
    ]
    pose_messages = [
        make_message("nav_msgs/msg/Odometry", pose=with_covariance),
        geometry("PoseWithCovarianceStamped", pose=with_covariance),
        geometry("PoseStamped", pose=pose),
    ]
    for case, pose_message in enumerate(pose_messages):
        with (path := work / f"{case}.mcap").open("wb") as file:
            writer = Writer(file)
            writer.start("ros2")
            for number, message in enumerate([*sensors, pose_message]):
                schema = writer.register_schema(message.__msgtype__, "ros2msg", b"")
                data = TYPES.serialize_cdr(message, message.__msgtype__, little_endian=case != 1)
                channel = writer.register_channel(f"/{number}", "cdr", schema)
                writer.add_message(channel, 0, bytes(data), 0)
            writer.finish()
        store = Store(program, work / f"{case}.mem", path)
        store.run("export", exported := work / "export.mcap")
        with exported.open("rb") as source:
            reader = make_reader(source, validate_crcs=True)
            memories = [json.loads(message.data) for _, _, message in reader.iter_messages()]
        assert [memory["place"] for memory in memories] == [[3, -4]] * 5, memories
        imu, distance, scan, *seen = (memory["vectors"] for memory in memories)
        assert imu == {"imu": [1, 2, 3, 0.5, 0.5, 0.5]} and distance == {"range": [2.5]}
        assert np.isclose(np.linalg.norm(scan["sensory"]), 8)
        assert [list(vectors) for vectors in seen] == [["visual"]] * 2


if __name__ == "__main__":
    for check in (check_pictures, check_recording):
        check(Path(sys.argv[1]), Path(sys.argv[2]))
