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

from reports.core.counts import rows_holding
from reports.core.numbers import percent
from reports.core.parameters import Values, credible_interval, thinned
from reports.figures import canvas

WIDTH = 7.5  # inches
MOST_POINTS = 700  # in all the panels together
MOST_DRAWS = 400

MLE: dict[str, Any] = {"color": canvas.MLE, "linestyle": (0, (3.5, 3)), "linewidth": 1.8, "zorder": 4}
POSTERIOR: dict[str, Any] = {"color": canvas.POSTERIOR, "linewidth": 1.7, "zorder": 3}
BAND: dict[str, Any] = {"color": canvas.POSTERIOR, "alpha": 0.18, "linewidth": 0, "zorder": 2}
POINTS: dict[str, Any] = {"color": canvas.DATA, "linestyle": "", "marker": "o", "ms": 4, "mew": 0, "alpha": 0.45}
BARS: dict[str, Any] = {"color": "#dddddd", "linewidth": 0, "zorder": 0}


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
        self._rows: list[tuple[list[Axes], float]] = []
        self._shows_mle = False
        self._points = size

    def panels(self, count: int, height: float) -> list[Axes]:
        """The next row of panels, `height` inches tall."""
        row = [self.figure.add_subplot(1, count, j + 1) for j in range(count)]
        self._rows.append((row, height))
        return row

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
        fits = {"maximum likelihood": MLE} if self._shows_mle else {}
        fits |= {"posterior": POSTERIOR} if self.draws else {}
        key = {name: Line2D([], [], **style) for name, style in fits.items()} | self.key
        if key:
            columns = len(key) if sum(cell_len(name) + 7 for name in key) < 112 else 3
            spacing = {"fontsize": 9, "columnspacing": 1.2, "handletextpad": 0.4, "handlelength": 2.2}
            self.figure.legend(key.values(), key, loc="outside upper center", ncols=columns, **spacing)
        self._lay_out()
        return self.figure, " ".join([*self.sentences, *self._remarks()])

    def _lay_out(self) -> None:
        heights = [height for _, height in self._rows]
        columns = math.lcm(*(len(row) for row, _ in self._rows))
        grid = self.figure.add_gridspec(len(heights), columns, height_ratios=heights)
        for i, (row, _) in enumerate(self._rows):
            for j, axes in enumerate(row):
                axes.set_subplotspec(grid[i, j * columns // len(row) : (j + 1) * columns // len(row)])
        self.figure.set_size_inches(WIDTH, sum(heights) + 0.3)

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
