"""A figure of equal panels with one legend, and curves with error bars to draw in them."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from reports.figures.canvas import WIDEST, WIDTH
from reports.figures.key import add_key
from reports.figures.labels import label as shortened

MOST_IN_PAIRS = 4  # panels; more go three to a row
TITLE_LETTERS = 26  # on one line
MOST_PANELS = 12
MOST_TICKS = 6
MOST_TICKS_BESIDE = 4  # in a panel that has others beside it


def panel_grid(titles: Sequence[str], sharey: bool = False) -> tuple[Figure, list[Axes]]:
    """Return a figure and its panels, one for each title."""
    columns = min(len(titles), 2) if len(titles) <= MOST_IN_PAIRS else 3
    rows = math.ceil(len(titles) / columns)
    height = 2.7 if rows == 1 else 0.4 + 1.7 * rows
    figure = Figure(figsize=(WIDTH if columns < 3 else WIDEST, height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).flat)
    for ax in axes[len(titles) :]:
        ax.remove()
    for ax, title in zip(axes, titles, strict=False):
        ax.set_title(textwrap.fill(shortened(title), TITLE_LETTERS), fontsize=10)
    return figure, axes[: len(titles)]


def curve_with_bars(
    ax: Axes, x: ArrayLike, y: np.ndarray, ends: np.ndarray | None, label: str, style: Mapping[str, Any]
) -> None:
    """Draw y against x, with bars whose `ends` are an array (low and high, point). Draw nothing if all y are NaN."""
    if np.isnan(y).all():
        return
    lengths = None if ends is None else np.abs(ends - y)
    ax.errorbar(x, y, lengths, label=label, markersize=4, elinewidth=0.8, **style)


def reference_line(ax: Axes, y: float) -> None:
    """Draw a thin horizontal line, such as the value that a curve should have."""
    ax.axhline(y, color="black", linewidth=0.6)


def log_x_axis(ax: Axes, values: Sequence[int]) -> None:
    """Make the x axis logarithmic, with its ticks on these increasing whole numbers."""
    ax.set_xscale("log")
    ax.set_xlim(values[0] / 1.25, values[-1] * 1.25)
    most = MOST_TICKS if len(ax.figure.axes) == 1 else MOST_TICKS_BESIDE
    ticks = values[:: math.ceil(len(values) / most)]
    ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    ax.set_xticks([], minor=True)


def plain_tick_labels(axis: Axis) -> None:
    """Label a logarithmic axis without TeX, which is turned off so that users' labels stay text."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def shared_legend(figure: Figure) -> None:
    """Put one legend above the panels, if they have at least two labels between them."""
    entries: dict[str, Artist] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if len(entries) > 1:
        add_key(figure, entries)
