"""Censored waiting times: the share that last beyond each time, as the data have it and under both fits."""

from collections.abc import Callable

import numpy as np

from reports.core.choosing import evenly_spaced
from reports.core.parameters import Values
from reports.figures.canvas import DATA
from reports.figures.labels import label
from reports.figures.sheet import BAND, MLE, POSTERIOR, Sheet

GRID = 120
MOST_STEPS = 1000
MOST_TICKS = 200

type Lasting = Callable[[Values, np.ndarray], np.ndarray]  # draws and a grid give the shares (draw, point)


def draw(sheet: Sheet, name: str, steps: tuple[np.ndarray, np.ndarray], censored: np.ndarray, lasting: Lasting) -> None:
    """`steps` holds the times and the heights of Kaplan and Meier's curve, and `censored` the times to mark on it."""
    (axes,) = sheet.panels(1, 2.6)
    times, shares = steps
    shown = evenly_spaced(len(times), MOST_STEPS)
    (sheet.key["Kaplan–Meier"],) = axes.step(np.r_[0, times[shown]], np.r_[1, shares[shown]], where="post", color=DATA)
    marked = np.unique(censored)
    if len(marked):
        marked = marked[evenly_spaced(len(marked), MOST_TICKS)]
        (sheet.key["censored"],) = axes.plot(marked, shares[times.searchsorted(marked)], "|", color=DATA, ms=8)
    grid = np.linspace(0, times[-1], GRID)
    if sheet.mle and sheet.has_mle(curve := lasting(sheet.mle, grid)[0]):
        axes.plot(grid, curve, **MLE)
    sheet.sentences.append(
        f"The share of waits that last beyond each value of {name}. "
        "The steps are Kaplan and Meier's estimate, which assumes no model, and the curves are the fitted ones."
    )
    if sheet.draws:
        drawn = lasting(sheet.draws, grid)
        axes.plot(grid, drawn.mean(axis=0), **POSTERIOR)
        axes.fill_between(grid, *sheet.tails(drawn), **BAND)
        sheet.sentences.append(
            f"The posterior's line is the mean over its draws, and the band is its {sheet.percent} credible interval."
        )
    axes.set(xlabel=label(name, 48), ylabel="share still waiting", xlim=(0, None), ylim=(0, 1.03))
