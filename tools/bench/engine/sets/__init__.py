"""How each data set is made. A maker returns the rows to store, as `base`, and the queries, as `query`.

Recordings give rows in time order, and are queried with a later round. Other kinds of query are `query-KIND`.
"""

import gzip
import os
import subprocess
from collections.abc import Callable
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from ..datasets import QUERIES
from ..synthetic import WIDTH, sheet_rows
from . import camera, encoders, lives, sensors, transformers

PHRASINGS = (
    "{}",
    "a photo of {}",
    "a close view of {}",
    "{} seen from far away",
    "a dark picture of {}",
    "where is {}",
)
THINGS = (
    "a wooden table, a wooden chair, a red cupboard, a white mug, a magazine, a shelf of books, a sink, a tap, "
    "a kettle, a microwave, a fridge, a game controller, a plastic box, a grey carpet, a poster, a bowl, a bottle, "
    "a kitchen counter, a drawer, a coffee machine, a long corridor, a black door, a ceiling light, an exit sign, "
    "a white wall, a tiled floor, a window, a notice board, a staircase, a bin, a fire alarm, a corner, a desk, "
    "a laptop, a person, a cat, a plant, a bicycle, a bunch of keys, a charging station"
)

Parts = dict[str, np.ndarray]


def recordings() -> Path:
    if "DORMOUSE_DATA" not in os.environ:
        raise SystemExit("this set is made from recordings: set DORMOUSE_DATA to their folder")
    return Path(os.environ["DORMOUSE_DATA"])


def shared_files(package: str, folder: Path) -> Path:
    """The /usr/share of a Debian package, unpacked without installing it."""
    unpacked = folder / package
    if not unpacked.exists():
        subprocess.run(["apt-get", "download", package], cwd=folder, check=True)
        subprocess.run(["dpkg", "-x", next(folder.glob(f"{package}_*.deb")), unpacked], check=True)
    return unpacked / "usr/share"


def unit_length(parts: Parts) -> Parts:
    return {name: rows / np.linalg.norm(rows, axis=1, keepdims=True) for name, rows in parts.items()}


def made_up_queries(base: np.ndarray) -> Parts:
    """Means of unrelated stored rows, and queries with only 2 to 8 columns that are not zero."""
    random = np.random.default_rng(2)
    mixed = {f"query-mix{count}": base[random.choice(len(base), (QUERIES, count))].mean(1) for count in (2, 5)}
    sparse = np.zeros((QUERIES, base.shape[1]))
    for row in sparse:
        columns = random.choice(len(row), random.integers(2, 9), replace=False)
        row[columns] = random.uniform(0.2, 1, len(columns))
    return mixed | {"query-sparse": sparse}


def encoded_rounds(encoder: encoders.Network, size: tuple[int, int], rounds: int) -> Parts:
    plans, random = camera.plan_shots(recordings(), rounds, QUERIES), np.random.default_rng(1)
    return {part: encoder.encode(camera.film(shots, size, random)) for part, shots in plans.items()}


def camera_dot(folder: Path) -> Parts:
    """ResNet-18's features of 40 rounds, at their own lengths."""
    parts = encoded_rounds(encoders.resnet18(), (96, 64), rounds=40)
    return parts | made_up_queries(parts["base"])


def camera_cnn(folder: Path) -> Parts:
    """The rows of camera-dot, at unit length."""
    if not (folder / "camera-dot_query.npy").exists():
        write("camera-dot", folder)
    paths = [folder / "camera-dot_base.npy", *folder.glob("camera-dot_query*.npy")]
    parts = unit_length({path.stem.removeprefix("camera-dot_"): np.load(path) for path in paths})
    return unit_length(parts | made_up_queries(parts["base"]))


def fashion(folder: Path) -> Parts:
    """The pixels of Fashion-MNIST."""
    files = shared_files("dataset-fashion-mnist", folder) / "datasets/fashion-mnist"

    def images(part: str) -> np.ndarray:
        raw = gzip.decompress((files / f"{part}-images-idx3-ubyte.gz").read_bytes())
        return np.frombuffer(raw, np.uint8, offset=16).reshape(-1, 784)

    return {"base": images("train"), "query": images("t10k")[:QUERIES]}


