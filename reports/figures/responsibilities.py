"""A mixture's responsibilities: how each row is shared among the components."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from reports.core.choosing import evenly_spaced
from reports.figures.sheet import Sheet, point_style

COLOURS = ["#009E73", "#CC79A7", "#B8A000", "#555555", "#882255", "#88CCAA"]  # orange and blue are the two fits'
MOST_COLUMNS = 50  # evenly spaced rows; more would make the page much larger
SURE = 0.9


def colours(count: int) -> np.ndarray:
    """Red, green and blue for each component."""
    if count <= len(COLOURS):
        return to_rgba_array(COLOURS[:count])[:, :3]
    return colormaps["turbo"](np.linspace(0, 1, count))[:, :3]


def points(axes: Axes, X: np.ndarray, r: np.ndarray) -> None:
    """Each row of X as a point, in the components' colours mixed by its responsibilities, an array (row, component)."""
    area = point_style(len(X))["ms"] ** 2
    axes.scatter(X[:, 0], X[:, 1], c=(r @ colours(r.shape[1])).clip(0, 1), s=area, linewidths=0, alpha=0.9)


def draw(sheet: Sheet, by_fit: dict[str, np.ndarray], names: Sequence[str]) -> None:
    """A panel for each fit's array (row, component), in which each row is a thin column of stacked shares.

    All panels have the rows in one order: by their likeliest component under the first fit, and the surest first.
    If hardly any row is shared, there is only a sentence.
    """
    first = next(iter(by_fit.values()))
    palette = colours(len(names))
    if len(names) <= len(COLOURS):
        for name, colour in zip(names, palette, strict=True):
            sheet.key[name] = Patch(color=colour, alpha=0.8, linewidth=0)
    sure = [np.mean(r.max(axis=1) >= SURE) for r in by_fit.values()]
    verdict = (
        f"{np.floor(100 * sure[0]):.0f}% of the rows drawn belong to one group with a probability of at least {SURE:g}."
    )
    if min(sure) > 1 - 1 / MOST_COLUMNS:  # every column would be of one colour
        sheet.sentences.append(verdict)
        return
    order = np.lexsort((-first.max(axis=1), first.argmax(axis=1)))
    order = order[evenly_spaced(len(order), MOST_COLUMNS)]
    edges = np.linspace(0, 100, len(order) + 1)
    panels = sheet.panels(len(by_fit), 1.5)
    for axes, (title, r) in zip(panels, by_fit.items(), strict=True):
        heights = np.vstack([r[order], r[order[-1]]]).T
        axes.stackplot(edges, heights, colors=palette, step="post", linewidth=0, alpha=0.8)
        axes.set(xlim=(0, 100), ylim=(0, 1), xlabel="% of rows")
        axes.set_title(title, fontsize=10, y=1)
    panels[0].set_ylabel("responsibility")
    which = "Each row" if len(order) == len(first) else f"Each of {len(order)} evenly spaced rows"
    sheet.sentences.append(
        f"In the last panels, the rows are sorted by their likeliest group. {which} is a bar, divided by the "
        f"row's responsibilities: the probability that it came from each group. {verdict}"
    )
