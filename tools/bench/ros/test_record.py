"""Tests `dormouse record` against real DDS peers. DORMOUSE names the program; see `.ci/checks/ros.sh`."""

import itertools
import json
import math
import os
import signal
import struct
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from typing import Any

import messages
import numpy as np
import pytest
from messages import SECOND, Message
from nodes import Cyclone, Delivery, Node, Rclpy, wait_for
from PIL import Image
from recorder import Recorder, memories, ticks
from rosbags.typesys import Stores, get_typestore
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

PROGRAM = Path(os.environ["DORMOUSE"])
DOMAINS = itertools.count(1)

IMAGE, JPEG = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
SCAN, IMU, RANGE = "sensor_msgs/msg/LaserScan", "sensor_msgs/msg/Imu", "sensor_msgs/msg/Range"
ODOMETRY, TF, CLOCK = "nav_msgs/msg/Odometry", "tf2_msgs/msg/TFMessage", "rosgraph_msgs/msg/Clock"


class Graph:
    """One test's ROS domain and store."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.store, self.domain, self.stack = folder / "live.mem", next(DOMAINS), stack

    def record(self, *options: str, **variables: str) -> Recorder:
        recorder = Recorder(PROGRAM, self.store, self.domain, *options, **variables)
        self.stack.enter_context(closing(recorder))
        wait_for(lambda: "joined" in recorder.stderr(), "the recorder to join")
        return recorder

    def rclpy(self, **variables: str) -> Rclpy:
        return self.stack.enter_context(closing(Rclpy(self.domain, **variables)))

    def cyclone(self) -> Cyclone:
        return self.stack.enter_context(closing(Cyclone(self.domain)))

    def memories(self, topic: str) -> list[Any]:
        return [memory for memory in memories(PROGRAM, self.store) if topic in memory["tags"]]


@pytest.fixture
def graph(tmp_path: Path) -> Iterator[Graph]:
    with ExitStack() as stack:
        yield Graph(tmp_path, stack)


def dormouse(*arguments: str | Path, lines: str = "") -> str:
    return subprocess.run([PROGRAM, *arguments], input=lines, text=True, check=True, stdout=subprocess.PIPE).stdout


def seconds(memory: Any) -> float:
    return datetime.fromisoformat(memory["time"]).timestamp()


def publish_scans(node: Node, count: int = 10, delivery: Delivery = "reliable") -> None:
    node.advertise("/scan", SCAN, delivery)
    node.await_listener("/scan")
    for tick in ticks(count, 10):
        node.publish("/scan", messages.scan(time.time_ns(), messages.outline(tick)))


@pytest.mark.parametrize("middleware", ["Fast DDS", "Cyclone DDS"])
def test_live_and_bag_give_the_same_vectors_and_poses(graph: Graph, middleware: str) -> None:
    # The wheels of `rclpy` have no `tf2_msgs`, so transforms always come over Cyclone DDS.
    tree = graph.cyclone()
    robot: Node = graph.rclpy() if middleware == "Fast DDS" else tree
    tree.advertise("/tf_static", TF, "latched")
    tree.advertise("/tf", TF)
    mounts = ("base_link", "camera", 0.2, 0.0, 0.5), ("base_link", "laser", 0.0, 0.1, 0.0)
    # This is published before the recorder starts.
    tree.publish("/tf_static", messages.transforms(time.time_ns(), *mounts))
    sensors = {"/front/image": IMAGE, "/rear/image/compressed": JPEG, "/scan": SCAN, "/imu": IMU, "/sonar": RANGE}
    for topic, type_name in sensors.items():
        robot.advertise(topic, type_name, "best effort" if type_name in (SCAN, IMU) else "reliable")
    robot.advertise("/front/image/compressed", JPEG)
    robot.advertise("/front/depth/image", IMAGE)
    recorder = graph.record()
    robot.await_listener(*sensors)
    tree.await_listener("/tf")

    start = time.time_ns()
    for tick in ticks(80, 20):
        now = time.time_ns()
        t = (now - start) / SECOND
        links = ("map", "odom", 10.0, 0.0, 0.0), ("odom", "base_link", t, 0.0, 0.0)
        tree.publish("/tf", messages.transforms(now, *links))
        if 10 <= tick < 70 and tick % 2 == 0:
            # A stamp between two transforms needs the later one too.
            stamp = now + SECOND // 100
            robot.publish("/front/image", messages.image(stamp, messages.view(t)))
            robot.publish("/front/image/compressed", messages.jpeg(stamp, messages.view(t)))
            robot.publish("/front/depth/image", messages.image(stamp, np.ones((48, 64), np.uint16), "16UC1"))
            robot.publish("/rear/image/compressed", messages.jpeg(stamp, messages.view(-t)))
            robot.publish("/scan", messages.scan(stamp, messages.outline(t)))
            robot.publish("/imu", messages.imu(stamp, np.array([4 * math.sin(3 * t), 0, 9.8, 0, 0, t])))
            robot.publish("/sonar", messages.sonar(stamp, 1 + t))
    for left_out in ("/front/image/compressed", "/front/depth/image"):
        assert robot.publishers[left_out].listeners() == 0
    summary = recorder.stop()

    bag, imported = graph.store.with_name("bag"), graph.store.with_name("bag.mem")
    messages.write_bag(bag, sorted({*tree.log, *robot.log}, key=lambda entry: entry[1]))
    dormouse("import", imported, bag)
    from_bag = {(memory["tags"][0], memory["time"]): memory for memory in memories(PROGRAM, imported)}
    live = memories(PROGRAM, graph.store)
    assert summary["remembered"] == len(live)
    assert {memory["tags"][0] for memory in live} == set(sensors)
    for topic in sensors:
        assert summary["topics"][topic]["remembered"] >= 4, summary
    for memory in live:
        twin = from_bag[memory["tags"][0], memory["time"]]
        assert (memory["vectors"], memory.get("payload")) == (twin["vectors"], twin.get("payload"))
        assert memory["frame"] == twin["frame"] == "map"
        assert memory["place"] + memory["orientation"] == pytest.approx(twin["place"] + twin["orientation"], abs=1e-6)
    for memory in graph.memories("/front/image"):
        assert memory["place"][:2] == pytest.approx([10.2 + seconds(memory) - start / SECOND, 0], abs=1e-3)


def test_a_parked_robot_adds_almost_nothing(graph: Graph) -> None:
    recorder, robot, rng = graph.record("--every", "0s"), graph.rclpy(), np.random.default_rng(0)
    for topic, type_name in {"/image": IMAGE, "/scan": SCAN, "/imu": IMU}.items():
        robot.advertise(topic, type_name)
        robot.await_listener(topic)
    view = messages.view(1, 160, 120)
    for _ in ticks(90, 30):
        now = time.time_ns()
        robot.publish("/image", messages.image(now, rng.normal(view, 10).clip(0, 255).astype(np.uint8)))
        robot.publish(
            "/scan", messages.scan(now, np.where(rng.random(360) < 0.02, np.inf, rng.normal(messages.outline(1), 0.05)))
        )
        robot.publish("/imu", messages.imu(now, rng.normal([0, 0, 9.8, 0, 0, 0], 0.1)))
    for counts in recorder.stop(signal.SIGTERM)["topics"].values():
        assert 1 <= counts["remembered"] <= 3 and counts["known"] >= 15, counts


@pytest.mark.skipif("DORMOUSE_DATA" not in os.environ, reason="DORMOUSE_DATA is not set")
def test_real_journeys_keep_adding(graph: Graph) -> None:
    data = Path(os.environ["DORMOUSE_DATA"])
    # Every third frame of the kitchen is what the recorder looks at by default.
    kitchen = sorted(data.glob("kitchen/frames/*.jpg"))[::3]
    loop = sorted(data.glob("rtabmap-loop/frames/*.jpg"))
    scans = np.load(data / "intel-lab/scans.npy")
    recorder, robot = graph.record("--every", "0s"), graph.rclpy()
    for topic, type_name in {"/kitchen": JPEG, "/loop": JPEG, "/scan": SCAN}.items():
        robot.advertise(topic, type_name)
        robot.await_listener(topic)
    for tick in ticks(len(loop), 20):
        now = time.time_ns()
        robot.publish("/kitchen", messages.jpeg(now, np.asarray(Image.open(kitchen[tick]))))
        robot.publish("/loop", messages.jpeg(now, np.asarray(Image.open(loop[tick]))))
        robot.publish("/scan", messages.scan(now, scans[tick]))
    topics = recorder.stop()["topics"]
    kept = {name: counts["remembered"] / (counts["remembered"] + counts["known"]) for name, counts in topics.items()}
    assert 0.1 < kept["/kitchen"] < 0.5 and kept["/loop"] > 0.5 and kept["/scan"] > 0.5, topics


def test_publishers_may_come_late_restart_and_send_rubbish(graph: Graph) -> None:
    recorder = graph.record("--topic", "scan", "--every", "0s")
    first = graph.rclpy()
    first.advertise("/imu", IMU)
    publish_scans(first)
    assert first.publishers["/imu"].listeners() == 0
    first.close()

    # A reader that matched the first publisher does not match this one.
    second, restart = graph.cyclone(), time.time()
    second.advertise("/scan", SCAN, "best effort")
    second.await_listener("/scan")
    for tick in ticks(20, 20):
        whole = messages.scan(time.time_ns(), 2 * messages.outline(tick))
        second.publish("/scan", Message(SCAN, whole.data[: 40 + 4 * tick]) if tick % 2 else whole)
    time.sleep(0.2)
    summary = recorder.stop()
    assert 8 <= summary["bad"] <= 10 and 26 <= summary["received"] <= 30, summary
    is_later = [seconds(memory) > restart for memory in graph.memories("/scan")]
    assert is_later.count(False) >= 3 and is_later.count(True) >= 3
    assert recorder.stderr().count("cannot be read") == 1, recorder.stderr()


def test_a_camera_whose_raw_pictures_are_of_no_use_is_heard_compressed(graph: Graph) -> None:
    recorder, robot = graph.record(), graph.cyclone()
    robot.advertise("/image", IMAGE)
    robot.await_listener("/image")
    robot.advertise("/image/compressed", JPEG)
    for _ in ticks(30, 20):
        robot.publish("/image", messages.image(time.time_ns(), messages.view(0, 32, 24), "unheard of"))
    robot.await_listener("/image/compressed")
    wait_for(lambda: robot.publishers["/image"].listeners() == 0, "the raw topic to be given up")
    for _ in ticks(5, 10):
        robot.publish("/image/compressed", messages.jpeg(time.time_ns(), messages.view(0)))
    assert recorder.stop()["topics"]["/image/compressed"]["remembered"] == 1


def test_simulated_time_may_pause_and_go_back(graph: Graph) -> None:
    recorder, robot = graph.record(), graph.rclpy()
    for topic, type_name in {"/clock": CLOCK, "/odom": ODOMETRY, "/scan": SCAN}.items():
        robot.advertise(topic, type_name)
        robot.await_listener(topic)
    # The robot drives east from 100 s, and after a pause and a reset west from 101 s.
    for start, speed in ((100, 1), (101, -1)):
        for tick in ticks(40, 20):
            now = start * SECOND + tick * SECOND // 10
            robot.publish("/clock", messages.clock(now))
            robot.publish("/odom", messages.odometry(now, speed * tick / 10, 0.0, 0.0))
            if tick > 2:
                robot.publish("/scan", messages.scan(now, (1 + speed / 2) * messages.outline(tick / 10)))
        time.sleep(1.5)
    recorder.stop()

    scans = graph.memories("/scan")
    east, west = ([scan for scan in scans if speed * scan["place"][0] > 0] for speed in (1, -1))
    assert min(len(east), len(west)) >= 5, recorder.stderr()
    assert [scan["place"][0] for scan in east] == pytest.approx([seconds(scan) - 100 for scan in east])
    assert [scan["place"][0] for scan in west] == pytest.approx([101 - seconds(scan) for scan in west])
    # Odometry started afresh, so the two runs have different frames.
    assert not {scan["frame"] for scan in east} & {scan["frame"] for scan in west}


def test_rclpy_sees_the_node_its_markers_and_its_sleep(graph: Graph) -> None:
    places = [{"place": [1, 2], "frame": "map"}, {"place": [5, 5], "frame": "odom@earlier"}]
    dormouse("init", graph.store)
    recorder, robot = graph.record(), graph.rclpy()
    # Another process writes the store meanwhile.
    dormouse("remember", graph.store, lines="".join(json.dumps(place) + "\n" for place in places))
    wait_for(lambda: "dormouse" in robot.node.get_node_names(), "the node's name")

    shown: dict[str, list[tuple[float, float]]] = {}

    def show(array: MarkerArray) -> None:
        assert array.markers[0].action == Marker.DELETEALL
        shown.clear()
        for marker in array.markers[1:]:
            assert marker.header.frame_id not in shown and len(marker.colors) == len(marker.points)
            shown[marker.header.frame_id] = [(point.x, point.y) for point in marker.points]

    robot.node.create_subscription(MarkerArray, "/dormouse/memories", show, 1)
    for topic, type_name in {"/odom": ODOMETRY, "/imu": IMU}.items():
        robot.advertise(topic, type_name)
        robot.await_listener(topic)
    for _ in ticks(20, 20):
        now = time.time_ns()
        robot.publish("/odom", messages.odometry(now, 3.0, 4.0, 0.0))
        robot.publish("/imu", messages.imu(now, np.ones(6)))
    robot.spin_until(lambda: "odom" in shown, "markers")
    assert shown == {"map": [(1, 2)], "odom": [(3, 4)]}

    client = robot.node.create_client(Trigger, "/dormouse/sleep")
    assert client.wait_for_service(10)
    for _ in range(2):
        call = client.call_async(Trigger.Request())
        robot.spin_until(call.done, "the reply")
        assert call.result().success and call.result().message.startswith("Consolidated")
    assert json.loads(dormouse("stats", graph.store, "--json"))["sleeps"] == 2
    recorder.stop()


def test_a_humble_node_on_cyclone_reads_the_announcement_and_calls_sleep(graph: Graph) -> None:
    """The peer is Cyclone DDS itself, which sends and expects the bytes that Humble's layer over it does."""
    recorder, peer = graph.record(), graph.cyclone()
    info = "rmw_dds_common/msg/ParticipantEntitiesInfo"
    # Humble's writer of this topic has no hash of the type.
    peer.publishers["info"] = peer.writer("ros_discovery_info", info, "latched")
    announcements = peer.reader("ros_discovery_info", info, "latched")
    nodes = get_typestore(Stores.ROS2_HUMBLE).deserialize_cdr(first_sample(announcements), info).node_entities_info_seq
    assert [(node.node_name, len(node.writer_gid_seq)) for node in nodes] == [("dormouse", 2)]

    replies = peer.reader("rr/dormouse/sleepReply", "std_srvs/srv/Trigger_Response")
    requests = peer.writer("rq/dormouse/sleepRequest", "std_srvs/srv/Trigger_Request")
    wait_for(lambda: requests.listeners() and replies.get_matched_publications(), "the service")
    header = b"\0\1\0\0" + struct.pack("<Qq", 0x1122334455667788, 7)
    requests.send(header + b"\0")
    reply = first_sample(replies)
    assert reply[4:21] == header[4:] + b"\1" and reply[28:].startswith(b"Consolidated")
    recorder.stop()


