"""A robot's life from Python, with default settings: each round goes in, is slept on, and is recalled by the next."""

from collections.abc import Sequence

import numpy as np

from .curves import TARGETS, Ours
from .datasets import DataSet, Truth
from .measure import Bench, print_ranges, print_table, read_calls, seconds
from .python import beside_peers
from .stores import new_store

ROUND_ROWS = 1000
QUERY_STEP = 20  # Before a round goes in, one of its frames in so many is a query.


def live_rounds(bench: Bench, sets: Sequence[DataSet]) -> None:
    rows, leads = [], []
    for data in sets:
        base, queries, asked = data.load("base"), data.load("query"), TARGETS[-1]
        met, nights = [], []
        with new_store(bench.scratch("rounds.mem"), data) as store:
            for frames in np.array_split(base, max(2, len(base) // ROUND_ROWS)):
                if len(store):
                    truth = Truth.find(base[: len(store)], frames[::QUERY_STEP], data.metric)
                    met.append(truth.recall(Ours(store).run(frames[::QUERY_STEP], asked)[0]))
                store.remember_many({"visual": frames})
                nights.append(seconds(lambda: store.nrem(decay=0)))  # The peers forget nothing either.
            before = read_calls()
            found = Ours(store).run(queries, asked)[0]
            reads = (read_calls() - before) / len(queries)
            contests = beside_peers(bench, data, store)
        leads += [contest.lead for contest in contests]
        figures = [f"{np.mean(met):.4f}", f"{data.truth().recall(found):.4f}", f"{reads:.2f}"]
        rows.append([data.name, str(len(nights)), f"{sum(nights):.1f}", *figures, *map(str, contests)])
    header = ["", "Nights", "Their s in all", "Met on the way", "Met at the end", "Disk reads"]
    header += [f"Over the best peer that can insert, at {target}" for target in TARGETS]
    print_table(f"Round after round from Python, with {TARGETS[-1]} asked", header, rows)
    print_ranges({"Over the best peer that can insert": leads})
