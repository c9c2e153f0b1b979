"""The data sets, each as NAME_base.npy, NAME_query.npy (held out) and NAME_truth.npy.

fashion  60,000 x 784 bytes, L2: Fashion-MNIST, from Debian's dataset-fashion-mnist.
gloss    100,000 x 384, cosine: WordNet's glosses, from Debian's wordnet-base, embedded by
         all-MiniLM-L6-v2.
still    50,000 x 384, cosine, synthetic: 500 runs of 100 slowly drifting near-copies of glosses,
         in time order, as from a robot that lingers.
"""

import gzip
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

QUERIES, K = 1000, 10
GLOSSES = 100_000
MODEL = "Xenova/all-MiniLM-L6-v2"

Split = tuple[np.ndarray, np.ndarray]  # the rows to store, and the queries


@dataclass(frozen=True)
class DataSet:
    """Any other set can be timed by putting its base and query files in the folder."""

    name: str
    folder: Path

    def path(self, part: str) -> Path:
        return self.folder / f"{self.name}_{part}.npy"

    def load(self, part: str) -> np.ndarray:
        return np.load(self.path(part))

    def make(self) -> "DataSet":
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self.path("query").exists():
            makers = {"fashion": fashion, "gloss": gloss, "still": still}
            if self.name not in makers:
                raise SystemExit(f"{self.path('query')} is missing; only {', '.join(makers)} can be made")
            for part, rows in zip(("base", "query"), makers[self.name](self.folder), strict=True):
                np.save(self.path(part), np.ascontiguousarray(rows, np.float32))
        if not self.path("truth").exists():
            np.save(self.path("truth"), exact_neighbours(self.load("base"), self.load("query")))
        return self


def exact_neighbours(base: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """The row numbers of each query's K nearest, by L2, which ranks unit rows as cosine does."""
    base = base.astype(np.float64)
    norms = (base * base).sum(1)
    batches = np.array_split(queries.astype(np.float64), max(1, len(queries) // 100))
    return np.concatenate([np.argpartition(norms - 2 * batch @ base.T, K)[:, :K] for batch in batches])


def shared_files(package: str, folder: Path) -> Path:
    """The /usr/share of a Debian package, unpacked without installing it."""
    unpacked = folder / package
    if not unpacked.exists():
        subprocess.run(["apt-get", "download", package], cwd=folder, check=True)
        subprocess.run(["dpkg", "-x", next(folder.glob(f"{package}_*.deb")), unpacked], check=True)
    return unpacked / "usr/share"


def fashion(folder: Path) -> Split:
    files = shared_files("dataset-fashion-mnist", folder) / "datasets/fashion-mnist"

    def images(part: str) -> np.ndarray:
        raw = gzip.decompress((files / f"{part}-images-idx3-ubyte.gz").read_bytes())
        return np.frombuffer(raw, np.uint8, offset=16).reshape(-1, 784)

    return images("train"), images("t10k")[:QUERIES]


def gloss(folder: Path) -> Split:
    files = shared_files("wordnet-base", folder) / "wordnet"
    lines = [
        line
        for part in ("noun", "verb", "adj", "adv")
        for line in (files / f"data.{part}").read_text("latin-1").splitlines()
        if " | " in line and not line.startswith(" ")
    ]
    # Distinct definitions, without their example sentences, in a fixed shuffled order.
    texts = sorted({line.split(" | ", 1)[1].split('; "')[0].strip().lower() for line in lines})
    order = np.random.default_rng(0).permutation(len(texts))[: GLOSSES + QUERIES]
    vectors = embed([texts[number] for number in order])
    return vectors[QUERIES:], vectors[:QUERIES]


def embed(texts: list[str]) -> np.ndarray:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
    tokens = [[token for token in tokenizer.encode(text).ids if token != 0][:48] for text in texts]
    lengths = np.array([len(text) for text in tokens])
    vectors = np.empty((len(texts), 384), np.float32)
    for length in np.unique(lengths):  # equal lengths need no padding
        same = np.flatnonzero(lengths == length)
        for batch in np.array_split(same, -(-len(same) // 32)):
            ids = np.array([tokens[number] for number in batch], np.int64)
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[batch] = session.run(None, feed)[0].mean(1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def still(folder: Path) -> Split:
    real = DataSet("gloss", folder).make().load("base")
    scenes, steps = real[:500], real[500:51_500].reshape(102, 500, -1)
    drift, frames = steps[0], []
    for step in steps:
        drift = 0.9 * drift + 0.436 * step
        frames.append(scenes + 0.1 * drift)
    runs = np.stack(frames, 1)
    runs /= np.linalg.norm(runs, axis=2, keepdims=True)
    held_out = np.isin(np.arange(102), (30, 70))
    queries = np.random.default_rng(0).permutation(runs[:, held_out].reshape(QUERIES, -1))
    return runs[:, ~held_out].reshape(50_000, -1), queries