def first_sample(reader: Any) -> bytes:
    wait_for(reader.read, "a sample")
    return bytes(reader.take()[0].data)


@pytest.mark.parametrize(
    ("setting", "peer"),
    [
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, lambda graph, setting: graph.rclpy(**setting)),
        ({"ROS_LOCALHOST_ONLY": "1"}, lambda graph, setting: graph.rclpy(**setting)),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, lambda graph, _: graph.cyclone()),
    ],
)
def test_discovery_can_be_kept_on_this_host(graph: Graph, setting: dict[str, str], peer: Callable[..., Node]) -> None:
    recorder = graph.record(**setting)
    sockets = subprocess.run(["ss", "-Huanp"], text=True, check=True, capture_output=True).stdout.splitlines()
    addresses = {line.split()[3] for line in sockets if f"pid={recorder.process.pid}," in line}
    base = 7400 + 250 * graph.domain
    assert addresses >= {f"0.0.0.0%lo:{base + offset}" for offset in (0, 1, 10, 11)}

    with closing(Cyclone(graph.domain + 50)) as other_domain:
        other_domain.advertise("/imu", IMU)
        publish_scans(peer(graph, setting), 5)
        assert other_domain.publishers["/imu"].listeners() == 0
    assert recorder.stop()["topics"]["/scan"]["remembered"] >= 2
