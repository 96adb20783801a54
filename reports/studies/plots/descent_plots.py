"""Figures of an optimizers study of Newton's method, gradient descent and SGD."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reports.figures import grid
from reports.figures.canvas import MLE, POSTERIOR, PRIOR
from reports.models.descent_report import algorithm_name
from reports.studies.plots.over_sizes import PURPLE, Captioned, floats
from reports.studies.records.common import StudyPlan
from reports.studies.records.descent_records import DescentCurve, DescentResults

LEAST_SHORTFALL = 1e-8  # smaller ones are drawn here
LINES = [(POSTERIOR, "-"), (MLE, "--"), (PRIOR, "-."), (PURPLE, ":")]  # the colour and dashes of a panel's curves


def figures(results: DescentResults, request: StudyPlan) -> Iterator[Captioned]:
    """Yield a figure of the solvers and one of the learning rates, for each size at which there was a maximum."""
    for n in request.sizes:
        curves = [curve for curve in results.curves if curve.n == n]
        if curves[0].shortfall[0] is None:
            continue
        shown = f"At n = {n:,}: how far the log-likelihood is below its maximum, in the median replicate"
        yield (
            _solvers(curves, results.close),
            f"{shown}. A solver under the thin line counts as having reached the maximum.",
        )
        yield _learning_rates(curves, results.close), f"{shown}, for each learning rate."


def _solvers(curves: list[DescentCurve], close: float) -> Figure:
    figure, (by_epoch, by_update, by_time) = grid.panel_grid(
        ["by epoch", "by update", "by time, in seconds"], sharey=True
    )
    without_fixed_rate = [curve for curve in curves if curve.learning_rate is None]
    for curve, line in zip(without_fixed_rate, LINES, strict=False):
        name = algorithm_name(curve.method, None)
        _draw_shortfall(by_epoch, np.arange(len(curve.shortfall)), curve, name, line)
        _draw_shortfall(by_update, floats(curve.updates), curve, name, line)
        _draw_shortfall(by_time, floats(curve.seconds), curve, name, line)
    _label_axes(figure, close)
    grid.shared_legend(figure)
    return figure


def _learning_rates(curves: list[DescentCurve], close: float) -> Figure:
    solvers = ["gd", "sgd"]
    figure, axes = grid.panel_grid(["gradient descent", "stochastic gradient descent (SGD)"], sharey=True)
    figure.set_figheight(4.2)
    for ax, solver in zip(axes, solvers, strict=True):
        own = [curve for curve in curves if curve.method == solver]
        for curve, line in zip(own, LINES, strict=False):
            _draw_shortfall(ax, np.arange(len(curve.shortfall)), curve, _rate_label(curve), line)
        ax.set_xlabel("epoch")
        ax.legend(fontsize=9, loc="lower left")
    _label_axes(figure, close)
    return figure


def _rate_label(curve: DescentCurve) -> str:
    if curve.learning_rate is None:
        return "adaptive"
    kind = "plain" if curve.algorithm else "whitened"  # as in a study of release 0.1.0
    return f"{kind}, rate {curve.learning_rate:g}"


def _draw_shortfall(ax: Axes, x: np.ndarray, curve: DescentCurve, label: str, line: tuple[str, str]) -> None:
    """Draw the epochs in which the solver made an update. That leaves out the start, whose x is zero."""
    colour, dashes = line
    epochs = 1 + np.flatnonzero(np.diff(floats(curve.updates)))
    shortfall = floats(curve.shortfall).clip(min=LEAST_SHORTFALL)
    ax.loglog(x[epochs], shortfall[epochs], color=colour, linestyle=dashes, label=label)


def _label_axes(figure: Figure, close: float) -> None:
    for ax in figure.axes:
        grid.reference_line(ax, close)
        ax.locator_params(axis="x", numticks=4)
        grid.plain_tick_labels(ax.xaxis)
        grid.plain_tick_labels(ax.yaxis)
    figure.axes[0].set_ylabel("shortfall in log-likelihood")
