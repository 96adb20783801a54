"""Figures of answers: both schools' intervals, and a Bayes factor against the width of its prior."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import FixedLocator

from reports.core.answer_records import Answer
from reports.figures.canvas import DATA, MLE, POSTERIOR
from reports.figures.labels import label
from reports.figures.panels import Panel, panel, small_axes


def intervals(title: str, rows: Sequence[Answer], from_zero: bool) -> Panel:
    """Each row's confidence interval, under its credible interval. A robust one that stands beside them is lowest."""
    axes = small_axes(0.5 + 0.5 * len(rows), width=4.4)
    for i, row in enumerate(rows):
        axes.text(0, 0.22 - i, label(row.label, 52), transform=axes.get_yaxis_transform(), fontsize=9)
        axes.axhline(0.5 - i, color="#e4e4e4", linewidth=0.6)
        estimate = row.firth if row.mle is None else row.mle
        marks = [
            (0.07, row.median, row.cri_low, row.cri_high, "o", "-", POSTERIOR),
            (-0.13, estimate, row.ci_low, row.ci_high, "D", "--", MLE),
            (-0.32, None, row.robust_low, row.robust_high, "", "-", "black"),
        ]
        for height, centre, low, high, marker, line, colour in marks:
            if low is not None and high is not None:
                axes.plot([low, high], [height - i] * 2, line, color=colour, linewidth=1.7)
            if centre is not None:
                axes.plot(centre, height - i, marker, color=colour, markersize=5)
    if from_zero:
        axes.axvline(0, color=DATA, linewidth=0.6, linestyle=":", zorder=0)
    axes.set_ylim(0.5 - len(rows), 0.6)
    return panel(title, axes)


def against_width(title: str, widths: np.ndarray, log_factors: Sequence[float | None]) -> Panel:
    """The Bayes factor at each multiple of the prior's width, on logarithmic axes. The dot is the stated prior's."""
    axes = small_axes(2.0, "multiple of the prior's width", "Bayes factor")
    x, y = np.log2(widths), np.array(log_factors, dtype=float) / math.log(10)
    axes.plot(x, y, color=POSTERIOR)
    axes.plot(x[x == 0], y[x == 0], "o", color=POSTERIOR)
    low, high = np.nanmin(y), np.nanmax(y)
    if high > -3 and low < 3:
        axes.axhspan(-math.log10(3), math.log10(3), color="#eeeeee", linewidth=0, zorder=0)
        axes.axhline(0, color=DATA, linewidth=0.6)
        low, high = min(low, -0.6), max(high, 0.6)
    step = max(math.ceil((high - low) / 4), 1)
    powers = range(math.floor(low / step) * step, math.ceil(high / step) * step + 1, step)
    axes.set_ylim(powers[0] - 0.05 * step, powers[-1] + 0.05 * step)
    axes.set_xticks([-3, -1, 0, 1, 3], ["1/8", "1/2", "1", "2", "8"])
    axes.yaxis.set_major_locator(FixedLocator(powers))
    axes.yaxis.set_major_formatter(lambda power, _: as_factor(round(power)))
    return panel(title, axes)


def as_factor(power: int) -> str:
    """A power of ten, as a tick's label."""
    if abs(power) > 2:
        return "10" + str(power).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{10**power}" if power >= 0 else f"1/{10**-power}"
