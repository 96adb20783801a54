"""Figures of a stopping study."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from reports.figures import grid
from reports.figures.canvas import DATA, MLE, POSTERIOR, PRIOR
from reports.studies.plots.over_sizes import PURPLE, Captioned
from reports.studies.records.common import StudyPlan
from reports.studies.records.stopping_records import Rule, StoppingCurve, StoppingResults, StoppingRow

MOST_MARKED = 20  # looks
STYLES: dict[Rule, dict[str, Any]] = {
    "p-at-end": {"color": "black", "linestyle": "", "marker": "D", "zorder": 3},
    "p-any-look": {"color": MLE, "linestyle": "--", "marker": "o", "zorder": 2.5},
    "pocock": {"color": PURPLE, "linestyle": "-.", "marker": "v"},
    "posterior": {"color": POSTERIOR, "linestyle": "-", "marker": "s"},
    "bayes-factor": {"color": PRIOR, "linestyle": "-", "marker": "^"},
    "bayes-factor-or-null": {"color": DATA, "linestyle": ":", "marker": "x"},
}


def figures(results: StoppingResults, request: StudyPlan) -> Iterator[Captioned]:
    """Yield two figures for each size: the claims by each look, and the observations that each rule uses."""
    for n in request.sizes:
        curves = [curve for curve in results.curves if curve.n == n]
        rows = [row for row in results.rows if row.n == n]
        caption = (
            f"Stopping within {n:,} observations. The curves are the shares of replicates that have claimed an effect "
            "by each look, and the thin line is the false alarm rate of one test. Bars span two Monte Carlo errors."
        )
        yield _claims(curves, rows, 1 - request.level), caption
        yield _observations_used(rows), f"The observations that each rule uses, on average, out of at most {n:,}."


def _claims(curves: list[StoppingCurve], rows: list[StoppingRow], alpha: float) -> Figure:
    figure, (alarms, power) = grid.panel_grid(["False alarms (no effect)", "Power (with the effect)"])
    for curve, row in zip(curves, rows, strict=True):
        style = STYLES[curve.method]
        shown = slice(-1, None) if curve.method == "p-at-end" else slice(None)
        marked = None if len(curve.looks) <= MOST_MARKED else [-1]
        panels = ((alarms, curve.false_alarms, row.false_alarms_mcse), (power, curve.power, row.power_mcse))
        for ax, shares, mcse in panels:
            ax.plot(curve.looks[shown], shares[shown], label=curve.method, markersize=3, markevery=marked, **style)
            ax.errorbar(curve.n, shares[-1], 2 * (mcse or 0), color=style["color"], elinewidth=0.8)
    grid.reference_line(alarms, alpha)
    for ax in (alarms, power):
        ax.set(xlabel="observations so far", xlim=(0, None), ylim=(0, None))
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
        ax.locator_params(nbins=4, steps=[1, 2, 2.5, 5, 10])
        ax.locator_params(axis="x", nbins=3)
    power.set_ylim(0, 1.02)
    grid.shared_legend(figure)
    return figure


def _observations_used(rows: list[StoppingRow]) -> Figure:
    figure, (used,) = grid.panel_grid([""])
    heights = -np.arange(len(rows))
    used.barh(heights + 0.18, [row.size_if_null for row in rows], 0.34, color="#bbbbbb", label="no effect")
    used.barh(heights - 0.18, [row.size_if_effect for row in rows], 0.34, color=DATA, label="with the effect")
    used.set_yticks(heights, [row.method for row in rows])
    used.set_xlabel("observations used, on average")
    used.locator_params(axis="x", nbins=3)
    grid.shared_legend(figure)
    return figure
