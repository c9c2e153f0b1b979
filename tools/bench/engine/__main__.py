"""Times Dormouse and its peers side by side, and prints Markdown tables. Run nothing else meanwhile."""

import argparse
import shutil
import sys
import time
from pathlib import Path

from . import (
    blends,
    building,
    cold,
    conditions,
    features,
    forgetting,
    from_python,
    listings,
    plot,
    poses,
    recall_targets,
    rounds,
    scale,
    search,
    storage,
    tags,
    writers,
)
from .datasets import DataSet
from .measure import Bench
from .peers import PEERS

CAMERAS = ["camera-cnn", "camera-vit"]
GENERAL = ["gloss", "fashion"]
SEARCH_SETS = [*CAMERAS, "camera-dot", "small-cnn", "words", "sift", "sounds", "scans", "table", *GENERAL]
# The function that makes each table, and its data sets by default.
TABLES = {
    "indexes": (search.build_indexes, SEARCH_SETS),
    "features": (features.compare_features, ["synthetic-5k", "synthetic-500k", "camera-cnn"]),
    "search": (search.compare_search, SEARCH_SETS),
    "plot": (plot.draw_speed_against_recall, SEARCH_SETS),
    "cold": (cold.compare_cold, SEARCH_SETS),
    "recall": (recall_targets.check_targets, SEARCH_SETS),
    "blends": (blends.compare_blends, [*CAMERAS, "camera-dot"]),
    "rounds": (rounds.compare_rounds, CAMERAS),
    "python": (from_python.compare_python, GENERAL),
    "filters": (tags.compare_tags, GENERAL),
    "where": (conditions.compare_conditions, ["camera-cnn", "gloss"]),
    "poses": (poses.compare_corrections, []),
    "table": (listings.compare_tables, []),
    "newest": (listings.compare_newest, []),
    "cores": (scale.compare_cores, GENERAL),
    "million": (scale.measure_million, []),
    "build": (building.compare_build, SEARCH_SETS),
    "nights": (building.compare_nights, ["small-cnn", "gloss"]),
    "forgetting": (forgetting.compare_forgetting, ["camera-life", "scan-life", "sound-life"]),
    "ram": (building.measure_ram, SEARCH_SETS),
    "writes": (storage.compare_writes, GENERAL),
    "writers": (writers.compare_writers, GENERAL),
    "open": (storage.compare_open, GENERAL),
    "wear": (storage.compare_wear, GENERAL[:1]),
    "ticks": (storage.time_ticks, GENERAL[:1]),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench/run", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(TABLES), default=list(TABLES), help="the tables to make")
    parser.add_argument("--sets", nargs="+", help="data sets; put your own in WORK/data, as NAME_{base,query}.npy")
    # hnsw_rs takes the longest to build, and is far from the fastest.
    parser.add_argument("--peers", nargs="+", choices=search.ALL_PEERS, default=list(PEERS), help="the peers to time")
    parser.add_argument("--rows", type=int, default=50_000, help="scales the tables poses, table and newest")
    parser.add_argument(
        "--features", nargs="+", choices=features.NAMES, default=features.NAMES, help="the rows of the table `features`"
    )
    parser.add_argument("--work", type=Path, required=True, help="default: $DORMOUSE_BENCH or target/bench")
    parser.add_argument("--jobs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--c-jobs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--program", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    bench = Bench(
        options.work.resolve(),
        options.jobs,
        options.c_jobs,
        options.program,
        options.rows,
        options.peers,
        options.features,
    )
    for table in options.only:
        run, default_sets = TABLES[table]
        start = time.monotonic()
        run(bench, [DataSet(name, bench.work / "data").make() for name in options.sets or default_sets])
        print(f"`{table}` took {time.monotonic() - start:.0f} s", file=sys.stderr)
    shutil.rmtree(bench.work / "scratch", ignore_errors=True)


if __name__ == "__main__":
    main()
