"""A regression's mean along one predictor in each panel: both fits with their intervals, over the rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from reports.core.choosing import largest
from reports.figures.labels import label, name_the_ticks
from reports.figures.sheet import (
    BAND,
    LEVEL_WIDTH,
    MLE,
    POSTERIOR,
    ROBUST,
    Sheet,
    blocks,
    point_style,
    varied,
    whiskers,
)

GRID = 100
MOST_LEVELS = 12
SHORT = 0.06  # of a panel's height; a mark would hide most of a shorter interval


class Curve(NamedTuple):
    """What one panel shows. If the predictor has levels, `x` and `grid` hold their codes."""

    name: str
    levels: Sequence[str] | None
    x: np.ndarray  # of the rows
    y: np.ndarray
    grid: np.ndarray
    mle: np.ndarray  # the mean and both ends of its interval, as (3, grid)
    posterior: np.ndarray | None
    robust: np.ndarray | None = None  # the MLE again, with its robust interval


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
            _at_levels(sheet, axes, curve, curve.levels, binary, len(curves))
        else:
            _along_numbers(sheet, axes, curve, binary)
        axes.set_xlabel(label(curve.name, 48 // len(curves)))
        if curve.robust is not None:
            sheet.key["robust interval"] = Line2D([], [], **ROBUST)
    panels[0].set_ylabel(label(mean_name, int(11 * height)))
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
    if curve.robust is not None:
        axes.plot(curve.grid, curve.robust[1:].T, **varied(ROBUST, linewidth=0.8))
    axes.locator_params("x", nbins=4)


def _at_levels(sheet: Sheet, axes: Axes, curve: Curve, levels: Sequence[str], binary: bool, panels: int) -> None:
    kept = curve.grid
    sheet.widen(panels * len(kept) * LEVEL_WIDTH)
    shown = np.isin(curve.x, kept)
    _points(axes, kept.searchsorted(curve.x[shown]) - 0.22 + _jitter(int(shown.sum()), 0.15), curve.y[shown], binary)
    _intervals(sheet, axes, curve, panels)
    name_the_ticks(axes, [levels[k] for k in kept], room=44 // panels)
    if len(kept) < len(levels):
        sheet.sentences.append(f"Only {len(kept)} common levels of the {len(levels)} in {curve.name} are drawn.")


def _intervals(sheet: Sheet, axes: Axes, curve: Curve, panels: int) -> None:
    """Each fit's interval at each level, to the right of the level's points."""
    mle = curve.mle if sheet.has_mle(curve.mle) else None
    fits = [(mle, MLE), (curve.posterior, POSTERIOR), (curve.robust, ROBUST)]
    drawn = [(numbers, style) for numbers, style in fits if numbers is not None]
    is_short = any((high - low < SHORT * axes.dataLim.height).any() for (_, low, high), _ in drawn)
    for k, (numbers, style) in enumerate(drawn):
        places = np.arange(len(curve.grid)) + 0.07 + 0.16 * k
        if is_short:
            blocks(axes, places, numbers, style, width=min(22 / (panels * len(places)), 6))
        else:
            whiskers(axes, places, numbers, style, upright=True)


def _points(axes: Axes, x: np.ndarray, y: np.ndarray, binary: bool) -> None:
    """Outcomes of 0 and 1 are scattered just outside the range of a probability."""
    if binary:
        y = y + (2 * y - 1) * (0.08 + _jitter(len(y), 0.04, seed=1))
        axes.set_yticks([0, 0.5, 1])
    axes.plot(x, y, **point_style(len(x)))


def _jitter(count: int, half_width: float, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).uniform(-half_width, half_width, count)
