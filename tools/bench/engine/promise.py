"""The recall that was asked for, for each kind of query, and what it costs in reads."""

from collections.abc import Sequence

import dormouse

from .curves import TARGETS, Ours
from .datasets import DataSet, Truth
from .measure import Bench, print_table, read_calls
from .stores import indexed_store

EXACT_STEP = 20  # Exact search is slow, and gets one query in so many.


def check_asked_recall(bench: Bench, sets: Sequence[DataSet]) -> None:
    settings = [(asked, without_disk) for without_disk in (False, True) for asked in TARGETS]
    rows, missed = [], 0
    for data in sets:
        with dormouse.open(indexed_store(bench, data), read_only=True) as store:
            for part in data.query_parts():
                queries, truth = data.load(part), data.truth(part)
                exact = Ours(store, exact=True).run(queries[::EXACT_STEP], 1.0)[0]
                cells, reads, seconds = [], {}, {}
                for asked, without_disk in settings:
                    searcher, before = Ours(store, without_disk=without_disk), read_calls()
                    found, seconds[asked, without_disk] = searcher.run(queries, asked)
                    reads[asked, without_disk] = read_calls() - before
                    met = truth.recall(found)
                    cells.append(f"{met:.4f}" if met >= asked else f"**{met:.4f}**")
                    missed += met < asked
                default = (TARGETS[-1], False)
                cells.append(f"{Truth(truth.rows[::EXACT_STEP]).recall(exact):.4f}")
                cells += [f"{reads[default] / len(queries):.2f}", f"{seconds[default] / len(queries) * 1e6:.0f}"]
                rows.append([data.name + part.replace("query-", ", ").removeprefix("query"), *cells])
    asked_for = [f"{asked}{' without disk' if without_disk else ''}" for asked, without_disk in settings]
    header = ["", *asked_for, "Exact", "Disk reads for a default recall", "Its µs"]
    print_table("The recall that was asked for: what is met, in bold if it is less", header, rows)
    print(f"\n{missed} of {len(rows) * len(settings)} are less than was asked for.", flush=True)
