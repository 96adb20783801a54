"""What every picture shares: its panels, its key, the rows and draws that it shows, and the end of its caption."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from rich.cells import cell_len

from mle_reference.hypotheses.coefficients import Coefficients
from reports.core.counts import rows_holding
from reports.core.numbers import percent
from reports.core.parameters import Values, credible_interval, thinned
from reports.figures import canvas
from reports.figures.key import add_key
from reports.figures.labels import LETTER

PANEL_WIDTH = 2.3  # inches, at least
LEVEL_WIDTH = 0.4  # inches, for the intervals of one level or group
MOST_POINTS = 700  # in all the panels together
MOST_DRAWS = 400

MLE: dict[str, Any] = {"color": canvas.MLE, "linestyle": (0, (3.5, 3)), "linewidth": 1.8, "zorder": 4}
POSTERIOR: dict[str, Any] = {"color": canvas.POSTERIOR, "linewidth": 1.7, "zorder": 3}
BAND: dict[str, Any] = {"color": canvas.POSTERIOR, "alpha": 0.18, "linewidth": 0, "zorder": 2}
ROBUST: dict[str, Any] = {"color": "black", "linewidth": 1.2, "zorder": 3}
BARS: dict[str, Any] = {"color": "#d0d0d0", "linewidth": 0, "zorder": 0}


class Sheet:
    """A figure in the making. `mle` is a stack of one draw, so that the same code can draw either fit."""

    def __init__(self, mle: Values, draws: Values | None, level: float, size: int, weights: np.ndarray | None) -> None:
        """`size` is the number of observations, and `weights` says how many each row holds."""
        self.mle: Values = {name: np.asarray(value)[None] for name, value in mle.items()}
        self.draws = thinned(draws, MOST_DRAWS) if draws else None
        self.level = level
        self.percent = percent(level)
        self.size = size
        self.weights = weights
        self.figure = Figure(layout="constrained")
        self.sentences: list[str] = []  # of the caption
        self.key: dict[str, Artist] = {}
        self.mle_name = "maximum likelihood"  # in the key
        self.robust: Coefficients | None = None  # a regression's, if its robust intervals are to be drawn
        self._width = canvas.WIDTH
        self._rows: list[tuple[list[Axes], float]] = []
        self._shows_mle = False
        self._points = size

    def panels(self, count: int, height: float, names: Sequence[str] = ()) -> list[Axes]:
        """The next row of panels, `height` inches tall, with room for `names` on its left."""
        self.widen(count * PANEL_WIDTH + LETTER * max(map(cell_len, names), default=0))
        row = [self.figure.add_subplot(1, count, j + 1) for j in range(count)]
        self._rows.append((row, height))
        return row

    def widen(self, inches: float) -> None:
        """Make the figure at least so wide, or as wide as a figure may be."""
        self._width = min(max(self._width, inches), canvas.WIDEST)

    def sample(self, panels: int = 1) -> np.ndarray:
        """Positions of the rows to draw: one from each of equal stretches of the observations, or all if few."""
        count = self._points = min(self.size, MOST_POINTS // panels)
        observations = (np.arange(count) + np.random.default_rng(0).random(count)) * (self.size / count)
        return rows_holding(observations, self.weights)

    def tails(self, draws: np.ndarray) -> np.ndarray:
        """Both ends of the credible interval, along the first axis."""
        return credible_interval(draws, self.level)

    def has_mle(self, numbers: np.ndarray) -> bool:
        """Whether these numbers from the MLE leave anything to draw. The key and the caption follow the answer."""
        found = bool(np.isfinite(numbers).any())
        self._shows_mle |= found
        return found

    @property
    def has_fit(self) -> bool:
        return self._shows_mle or bool(self.draws)

    def finished(self) -> tuple[Figure, str]:
        """The figure with its key, and its caption."""
        fits = {self.mle_name: MLE} if self._shows_mle else {}
        fits |= {"posterior": POSTERIOR} if self.draws else {}
        key = {name: Line2D([], [], **style) for name, style in fits.items()} | self.key
        self._lay_out()
        if key:
            add_key(self.figure, key)
        return self.figure, " ".join([*self.sentences, *self._remarks()])

    def _lay_out(self) -> None:
        heights = [height for _, height in self._rows]
        columns = math.lcm(*(len(row) for row, _ in self._rows))
        grid = self.figure.add_gridspec(len(heights), columns, height_ratios=heights)
        for i, (row, _) in enumerate(self._rows):
            for j, axes in enumerate(row):
                axes.set_subplotspec(grid[i, j * columns // len(row) : (j + 1) * columns // len(row)])
        self.figure.set_size_inches(self._width, sum(heights) + 0.1)

    def _remarks(self) -> list[str]:
        remarks = []
        if self._points < self.size:
            remarks.append(f"{self._points} of the {self.size:,} observations are drawn.")
        if not self._shows_mle:
            remarks.append("There is no maximum likelihood fit to draw.")
        return remarks


def varied(style: dict[str, Any], **changes: Any) -> dict[str, Any]:
    """The style, with some changes."""
    return style | changes


def point_style(count: int) -> dict[str, Any]:
    """The style of so many points in one panel. The fewer they are, the larger and darker."""
    counts = [20, 150, MOST_POINTS]
    size = float(np.interp(count, counts, [6, 4, 2.8]))
    alpha = float(np.interp(count, counts, [0.9, 0.7, 0.5]))
    return {"color": "#333333", "linestyle": "", "marker": "o", "ms": size, "mew": 0, "alpha": alpha}


def strokes(lines: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Many lines, each (point, 2), as the x and y of one with gaps, which is far quicker to draw."""
    return np.concatenate([part for line in lines for part in (line, np.full((1, 2), np.nan))]).T


def whiskers(axes: Axes, at: np.ndarray, numbers: np.ndarray, style: dict[str, Any], upright: bool) -> None:
    """A mark and an interval at each position, from (centre, low, high). The MLE's marks are hollow."""
    order = slice(None) if upright else slice(None, None, -1)
    ends = np.stack([np.column_stack([at, at]), numbers[1:].T], axis=-1)
    axes.plot(*strokes(ends)[order], **varied(style, linewidth=1.4, linestyle="--" if style is MLE else "-"))
    face = "white" if style is MLE else style["color"]
    axes.plot(*(at, numbers[0])[order], **varied(style, linestyle="", marker="o", ms=4.5, mfc=face))


def blocks(axes: Axes, at: np.ndarray, numbers: np.ndarray, style: dict[str, Any], width: float) -> None:
    """Upright intervals that a mark would hide, as blocks `width` points wide, with a thin line at each centre."""
    ends = np.stack([np.column_stack([at, at]), numbers[1:].T], axis=-1)
    axes.plot(*strokes(ends), **varied(style, linewidth=width, linestyle="-", solid_capstyle="butt"))
    axes.plot(at, numbers[0], **varied(style, linestyle="", marker="_", ms=1.7 * width, mew=0.8))
