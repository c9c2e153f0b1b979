"""Large inputs, made from the small public ones with seeded noise."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from mcap.reader import make_reader
from mcap.writer import Writer
from PIL import Image
from recordings import Messages

Maker = Callable[[Path, Path], None]


def frames(data: Path, folder: Path) -> None:
    """2,016 camera frames."""
    folder.mkdir()
    for at, path in enumerate(sorted((data / "rtabmap-loop/frames").iterdir())):
        frame = Image.open(path).resize((664, 480))
        for shift in range(24):
            frame.crop((shift, 0, shift + 640, 480)).save(folder / f"{at}-{shift}.jpg", quality=85)


def photos(data: Path, folder: Path) -> None:
    """40 photos of 12 megapixels, with a sensor's noise."""
    folder.mkdir()
    noise = np.random.default_rng(1).integers(0, 12, (3000, 4000, 1), np.uint8)
    for path in sorted((data / "rtabmap-loop/frames").iterdir())[:40]:
        darker = Image.open(path).point(lambda value: value * 0.95).resize((4000, 3000), 2)
        Image.fromarray(np.asarray(darker) + noise).save(folder / path.name, quality=90)


def recording(data: Path, folder: Path) -> None:
    """Twenty minutes of speech at 48 kHz in stereo."""
    folder.mkdir()
    clips = [soundfile.read(path, dtype="int16")[0] for path in sorted(data.glob("fsdd/*.wav"))]
    speech = np.resize(np.concatenate(clips), 1200 * 8000)
    soundfile.write(folder / "long.wav", speech.repeat(12).reshape(-1, 2), 48_000)


def table(data: Path, path: Path) -> None:
    """218,240 rows of 24 sonars and an action."""
    cells = np.loadtxt(data / "uci-wall-following/sensor_readings_24.data", str, delimiter=",")
    readings, rng = cells[:, :24].astype(float), np.random.default_rng(1)
    with path.open("w") as file:
        for _ in range(40):
            noisy = (readings + rng.normal(0, 0.05, readings.shape)).tolist()
            for row, action in zip(noisy, cells[:, 24], strict=True):
                file.write(("%.3f," * 24) % tuple(row) + action + "\n")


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
        poses = [(at / 10, np.sin(at / 50), at / 90) for at in range(len(scans))]
        messages = Messages(form)
        messages.write(path, messages.drive(scans, poses))

    return write


def film(form: str, is_raw: bool) -> Maker:
    """1,000 pictures and as many transforms."""

    def write(data: Path, path: Path) -> None:
        messages = Messages(form)
        messages.write(path, messages.film(sorted(data.glob("kitchen/frames/*.jpg")), is_raw))

    return write


def made(maker: Maker, data: Path, path: Path) -> Path:
    if not path.exists():
        draft = path.with_name(f"draft-{path.name}")
        maker(data, draft)
        draft.rename(path)
    return path
