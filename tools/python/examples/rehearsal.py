"""A classifier meets two new kinds of object each day. Rehearsing its memories at night keeps the old ones known.

    pip install scikit-learn
    python rehearsal.py
    python rehearsal.py --objects mine.npz --budget 20000000

The objects are scikit-learn's handwritten digits, or the arrays `vectors` and `kinds` of an .npz file.
"""

import argparse
import tempfile

import numpy as np
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier

import dormouse

KINDS_PER_DAY, BATCH, UPDATES_BY_DAY, UPDATES_BY_NIGHT = 2, 64, 100, 500


class Classifier:
    def __init__(self, kinds: np.ndarray) -> None:
        self.kinds, self.network = np.unique(kinds), MLPClassifier((100,), random_state=0)
        self.random = np.random.default_rng(0)

    def learn(self, vectors: np.ndarray, kinds: np.ndarray) -> None:
        self.network.partial_fit(vectors, kinds, classes=self.kinds)

    def study(self, vectors: np.ndarray, kinds: np.ndarray, updates: int) -> None:
        for batch in self.random.integers(len(kinds), size=(updates, BATCH)):
            self.learn(vectors[batch], kinds[batch])


def load(path: str | None) -> tuple[np.ndarray, np.ndarray]:
    vectors, kinds = load_digits(return_X_y=True) if path is None else map(np.load(path).get, ("vectors", "kinds"))
    return vectors / np.abs(vectors).max(), kinds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--objects", help="an .npz file")
    parser.add_argument("--budget", type=int, default=500_000, help="the store's size in bytes")
    options = parser.parse_args()
    vectors, kinds = load(options.objects)
    is_seen = np.arange(len(kinds)) % 5 > 0  # Every fifth object is kept for the test.

    # All three make the same number of updates.
    rehearsing, forgetful, all_knowing = (Classifier(kinds) for _ in range(3))
    modalities = {"visual": (vectors.shape[1], "l2")}
    with tempfile.TemporaryDirectory() as folder, dormouse.open(folder, modalities, bytes_max=options.budget) as store:
        for first in range(0, len(rehearsing.kinds), KINDS_PER_DAY):
            today = np.flatnonzero(is_seen & np.isin(kinds, rehearsing.kinds[first : first + KINDS_PER_DAY]))
            for moment in np.array_split(today, len(today) // BATCH + 1):
                store.remember_many({"visual": vectors[moment]}, fields={"kind": kinds[moment]})
            rehearsing.study(vectors[today], kinds[today], UPDATES_BY_DAY)

            night = store.nrem()
            for _ in range(UPDATES_BY_NIGHT):
                sample = night.sample("visual", BATCH)
                rehearsing.learn(sample.vectors["visual"], sample.fields["kind"])

            forgetful.study(vectors[today], kinds[today], UPDATES_BY_DAY + UPDATES_BY_NIGHT)
            all_knowing.study(vectors[is_seen], kinds[is_seen], UPDATES_BY_DAY + UPDATES_BY_NIGHT)
        print(f"The store kept {len(store)} of {is_seen.sum()} objects.")

    for name, classifier in {"rehearsal": rehearsing, "no rehearsal": forgetful, "everything": all_knowing}.items():
        print(f"{classifier.network.score(vectors[~is_seen], kinds[~is_seen]):6.1%} right with {name}")


if __name__ == "__main__":
    main()
