"""Checks that Dormouse reads the pictures, sounds and tables that Python's usual libraries write.

Usage: formats.py DORMOUSE FOLDER. The program must have the Cargo feature `fleet`.
"""

import json
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile
from PIL import Image
from scenes import rotated_exif, scene
from store import Store


def imported(program: Path, path: Path, *options: str) -> list[Any]:
    """The memories that a file makes in a new store, with their vectors."""
    name = "".join([path.name, *options])
    store = Store(program, path.with_name(f"{name}.mem"), path, *options)
    store.run("export", exported := path.with_name(f"{name}.jsonl"))
    lines = map(json.loads, exported.read_text().splitlines())
    return [line for line in lines if "id" in line]


def vectors(memories: list[Any], modality: str = "sensory") -> Any:
    return np.array([memory["vectors"][modality] for memory in memories], np.float32)


def assert_refused(program: Path, path: Path, cause: str) -> None:
    command: list[str | Path] = [program, "import", path.with_name("refused.mem"), path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and cause in done.stderr, done


def check_pictures(program: Path, work: Path) -> None:
    known, forms = work / "known", work / "forms"
    known.mkdir()
    forms.mkdir()
    for seed in (1, 2, 3):
        scene(seed).save(known / f"{seed}.png")
    for name in ("turned.webp", "turned.tiff"):
        scene(2).rotate(90, expand=True).save(forms / name, exif=rotated_exif())
    scene(2).save(forms / "lossless.webp", lossless=True)
    scene(2).save(forms / "moving.webp", save_all=True, append_images=[scene(1)])
    for compression in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"):
        scene(2).save(forms / f"{compression}.tif", compression=compression)
    for mode, name in (("RGBA", "alpha.webp"), ("RGBA", "alpha.tif"), ("CMYK", "inks.tif")):
        scene(2).convert(mode).save(forms / name)
    for answer in Store(program, work / "pictures.mem", known).run("recall", "--file", forms):
        nearest, second = answer["hits"][:2]
        assert nearest["id"] == 2 and nearest["distance"] < second["distance"] / 5, answer

    grey = scene(1).convert("L")
    grey.save(work / "grey.png")
    grey.convert("LA").save(work / "alpha.tif")
    Image.fromarray(np.asarray(grey).astype(np.uint16) << 8).save(work / "wide.tif")
    for name in ("alpha.tif", "wide.tif"):
        expected = vectors(imported(program, work / "grey.png", "--again"), "visual")[0]
        assert np.allclose(vectors(imported(program, work / name), "visual"), expected), name
    grey.convert("F").save(work / "floats.tif")
    assert_refused(program, work / "floats.tif", "magick")


def check_sounds(program: Path, work: Path) -> None:
    rng, rate = np.random.default_rng(1), 44_100
    pitch = rng.uniform(200, 1500, 13).repeat(rate)
    wave = 0.3 * np.sin(2 * np.pi * np.cumsum(pitch) / rate) + rng.normal(0, 0.03, len(pitch))
    stereo = np.stack([wave, wave / 2], 1)
    for length in (len(stereo), rate // 2):
        soundfile.write(plain := work / f"{length}.wav", stereo[:length], rate)
        memories = imported(program, plain)
        spans = [memory["source"].partition("#")[2] for memory in memories]
        for name, coding, tolerance in [
            ("flac", "PCM_24", 0.002),
            ("mp3", None, 0.05),
            ("ogg", "VORBIS", 0.1),
            ("ulaw.wav", "ULAW", 0.05),
            ("alaw.wav", "ALAW", 0.05),
        ]:
            soundfile.write(path := work / f"{length}.{name}", stereo[:length], rate, coding)
            heard = imported(program, path)
            assert [memory["source"].partition("#")[2] for memory in heard] == spans, name
            expected = vectors(memories, "audio")
            errors = np.linalg.norm(vectors(heard, "audio") - expected, axis=1)
            assert (errors < tolerance * np.linalg.norm(expected, axis=1)).all(), (name, errors)
    whole = work / f"{len(stereo)}.ogg"
    (cut := work / "cut.ogg").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    for path in (whole, cut, work / f"{rate // 2}.ogg"):
        command: list[str | Path] = [program, "import", work / "cuts.mem", path]
        stderr = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert ("was cut short" in stderr) == (path == cut), stderr
    soundfile.write(work / "opus.ogg", wave[:48_000], 48_000, "OPUS")
    assert_refused(program, work / "opus.ogg", "Opus files are not read")


def check_arrays(program: Path, work: Path) -> None:
    rows = np.random.default_rng(1).normal(size=(3000, 50)).astype(np.float32)
    np.savez_compressed(work / "fortran.npz", np.asfortranarray(rows.astype(">f8")))
    assert (vectors(imported(program, work / "fortran.npz")) == rows).all()
    np.savez_compressed(
        work / "several.npz",
        time=np.datetime64("2026-01-31T08:30") + np.arange(3000) * np.timedelta64(1, "ms"),
        room=np.array(["hall", "küche"] * 1500),
        count=-np.arange(3000, dtype=np.int16),
        features=rows,
        camera=np.eye(3),
        pickled=np.array([None] * 3000),
    )
    memories = imported(program, work / "several.npz")
    assert (vectors(memories) == rows).all()
    assert memories[1]["time"] == "2026-01-31T08:30:00.001Z", memories[1]
    assert memories[1]["fields"] == {"room": "küche", "count": -1}, memories[1]


def check_tables(program: Path, work: Path) -> None:
    rows = np.random.default_rng(1).normal(size=(30_000, 5)).astype(np.float32)
    frame = pd.DataFrame(rows, columns=["x", "y", "left", "right", "rear"])
    frame["label"] = pd.Categorical(["go", "stop", None] * 10_000)
    frame.index = pd.date_range("2026-01-31", periods=len(rows), freq="1001ns", unit="ns")
    for compression in ("snappy", "zstd", "gzip", "lz4"):
        path = work / f"{compression}.parquet"
        frame.to_parquet(path, compression=compression, row_group_size=7000)
        memories = imported(program, path)
        assert (vectors(memories) == rows[:, 2:]).all()
        assert [memory["place"] for memory in memories] == rows[:, :2].tolist()
        assert [memory["tags"] for memory in memories[:3]] == [["go"], ["stop"], []]
        assert memories[1]["time"] == "2026-01-31T00:00:00.000001001Z", memories[1]

    pq.write_table(pa.table({"a": [None, 1, None], "b": [2.5, None, 3]}), work / "gaps.parquet")
    assert_refused(program, work / "gaps.parquet", 'row 0 (counting from 0): column "a" has no number')
    filled = imported(program, work / "gaps.parquet", "--fill")
    assert vectors(filled).tolist() == [[1, 2.5], [1, 2.5], [1, 3]]

    columns = {
        "look": pa.array([[1, 2], None, [3, 4]], pa.list_(pa.float32())),
        "touch": pa.array(np.array([[5], [6], [7]], np.float16).tolist(), pa.list_(pa.float16())),
        "stamp": [datetime(2026, 1, day, tzinfo=UTC) for day in (1, 2, 3)],
        "pose": [{"x": 1.5, "y": -2.0}, None, {"x": 3.0, "y": 4.0}],
        "tags": [["a,b", "c"], [], None],
        "price": [Decimal("-1.25"), None, Decimal("3.00")],
        "jpeg": [b"\xff"] * 3,
        "grid": [[[1]]] * 3,
    }
    pq.write_table(pa.table(columns), work / "lists.parquet")
    first, second, _ = imported(program, work / "lists.parquet")
    assert first["vectors"] == {"look": [1, 2], "touch": [5]} and first["place"] == [1.5, -2]
    assert first["tags"] == ["a,b", "c"] and first["fields"] == {"price": -1.25}, first
    assert second["vectors"] == {"touch": [6]} and second["time"] == "2026-01-02T00:00:00Z"


if __name__ == "__main__":
    for check in (check_pictures, check_sounds, check_arrays, check_tables):
        (folder := Path(sys.argv[2]) / f"formats-{check.__name__}").mkdir()
        check(Path(sys.argv[1]), folder)
