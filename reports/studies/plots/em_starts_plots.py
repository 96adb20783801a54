"""Figures of an optimizers study of EM's starts."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reports.figures import grid
from reports.figures.canvas import DATA, MLE, POSTERIOR
from reports.studies.conclusions.em_starts_conclusion import NAMES
from reports.studies.plots import em_maxima_plots
from reports.studies.plots.over_sizes import PURPLE, Captioned, distinct, floats, two_errors
from reports.studies.records.common import StudyPlan
from reports.studies.records.em_starts_records import StartPaths, StartsResults, StartsRow

METHOD_STYLES: dict[str, dict[str, Any]] = {
    "plain EM": {"color": MLE, "linestyle": "--", "marker": "o", "markeredgewidth": 5},
    "accelerated EM": {"color": POSTERIOR, "marker": "s"},
}
ENDING_STYLES: dict[str, dict[str, Any]] = {
    "best": {"color": POSTERIOR, "label": "ends on the best"},
    "poorer": {"color": MLE, "linestyle": "--", "label": "on a poorer maximum"},
    "unfinished": {"color": PURPLE, "linestyle": "-.", "label": "unfinished"},
    "discarded": {"color": DATA, "linestyle": ":", "label": "discarded"},
    "unknown": {"color": DATA},
}


def figures(results: StartsResults, request: StudyPlan) -> Iterator[Captioned]:
    """Yield the maxima, the chance of the best one, and each start's path. A size with no maximum has no panel."""
    if results.maxima:
        yield em_maxima_plots.figure(results.maxima)
    if rows := [row for row in results.rows if row.chance_of_best is not None]:
        yield _chances(rows), "The chance that at least one start ends on the best maximum known, by their number."
    replicates = [replicate for replicate in results.climbs if replicate.best is not None]
    for n in sorted({replicate.n for replicate in replicates}):
        caption = (
            f"At n = {n:,}: the log-likelihood from each start, in one replicate. The thin line is the best maximum."
        )
        yield _paths([replicate for replicate in replicates if replicate.n == n]), caption


def _chances(rows: list[StartsRow]) -> Figure:
    sizes = sorted({row.n for row in rows})
    figure, axes = grid.panel_grid([f"n = {n:,}" for n in sizes], sharey=True)
    for ax, n in zip(axes, sizes, strict=True):
        for method in distinct(row.method for row in rows):
            own = [row for row in rows if row.n == n and row.method == method]
            starts = [row.starts for row in own]
            chances = floats(row.chance_of_best for row in own)
            ends = two_errors(chances, (row.chance_of_best_mcse for row in own)).clip(0, 1)
            grid.curve_with_bars(ax, starts, chances, ends, NAMES[method], METHOD_STYLES[NAMES[method]])
        grid.log_x_axis(ax, starts)
        ax.set(xlabel="starts", ylim=(0, 1.05))
    axes[0].set_ylabel("chance of the best")
    grid.shared_legend(figure)
    return figure


def _paths(replicates: list[StartPaths]) -> Figure:
    titles = [f"{NAMES[replicate.method or 'em']}, n = {replicate.n:,}" for replicate in replicates]
    figure, axes = grid.panel_grid(titles, sharey=True)
    differences = [np.array(replicate.paths, dtype=float) - (replicate.best or 0) for replicate in replicates]
    for ax, replicate, paths in zip(axes, replicates, differences, strict=True):
        _draw_paths(ax, paths, replicate)
    lowest = min(np.nanmin(paths, initial=-1) for paths in differences)
    axes[0].set(ylim=(1.5 * lowest, 1), ylabel="log-likelihood − best")
    grid.shared_legend(figure)
    return figure


def _draw_paths(ax: Axes, paths: np.ndarray, replicate: StartPaths) -> None:
    """Draw the paths (start, iteration), each with a dot at its end."""
    endings: Sequence[str] = replicate.endings or ["unknown" for _ in paths]
    for path, ending in zip(paths, endings, strict=False):
        last = int(np.isfinite(path).sum()) - 1
        marked = [last] if 0 <= last < len(path) - 1 else []
        ax.plot(path, linewidth=1, alpha=0.7, marker="o", markersize=3, markevery=marked, **ENDING_STYLES[ending])
    grid.reference_line(ax, 0)
    ax.set_yscale("symlog", linthresh=1)
    grid.plain_tick_labels(ax.yaxis)
    ax.locator_params(axis="x", integer=True)
    ax.set_xlabel("iteration")
