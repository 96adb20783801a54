"""Small figures, one for each parameter or column, which the page sets in as many columns as the screen allows.

Titles are the page's own text, so that long labels wrap. Margins are fixed, because a layout pass doubles the cost.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reports.figures.canvas import data_uri

WIDTH = 3.3  # inches


class Panel(NamedTuple):
    title: str
    image: str


def small_axes(height: float = 1.9, x: str = "", y: str | None = None, width: float = WIDTH) -> Axes:
    """The axes of a new small figure, with a label for each. If `y` is None there is no vertical axis."""
    left = 0.2 if y is None else 0.65
    bottom = 0.45 if x else 0.38
    top = 0 if y is None else 0.14
    box = (left / width, bottom / height, 1 - (left + 0.2) / width, 1 - (bottom + top) / height)
    axes = Figure(figsize=(width, height)).add_axes(box)
    axes.tick_params(labelsize=8.5, length=2.5, pad=2)
    axes.ticklabel_format(scilimits=(-3, 6))
    for axis, label in ((axes.xaxis, x), (axes.yaxis, y)):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3))
        axis.get_offset_text().set_fontsize(8)
        axis.set_label_text(label or "", fontsize=9)
        if not label:
            axis.set_label_coords(0, 0)  # or Matplotlib would measure every tick, to place nothing beside them
    axes.yaxis.set_visible(y is not None)
    axes.spines["left"].set_visible(y is not None)
    return axes


def panel(title: str, axes: Any) -> Panel:
    """The finished figure, as an image with a title."""
    axes.set_title("", y=1)  # a given position spares Matplotlib a measurement of every tick
    return Panel(title, data_uri(axes.figure))


def dataset(arrays: Sequence[np.ndarray], *dims: str) -> Any:
    """The arrays as a Dataset for ArviZ. They get our own names, so that no user's label clashes with a dimension."""
    from xarray import Dataset

    coords = {dim: np.arange(size) for dim, size in zip(dims, arrays[0].shape, strict=True)}
    return Dataset({f"v{i}": (dims, array) for i, array in enumerate(arrays)}, coords)


@contextmanager
def arviz_on(axes: Sequence[Axes], data: Any, **aesthetics: Any) -> Iterator[dict[str, Any]]:
    """The keywords that make an ArviZ plot draw each variable of `data` on its own axes, with no pyplot figure."""
    from arviz_plots import PlotCollection
    from xarray import Dataset, DataTree

    targets = Dataset({name: ((), np.array(one, dtype=object)) for name, one in zip(data, axes, strict=True)})
    with warnings.catch_warnings(action="ignore"):  # its advice is for whoever chose the plot, not for the reader
        collection = PlotCollection(data, DataTree.from_dict({"plot": targets}), backend="matplotlib", **aesthetics)
        yield {"plot_collection": collection, "backend": "matplotlib"}
