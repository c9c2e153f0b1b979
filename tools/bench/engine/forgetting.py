"""What a budget keeps of a long life, beside three other ways to choose as many memories. See `sets/lives.py`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import dormouse
import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from .datasets import DataSet
from .measure import Bench, print_table

# The budgets hold about a 40th, a 20th, a 10th and a 5th of the stream. The table shows the first two.
BUDGET_DIVISORS = (40, 20, 10, 5)
COMMIT_ROWS = 25
RESERVOIR_SEEDS = 5
# Roughly the bytes that a memory takes for each value, and on top of those. They only serve to choose the budgets.
VALUE_BYTES, MEMORY_BYTES = 5.5, 300
OURS = "Dormouse"
REINFORCED = "Dormouse, reinforcing each hit"
NEWEST = "Keep the newest"
RESERVOIR = "Reservoir sampling"
FARTHEST = "Farthest-point sampling"


@dataclass(frozen=True)
class Result:
    """How many memories were kept, and the shares of the rare and the common revisits that they recognise."""

    memories: int
    rare: float
    common: float

    def __str__(self) -> str:
        return f"{self.rare:.0%}, {self.common:.1%}"


@dataclass(frozen=True)
class Life:
    data: DataSet

    @cached_property
    def rows(self) -> np.ndarray:
        return self.data.load("base")

    @cached_property
    def days(self) -> list[np.ndarray]:
        days = self.data.load("log")[:, 0]
        return [np.flatnonzero(days == day) for day in np.unique(days)]

    @cached_property
    def distances(self) -> np.ndarray:
        """A stand-in for the distance from each row to each query, which sorts the same way."""
        rows, queries = (part - self.rows.mean(0) for part in (self.rows, self.data.load("query")))
        return np.asarray((rows * rows).sum(1, keepdims=True) / 2 - rows @ queries.T)

    def recognise(self, kept: np.ndarray) -> Result:
        """A revisit is recognised if the nearest memory is of its place."""
        distances = self.distances[kept]
        # `argmin` down the columns of a large matrix is many times slower.
        rows, queries = np.nonzero(distances == distances.min(0))
        nearest = np.empty(distances.shape[1], int)
        nearest[queries] = kept[rows]
        spots = self.data.load("log")[nearest, 1].astype(int)
        found, is_rare = self.data.load("matches")[np.arange(len(spots)), spots], self.data.load("rare") == 1
        return Result(len(kept), found[is_rare].mean(), found[~is_rare].mean())

    def under_budget(self, bench: Bench, divisor: int, reinforces: bool) -> Result:
        width = self.rows.shape[1]
        budget = int(len(self.rows) / divisor * (VALUE_BYTES * width + MEMORY_BYTES))
        modalities = {"sense": (width, self.data.metric)}
        with dormouse.open(bench.scratch("life.mem"), modalities, bytes_max=budget, background=False) as store:
            for day in self.days:
                for rows in np.array_split(self.rows[day], len(day) // COMMIT_ROWS):
                    if reinforces and len(store):
                        store.reinforce(store.recall_many("sense", rows, k=1)[0][:, 0])
                    store.remember_many({"sense": rows})
                store.nrem()
            return self.recognise(store.ids() - 1)

    def newest(self, count: int) -> Result:
        return self.recognise(np.arange(len(self.rows))[-count:])

    def reservoir(self, count: int) -> Result:
        """A reservoir ends as an even sample of the stream. This is the mean of several."""
        draws = (np.random.default_rng(seed).permutation(len(self.rows))[:count] for seed in range(RESERVOIR_SEEDS))
        results = [self.recognise(kept) for kept in draws]
        return Result(count, *np.mean([(result.rare, result.common) for result in results], 0))

    def farthest(self, count: int) -> Result:
        """Each night chooses among those kept and the whole day, which needs room that the others do not get."""
        kept = np.zeros(0, int)
        for day in self.days:
            kept = np.concatenate([kept, day])
            kept = kept[farthest_points(self.rows[kept], count)]
        return self.recognise(kept)

    def memories_to_match(self, baseline: Callable[[int], Result], ours: Result) -> int | None:
        """How many memories a baseline needs to do as well on both kinds of place, to within a tenth."""
        steps = int(np.log(len(self.rows) / 100) / np.log(1.1))
        for count in np.geomspace(100, len(self.rows), steps).round().astype(int):
            result = baseline(count)
            if result.rare >= ours.rare and result.common >= ours.common:
                return result.memories
        return None


def farthest_points(rows: np.ndarray, count: int) -> np.ndarray:
    rows = rows - rows.mean(0)
    products = rows @ rows.T
    chosen, gaps, squares = [0], np.full(len(rows), np.inf), products.diagonal()
    while len(chosen) < min(count, len(rows)):
        gaps = np.minimum(gaps, squares + squares[chosen[-1]] - 2 * products[chosen[-1]])
        chosen.append(int(gaps.argmax()))
    return np.array(chosen)


def compare_forgetting(bench: Bench, sets: Sequence[DataSet]) -> None:
    table, figure = [], Figure((3.4 * len(sets), 5.6), layout="constrained")
    for column, life in enumerate(map(Life, sets)):
        everything = life.recognise(np.arange(len(life.rows)))
        curves = {
            name: [life.under_budget(bench, divisor, name != OURS) for divisor in BUDGET_DIVISORS]
            for name in (OURS, REINFORCED)
        }
        for name, baseline in {FARTHEST: life.farthest, RESERVOIR: life.reservoir, NEWEST: life.newest}.items():
            curves[name] = [baseline(ours.memories) for ours in curves[OURS]]
        for position, ours in enumerate(curves[OURS][:2]):
            counts = (life.memories_to_match(baseline, ours) for baseline in (life.reservoir, life.newest))
            shares = [f"{ours.memories / count:.2f}" if count else "never" for count in counts]
            figures = [everything, *(curve[position] for curve in curves.values())]
            table.append([f"{life.data.name}: {ours.memories:,} of {len(life.rows):,}", *map(str, figures), *shares])
        draw(figure, (len(sets), column), life.data.name, curves, everything)
    header = ["", "Keep all", *curves, "Our memories over those that a reservoir needs", "The same for the newest"]
    print_table("Revisits recognised: of the place seen once, and of the daily round", header, table)
    figure.supxlabel("Memories kept, as a share of the stream")
    figure.legend(handles=figure.axes[0].lines, loc="outside upper center", ncols=3, frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(bench.work / "forgetting.svg", metadata={"Date": None})
    print(f"\nThe curves are drawn in {bench.work / 'forgetting.svg'}", flush=True)


def draw(
    figure: Figure, place: tuple[int, int], title: str, curves: dict[str, list[Result]], everything: Result
) -> None:
    columns, column = place
    for row, (kind, words) in enumerate({"rare": "the place seen once", "common": "the daily round"}.items()):
        axes = figure.add_subplot(2, columns, row * columns + column + 1)
        for name, curve in curves.items():
            shares = [result.memories / everything.memories for result in curve]
            colour = "black" if name in (OURS, REINFORCED) else None
            style = {"color": colour, "linewidth": 2.5 if name == OURS else 1.2, "marker": ".", "label": name}
            axes.semilogx(shares, [100 * getattr(result, kind) for result in curve], **style)
        axes.axhline(100 * getattr(everything, kind), color="grey", linestyle="--", label="Keep all")
        axes.set_title(f"{title}: {words}", fontsize=10)
        axes.set_xticks([1 / divisor for divisor in BUDGET_DIVISORS], [f"1/{divisor}" for divisor in BUDGET_DIVISORS])
        axes.set_ylabel("Revisits recognised, %" if column == 0 else "")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
