"""A mixture's components at each of several local maxima, over the data."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from mle_reference.numerics import normal_densities
from reports.core.numbers import count
from reports.figures import grid
from reports.figures.canvas import MLE, POSTERIOR
from reports.figures.labels import LETTER, label
from reports.figures.normals import ellipse_outlines
from reports.studies.plots.over_sizes import Captioned, floats
from reports.studies.records.em_starts_records import Maxima, Maximum

PALE = "#BBBBBB"
DASHES = ("-", "--", ":", "-.")
LEVEL = 0.95  # of the ellipses


def figure(maxima: Maxima) -> Captioned:
    """Return a panel for each maximum, best first, and the caption."""
    drawn, axes = grid.panel_grid([_title(maximum, maxima.starts) for maximum in maxima.shown], sharey=True)
    draw, meaning = {
        0: (_draw_levels, "A line is one class's probability of each answer, and is thicker for a larger class."),
        1: (_draw_densities, "A curve is one component's density, times its weight."),
        2: (_draw_ellipses, f"An ellipse holds {LEVEL:.0%} of one component, in the first two columns."),
    }[len(maxima.edges)]
    for ax, maximum in zip(axes, maxima.shown, strict=True):
        draw(ax, maxima, maximum, MLE if maximum.below_best else POSTERIOR)
    if maxima.edges:
        drawn.supxlabel(label(maxima.labels[0]), fontsize=10)
        drawn.supylabel(label(maxima.labels[1]) if len(maxima.edges) == 2 else "rows", fontsize=10)
    else:
        drawn.supxlabel("probability", fontsize=10)
        drawn.set_figheight(drawn.get_figheight() * max(1, len(maxima.labels) / 9))
        drawn.set_figwidth(drawn.get_figwidth() + LETTER * max(len(label(name)) for name in maxima.labels))
    caption = f"Where {count(maxima.starts, 'start')} of plain EM end, on {maxima.n:,} real rows."
    if maxima.found > len(maxima.shown):
        caption += f" Of {maxima.found} maxima, these are the best and those most often reached."
    return drawn, f"{caption} A title says how far the log-likelihood is below the best. {meaning}"


def _title(maximum: Maximum, starts: int) -> str:
    distance = f"{maximum.below_best:.3g} lower" if maximum.below_best else "the best"
    return f"{distance}: {maximum.starts} of {starts} starts"


def _draw_densities(ax: Axes, maxima: Maxima, maximum: Maximum, colour: str) -> None:
    edges = np.array(maxima.edges[0])
    ax.stairs(maxima.counts, edges, fill=True, color=PALE)
    x = np.linspace(edges[0], edges[-1], 400)
    means = np.array(maximum.means, dtype=float)
    covariances = np.array(maximum.covariances, dtype=float)
    densities = np.exp(normal_densities.multivariate(x[:, None], means, covariances))
    rows_in_a_bin = maxima.n * (edges[1] - edges[0]) * floats(maximum.weights)[:, None] * densities
    ax.plot(x, rows_in_a_bin.T, color=colour)
    ax.set_ylim(0, 1.3 * max(maxima.counts))


def _draw_ellipses(ax: Axes, maxima: Maxima, maximum: Maximum, colour: str) -> None:
    across, up = (np.convolve(edges, [0.5, 0.5], "valid") for edges in maxima.edges)  # the bins' centres
    counts = np.reshape(maxima.counts, (len(across), len(up)))
    i, j = np.nonzero(counts)
    ax.scatter(across[i], up[j], 16 * counts[i, j] / counts.max(), color="#555555", linewidths=0)
    for outline in ellipse_outlines(
        np.array(maximum.means, dtype=float), np.array(maximum.covariances, dtype=float), LEVEL
    ):
        ax.plot(*outline.T, color=colour)


def _draw_levels(ax: Axes, maxima: Maxima, maximum: Maximum, colour: str) -> None:
    positions = -np.arange(len(maxima.labels))
    for weight, probabilities, dashes in zip(floats(maximum.weights), maximum.means, cycle(DASHES), strict=False):
        ax.plot(floats(probabilities), positions, color=colour, linestyle=dashes, linewidth=0.5 + 4 * weight)
    ax.set_yticks(positions, map(label, maxima.labels), fontsize=9)
    ax.set_xlim(-0.03, 1.03)
