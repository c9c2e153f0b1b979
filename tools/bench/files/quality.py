"""How well `import` and `recall --file` find what was seen or heard before, on public data.

Usage: quality.py DORMOUSE DATA [--encoder MODEL]. Exits with 1 if a figure is under its floor.
"""

import argparse
import csv
import math
import sys
import tempfile
from datetime import datetime
from pathlib import Path

from store import Store


def score_revisits(program: Path, data: Path, work: Path, *options: str) -> tuple[int, int]:
    """How many revisits are matched by their nearest frame, among those at least 10 frames earlier."""
    with (data / "rtabmap-loop/revisits.csv").open() as file:
        pairs = {(int(a) - 1, int(b) - 1) for a, b in list(csv.reader(file))[1:]}
    frames = data / "rtabmap-loop/frames"
    hits = Store(program, work, frames, *options).nearest(frames, 84)
    asked = {frame for frame, _ in pairs}
    found = {(frame, next(hit for hit in hits[frame] if hit <= frame - 10)) for frame in asked}
    return len(found & pairs), len(asked)


def score_digits(program: Path, data: Path, work: Path) -> tuple[int, int]:
    """How many clips say the same digit as their nearest other clip."""
    store = Store(program, work, data / "fsdd")
    said = [Path(memory["source"]).name[0] for memory in store.memories]
    hits = store.nearest(data / "fsdd", 2)
    others = [next(hit for hit in found if hit != row) for row, found in enumerate(hits)]
    return sum(said[row] == said[other] for row, other in enumerate(others)), len(said)


def score_places(program: Path, data: Path, work: Path) -> tuple[int, int]:
    """How many revisits lie within 1 m of their nearest scan, among the scans that are over 60 s older."""
    bag = data / "intel-lab/intel-lab.mcap"
    store = Store(program, work, bag)
    times = [datetime.fromisoformat(memory["time"]).timestamp() for memory in store.memories]
    where = [memory["place"] for memory in store.memories]
    right = asked = 0
    for row, hits in enumerate(store.nearest(bag, 100)):
        earlier = {other for other, time in enumerate(times) if time < times[row] - 60}
        near = {other for other in earlier if math.dist(where[row], where[other]) <= 1}
        asked += bool(near)
        right += next((hit for hit in hits if hit in earlier), None) in near
    return right, asked


def score_actions(program: Path, data: Path, work: Path) -> tuple[int, int]:
    """How many of the last quarter's rows have the action of their nearest row among the other three."""
    lines = (data / "uci-wall-following/sensor_readings_24.data").read_bytes().splitlines(True)
    past, last = work.with_name("past.data"), work.with_name("last.data")
    past.write_bytes(b"".join(lines[:4092]))
    last.write_bytes(b"".join(lines[4092:]))
    store = Store(program, work, past)
    found = [store.memories[hit]["tags"] for [hit] in store.nearest(last, 1)]
    taken = [[line.decode().strip().rsplit(",", 1)[1]] for line in lines[4092:]]
    return sum(a == b for a, b in zip(found, taken, strict=True)), len(taken)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--encoder", help="a pretrained model to try too")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        given, work = (args.program.resolve(), args.data), Path(folder)
        rows = [
            ("rtabmap-loop, built-in encoder", score_revisits(*given, work / "a"), 35),
            ("fsdd", score_digits(*given, work / "b"), 270),
            ("intel-lab", score_places(*given, work / "c"), 217),
            ("uci-wall-following", score_actions(*given, work / "d"), 1131),
        ]
        if args.encoder:
            figure = score_revisits(*given, work / "e", "--encoder", args.encoder)
            rows.append((f"rtabmap-loop, {args.encoder}", figure, 42))
    print("| Data | Right | Floor |\n| --- | --- | --- |")
    for name, (right, asked), floor in rows:
        print(f"| {name} | {right} of {asked} ({right / asked:.1%}) | {floor} |")
    sys.exit(any(right < floor for _, (right, _), floor in rows))


if __name__ == "__main__":
    main()
