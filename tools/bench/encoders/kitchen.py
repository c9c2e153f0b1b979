"""Asks the questions of kitchen.toml in words, and compares the hits with those of `transformers` and exact search."""

import argparse
import tempfile
import tomllib
from pathlib import Path

import dormouse
import numpy as np
from PIL import Image
from reference import SIGLIP, Picture, Reference

HITS = 5


def our_hits(pictures: list[Picture], texts: list[str]) -> dict[str, np.ndarray]:
    """For each text, the positions of its best pictures, by a store's default recall and by its exact one."""
    encoder = dormouse.Encoder(SIGLIP)
    with tempfile.TemporaryDirectory() as folder, dormouse.open(f"{folder}/kitchen.mem", {"visual": encoder}) as store:
        ids = store.remember_many({"visual": encoder.pictures(pictures)})
        queries = encoder.texts(texts)
        return {
            name: np.searchsorted(ids, store.recall_many("visual", queries, k=HITS, exact=exact)[0])
            for name, exact in (("Dormouse", False), ("Dormouse, exact", True))
        }


def reference_hits(pictures: list[Picture], texts: list[str]) -> np.ndarray:
    model = Reference(SIGLIP)
    return np.argsort(-model.texts(texts) @ model.pictures(pictures).T)[:, :HITS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds kitchen/frames")
    parser.add_argument("--every", type=int, default=10, help="use one frame in so many")
    arguments = parser.parse_args()
    paths = sorted((arguments.data / "kitchen/frames").glob("*.jpg"))[:: arguments.every]
    if len(paths) < HITS:
        parser.error(f"{arguments.data}/kitchen/frames has too few frames")
    pictures = [np.asarray(Image.open(path).convert("RGB")) for path in paths]
    frames = np.array([int(path.stem) for path in paths])

    texts, shown = [], []
    for subject in tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["subject"]:
        texts += subject["questions"]
        is_shown = np.any([(first <= frames) & (frames <= last) for first, last in subject["frames"]], axis=0)
        shown += [is_shown] * len(subject["questions"])

    ours, theirs = our_hits(pictures, texts), reference_hits(pictures, texts)
    print(f"{len(texts)} model-labelled questions about {len(frames)} frames")
    print(f"| Search | Right first hit | Right within {HITS} | Same first hit | Same {HITS} | Same order |")
    print("| --- " * 6 + "|")
    for name, hits in (ours | {"`transformers`": theirs}).items():
        right = np.take_along_axis(np.array(shown), hits, axis=1)
        same, same_set = hits == theirs, np.sort(hits) == np.sort(theirs)
        columns = [right[:, 0], right.any(axis=1), same[:, 0], same_set.all(axis=1), same.all(axis=1)]
        print(f"| {name} |", *(f"{column.sum()} |" for column in columns))
    print(f"A frame drawn at random would answer {np.mean(shown, axis=1).sum():.1f}")
    for text, is_shown, first in zip(texts, shown, ours["Dormouse"][:, 0], strict=True):
        if not is_shown[first]:
            print(f"Missed {text!r} with frame {frames[first]}")


if __name__ == "__main__":
    main()
