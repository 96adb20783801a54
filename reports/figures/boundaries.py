"""Rows of several classes in the plane of two columns, and the lines where a fit's decision changes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from reports.figures.labels import label
from reports.figures.sheet import Sheet, point_style, varied

# Shades and shapes for classes. Orange and blue are the two fits'.
CLASSES = [("#444444", "o"), ("#009E73", "^"), ("#CC79A7", "s"), ("#B8A000", "D"), ("#999999", "v"), ("#882255", "P")]
MOST_BOUNDED = 12  # classes
GRID = 60


def points(sheet: Sheet, axes: Axes, X: np.ndarray, classes: Sequence[str], y: np.ndarray | None) -> None:
    """Each row of X, an array (row, 2), in the shade and shape of its class y, if those are few enough."""
    style = point_style(len(X))
    if y is None or len(classes) > len(CLASSES):
        axes.plot(*X.T, **style)
        return
    for k, (name, (colour, marker)) in enumerate(zip(classes, CLASSES, strict=False)):
        (marks,) = axes.plot(
            *X[y == k].T, **varied(style, marker=marker, color=colour, alpha=0.9, ms=style["ms"] + 0.7)
        )
        sheet.key[f" {label(name, 16)}" + " " * k] = marks  # the spaces keep names apart that shorten alike


def grid(axes: Axes) -> np.ndarray:
    """Points that cover the axes, as (point, 2)."""
    x, y = np.meshgrid(np.linspace(*axes.get_xlim(), GRID), np.linspace(*axes.get_ylim(), GRID))
    return np.column_stack([x.ravel(), y.ravel()])


def draw(axes: Axes, at: np.ndarray, scores: np.ndarray, style: dict[str, Any]) -> bool:
    """Draw where the class with the highest score changes, and return whether it does anywhere in view.

    `scores` is an array (class, point) for the points `at` of `grid`, with NaN where there is no decision. Each class
    is set against the best of the later ones, where no earlier one beats both, so no line is drawn twice.
    """
    x, y = at.T.reshape(2, GRID, GRID)
    scores = scores.reshape(-1, GRID, GRID)
    line = {
        "colors": style["color"],
        "linestyles": [style.get("linestyle", "-")],
        "linewidths": style["linewidth"],
        "alpha": style.get("alpha"),
        "zorder": style["zorder"],
    }
    drawn = False
    for k in range(len(scores) - 1):
        margin = scores[k] - scores[k + 1 :].max(axis=0)
        shown = np.ma.masked_where((scores.argmax(axis=0) < k) | ~np.isfinite(margin), margin)
        if shown.count() and shown.min() < 0 < shown.max():
            axes.contour(x, y, shown, [0], **line)
            drawn = True
    return drawn
