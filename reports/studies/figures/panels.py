"""What the studies' figures share: a grid of panels, and curves over the sample size."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from reports.figures.canvas import DATA, MLE, POSTERIOR, PRIOR
from reports.figures.panels import shorten
from reports.studies.tables import SHARES

type Rows = Sequence[Mapping[str, Any]]
type Captioned = Iterator[tuple[Figure, str]]

WIDTH = 9.0  # inches
MOST_PANELS = 12
PURPLE = "#CC79A7"
LOOKS: dict[str, dict[str, Any]] = {
    "mle": {"color": MLE, "linestyle": "--", "marker": "o"},
    "reported": {"color": "black", "linestyle": "--", "marker": "d"},
    "wald": {"color": DATA, "linestyle": ":", "marker": "x"},
    "firth": {"color": PURPLE, "linestyle": "-.", "marker": "v"},
    "smoothed": {"color": PURPLE, "linestyle": ":", "marker": "P"},
    "map": {"color": PRIOR, "linestyle": "-.", "marker": "^"},
    "posterior": {"color": POSTERIOR, "linestyle": "-", "marker": "s"},
}


def panels(titles: Sequence[str], across: int = 3, **sharing: Any) -> tuple[Figure, list[Axes]]:
    columns = min(across, len(titles))
    rows = math.ceil(len(titles) / columns)
    figure = Figure(figsize=(WIDTH, 0.9 + 2.2 * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for ax in axes[len(titles) :]:
        ax.remove()
    for ax, title in zip(axes, titles, strict=False):
        ax.set_title(shorten(title, 40), fontsize=10)
    return figure, axes[: len(titles)]


def distinct(rows: Rows, field: str) -> list[Any]:
    return list(dict.fromkeys(row[field] for row in rows))


def where(rows: Rows, **wanted: Any) -> Rows:
    return [row for row in rows if all(row[field] == value for field, value in wanted.items())]


def numbers(rows: Rows, field: str) -> np.ndarray:
    return np.array([row.get(field) for row in rows], dtype=float)


def bars(rows: Rows, field: str) -> np.ndarray:
    """The lengths below and above each value: two Monte Carlo errors, within the field's range.

    A coverage of 0 or 1 has an estimated error of zero, so coverage takes Wilson's interval at z = 2 instead.
    """
    values, reach = numbers(rows, field), 2 * np.nan_to_num(numbers(rows, f"{field}_mcse"))
    centre = values
    if field == "coverage":
        trials = (numbers(rows, "replicates") - numbers(rows, "failures")).clip(min=1)
        centre = (trials * values + 2) / (trials + 4)
        reach = 2 * np.sqrt(trials * values * (1 - values) + 1) / (trials + 4)
    low, high = np.clip([centre - reach, centre + reach], *((0, 1) if field in SHARES else (-np.inf, np.inf)))
    return np.abs([values - low, high - values])


def curve(ax: Axes, rows: Rows, field: str, label: str, **look: Any) -> None:
    """A field against n, with error bars. Nothing is drawn for a field that no row has."""
    values = numbers(rows, field)
    if not np.isnan(values).all():
        ax.errorbar(numbers(rows, "n"), values, bars(rows, field), label=label, markersize=4, elinewidth=0.8, **look)


def plain_numbers(*axes: Axis) -> None:
    """Matplotlib labels logarithmic axes in TeX, which is turned off so that users' labels stay text."""
    for axis in axes:
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")


def over_sizes(figure: Figure, sizes: Iterable[int], label: str = "n") -> Figure:
    """Finish a figure of curves."""
    ticks = list(sizes)
    for ax in figure.axes:
        if not ax.containers:
            ax.text(0.5, 0.5, "no finite value", transform=ax.transAxes, ha="center", color=DATA)
        ax.set_xscale("log")
        ax.set_xlim(ticks[0] / 1.25, ticks[-1] * 1.25)
        shown = ticks[:: math.ceil(len(ticks) / 6)]
        ax.set_xticks(shown, [f"{n:,}" for n in shown])
        ax.set_xticks([], minor=True)
    figure.supxlabel(label, fontsize=10)
    return with_legend(figure)


def with_legend(figure: Figure) -> Figure:
    entries = {
        label: handle for ax in figure.axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    if len(entries) > 1:
        figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=min(len(entries), 5))
    return figure
