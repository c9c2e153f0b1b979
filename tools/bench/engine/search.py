"""Queries a second at equal recall, beside every peer. The curves are kept in WORK/search.json."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from .curves import TARGETS, OursFromRust, Point, RustSearcher, speed_at, trace
from .datasets import DataSet
from .measure import Bench, one_core, print_ranges, print_table, ratio_text
from .peers import F32, F32_PEERS, PEERS, cached_index, open_peer, peer_index
from .stores import indexed_store, mid_day_store

OURS, MID_DAY, HNSW_RS, STATIC_PEER = "Dormouse", "Dormouse in mid-day", "hnsw_rs", "symphonyqg"
ALL_PEERS = [*PEERS, HNSW_RS]

Curves = dict[str, list[Point]]  # of one set, by engine


def peers_for(bench: Bench, data: DataSet) -> list[str]:
    """The chosen peers that have the set's metric. The dot product of hnsw_rs is for unit rows only."""
    metrics = {name: peer.metrics for name, peer in PEERS.items()} | {HNSW_RS: ("l2", "cosine")}
    return [name for name in bench.peers if data.metric in metrics[name]]


def index_of(bench: Bench, name: str, data: DataSet) -> Path:
    if name == HNSW_RS:
        return cached_index(name, data, lambda new: bench.job("hnsw-rs-build", data.path("base"), new))
    return peer_index(name, data)


def build_indexes(bench: Bench, sets: Sequence[DataSet]) -> None:
    """Times nothing, so it can run on a busy machine."""
    for data in sets:
        for name in peers_for(bench, data):
            index_of(bench, name, data)


def trace_all(bench: Bench, data: DataSet) -> Curves:
    """Everything is built first, so that the engines are timed one right after another."""
    indexes = {name: index_of(bench, name, data) for name in peers_for(bench, data)}
    store, (mid_day, kept) = indexed_store(bench, data), mid_day_store(bench, data)
    queries, path, truth, kept_truth = data.load("query"), data.path("query"), data.truth(), data.truth(kept=kept)
    with one_core():
        curves = {OURS: trace(OursFromRust(bench.command("search", store, path)), queries, truth)}
        curves[MID_DAY] = trace(OursFromRust(bench.command("search", mid_day, path)), queries, kept_truth)
        for name, index in indexes.items():
            if name == HNSW_RS:
                curves[name] = trace(RustSearcher(bench.command("hnsw-rs-search", index, path)), queries, truth)
            else:
                curves[name] = trace(open_peer(name, data), queries, truth)
            if name + F32 in F32_PEERS and not speed_at(curves[name], TARGETS[-1]):
                curves[name + F32] = trace(open_peer(name + F32, data), queries, truth)
    return curves


def saved_curves(bench: Bench, data: DataSet) -> Curves:
    path = bench.work / "search.json"
    saved = json.loads(path.read_text()) if path.exists() else {}
    if data.name not in saved:
        raise SystemExit(f"{path} has no curves of {data.name}: make the table `search` first")
    return {name: [Point(**point) for point in curve] for name, curve in saved[data.name].items()}


def save_curves(bench: Bench, data: DataSet, curves: Curves) -> None:
    path = bench.work / "search.json"
    saved = json.loads(path.read_text()) if path.exists() else {}
    saved[data.name] = {name: [point._asdict() for point in curve] for name, curve in curves.items()}
    path.write_text(json.dumps(saved, indent=1))


def fastest(curves: Curves, names: Iterable[str], target: float) -> list[tuple[float, str]]:
    """Those of the named engines that reach the target, with their speeds, fastest first."""
    speeds = ((speed_at(curves.get(name, []), target), name) for name in names)
    return sorted(((speed, name) for speed, name in speeds if speed), reverse=True)


def print_speeds(results: dict[str, Curves], engines: Sequence[str], target: float) -> None:
    def cell(curves: Curves, engine: str) -> str:
        if ranked := fastest(curves, [engine, engine + F32], target):
            speed, name = ranked[0]
            return f"{speed / 1000:.3g}{'' if name == engine else ' †'}"
        points = curves.get(engine, []) + curves.get(engine + F32, [])
        return f"({max(point.recall for point in points):.3f})" if points else "-"

    rows = [[name, *(cell(curves, engine) for engine in engines)] for name, curves in results.items()]
    title = (
        f"Search at a measured recall@10 of {target}: thousands of queries a second (or the best recall), † with f32"
    )
    print_table(title, ["", *engines], rows)


def print_leads(results: dict[str, Curves]) -> None:
    can_insert = [name for name in [*ALL_PEERS, *F32_PEERS] if name != STATIC_PEER]
    comparisons = {
        "Over the best peer that can insert": (OURS, can_insert),
        "Over SymphonyQG, which cannot": (OURS, [STATIC_PEER]),
        "In mid-day, over the best that can insert": (MID_DAY, can_insert),
    }
    rows, leads = [], {title: list[float | None]() for title in comparisons}
    for name, curves in results.items():
        best = (fastest(curves, can_insert, target) for target in TARGETS)
        row = [name, " / ".join(ranked[0][1] if ranked else "-" for ranked in best)]
        for title, (ours, others) in comparisons.items():
            for target in TARGETS:
                speed, ranked = speed_at(curves[ours], target), fastest(curves, others, target)
                leads[title].append(speed / ranked[0][0] if speed and ranked else None)
            row.append(" / ".join(map(ratio_text, leads[title][-len(TARGETS) :])))
        rows.append(row)
    print_table(f"Search: speed at a measured {TARGETS[0]} / {TARGETS[1]}", ["", "Best peer", *comparisons], rows)
    print_ranges(leads)


def compare_search(bench: Bench, sets: Sequence[DataSet]) -> None:
    for data in sets:
        save_curves(bench, data, trace_all(bench, data))
    results = {data.name: saved_curves(bench, data) for data in sets}
    for target in TARGETS:
        print_speeds(results, [OURS, MID_DAY, *bench.peers], target)
    print_leads(results)
