"""Large inputs, made from the small public ones with seeded noise."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import soundfile
from mcap.reader import make_reader
from mcap.writer import Writer
from PIL import Image
from recordings import Messages

Maker = Callable[[Path, Path], None]


def frames(suffix: str, shifts: int) -> Maker:
    """84 camera frames, each cropped at `shifts` offsets."""

    def write(data: Path, folder: Path) -> None:
        folder.mkdir()
        options = {"compression": "tiff_lzw"} if suffix == "tif" else {"quality": 85}
        for number, path in enumerate(sorted((data / "rtabmap-loop/frames").iterdir())):
            frame = Image.open(path).resize((664, 480))
            for shift in range(shifts):
                part = frame.crop((shift, 0, shift + 640, 480))
                part.save(folder / f"{number}-{shift}.{suffix}", None, **options)

    return write


def euroc(data: Path, folder: Path) -> None:
    """1,008 grey frames at 20 Hz, with an IMU and a ground truth at 200 Hz."""
    camera, imu, truth = (folder / name for name in ("cam0", "imu0", "state_groundtruth_estimate0"))
    for path in (camera / "data", imu, truth):
        path.mkdir(parents=True)
    stamps = 1_600_000_000 * 10**9 + 5_000_000 * np.arange(10_080)
    names = [f"{stamp}.png" for stamp in stamps[1::10]]
    for number, path in enumerate(sorted((data / "rtabmap-loop/frames").iterdir())):
        frame = Image.open(path).convert("L").resize((764, 480))
        for shift in range(12):
            frame.crop((shift, 0, shift + 752, 480)).save(camera / "data" / names[12 * number + shift])
    readings = np.random.default_rng(1).normal(size=(len(stamps), 7))
    pose = [*(f"p_RS_R_{axis} [m]" for axis in "xyz"), *(f"q_RS_{axis} []" for axis in "wxyz")]
    motion = [f"{kind}_RS_S_{axis}" for kind in "wa" for axis in "xyz"]
    for path, rows in [
        (camera, pd.DataFrame({"filename": names}, stamps[1::10] + 1000)),
        (imu, pd.DataFrame(readings[:, :6], stamps, motion)),
        (truth, pd.DataFrame(readings.cumsum(axis=0) / 100, stamps, pose)),
    ]:
        rows.to_csv(path / "data.csv", index_label="#timestamp [ns]")


def photos(data: Path, folder: Path) -> None:
    """40 photos of 12 megapixels, with a sensor's noise."""
    folder.mkdir()
    noise = np.random.default_rng(1).integers(0, 12, (3000, 4000, 1), np.uint8)
    for path in sorted((data / "rtabmap-loop/frames").iterdir())[:40]:
        darker = Image.open(path).point(lambda value: value * 0.95).resize((4000, 3000), 2)
        Image.fromarray(np.asarray(darker) + noise).save(folder / path.name, quality=90)


def recording(suffix: str) -> Maker:
    """Twenty minutes of speech at 48 kHz in stereo."""

    def write(data: Path, folder: Path) -> None:
        folder.mkdir()
        clips = [soundfile.read(path, dtype="int16")[0] for path in sorted(data.glob("fsdd/*.wav"))]
        speech = np.resize(np.concatenate(clips), 1200 * 8000)
        with soundfile.SoundFile(folder / f"long.{suffix}", "w", 48_000, 2) as file:
            for second in speech.reshape(-1, 8000):
                file.write(second.repeat(12).reshape(-1, 2))

    return write


def sonars(data: Path) -> tuple[Any, Any]:
    """218,240 rows of 24 sonars, and the action of each."""
    cells = np.loadtxt(data / "uci-wall-following/sensor_readings_24.data", str, delimiter=",")
    readings = np.tile(cells[:, :24].astype(float), (40, 1))
    readings += np.random.default_rng(1).normal(0, 0.05, readings.shape)
    return readings, np.tile(cells[:, 24], 40)


def table(data: Path, path: Path) -> None:
    readings, actions = sonars(data)
    with path.open("w") as file:
        for row, action in zip(readings.tolist(), actions, strict=True):
            file.write(("%.3f," * 24) % tuple(row) + action + "\n")


def npz(data: Path, path: Path) -> None:
    readings, actions = sonars(data)
    np.savez_compressed(path, readings=readings.astype(np.float32), labels=actions)


def parquet(data: Path, path: Path) -> None:
    readings, actions = sonars(data)
    pd.DataFrame(readings).add_prefix("sonar_").assign(labels=actions).to_parquet(path)


def bag(data: Path, path: Path) -> None:
    """45,500 scans and as many poses."""
    rng = np.random.default_rng(1)
    with (data / "intel-lab/intel-lab.mcap").open("rb") as source, path.open("wb") as file:
        messages, writer, channels = list(make_reader(source).iter_messages()), Writer(file), {}
        writer.start("ros2")
        for schema, channel, _ in messages[:2]:
            number = writer.register_schema(schema.name, schema.encoding, schema.data)
            channels[channel.id] = writer.register_channel(channel.topic, "cdr", number)
        for tour in range(50):
            for _, channel, message in messages:
                body = bytearray(message.data)
                np.frombuffer(body, "<i4", 1, 4)[:] += 3000 * tour
                if channel.topic == "/scan":
                    # The 180 ranges come last but for the count of intensities.
                    np.frombuffer(body, "<f4")[-181:-1] += rng.normal(0, 0.02, 180)
                time = message.log_time + 3000 * tour * 10**9
                writer.add_message(channels[channel.id], time, bytes(body), time)
        writer.finish()


def drive(form: str) -> Maker:
    """45,500 scans and as many transforms, in one of the forms of ROS."""

    def write(data: Path, path: Path) -> None:
        scans = np.tile(np.load(data / "intel-lab/scans.npy"), (50, 1))
        scans += np.random.default_rng(1).normal(0, 0.02, scans.shape)
        poses = [(tick / 10, np.sin(tick / 50), tick / 90) for tick in range(len(scans))]
        messages = Messages(form)
        messages.write(path, messages.drive(scans, poses))

    return write


def film(form: str, is_raw: bool) -> Maker:
    """1,000 pictures and as many transforms."""

    def write(data: Path, path: Path) -> None:
        messages = Messages(form)
        messages.write(path, messages.film(sorted(data.glob("kitchen/frames/*.jpg")), is_raw))

    return write


def make_once(maker: Maker, data: Path, path: Path) -> Path:
    if not path.exists():
        draft = path.with_name(f"draft-{path.name}")
        maker(data, draft)
        draft.rename(path)
    return path
