"""A robot's life from Python, with default settings. It stores each round, sleeps, and searches with the next."""

from collections.abc import Sequence

import numpy as np

from .curves import TARGETS, Ours
from .datasets import DataSet, Truth
from .from_python import beside_peers
from .measure import Bench, print_ranges, print_table, read_calls, seconds
from .stores import new_store

ROUND_ROWS = 1000
QUERY_STEP = 20  # Before a round is stored, every 20th of its frames is a query.


def compare_rounds(bench: Bench, sets: Sequence[DataSet]) -> None:
    rows, leads = [], []
    for data in sets:
        base, queries, target = data.load("base"), data.load("query"), TARGETS[-1]
        recalls, nights = [], []
        with new_store(bench.scratch("rounds.mem"), data) as store:
            for frames in np.array_split(base, max(2, len(base) // ROUND_ROWS)):
                if len(store):
                    truth = Truth.find(base[: len(store)], frames[::QUERY_STEP], data.metric)
                    recalls.append(truth.recall(Ours(store).run(frames[::QUERY_STEP], target)[0]))
                store.remember_many({"visual": frames})
                nights.append(seconds(lambda: store.nrem(decay=0)))  # The peers forget nothing either.
            before = read_calls()
            found = Ours(store).run(queries, target)[0]
            reads = (read_calls() - before) / len(queries)
            comparisons = beside_peers(bench, data, store)
        leads += [comparison.lead for comparison in comparisons]
        figures = [f"{np.mean(recalls):.4f}", f"{data.truth().recall(found):.4f}", f"{reads:.2f}"]
        rows.append([data.name, str(len(nights)), f"{sum(nights):.1f}", *figures, *map(str, comparisons)])
    header = ["", "Nights", "Seconds of sleep in all", "Recall on the way", "Recall at the end", "Disk reads"]
    header += [f"Over the best peer that can insert, at {target}" for target in TARGETS]
    print_table(f"Round after round from Python, at a target of {TARGETS[-1]}", header, rows)
    print_ranges({"Over the best peer that can insert": leads})
