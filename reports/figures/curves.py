"""A regression's mean along one predictor in each panel: both fits with their intervals, over the rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from reports.core.choosing import largest
from reports.figures.labels import label, name_the_ticks
from reports.figures.sheet import BAND, MLE, POINTS, POSTERIOR, Sheet, varied, whiskers

GRID = 100
MOST_LEVELS = 12


class Curve(NamedTuple):
    """What one panel shows. If the predictor has levels, `x` and `grid` hold their codes."""

    name: str
    levels: Sequence[str] | None
    x: np.ndarray  # of the rows
    y: np.ndarray
    grid: np.ndarray
    mle: np.ndarray  # the mean and both ends of its interval, as (3, grid)
    posterior: np.ndarray | None


def grid_for(x: np.ndarray, levels: Sequence[str] | None, points: int = GRID) -> np.ndarray:
    """Where to evaluate the fits: across the range of a number, or at the commonest levels."""
    if not levels:
        return np.linspace(x.min(), x.max(), points)
    return largest(np.bincount(x, minlength=len(levels)), MOST_LEVELS)


def draw(sheet: Sheet, curves: Sequence[Curve], mean_name: str, binary: bool, height: float) -> None:
    """One panel for each curve, on the same vertical scale. `binary` says that each y is 0 or 1."""
    panels = sheet.panels(len(curves), height)
    for axes, curve in zip(panels, curves, strict=True):
        if curve.levels:
            _at_levels(sheet, axes, curve, curve.levels, binary)
        else:
            _along_numbers(sheet, axes, curve, binary)
        axes.set_xlabel(label(curve.name, 70 // len(curves)))
    panels[0].set_ylabel(label(mean_name, 36))
    if len(panels) > 1:
        limits = [limit for axes in panels for limit in axes.get_ylim()]
        for axes in panels:
            axes.set_ylim(min(limits), max(limits))


def _along_numbers(sheet: Sheet, axes: Axes, curve: Curve, binary: bool) -> None:
    _points(axes, curve.x, curve.y, binary)
    if sheet.has_mle(curve.mle):
        axes.plot(curve.grid, curve.mle[0], **MLE)
        axes.plot(curve.grid, curve.mle[1:].T, **varied(MLE, linewidth=0.8))
    if curve.posterior is not None:
        axes.plot(curve.grid, curve.posterior[0], **POSTERIOR)
        axes.fill_between(curve.grid, *curve.posterior[1:], **BAND)
    axes.locator_params("x", nbins=5)


def _at_levels(sheet: Sheet, axes: Axes, curve: Curve, levels: Sequence[str], binary: bool) -> None:
    kept = curve.grid
    places = np.arange(len(kept))
    shown = np.isin(curve.x, kept)
    _points(axes, kept.searchsorted(curve.x[shown]) - 0.16 + _jitter(int(shown.sum()), 0.13), curve.y[shown], binary)
    if sheet.has_mle(curve.mle):
        whiskers(axes, places + 0.1, curve.mle, MLE, upright=True)
    if curve.posterior is not None:
        whiskers(axes, places + 0.25, curve.posterior, POSTERIOR, upright=True)
    name_the_ticks(axes, [levels[k] for k in kept], room=36)
    if len(kept) < len(levels):
        sheet.sentences.append(f"Only {len(kept)} common levels of the {len(levels)} in {curve.name} are drawn.")


def _points(axes: Axes, x: np.ndarray, y: np.ndarray, binary: bool) -> None:
    """Outcomes of 0 and 1 are scattered just outside the range of a probability."""
    if binary:
        y = y + (2 * y - 1) * (0.045 + _jitter(len(y), 0.03, seed=1))
        axes.set_yticks([0, 0.25, 0.5, 0.75, 1])
    axes.plot(x, y, **POINTS)


def _jitter(count: int, half_width: float, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).uniform(-half_width, half_width, count)
