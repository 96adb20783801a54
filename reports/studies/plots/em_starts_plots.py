"""Figures of an optimizers study of EM's starts."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from reports.figures import grid
from reports.figures.canvas import DATA, MLE
from reports.studies.plots.over_sizes import Captioned, floats, two_errors
from reports.studies.records.common import StudyPlan
from reports.studies.records.em_starts_records import StartPaths, StartsResults, StartsRow


def figures(results: StartsResults, request: StudyPlan) -> Iterator[Captioned]:
    """Yield the chance of the best maximum against the number of starts, and each start's log-likelihood."""
    yield _chances(results.rows, request.sizes), "The chance that the best of so many starts is the best maximum known."
    yield _paths(results.climbs), "Each start's climb, in one replicate. The dashed line is the best maximum."


def _chances(rows: list[StartsRow], sizes: list[int]) -> Figure:
    figure, axes = grid.panel_grid([f"n = {n:,}" for n in sizes], sharey=True)
    for ax, n in zip(axes, sizes, strict=True):
        own = [row for row in rows if row.n == n]
        starts = [row.starts for row in own]
        chances = floats(row.chance_of_best for row in own)
        ends = two_errors(chances, (row.chance_of_best_mcse for row in own)).clip(0, 1)
        grid.curve_with_bars(ax, starts, chances, ends, "", {"color": MLE, "marker": "o"})
        grid.log_x_axis(ax, starts)
        ax.set(xlabel="starts", ylim=(0, 1.05))
    axes[0].set_ylabel("chance of the best")
    return figure


def _paths(replicates: list[StartPaths]) -> Figure:
    figure, axes = grid.panel_grid([f"n = {replicate.n:,}" for replicate in replicates])
    for ax, replicate in zip(axes, replicates, strict=True):
        if replicate.best is not None:
            differences = np.array(replicate.paths, dtype=float).T - replicate.best
            ax.plot(differences, color=DATA, linewidth=0.7, alpha=0.6)
            ax.axhline(0, color=MLE, linestyle="--")
            ax.set_yscale("symlog", linthresh=1)
            ax.set_ylim(1.5 * np.nanmin(differences, initial=-1), 1.5 * np.nanmax(differences, initial=0.3))
            grid.plain_tick_labels(ax.yaxis)
        ax.locator_params(axis="x", integer=True)
        ax.set_xlabel("iteration")
    axes[0].set_ylabel("log-likelihood − best")
    return figure
