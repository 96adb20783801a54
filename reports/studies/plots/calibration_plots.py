"""Figures of a calibration study: ArviZ's ECDF plots of the truth's ranks."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from matplotlib.figure import Figure

from reports.figures import grid
from reports.figures.canvas import DATA, MLE, POSTERIOR
from reports.figures.panels import arviz_on, dataset
from reports.studies.plots.over_sizes import Captioned
from reports.studies.records.calibration_records import (
    SAMPLER_NAMES,
    CalibrationResults,
    CalibrationRow,
    SamplerSummary,
    by_p_value,
)
from reports.studies.records.common import StudyPlan

MOST_POINTS = 2000  # each is a vertex in the figure
BAND = 0.99
BAND_SIMULATIONS = 2000


def figures(results: CalibrationResults, request: StudyPlan) -> Iterator[Captioned]:
    """Yield a figure for each size and sampler that was tested."""
    for group in results.summary:
        if group.calibrated is not None:
            yield _sampler_figure(results, group)


def _sampler_figure(results: CalibrationResults, group: SamplerSummary) -> Captioned:
    rows = [row for row in results.rows if row.n == group.n and row.method == group.method]
    ranks = {one.parameter: one.u for one in results.ranks if one.n == group.n and one.method == group.method}
    caption = (
        f"{SAMPLER_NAMES[group.method]} at n = {group.n:,}: the cumulative distribution (ECDF) of the truth's ranks "
        "among the draws, minus that of uniform ranks. "
        f"If the posterior is right, the whole curve stays inside the grey band {BAND:.0%} of the time. "
        "A hump or a dip means that the posterior is biased, and a wave that it is too wide or too narrow. "
        f"Points are marked where a test fails (p < {results.alarm_below:.2g})."
    )
    if len(rows) > grid.MOST_PANELS:
        least = sorted(rows, key=by_p_value)[: grid.MOST_PANELS]
        rows = [row for row in rows if row in least]
        caption += f" These are the {grid.MOST_PANELS} with the smallest p-values."
    if group.ranked > MOST_POINTS:
        caption += f" The first {MOST_POINTS:,} replicates are drawn."
    drawn = [np.array(ranks[row.parameter][:MOST_POINTS]) for row in rows]
    return _ecdfs(rows, drawn, results.alarm_below), caption


@cache
def tolerance_band(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return points from 0 to 1, and the ends of the band there that holds the whole Δ ECDF of `count` uniform ranks.

    It is ArviZ's simultaneous band, after Säilynoja, Bürkner and Vehtari (2022).
    """
    from arviz_stats.ecdf_utils import get_pointwise_confidence_band, simulate_confidence_bands

    points = np.linspace(0, 1, 201)[1:-1]
    pointwise = simulate_confidence_bands(count, 1, points, BAND, BAND_SIMULATIONS, np.random.default_rng(0))
    low, high = get_pointwise_confidence_band(pointwise, count, points)
    return points, low - points, high - points


def _ecdfs(rows: list[CalibrationRow], ranks: list[np.ndarray], alarm_below: float) -> Figure:
    from arviz_plots import plot_ecdf_pit
    from xarray import DataTree

    figure, axes = grid.panel_grid([row.parameter for row in rows])
    data = dataset(ranks, "draw")
    visuals = {
        "ecdf_lines": {"color": POSTERIOR},
        "suspicious_points": {"color": MLE},
        "title": False,
        "xlabel": False,
        "ylabel": False,
        "p_value_text": False,
    }
    with arviz_on(axes, data) as on_our_axes:
        tree = DataTree.from_dict({"prior_sbc": data})
        plot_ecdf_pit(tree, sample_dims=["draw"], envelope_prob=1 - alarm_below, visuals=visuals, **on_our_axes)
    points, low, high = tolerance_band(len(ranks[0]))
    limit = 1.3 * max(high.max(), -low.min())
    for ax, row in zip(axes, rows, strict=True):
        ax.fill_between(points, low, high, color=DATA, alpha=0.25, linewidth=0, zorder=0)
        bottom, top = ax.get_ylim()
        ax.set_ylim(min(bottom, -limit), max(top, limit))
        ax.text(0.03, 0.97, f"p = {row.p_value:.2g}", transform=ax.transAxes, va="top", fontsize=9)
    figure.supxlabel("fractional rank", fontsize=10)
    figure.supylabel("Δ ECDF", fontsize=10)
    return figure
