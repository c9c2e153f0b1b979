#!/usr/bin/env python3
"""Time the brain beside ONNX Runtime, PyTorch and cpprb, in alternating rounds of one run.

Needs Linux, and the packages in requirements.txt.
"""

import argparse
import logging
import statistics
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import peers

ROOT = Path(__file__).resolve().parents[3]
RAM_MB_MAX = 200
# The work, our figure, the peer's figure, and the least ratio that is aimed for.
ROWS = [
    ("From input to action", "to_action", "onnx_f32", 3.0),
    ("From input to action", "to_action", "onnx_int8", 2.0),
    ("The whole step", "whole_step", "onnx_f32", 2.0),
    ("One update, 16 x 32 steps", "update", "pytorch", 1.0),
    ("Replay: 16 windows of 16 + 32 steps", "windows", "cpprb_windows", 2.0),
    ("Replay: 512 single steps, not read", "steps_unread", "cpprb_steps_unread", 2.0),
    ("Replay: 512 single steps", "steps", "cpprb_steps", None),
]

Figures = dict[str, float]


def time_ours(binary: Path, *arguments: object) -> Figures:
    output = subprocess.check_output([binary, *map(str, arguments)], text=True)
    return {name: float(figure) for name, figure in map(str.split, output.splitlines())}


def time_peers(jobs: dict[str, peers.Job], count: int, pause: float = 0.0) -> Figures:
    return {name: peers.median_us(job, count, pause) for name, job in jobs.items()}


@contextmanager
def round_timer(work: str, binary: Path, ticks: int) -> Iterator[Callable[[], Figures]]:
    """Sets a kind of work up, and gives the function that times one round of it."""
    if work == "think":
        steps = peers.onnx_steps()
        yield lambda: time_ours(binary, work, ticks) | time_peers(steps, ticks, peers.TICK_SECONDS)
    elif work == "train":
        update = {"pytorch": peers.pytorch_update()}
        yield lambda: time_ours(binary, work, 15) | time_peers(update, 15)
    else:
        batches = peers.cpprb_batches()
        with tempfile.TemporaryDirectory() as folder:
            yield lambda: time_ours(binary, work, Path(folder, "steps.mem")) | time_peers(batches, 1000)


def print_table(rounds: dict[str, list[float]]) -> None:
    print("| Work | Dormouse, µs | Peer | Peer, µs | Ratio (least to most) | Target |")
    print("| --- | --- | --- | --- | --- | --- |")
    for work, own, peer, target in ROWS:
        if own in rounds:
            ratios = [slow / fast for fast, slow in zip(rounds[own], rounds[peer], strict=True)]
            ratio, own_us, peer_us = map(statistics.median, (ratios, rounds[own], rounds[peer]))
            spread = f"{ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
            verdict = f"{target}: {'met' if ratio >= target else 'missed'}" if target else "none"
            print(f"| {work} | {own_us:,.0f} | {peer} | {peer_us:,.0f} | {spread} | {verdict} |")


def main() -> None:
    kinds = ["think", "train", "replay", "life"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=kinds, action="append", help="default: all")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument("--ticks", type=int, default=60, help="paced ticks in a round (default: 60)")
    parser.add_argument("--binary", type=Path, help="the `speed` example, if it is already built")
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.ticks) < 1:
        parser.error("--rounds and --ticks must be at least 1")
    logging.disable(logging.WARNING)
    if not arguments.binary:
        subprocess.check_call(["cargo", "build", "--release", "-p", "dormouse-brain", "--example", "speed"], cwd=ROOT)
    binary, chosen = arguments.binary or ROOT / "target/release/examples/speed", arguments.only or kinds

    rounds = defaultdict(list)
    for work in filter(lambda work: work != "life", chosen):
        with round_timer(work, binary, arguments.ticks) as measure:
            for _ in range(arguments.rounds):
                for name, figure in measure().items():
                    rounds[name].append(figure)
    if rounds:
        print_table(rounds)
    if "life" in chosen:
        life = time_ours(binary, "life", peers.WARM_UP + arguments.rounds * arguments.ticks)
        print(
            f"\nA whole brain, learning flat out: {life['decision']:,.0f} µs to a decision,"
            f" {life['tick']:,.0f} µs a tick (at most {life['tick_max']:,.0f}),"
            f" {life['updates_per_second']} updates a second, {life['peak_mb']} MB of RAM at the peak"
            f" (target {RAM_MB_MAX})."
        )


if __name__ == "__main__":
    main()
