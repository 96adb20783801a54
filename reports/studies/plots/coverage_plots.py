"""Figures of a coverage study."""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtr

from mle_reference.uncertainty.proportions import wilson
from reports.figures import grid
from reports.studies.plots.over_sizes import STYLES, Captioned, distinct, finish, floats, two_errors
from reports.studies.records.common import StudyPlan
from reports.studies.records.coverage_records import CoverageResults, CoverageRow, MeanGap, MethodSummary

type Curve = tuple[np.ndarray, np.ndarray]  # a value at each size, and the ends of its bar

TWO_ERRORS = ndtr(2) - ndtr(-2)  # the level of an interval that spans two standard errors each way


def figures(results: CoverageResults, request: StudyPlan) -> Iterator[Captioned]:
    """Yield an overview, and then each parameter's coverage, bias, RMSE and width."""
    yield _overview(results, request)

    names = distinct(row.parameter for row in results.rows)
    caption = "How often each interval holds the truth."
    if len(names) > grid.MOST_PANELS:
        lowest = _lowest_coverage_first(results.rows)[: grid.MOST_PANELS]
        names = [name for name in names if name in lowest]
        caption += f" These are the {grid.MOST_PANELS} parameters with the lowest coverage."
    caption += " A bar shows how precisely the replicates measure that share (Wilson's interval)."
    rows = [row for row in results.rows if row.parameter in names]
    estimates = [row for row in rows if row.method not in ("wald", "robust")]  # their estimate is the MLE

    yield _by_parameter(rows, request, "coverage", _coverage, ideal=request.level, sharey=True), caption
    yield (
        _by_parameter(estimates, request, "bias", _bias, ideal=0),
        "Bias: the mean of estimate minus truth, in each parameter's units.",
    )
    yield _by_parameter(estimates, request, "RMSE", _rmse), "Root mean squared error, in each parameter's units."
    yield _by_parameter(rows, request, "width", _width), "The mean width of the intervals, in each parameter's units."


def _lowest_coverage_first(rows: list[CoverageRow]) -> list[str]:
    """Return the parameters in order of their lowest coverage by any method but Wald's."""
    judged = [row for row in rows if row.method != "wald"]
    judged.sort(key=lambda row: 1 if row.coverage is None else row.coverage)
    return distinct(row.parameter for row in judged)


def _overview(results: CoverageResults, request: StudyPlan) -> Captioned:
    has_gaps = any(row.gap is not None for row in results.gaps)
    has_failures = any(row.failures for row in results.summary)
    titles = ["mean coverage", "failed replicates"] if has_failures else ["mean coverage"]
    caption = "Over all parameters."
    if any(row.method == "robust" for row in results.summary):
        caption += " Robust intervals are for the coefficients alone."
    if has_gaps:
        titles.append("gap, in posterior sds")
        caption += " The gap is the distance between the MLE and the posterior mean, in posterior standard deviations."
    figure, axes = grid.panel_grid(titles)
    _draw_mean_coverage(axes[0], results.summary, request.level)
    if has_failures:
        _draw_failures(axes[1], results.summary)
    if has_gaps:
        _draw_gaps(axes[len(titles) - 1], results.gaps)
    return finish(figure, request.sizes), f"{caption} Means have bars of two Monte Carlo errors each way."


def _draw_mean_coverage(ax: Axes, summary: list[MethodSummary], level: float) -> None:
    grid.reference_line(ax, level)
    for method in distinct(row.method for row in summary):
        rows = [row for row in summary if row.method == method]
        coverage = floats(row.mean_coverage for row in rows)
        ends = two_errors(coverage, (row.mean_coverage_mcse for row in rows)).clip(0, 1)
        grid.curve_with_bars(ax, [row.n for row in rows], coverage, ends, method, STYLES[method])


def _draw_failures(ax: Axes, summary: list[MethodSummary]) -> None:
    for method in ("mle", "posterior"):
        rows = [row for row in summary if row.method == method]
        failures = floats(row.failures for row in rows)
        grid.curve_with_bars(ax, [row.n for row in rows], failures, None, method, STYLES[method])
    top = max(ax.get_ylim()[1], 1)
    ax.set_ylim(-0.04 * top, top)
    ax.locator_params(axis="y", integer=True)


def _draw_gaps(ax: Axes, rows: list[MeanGap]) -> None:
    gaps = floats(row.gap for row in rows)
    ends = two_errors(gaps, (row.gap_mcse for row in rows))
    grid.curve_with_bars(ax, [row.n for row in rows], gaps, ends, "", {"color": "black", "marker": "o"})
    ax.set_ylim(bottom=0)


def _by_parameter(
    rows: list[CoverageRow],
    request: StudyPlan,
    label: str,
    measure: Callable[[list[CoverageRow]], Curve],
    ideal: float | None = None,
    sharey: bool = False,
) -> Figure:
    """Return a panel for each parameter, with a curve for each method. With no `ideal` value, the axis starts at 0."""
    names = distinct(row.parameter for row in rows)
    figure, axes = grid.panel_grid(names, sharey)
    for ax, name in zip(axes, names, strict=True):
        for method in distinct(row.method for row in rows):
            own = [row for row in rows if row.parameter == name and row.method == method]
            values, ends = measure(own)
            grid.curve_with_bars(ax, [row.n for row in own], values, ends, method, STYLES[method])
        if ideal is None:
            ax.set_ylim(bottom=0)
        else:
            grid.reference_line(ax, ideal)
    figure.supylabel(label, fontsize=10)
    return finish(figure, request.sizes)


def _coverage(rows: list[CoverageRow]) -> Curve:
    """Return the coverages with Wilson's intervals, since a coverage of 0 or 1 has an estimated error of zero."""
    coverage = floats(row.coverage for row in rows)
    trials = floats(row.trials for row in rows).clip(min=1)
    interval = wilson(coverage, trials, TWO_ERRORS)
    return coverage, np.array([interval.low, interval.high])


def _bias(rows: list[CoverageRow]) -> Curve:
    bias = floats(row.bias for row in rows)
    return bias, two_errors(bias, (row.bias_mcse for row in rows))


def _rmse(rows: list[CoverageRow]) -> Curve:
    rmse = floats(row.rmse for row in rows)
    return rmse, two_errors(rmse, (row.rmse_mcse for row in rows))


def _width(rows: list[CoverageRow]) -> Curve:
    width = floats(row.width for row in rows)
    return width, two_errors(width, (row.width_mcse for row in rows))
