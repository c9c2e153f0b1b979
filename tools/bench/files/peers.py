"""The usual scripts that put files into sqlite-vec. Usage: peers.py KIND DATABASE INPUT.

Each imports only what it needs, computes features with whole-array NumPy, and commits once.
"""

import io
import sys
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import apsw
import numpy as np
import sqlite_vec

# The vector, and then the source, time, x, y, tag and payload.
Row = tuple[Any, tuple[Any, ...]]
SOUNDS = (".wav", ".flac", ".mp3", ".ogg")
EXIF_IFD, DATE_TIME_ORIGINAL = 0x8769, 0x9003


def encode_picture(image: Any) -> tuple[Any, bytes]:
    """A picture's vector and thumbnail."""
    from PIL import Image

    image.thumbnail((160, 160), Image.Resampling.BOX)
    image.save(thumbnail := io.BytesIO(), "JPEG", quality=75)
    rgb = np.asarray(image.resize((64, 48), Image.Resampling.BOX))
    down, across = np.gradient(rgb.mean(axis=2, dtype=np.float32))
    direction = ((np.arctan2(down, across) / (2 * np.pi) + 0.5) * 12).astype(int) % 12
    bins = direction + 12 * (np.arange(48)[:, None] // 12)
    edges = np.bincount(bins.ravel(), np.hypot(down, across).ravel(), 48) + 1e-9
    colours = np.bincount(((rgb >> 6) @ (16, 4, 1)).ravel(), minlength=64)
    vector = np.sqrt(np.concatenate([edges / edges.sum(), colours / colours.sum()]))
    return vector, thumbnail.getvalue()


def photos(folder: Path) -> Iterator[Row]:
    from PIL import Image, ImageOps

    for path in sorted(folder.iterdir()):
        with Image.open(path) as file:
            file.draft("RGB", (128, 96))
            taken = file.getexif().get_ifd(EXIF_IFD).get(DATE_TIME_ORIGINAL) or path.stat().st_mtime
            image = ImageOps.exif_transpose(file).convert("RGB")
        vector, thumbnail = encode_picture(image)
        yield vector, (path.name, taken, None, None, None, thumbnail)


@cache
def spectrum_setup(rate: int) -> tuple[Any, int, Any]:
    """The window, the length of the transform, and 40 mel bands up to 4 kHz."""
    padded = 1 << (rate // 40 - 1).bit_length()
    edges = 700 * np.expm1(np.linspace(0, np.log1p(4000 / 700), 42))
    hertz = np.arange(4000 * padded // rate + 1) * rate / padded
    bands = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(40)]
    return np.hanning(rate // 40).astype(np.float32), padded, np.array(bands, np.float32).T


def sounds(folder: Path) -> Iterator[Row]:
    import soundfile

    for path in sorted(path for path in folder.iterdir() if path.suffix in SOUNDS):
        with soundfile.SoundFile(path) as file:
            rate, start = file.samplerate, path.stat().st_mtime
            window, padded, bands = spectrum_setup(rate)
            mix = np.full(file.channels, 1 / file.channels, np.float32)
            length = file.frames if file.frames <= 10 * rate else 2 * rate
            for number, block in enumerate(file.blocks(length, dtype="float32", always_2d=True)):
                frames = np.lib.stride_tricks.sliding_window_view(block @ mix, len(window))
                spectrum = np.fft.rfft(frames[:: rate // 100] * window, padded)[:, : len(bands)]
                levels = np.log(np.abs(spectrum) ** 2 @ bands + 1e-10)
                vector = np.concatenate([levels.mean(axis=0), levels.std(axis=0)])
                yield vector, (path.name, start + 2 * number, None, None, None, None)


def table(path: Path) -> Iterator[Row]:
    import pandas as pd

    frame = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, header=None)
    vectors = np.ascontiguousarray(frame.iloc[:, :-1].to_numpy(np.float32))
    for row, (vector, tag) in enumerate(zip(vectors, frame.iloc[:, -1].tolist(), strict=True)):
        yield vector, (f"{path.name}#{row}", None, None, None, tag, None)


def arrays(path: Path) -> Iterator[Row]:
    file = np.load(path)
    for row, (vector, tag) in enumerate(zip(file["readings"], file["labels"].tolist(), strict=True)):
        yield vector, (f"{path.name}#{row}", None, None, None, tag, None)


def euroc(folder: Path) -> Iterator[Row]:
    """Interpolates positions alone. The IMU's readings are padded to share the pictures' table."""
    from PIL import Image

    truth = np.loadtxt(folder / "state_groundtruth_estimate0/data.csv", delimiter=",")

    def places(times: Any) -> Any:
        return np.stack([np.interp(times, truth[:, 0], truth[:, axis]) for axis in (1, 2)], 1)

    listing = np.loadtxt(folder / "cam0/data.csv", str, delimiter=",", skiprows=1)
    for (time, name), place in zip(listing.tolist(), places(listing[:, 0].astype(float)), strict=True):
        vector, thumbnail = encode_picture(Image.open(folder / "cam0/data" / name).convert("RGB"))
        yield vector, (name, int(time), *place, "cam0", thumbnail)
    imu = np.loadtxt(folder / "imu0/data.csv", delimiter=",")
    for row, place in zip(np.pad(imu, ((0, 0), (0, len(vector) - 6))), places(imu[:, 0]), strict=True):
        yield row[1:], ("imu0", row[0], *place, "imu0", None)


def picture(message: Any) -> Any:
    from PIL import Image

    if hasattr(message, "encoding"):
        return Image.frombuffer("RGB", (message.width, message.height), message.data)
    file = Image.open(io.BytesIO(message.data))
    file.draft("RGB", (128, 96))
    return file.convert("RGB")


def bag(path: Path) -> Iterator[Row]:
    """Gives each memory the last position that came before it, with no interpolation."""
    from rosbags.highlevel import AnyReader

    ranks, x, y = np.linspace(0, 1, 128), None, None
    with AnyReader([path]) as reader:
        for connection, time, data in reader.messages():
            message: Any = reader.deserialize(data, connection.msgtype)
            if connection.topic == "/odom":
                x, y = message.pose.pose.position.x, message.pose.pose.position.y
            elif connection.topic.startswith("/tf"):
                shift = message.transforms[0].transform.translation
                x, y = shift.x, shift.y
            elif connection.topic == "/camera":
                vector, thumbnail = encode_picture(picture(message))
                yield vector, (path.name, time, x, y, connection.topic, thumbnail)
            else:
                ranges = np.sort(np.fmin(message.ranges, min(message.range_max, 20)))
                vector = ranges[(ranks * (len(ranges) - 1)).astype(int)]
                yield vector, (path.name, time, x, y, connection.topic, data)


def store(path: str, rows: Iterator[Row]) -> None:
    first = next(rows)
    database = apsw.Connection(path)
    database.enable_load_extension(True)
    database.load_extension(sqlite_vec.loadable_path())
    database.execute(f"create virtual table vectors using vec0(value float[{len(first[0])}])")
    database.execute("create table memories(source, time, x, y, tag, payload)")
    rows = chain([first], rows)
    with database:
        while batch := list(islice(rows, 1000)):
            vectors = [(np.asarray(vector, np.float32).tobytes(),) for vector, _ in batch]
            database.executemany("insert into vectors(value) values (?)", vectors)
            database.executemany("insert into memories values (?,?,?,?,?,?)", [parts for _, parts in batch])
    print(database.execute("select count(*) from memories").get)
    database.close()


if __name__ == "__main__":
    kinds = {"photos": photos, "sounds": sounds, "table": table, "bag": bag}
    kinds |= {"arrays": arrays, "euroc": euroc}
    store(sys.argv[2], kinds[sys.argv[1]](Path(sys.argv[3])))
