"""Figures of an optimizers study of Newton's method, gradient descent and SGD."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reports.figures import grid
from reports.figures.canvas import DATA, MLE, POSTERIOR, PRIOR
from reports.figures.key import add_key
from reports.models.descent_report import algorithm_name
from reports.studies.plots.over_sizes import PURPLE, Captioned, distinct, floats
from reports.studies.records.common import StudyPlan
from reports.studies.records.descent_records import DescentCurve, DescentResults

LEAST_SHORTFALL = 1e-8  # smaller ones are drawn here
# The colour and dashes of a figure's curves
LINES = [(POSTERIOR, "-"), (MLE, "--"), (PRIOR, "-."), (PURPLE, "-"), ("black", ":"), ("#56B4E9", "--"), (DATA, "-.")]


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
    figure, axes = grid.panel_grid(["gradient descent", "SGD"], sharey=True)
    figure.set_figheight(3.1)
    raced = [curve for curve in curves if curve.method in solvers]
    by_rate = sorted(raced, key=lambda curve: curve.learning_rate or 0)
    lines = dict(zip(distinct(map(_rate_label, by_rate)), cycle(LINES)))  # a rate looks the same in both panels
    for ax, solver in zip(axes, solvers, strict=True):
        for curve in raced:
            if curve.method == solver:
                name = _rate_label(curve)
                _draw_shortfall(ax, np.arange(len(curve.shortfall)), curve, name, lines[name])
        ax.set_xlabel("epoch")
    _label_axes(figure, close)
    drawn = {line.get_label(): line for ax in axes for line in ax.lines}
    add_key(figure, {name: drawn[name] for name in lines})
    return figure


def _rate_label(curve: DescentCurve) -> str:
    if curve.learning_rate is None:
        return "adaptive"
    rate = f"rate {curve.learning_rate:g}"
    return rate if curve.algorithm else f"whitened, {rate}"  # as in a study of release 0.1.0


def _draw_shortfall(ax: Axes, x: np.ndarray, curve: DescentCurve, label: str, line: tuple[str, str]) -> None:
    """Draw the epochs in which the solver made an update. That leaves out the start, whose x is zero."""
    colour, dashes = line
    epochs = 1 + np.flatnonzero(np.diff(floats(curve.updates)))
    shortfall = floats(curve.shortfall).clip(min=LEAST_SHORTFALL)
    ax.loglog(x[epochs], shortfall[epochs], color=colour, linestyle=dashes, linewidth=1.3, label=label)


def _label_axes(figure: Figure, close: float) -> None:
    for ax in figure.axes:
        grid.reference_line(ax, close)
        ax.locator_params(axis="x", numticks=4)
        grid.plain_tick_labels(ax.xaxis)
        grid.plain_tick_labels(ax.yaxis)
    figure.supylabel("shortfall in log-likelihood", fontsize=10)
