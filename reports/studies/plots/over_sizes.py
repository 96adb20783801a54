"""What the studies' figures share: each method's line style, and curves of means over the sample size."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from reports.figures import grid
from reports.figures.canvas import DATA, MLE, POSTERIOR, PRIOR

type Captioned = tuple[Figure, str]

PURPLE = "#CC79A7"  # from the same palette as the others
STYLES: dict[str, dict[str, Any]] = {
    "mle": {"color": MLE, "linestyle": "--", "marker": "o"},
    "reported": {"color": "black", "linestyle": "--", "marker": "d"},
    "wald": {"color": DATA, "linestyle": ":", "marker": "x"},
    "robust": {"color": "#56B4E9", "linestyle": "--", "marker": "D"},
    "firth": {"color": PURPLE, "linestyle": "-.", "marker": "v"},
    "smoothed": {"color": PURPLE, "linestyle": ":", "marker": "P"},
    "reml": {"color": PURPLE, "linestyle": "--", "marker": "*"},
    "map": {"color": PRIOR, "linestyle": "-.", "marker": "^"},
    "posterior": {"color": POSTERIOR, "linestyle": "-", "marker": "s"},
}


def distinct(names: Iterable[str]) -> list[str]:
    """Return each name once, in order of first appearance."""
    return list(dict.fromkeys(names))


def floats(values: Iterable[float | None]) -> np.ndarray:
    """Return the values as an array, with NaN for None."""
    return np.array(list(values), dtype=float)


def two_errors(means: np.ndarray, mcse: Iterable[float | None]) -> np.ndarray:
    """Return the ends of bars that span two Monte Carlo errors each way, as (low and high, point)."""
    half_width = 2 * np.nan_to_num(floats(mcse))
    return np.array([means - half_width, means + half_width])


def finish(figure: Figure, sizes: Sequence[int], label: str = "n") -> Figure:
    """Return the figure with the sample sizes along each panel's x axis, and a legend."""
    for ax in figure.axes:
        if not ax.containers:
            ax.text(0.5, 0.5, "no finite value", transform=ax.transAxes, ha="center", color=DATA)
        grid.log_x_axis(ax, sizes)
    figure.supxlabel(label, fontsize=10)
    grid.shared_legend(figure)
    return figure