def small_cnn(folder: Path) -> Parts:
    """ResNet-18's features of Fashion-MNIST, enlarged to 64 pixels."""
    encoder = encoders.resnet18()

    def enlarged(pixels: np.ndarray) -> np.ndarray:
        return cv2.cvtColor(cv2.resize(pixels.reshape(28, 28), (64, 64)), cv2.COLOR_GRAY2RGB)

    return unit_length({part: encoder.encode(map(enlarged, rows[:40_000])) for part, rows in fashion(folder).items()})


def camera_vit(folder: Path) -> Parts:
    """DINOv2's features of 12 rounds."""
    size = (70, 42)
    parts = unit_length(encoded_rounds(transformers.dinov2_small(size), size, rounds=12))
    return unit_length(parts | made_up_queries(parts["base"]))


def words(folder: Path) -> Parts:
    """SigLIP's features of 5,000 views of two places, queried with its features of 240 phrases."""
    random, size = np.random.default_rng(0), (64, 64)
    places = [camera.read_frames(recordings() / name / "frames") for name in ("kitchen", "rtabmap-loop")]
    shots = [shot for scenes in 5 * places for shot in camera.one_round(scenes, 500, random)]
    pictures = transformers.siglip_pictures(size).encode(camera.film(shots, size, random))
    phrases = [phrasing.format(thing) for phrasing, thing in product(PHRASINGS, THINGS.split(", "))]
    return unit_length({"base": pictures, "query": transformers.siglip_texts(phrases)})


def sift(folder: Path) -> Parts:
    """SIFT descriptors of the first four fifths of the kitchen's frames, queried with those of the last sixth."""
    frames, detector = camera.read_frames(recordings() / "kitchen/frames"), cv2.SIFT.create()

    def descriptors(chosen: list[np.ndarray], count: int) -> np.ndarray:
        greys = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in chosen)
        rows = np.concatenate([detector.detectAndCompute(grey, None)[1] for grey in greys])
        return rows[np.linspace(0, len(rows) - 1, count).astype(int)]

    return {"base": descriptors(frames[:800:2], 80_000), "query": descriptors(frames[834::4], QUERIES)}


def gloss(folder: Path) -> Parts:
    """all-MiniLM-L6-v2's embeddings of 50,000 of WordNet's glosses."""
    files = shared_files("wordnet-base", folder) / "wordnet"
    lines = [
        line
        for part in ("noun", "verb", "adj", "adv")
        for line in (files / f"data.{part}").read_text("latin-1").splitlines()
        if " | " in line and not line.startswith(" ")
    ]
    # Distinct definitions, without their example sentences, in a fixed shuffled order.
    texts = sorted({line.split(" | ", 1)[1].split('; "')[0].strip().lower() for line in lines})
    order = np.random.default_rng(0).permutation(len(texts))[: 50_000 + QUERIES]
    vectors = encoders.embed_texts([texts[number] for number in order])
    return unit_length({"base": vectors[QUERIES:], "query": vectors[:QUERIES]})


def split_last_round(rounds: list[np.ndarray]) -> Parts:
    """The last round gives the queries, evenly from its start to its end."""
    chosen = np.linspace(0, len(rounds[-1]) - 1, QUERIES).astype(int)
    return {"base": np.concatenate(rounds[:-1]), "query": rounds[-1][chosen]}


def synthetic(rows: int) -> Parts:
    return {"base": sheet_rows(rows, WIDTH, seed=1), "query": sheet_rows(QUERIES, WIDTH, seed=2)}


MAKERS: dict[str, Callable[[Path], Parts]] = {
    "camera-cnn": camera_cnn,
    "small-cnn": small_cnn,
    "sift": sift,
    "table": lambda _: split_last_round(sensors.telemetry_rounds(recordings())),
    "gloss": gloss,
    "fashion": fashion,
    "camera-vit": camera_vit,
    "camera-dot": camera_dot,
    "sounds": lambda _: split_last_round(sensors.sound_rounds(recordings())),
    "scans": lambda _: split_last_round(sensors.scan_rounds(recordings())),
    "words": words,
    "synthetic-5k": lambda _: synthetic(5000),
    "synthetic-500k": lambda _: synthetic(500_000),
    "camera-life": lambda _: lives.camera_life(recordings()),
    "scan-life": lambda _: lives.scan_life(recordings()),
    "sound-life": lambda _: lives.sound_life(recordings()),
}


def write(name: str, folder: Path) -> None:
    """The plain queries are written last, as the sign of a whole set."""
    parts = MAKERS[name](folder)
    for part in sorted(parts, key=lambda part: part == "query"):
        np.save(folder / f"{name}_{part}.npy", np.ascontiguousarray(parts[part], np.float32))
