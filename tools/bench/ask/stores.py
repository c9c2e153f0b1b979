"""A made-up film of a robot's rounds, in vectors that lie as a model of pictures and words puts them."""

import base64
import io
import json
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Vectors = NDArray[np.floating]

SCENES = 150
VISIT_SECONDS = (3, 30)
ROOMS = ["kitchen", "hall", "office", "stairs"]
ROOM_SECONDS = 120


def unit(vectors: Vectors) -> Vectors:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def film(texts: Vectors, frames: int, hertz: float) -> Vectors:
    """Visits to scenes, each of which shows the subject of one of the texts.

    All pictures share a direction that no text has, which is the gap between the two modalities. Cosines are about
    0.1 from a text to its pictures, 0.6 between scenes, 0.9 between visits to a scene, and 0.99 between frames.
    """
    rng = np.random.default_rng(0)
    width = texts.shape[1]
    spread = (10 + np.arange(width)) ** -0.5
    spread = rng.permutation(spread)

    def directions(count: int) -> Vectors:
        return unit(rng.standard_normal((count, width)) * spread)

    basis = np.linalg.qr(texts.T)[0]
    gap = directions(1)[0]
    gap = unit(gap - basis @ (basis.T @ gap))
    subjects = unit(texts - texts.mean(axis=0))[np.arange(SCENES) % len(texts)]
    scenes = 0.77 * gap + 0.52 * directions(SCENES) + 0.2 * subjects

    vectors, start = np.empty((frames, width), np.float32), 0
    while start < frames:
        length = min(frames - start, max(1, round(hertz * rng.uniform(*VISIT_SECONDS))))
        turn = np.linspace(0, np.pi, length)[:, None]
        first, middle = directions(2)
        pan = np.cos(turn) * first + np.sin(turn) * middle
        vectors[start : start + length] = unit(rng.choice(scenes) + 0.3 * pan + 0.1 * directions(length))
        start += length
    return vectors


def thumbnail() -> bytes:
    file = io.BytesIO()
    Image.effect_noise((160, 120), 10).convert("RGB").save(file, "JPEG")
    return file.getvalue()


def make(binary: Path, store: Path, model: str, encoder: str, vectors: Vectors, hertz: float) -> None:
    """The store has no poses, which is the most work for finding visits."""
    with tempfile.TemporaryDirectory() as folder:
        picture, matrix, meta = (Path(folder, name) for name in ["first.jpg", "vectors.npy", "meta.csv"])
        # Importing one picture tells the store where its model is.
        picture.write_bytes(thumbnail())
        subprocess.run([binary, "import", store, picture, "--encoder", model], check=True)
        np.save(matrix, vectors)
        seconds = np.arange(len(vectors)) / hertz
        rows = (f"{1.7e9 + second:.3f},{ROOMS[int(second / ROOM_SECONDS) % len(ROOMS)]}" for second in seconds)
        meta.write_text("\n".join(["time,room", *rows]))
        options = ["--modality", "visual", "--encoder", encoder, "--meta", str(meta)]
        subprocess.run([binary, "import", store, matrix, *options], check=True)


def add_thumbnails(binary: Path, store: Path, ids: Iterable[int]) -> None:
    payload = {"media_type": "image/jpeg", "base64": base64.b64encode(thumbnail()).decode()}
    lines = "\n".join(json.dumps({"id": id, "payload": payload}) for id in ids)
    subprocess.run([binary, "update", store, "--stdin"], input=lines, text=True, check=True, stdout=subprocess.DEVNULL)
