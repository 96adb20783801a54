"""One numeric column: its histogram, under both fitted densities."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from reports.core.parameters import Values
from reports.figures.labels import label
from reports.figures.sheet import BAND, BARS, MLE, POSTERIOR, Sheet, point_style, varied

GRID = 160
MOST_BINS = 50
MOST_MARKED = 30  # rows; a histogram of so few says little, so each is also a point

type Curves = Callable[[Values, np.ndarray], np.ndarray]  # draws and a grid give densities (draw, part, point)


def draw(
    sheet: Sheet, name: str, x: np.ndarray, curves: Curves, centres: np.ndarray | None = None, discrete: bool = False
) -> Axes:
    """The panel, filled. The parts add up to the density. The grid takes in `centres`, so it misses no narrow peak."""
    (axes,) = sheet.panels(1, 2.6)
    is_known = ~np.isnan(x)
    x = x[is_known]
    weights = None if sheet.weights is None else sheet.weights[is_known]
    edges = _edges(x, sheet.size)
    heights = np.histogram(x, edges, weights=weights, density=True)[0]
    axes.stairs(heights, edges, fill=True, **BARS)
    if sheet.size <= MOST_MARKED:
        axes.plot(x, np.zeros(len(x)), **varied(point_style(len(x)), clip_on=False, zorder=5))
    margin = 0.06 * np.ptp(edges)
    grid = np.linspace(edges[0] - margin, edges[-1] + margin, GRID)
    grid = np.union1d(grid, np.r_[x.min(), [] if centres is None else centres[np.isfinite(centres)]])
    grid = np.unique(grid.round()) if discrete else grid
    if sheet.mle and sheet.has_mle(parts := curves(sheet.mle, grid)[0]):
        _lines(axes, grid, parts, MLE)
    what = "probability" if discrete else "density"
    sheet.sentences.append(f"The histogram of {name}" + (f", with the fitted {what}." if sheet.has_fit else "."))
    if sheet.draws:
        drawn = curves(sheet.draws, grid)
        _lines(axes, grid, drawn.mean(axis=0), POSTERIOR)
        axes.fill_between(grid, *sheet.tails(drawn.sum(axis=1)), **BAND)
        sheet.sentences.append(
            f"The posterior's line is the mean over its draws, and the band is its {sheet.percent} credible interval."
        )
    axes.set(xlabel=label(name, 48), ylabel=what, ylim=(0, None))
    return axes


def _lines(axes: Axes, grid: np.ndarray, parts: np.ndarray, style: dict[str, Any]) -> None:
    """Nothing is drawn outside the support, so that the line does not climb its edge."""
    total = parts.sum(axis=0)
    axes.plot(grid, np.where(total > 0, total, np.nan), **style)
    for part in parts if len(parts) > 1 else ():
        axes.plot(grid, np.where(part > 1e-3 * part.max(), part, np.nan), **varied(style, linewidth=0.8))


def _edges(x: np.ndarray, size: int) -> np.ndarray:
    """The edges of Rice's number of bins.

    Rounded data get a whole number of rounding steps in each bin, or the bars would be a comb.
    """
    low, span = x.min(), np.ptp(x)
    bins = int(np.clip(2 * size ** (1 / 3), 5, MOST_BINS))
    steps = (np.unique(x) - low) / span
    step = np.diff(steps).min()
    if step < 0.1 / bins or not np.allclose(steps / step, (steps / step).round(), rtol=0, atol=0.01):
        return np.linspace(low, x.max(), bins + 1)
    width = step * max(round(1 / (bins * step)), 1)
    return low + span * (width * np.arange(np.ceil((1 + step / 2) / width) + 1) - step / 2)
