"""Figures of the real data against data simulated from the model."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from reports.core.choosing import largest
from reports.figures.canvas import DATA, MLE
from reports.figures.kernel_density import kernel_density
from reports.figures.labels import label
from reports.figures.panels import Panel, panel, small_axes
from reports.inputs import Column

CURVES = 15
MOST_LEVELS = 10
MOST_CLASSES = 6
BAND = (0.05, 0.95)  # quantiles
ECDF_POINTS = 100
CALIBRATION_SETS = 200


def predictive(outcomes: dict[Column, np.ndarray], colour: str, kind: str) -> list[Panel]:
    """A panel for each column, from arrays (set, row) with the real data first. `kind` is "kde" or "ecdf"."""
    return [
        panel(column.name, _shares(column.levels, sets, colour) if column.levels else _curves(sets, colour, kind))
        for column, sets in outcomes.items()
    ]


def _curves(sets: np.ndarray, colour: str, kind: str) -> Axes:
    """A thick curve for the real data, over a thin one for each of some simulated sets."""
    sets = sets[: CURVES + 1].astype(float)
    if kind == "ecdf":
        axes = small_axes(1.6, y="cumulative")
        low, high = np.quantile(sets[1:], [0.02, 0.98])
        window = min(low, sets[0].min()), max(high, sets[0].max())
        curves = [_distribution_function(values, *window) for values in sets]
        axes.set_ylim(0, 1.03)
        axes.margins(x=0)
    else:
        axes = small_axes(1.6)
        curves = [np.column_stack(kernel_density(values)) for values in sets]
    axes.add_collection(LineCollection(curves[1:], colors=colour, linewidths=0.8, alpha=0.4))
    axes.plot(*curves[0].T, color="black", linewidth=1.6)
    return axes


def _distribution_function(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """The corners (point, 2) of the empirical distribution function, from just below `low` to just above `high`."""
    margin = 0.02 * (high - low)
    grid = np.linspace(low - margin, high + margin, ECDF_POINTS)
    shares = np.sort(values).searchsorted(grid, side="right") / len(values)
    return np.column_stack([grid.repeat(2)[1:], shares.repeat(2)[:-1]])


def _shares(levels: Sequence[str], sets: np.ndarray, colour: str) -> Axes:
    shares = np.array([np.bincount(codes, minlength=len(levels)) for codes in sets.astype(int)]) / sets.shape[1]
    shown = largest(shares[0], MOST_LEVELS)
    which = f" ({len(shown)} commonest of {len(levels):,} levels)" if len(shown) < len(levels) else ""
    axes = small_axes(0.6 + 0.3 * len(shown), f"share of rows{which}")
    y = -np.arange(len(shown))
    axes.hlines(y, *np.quantile(shares[1:, shown], BAND, axis=0), color=colour, linewidth=6, alpha=0.5)
    axes.plot(shares[0, shown], y, "o", color="black", markersize=4)
    for height, level in zip(y, shown, strict=True):
        axes.text(0, height + 0.22, label(levels[level], 40), transform=axes.get_yaxis_transform(), fontsize=8.5)
    axes.set(xlim=(0, None), ylim=(y[-1] - 0.4, 0.8))
    return axes


def residuals(name: str, fitted: np.ndarray, errors: np.ndarray) -> Panel:
    axes = small_axes(1.9, "fitted value", "residual")
    axes.plot(fitted, errors, ".", color=DATA, markersize=5, alpha=0.5, markeredgewidth=0)
    axes.axhline(0, color=MLE, linestyle="--", linewidth=1)
    return panel(f"{name}: least-squares residuals", axes)


def calibration(target: Column, y: np.ndarray, p: np.ndarray, colour: str, rng: np.random.Generator) -> list[Panel]:
    """A reliability diagram of each class against the rest, from its predicted probabilities p (row, class)."""
    classes = target.levels or ()
    shown = [1] if len(classes) == 2 else range(min(len(classes), MOST_CLASSES))
    return [
        panel(f"Calibration of P({target.name} = {classes[k]})", _reliability(y == k, p[:, k], colour, rng))
        for k in shown
    ]


def _reliability(occurred: np.ndarray, p: np.ndarray, colour: str, rng: np.random.Generator) -> Axes:
    """The isotonic regression of the outcomes on p, over a band of the same for outcomes that are simulated from p.

    Rows of equal p are pooled first, or their order in the table would shape the curve.
    """
    from scipy.optimize import isotonic_regression  # slow to import

    forecasts, position, sizes = np.unique(p.clip(0, 1).round(3), return_inverse=True, return_counts=True)
    counts = [np.bincount(position, occurred), *rng.binomial(sizes, forecasts, (CALIBRATION_SETS, len(sizes)))]
    real, *simulated = (isotonic_regression(events / sizes, weights=sizes).x for events in counts)
    low, high = np.quantile(simulated, BAND, axis=0)
    axes = small_axes(2.3, "predicted probability", "observed frequency")
    axes.plot([0, 1], [0, 1], color=DATA, linestyle="--", linewidth=0.8)
    if len(forecasts) > MOST_LEVELS:
        axes.fill_between(forecasts, low, high, color=colour, alpha=0.25, linewidth=0)
        axes.plot(forecasts, real, color="black")
    else:
        axes.vlines(forecasts, low, high, color=colour, alpha=0.4, linewidth=6)
        axes.plot(forecasts, real, "o", color="black", markersize=4)
    return axes
