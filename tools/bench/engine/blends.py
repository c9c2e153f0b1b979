"""Recalls with a second modality, with weights or from afar, beside NumPy's scan of one modality on one thread."""

from collections.abc import Sequence

import dormouse
import numpy as np
from threadpoolctl import threadpool_limits

from .curves import REPEATS, TARGETS, Ours, best_speed
from .datasets import DataSet, K, Truth
from .measure import Bench, print_ranges, print_table, ratio_text, seconds

QUERY_STEP = 5
START, SECONDS_APART = 1.7e9, 20  # A round of 1,000 frames takes about a quarter of recency's half-life of a day.


def scan_speed(base: np.ndarray, queries: np.ndarray) -> float:
    def scan() -> list[np.ndarray]:
        return [np.argpartition(base @ query, -K)[-K:] for query in queries]

    with threadpool_limits(1):
        return len(queries) / min(seconds(scan) for _ in range(REPEATS))


def unrelated_sounds(data: DataSet, rows: int, queries: int) -> tuple[np.ndarray, np.ndarray]:
    """A sound for each memory and each query. They have nothing to do with the pictures, which is the hard case."""
    sounds = DataSet("sounds", data.folder).make()
    mean = sounds.load("base").mean(0)
    stored, query_rows = sounds.load("base") - mean, sounds.load("query")[::QUERY_STEP] - mean
    return np.resize(stored, (rows, len(mean))), np.resize(query_rows, (queries, len(mean)))


def compare_blends(bench: Bench, sets: Sequence[DataSet]) -> None:
    rows, leads = [], dict[str, list[float | None]]()
    for data in sets:
        base, queries = data.load("base"), data.load("query")[::QUERY_STEP].copy()
        sounds, sound_queries = unrelated_sounds(data, len(base), len(queries))
        stamps, scores = START + SECONDS_APART * np.arange(len(base)), np.random.default_rng(0).random(len(base))
        modalities = {"visual": (base.shape[1], data.metric), "audio": (sounds.shape[1], "cosine")}
        with dormouse.open(bench.scratch("blends.mem"), modalities) as store:
            store.remember_many({"visual": base, "audio": sounds}, times=stamps, scores=scores)
            store.compact()
            cases = {
                "Two senses at once": (
                    Ours(store, [{"also": {"audio": (sound, 1.0)}} for sound in sound_queries]),
                    queries,
                ),
                "Score weight 1": (Ours(store, score_weight=1.0), queries),
                "Recency weight 1": (Ours(store, recency_weight=1.0, at=stamps[-1]), queries),
            }
            if "query-new-room" in data.query_parts():
                cases["From a new room"] = (Ours(store), data.load("query-new-room")[::QUERY_STEP].copy())
            for title, (searcher, query_rows) in cases.items():
                exact = Truth([set(found) for found in searcher.run(query_rows, 1.0)[0].tolist()])
                recall = exact.recall(searcher.run(query_rows, TARGETS[-1])[0])
                ours, scan = best_speed(searcher, query_rows, TARGETS[-1]), scan_speed(base, query_rows[:20])
                leads.setdefault(title, []).append(ours / scan)
                figures = [f"{recall:.4f}", f"{1e6 / ours:.0f}", f"{1e6 / scan:.0f}", f"**{ratio_text(ours / scan)}**"]
                rows.append([f"{data.name}: {title.lower()}", *figures])
    header = ["", "Share of the exact hits", "Dormouse, µs", "NumPy, µs", "Speed"]
    print_table("Harder recalls from Python, beside a scan of one modality", header, rows)
    print_ranges(leads)
