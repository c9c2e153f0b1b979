"""Whether recall meets its target for each kind of query, and how many reads that takes."""

from collections.abc import Sequence

import dormouse

from .curves import TARGETS, Ours
from .datasets import DataSet, Truth
from .measure import Bench, print_table, read_calls
from .stores import indexed_store

EXACT_STEP = 20  # Exact search is slow, so it gets every 20th query.


def check_targets(bench: Bench, sets: Sequence[DataSet]) -> None:
    settings = [(target, without_disk) for without_disk in (False, True) for target in TARGETS]
    rows, missed = [], 0
    for data in sets:
        with dormouse.open(indexed_store(bench, data), read_only=True) as store:
            for part in data.query_parts():
                queries, truth = data.load(part), data.truth(part)
                exact = Ours(store, exact=True).run(queries[::EXACT_STEP], 1.0)[0]
                cells, reads, seconds = [], {}, {}
                for target, without_disk in settings:
                    searcher, before = Ours(store, without_disk=without_disk), read_calls()
                    found, seconds[target, without_disk] = searcher.run(queries, target)
                    reads[target, without_disk] = read_calls() - before
                    recall = truth.recall(found)
                    cells.append(f"{recall:.4f}" if recall >= target else f"**{recall:.4f}**")
                    missed += recall < target
                default = (TARGETS[-1], False)
                cells.append(f"{Truth(truth.rows[::EXACT_STEP]).recall(exact):.4f}")
                cells += [f"{reads[default] / len(queries):.2f}", f"{seconds[default] / len(queries) * 1e6:.0f}"]
                rows.append([data.name + part.replace("query-", ", ").removeprefix("query"), *cells])
    titles = [f"{target}{' without disk' if without_disk else ''}" for target, without_disk in settings]
    header = ["", *titles, "Exact", "Disk reads for a default recall", "µs for a default recall"]
    print_table("Measured recall for each target, in bold if it is below the target", header, rows)
    print(f"\n{missed} of {len(rows) * len(settings)} are below their target.", flush=True)
