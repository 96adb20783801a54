"""One parameter's prior, likelihood and posterior on one axis, over both intervals."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from reports.core.results import ParameterRow
from reports.figures.canvas import DATA, MLE, POSTERIOR, PRIOR
from reports.figures.kernel_density import kernel_density
from reports.figures.panels import Panel, panel, small_axes

IMPROPER_HEIGHT = 0.2  # of an improper prior at the estimate, where the other curves peak at 1
HIGHEST = 1.6  # a prior that rises above this is cut off
LETTER = 0.0208  # about the width of one in the key, as a share of the axes' width
ROW = 0.13  # the height of each interval's row under the curves


class Curves(NamedTuple):
    """What there is to draw of one parameter. A curve is None if it has no meaning, or is not known."""

    row: ParameterRow
    values: np.ndarray  # rising
    likelihood: np.ndarray | None  # the profile likelihood at each value, over its highest value anywhere
    prior: np.ndarray | None  # the prior density at each
    prior_is_proper: bool
    draws: np.ndarray | None  # from the posterior


def draw(curves: Curves) -> Panel:
    """The posterior and a proper prior are densities on one scale. The likelihood peaks as high as the posterior."""
    row, values = curves.row, curves.values
    axes = small_axes(1.85)
    top = 1.0
    key = {}
    peak = None if curves.draws is None else _posterior(axes, curves.draws.ravel(), values[0], values[-1])
    if curves.prior is not None:
        heights = _prior_heights(curves, curves.prior, peak)
        axes.plot(values, heights, color=PRIOR, linestyle="-.", linewidth=1.5, zorder=4)
        top = float(np.clip(np.nan_to_num(heights).max(), 1, HIGHEST))
        key[PRIOR] = "prior" if curves.prior_is_proper else "prior (improper)"
    if curves.likelihood is not None:
        axes.plot(values, curves.likelihood, color=MLE, linestyle=(0, (3.5, 2)), linewidth=1.7, zorder=5)
        key[MLE] = "likelihood (no peak)" if row.mle is None else "likelihood"
    if peak:
        key[POSTERIOR] = "posterior"
    _key(axes, key)
    bottom = _intervals(axes, row, ROW * top)
    if values[0] < 0 < values[-1]:
        axes.plot([0, 0], [bottom, top], color=DATA, linewidth=0.6, linestyle=":", zorder=0)
    margin = 0.02 * np.ptp(values)
    axes.set(xlim=(values[0] - margin, values[-1] + margin), ylim=(bottom, 1.25 * top))
    return panel(row.name, axes)


def _posterior(axes: Axes, draws: np.ndarray, low: float, high: float) -> float | None:
    """Draw the posterior's density with a peak of 1, and return its real peak. None if too few draws differ."""
    in_view = draws[(draws >= low) & (draws <= high)]
    if len(np.unique(in_view)) <= 10:
        return None
    grid, density = kernel_density(in_view)
    heights = density / density.max()
    axes.fill_between(grid, heights, color=POSTERIOR, alpha=0.18, linewidth=0)
    axes.plot(grid, heights, color=POSTERIOR, linewidth=1.4, zorder=3)
    return density.max() * len(in_view) / len(draws)


def _prior_heights(curves: Curves, density: np.ndarray, posterior_peak: float | None) -> np.ndarray:
    """The prior on the posterior's scale. An improper one has no height of its own, so it is given a low one."""
    if curves.prior_is_proper and posterior_peak:
        heights = density / posterior_peak
    else:
        row = curves.row
        centre = next((value for value in (row.mean, row.mle) if value), np.median(curves.values))
        heights = IMPROPER_HEIGHT * density / np.interp(centre, curves.values, density)
    return np.where(heights <= HIGHEST, heights, np.nan)


def _key(axes: Axes, names: dict[str, str]) -> None:
    """Write each curve's name in its colour, in a line along the top. A legend would take longer to draw."""
    x = 0.0
    for colour, name in names.items():
        axes.text(x, 0.98, f"■ {name}", color=colour, fontsize=8, va="top", transform=axes.transAxes)
        x += LETTER * (len(name) + 4)


def _intervals(axes: Axes, row: ParameterRow, spacing: float) -> float:
    """Draw each interval with its estimate in a row under the curves, and return the height just below the last."""
    diamond: dict[str, Any] = {"marker": "D", "markersize": 5, "mfc": "white" if row.mle is None else MLE}
    intervals = [
        (row.cri_low, row.cri_high, row.mean, POSTERIOR, "-", {"marker": "o", "markersize": 5.5}),
        (row.ci_low, row.ci_high, row.firth if row.mle is None else row.mle, MLE, "--", diamond),
        (row.robust_low, row.robust_high, None, "black", "-", {}),
    ]
    height = 0.0
    for low, high, estimate, colour, line, mark in intervals:
        if low is None and estimate is None:
            continue
        height -= spacing
        if low is not None and high is not None:
            axes.plot([low, high], [height, height], color=colour, linestyle=line, marker="|", linewidth=1.7)
        if estimate is not None:
            axes.plot(estimate, height, color=colour, **mark)
    return height - 0.8 * spacing
