"""Speed against measured recall, as a picture of the curves that `search` has saved."""

from collections.abc import Sequence
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from .datasets import DataSet
from .measure import Bench
from .peers import CLOSEST_PEERS
from .search import OURS, STATIC_PEER, saved_curves

RECALL_TICKS = (0.9, 0.95, 0.98, 0.99)
COLUMNS = 3
STYLES: dict[str, dict[str, Any]] = {
    OURS: {"label": OURS, "color": "black", "linewidth": 2.5},
    **{name: {"label": name, "color": f"C{number}"} for number, name in enumerate(CLOSEST_PEERS)},
    STATIC_PEER: {"label": f"{STATIC_PEER}\n(cannot insert)", "color": "grey", "linestyle": "--"},
}
LEAST_MISSED = 1e-4  # A logarithmic axis has no place for a recall of 1.


def draw_speed_against_recall(bench: Bench, sets: Sequence[DataSet]) -> None:
    columns, rows = min(COLUMNS, len(sets)), -(-len(sets) // COLUMNS)
    figure, lines = Figure((3.4 * columns + 1.6, 2.8 * rows + 0.4), layout="constrained"), {}
    for number, data in enumerate(sets):
        axes, curves = figure.add_subplot(rows, columns, number + 1), saved_curves(bench, data)
        for name in (name for name in STYLES if name in curves):
            missed = [max(1 - point.recall, LEAST_MISSED) for point in curves[name]]
            speeds = [point.speed / 1000 for point in curves[name]]
            (lines[name],) = axes.loglog(missed, speeds, marker=".", **STYLES[name])
        axes.set_title("{}: {:,} × {}".format(data.name, *data.load("base").shape))
        axes.set_xticks([1 - tick for tick in RECALL_TICKS], map(str, RECALL_TICKS))
        axes.set_xlim(1 - RECALL_TICKS[0], (1 - RECALL_TICKS[-1]) / 2)
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.get_major_locator().set_params(subs=(1, 2, 5))
        axes.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
    figure.supxlabel("Measured recall@10")
    figure.supylabel("Thousands of queries a second")
    figure.legend(handles=list(lines.values()), loc="outside right center", frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(bench.work / "speed.svg", metadata={"Date": None})
    print(f"\nSpeed against recall is drawn in {bench.work / 'speed.svg'}", flush=True)
