"""Every feature, through each interface that offers it, beside a peer or a lower bound.

`catalog.py` lists the features. Each timing starts from one of the stores that `inputs.py` prepares, or from a copy if
the feature writes, so no feature depends on another.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial

from ..datasets import DataSet
from ..measure import Bench, print_table
from .catalog import FEATURES, Feature
from .inputs import Inputs, copy_folder
from .interfaces import INTERFACES, Trial

NAMES = [feature.name for feature in FEATURES]
# A timing is repeated until it has had this many rounds, or they have taken this long with their setup. A first round
# can be slow just because the page cache is cold.
ROUNDS_MAX, ROUNDS_SECONDS_MAX = 3, 4.0
SPEED_IN_BOLD = 0.5
# The list of the worst leaves out short times, which are mostly the start of a process.
WORST_COUNT, WORST_SECONDS_MIN = 10, 0.02


@dataclass(frozen=True)
class Result:
    feature: str
    interface: str
    data: str
    seconds: float
    yardstick_seconds: float

    @property
    def speed(self) -> float:
        return self.yardstick_seconds / self.seconds


def best_seconds(timing: Callable[[], float]) -> float:
    start, rounds = time.monotonic(), [timing()]
    while len(rounds) < ROUNDS_MAX and time.monotonic() - start < ROUNDS_SECONDS_MAX:
        rounds.append(timing())
    return min(rounds)


def time_interface(bench: Bench, inputs: Inputs, feature: Feature, interface: str) -> float:
    store = feature.store(inputs)
    if feature.writes:
        store = copy_folder(store, bench.scratch("copy.mem"))
    trial = Trial(bench, inputs, store, inputs.matrices[feature.rows], bench.scratch("output"))
    os.sync()  # Otherwise the feature's first sync would also wait for the setup's writes.
    return INTERFACES[interface](feature.name, trial)


def time_feature(bench: Bench, inputs: Inputs, feature: Feature) -> list[Result]:
    yardstick = sum(best_seconds(partial(part, inputs)) for part in feature.yardstick)
    results = []
    for interface in feature.interfaces:
        seconds = best_seconds(partial(time_interface, bench, inputs, feature, interface))
        results.append(Result(feature.name, interface, inputs.data.name, seconds, yardstick))
    figures = (f"{result.interface} {duration(result.seconds)}" for result in results)
    print(f"{inputs.data.name}, {feature.name}: beside {duration(yardstick)}", *figures, sep=", ", file=sys.stderr)
    return results


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def speed_text(result: Result) -> str:
    text = f"{result.speed:.0f}" if result.speed >= 10 else f"{result.speed:.2g}"
    return f"**{text}**" if result.speed < SPEED_IN_BOLD else text


def print_all(features: Sequence[Feature], results: Sequence[Result], sets: Sequence[DataSet]) -> None:
    largest = max(sets, key=lambda data: data.path("base").stat().st_size).name

    def cell(feature: Feature, interface: str) -> str:
        by_set = {each.data: each for each in results if (each.feature, each.interface) == (feature.name, interface)}
        if not by_set:
            return ""
        return f"{duration(by_set[largest].seconds)} ({' / '.join(map(speed_text, by_set.values()))})"

    rows = [[feature.work, feature.beside, *(cell(feature, name) for name in INTERFACES)] for feature in features]
    title = f"Time on {largest}, and speed on {' / '.join(data.name for data in sets)}"
    print_table(title, ["", "Beside", *INTERFACES], rows)


def print_worst(features: Sequence[Feature], results: Sequence[Result]) -> None:
    """Each feature appears once, with its worst interface and set."""
    worst = []
    for feature in features:
        long = [result for result in results if result.feature == feature.name and result.seconds > WORST_SECONDS_MIN]
        if long:
            worst.append((feature, min(long, key=lambda result: result.speed)))
    rows = []
    for feature, result in sorted(worst, key=lambda pair: pair[1].speed)[:WORST_COUNT]:
        seconds = map(duration, (result.seconds, result.yardstick_seconds))
        rows.append([feature.work, result.interface, result.data, *seconds, speed_text(result)])
    title = f"The worst speeds, among times over {duration(WORST_SECONDS_MIN)}"
    print_table(title, ["", "Through", "Set", "Time", "Beside", "Speed"], rows)


def compare_features(bench: Bench, sets: Sequence[DataSet]) -> None:
    features, results = [feature for feature in FEATURES if feature.name in bench.features], list[Result]()
    for data in sets:
        inputs = Inputs(data, bench.scratch("inputs"))
        for feature in features:
            results += time_feature(bench, inputs, feature)
    (bench.work / "features.json").write_text(json.dumps([asdict(result) for result in results], indent=1))
    print_all(features, results, sets)
    print_worst(features, results)
