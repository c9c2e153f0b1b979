"""Measures the CPU and RAM of `dormouse record` beside an `rclpy` node that does the same.

Each in turn listens to an `rclpy` publisher of a 640 × 480 camera at 30 Hz, and of a lidar and odometry at 10 Hz. CPU
is that of all threads, in the kernel too, while the messages flow. So the start of Python is not counted.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import messages
import numpy as np
from nodes import Rclpy
from PIL import Image
from recorder import ticks


def cpu_seconds(process: int) -> float:
    """The scheduler's own count, which is finer than the ticks in `stat`."""
    threads = Path(f"/proc/{process}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def peak_megabytes(process: int) -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


def measure(command: list[str | Path], frames: list[messages.Pixels]) -> list[float]:
    """Returns the percentage of a core, the peak RAM, the pictures received and the memories made."""
    # NumPy's idle threads would spin, at the peer's cost.
    variables = os.environ | {"ROS_DOMAIN_ID": "0", "OPENBLAS_NUM_THREADS": "1"}
    listener = subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        with closing(Rclpy(0)) as robot:
            robot.advertise("/image", "sensor_msgs/msg/Image")
            robot.advertise("/scan", "sensor_msgs/msg/LaserScan", "best effort")
            robot.advertise("/odom", "nav_msgs/msg/Odometry")
            robot.await_listener(*robot.publishers)
            time.sleep(1)
            start, cpu_before = time.monotonic(), cpu_seconds(listener.pid)
            for tick in ticks(len(frames), 30):
                now = time.time_ns()
                robot.publishers["/image"].send(messages.image(now, frames[tick]).data)
                if tick % 3 == 0:
                    robot.publishers["/odom"].send(messages.odometry(now, tick / 100, 0.0, 0.0).data)
                    robot.publishers["/scan"].send(messages.scan(now, messages.outline(tick / 100)).data)
            percent = 100 * (cpu_seconds(listener.pid) - cpu_before) / (time.monotonic() - start)
            megabytes = peak_megabytes(listener.pid)
            time.sleep(0.2)
            listener.send_signal(signal.SIGINT)
            topics = json.loads(listener.communicate(timeout=30)[0])["topics"]
    finally:
        listener.kill()
    return [percent, megabytes, topics["/image"]["received"], sum(topic["remembered"] for topic in topics.values())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="a release build of dormouse, with the feature ros")
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("--seconds", type=int, default=30, help="of each run, up to 33")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    files = sorted(args.data.glob("kitchen/frames/*.jpg"))[: 30 * args.seconds]
    frames = [np.asarray(Image.open(file).resize((640, 480))) for file in files]

    ours, theirs = [], []
    for _ in range(args.runs):
        with tempfile.TemporaryDirectory() as folder:
            ours.append(measure([args.program.resolve(), "record", f"{folder}/ours", "--json"], frames))
            theirs.append(measure([sys.executable, Path(__file__).with_name("peer.py"), f"{folder}/theirs"], frames))
    print("| Listener | CPU, of one core | Peak RAM | Pictures received | Memories |\n| --- | --- | --- | --- | --- |")
    percents = []
    for name, runs in {"`dormouse record`": ours, "`rclpy` and the Python package": theirs}.items():
        percent, megabytes, received, kept = map(statistics.median, zip(*runs, strict=True))
        print(f"| {name} | {percent:.2f}% | {megabytes:.0f} MB | {received:.0f} of {len(frames)} | {kept:.0f} |")
        percents.append(percent)
    print(f"\nDormouse takes {percents[0] / percents[1]:.2f} of the peer's CPU.")


if __name__ == "__main__":
    main()
