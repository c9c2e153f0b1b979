"""Times Dormouse and its peers side by side, and prints Markdown tables. Run nothing else meanwhile."""

import argparse
import shutil
import sys
import time
from pathlib import Path

from . import (
    blends,
    building,
    conditions,
    features,
    fields,
    forgetting,
    plot,
    promise,
    python,
    relational,
    rounds,
    scale,
    search,
    storage,
    writers,
)
from .datasets import DataSet
from .measure import Bench
from .peers import PEERS

CAMERAS = ["camera-cnn", "camera-vit"]
USUAL = ["gloss", "fashion"]
EVERY = [*CAMERAS, "camera-dot", "small-cnn", "words", "sift", "sounds", "scans", "table", *USUAL]
PARTS = {
    "indexes": (search.build_indexes, EVERY),
    "features": (features.compare_features, ["synthetic-5k", "synthetic-500k", "camera-cnn"]),
    "search": (search.compare_search, EVERY),
    "plot": (plot.draw_speed_against_recall, EVERY),
    "cold": (conditions.compare_cold, EVERY),
    "recall": (promise.check_asked_recall, EVERY),
    "blends": (blends.compare_blends, CAMERAS),
    "rounds": (rounds.live_rounds, CAMERAS),
    "python": (python.compare_python, USUAL),
    "filters": (conditions.compare_filters, USUAL),
    "where": (fields.compare_conditions, ["camera-cnn", "gloss"]),
    "poses": (relational.compare_corrections, []),
    "table": (relational.compare_tables, []),
    "newest": (relational.compare_newest, []),
    "cores": (scale.compare_cores, USUAL),
    "million": (scale.measure_million, []),
    "build": (building.compare_build, EVERY),
    "nights": (building.compare_nights, ["small-cnn", "gloss"]),
    "forgetting": (forgetting.compare_forgetting, ["camera-life", "scan-life", "sound-life"]),
    "ram": (building.measure_ram, EVERY),
    "writes": (storage.compare_writes, USUAL),
    "writers": (writers.compare_writers, USUAL),
    "open": (storage.compare_open, USUAL),
    "wear": (storage.compare_wear, USUAL[:1]),
    "ticks": (storage.time_ticks, USUAL[:1]),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench/run", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS), help="the tables to make")
    parser.add_argument("--sets", nargs="+", help="others, as f32 NAME_base.npy and NAME_query.npy in WORK/data")
    # hnsw_rs takes the longest to build, and is far from the fastest.
    parser.add_argument("--peers", nargs="+", choices=search.ALL_PEERS, default=list(PEERS), help="to search beside")
    parser.add_argument("--rows", type=int, default=50_000, help="scales the tables poses, table and newest")
    parser.add_argument("--features", nargs="+", choices=features.NAMES, default=features.NAMES, help="to time")
    parser.add_argument("--work", type=Path, required=True, help="default: $DORMOUSE_BENCH or target/bench")
    parser.add_argument("--jobs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--c-jobs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--program", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    bench = Bench(
        options.work.resolve(), options.jobs, options.c_jobs, options.program, options.rows, options.peers, options.features)
    for part in options.only:
        run, usual = PARTS[part]
        start = time.monotonic()
        run(bench, [DataSet(name, bench.work / "data").make() for name in options.sets or usual])
        print(f"`{part}` took {time.monotonic() - start:.0f} s", file=sys.stderr)
    shutil.rmtree(bench.work / "scratch", ignore_errors=True)


if __name__ == "__main__":
    main()
