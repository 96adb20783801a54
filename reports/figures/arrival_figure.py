"""Evidence as rows arrive: both intervals, the p-value and the Bayes factor, one above the other against n."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from reports.figures.answer_figures import as_factor
from reports.figures.canvas import DATA, MLE, POSTERIOR, WIDTH
from reports.figures.sheet import BAND

type Columns = Mapping[str, np.ndarray]

LONGEST_LINEAR = 300  # observations, beyond which the axis is logarithmic
WIDEST = 5  # times the last interval's width, for an interval to be kept in view
SMALLEST_P = 1e-6  # a curve runs along the edge beyond these, so that the thresholds stay in view
LARGEST_FACTOR = 1e6
RULE: dict[str, Any] = {"color": DATA, "linewidth": 0.7, "linestyle": ":"}


def draw(columns: Columns, limits: Sequence[float], level: float, threshold: float, stops: Mapping[str, int]) -> Figure:
    """The figure of a series' columns. `limits` are the values that the hypothesis names.

    `stops` has the n at which a rule was first met, under the name of the column that is marked there.
    """
    bayesian = next((name for name in ("log_bayes_factor", "probability") if np.isfinite(columns[name]).any()), None)
    heights = [1.15, 0.8, 0.95] if bayesian else [1.3, 0.9]
    height = sum(heights) + 1.1
    figure = Figure(figsize=(WIDTH, height))
    margins = {"left": 0.2, "right": 0.94, "bottom": 0.5 / height, "top": 1 - 0.35 / height, "hspace": 0.16}
    axes = figure.subplots(len(heights), sharex=True, height_ratios=heights, gridspec_kw=margins)
    _intervals(axes[0], columns, limits, stops.get("median"))
    _p_values(axes[1], columns, 1 - level, stops.get("p_value"))
    if bayesian == "log_bayes_factor":
        _bayes_factors(axes[2], columns, threshold, stops.get(bayesian))
    elif bayesian:
        _probabilities(axes[2], columns, level, stops.get(bayesian))
    for ax in axes:
        ax.yaxis.set_label_coords(-0.215, 0.5)
    _size_axis(axes[-1], columns["n"])
    figure.legend(loc="upper center", ncols=3, columnspacing=1, handlelength=1.5, handletextpad=0.4)
    return figure


def _curve(ax: Axes, n: np.ndarray, y: np.ndarray, colour: str, stop: int | None) -> None:
    low, high = ax.get_ylim()
    ax.plot(n, y.clip(low + 0.01 * (high - low), high - 0.01 * (high - low)), color=colour, linewidth=1.4)
    _mark(ax, n, y, colour, stop)


def _mark(ax: Axes, n: np.ndarray, y: np.ndarray, colour: str, stop: int | None) -> None:
    """Ring the point at which a rule was first met, at the picture's edge if it lies beyond."""
    if stop is not None:
        at = np.clip(y[np.argmax(n == stop)], *ax.get_ylim())
        ax.plot(stop, at, "o", color=colour, markerfacecolor="white", markersize=6, clip_on=False, zorder=5)


def _intervals(ax: Axes, columns: Columns, limits: Sequence[float], stop: int | None) -> None:
    n, ends = columns["n"], _ends(columns)
    widths = np.fmax.reduce(ends) - np.fmin.reduce(ends)
    is_wild = widths > 3 * WIDEST * widths[-1]  # an estimate there would only cross the picture up and down
    ax.plot(n, columns["ci_low"], "--", color=MLE, linewidth=1.2, label="confidence interval")
    ax.plot(n, columns["ci_high"], "--", color=MLE, linewidth=1.2)
    if np.isfinite(columns["median"]).any():
        ax.fill_between(n, columns["cri_low"], columns["cri_high"], label="credible interval", **BAND)
        ax.plot(n, np.where(is_wild, np.nan, columns["median"]), color=POSTERIOR, linewidth=1.2, label="median")
    else:
        ax.plot(n, np.where(is_wild, np.nan, columns["estimate"]), color=MLE, linewidth=1.2, label="estimate")
    for limit in limits:
        ax.axhline(limit, **RULE)
    ax.set_ylim(_range(ends, widths, limits))
    ax.set_ylabel("estimate")
    ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    _mark(ax, n, columns["median"], POSTERIOR, stop)


def _ends(columns: Columns) -> np.ndarray:
    """Both intervals' ends, as (end, look). An infinite one is NaN."""
    ends = np.array([columns[name] for name in ("ci_low", "ci_high", "cri_low", "cri_high")])
    return np.where(np.isfinite(ends), ends, np.nan)


def _range(ends: np.ndarray, widths: np.ndarray, limits: Sequence[float]) -> tuple[float, float]:
    """A range that holds the tested values and the later intervals. The first few would dwarf the rest."""
    shown = np.append(ends[:, widths <= WIDEST * widths[-1]], [*ends[:, -1], *limits])
    low, high = np.nanmin(shown), np.nanmax(shown)
    margin = 0.08 * (high - low) or 1
    return low - margin, high + margin


def _p_values(ax: Axes, columns: Columns, alpha: float, stop: int | None) -> None:
    y = np.log10(columns["p_value"].clip(min=1e-300))
    lowest = math.floor(min(max(np.nanmin(y, initial=0), math.log10(SMALLEST_P)), math.log10(alpha) - 0.3))
    ax.set_ylim(lowest * 1.04, -lowest * 0.04)
    powers = range(0, lowest - 1, -math.ceil(-lowest / 3))
    ax.set_yticks(powers, [f"{10.0**power:g}" if power > -3 else as_factor(power) for power in powers])
    ax.set_ylabel("p-value")
    _threshold(ax, math.log10(alpha), f"{alpha:.6g}")
    _curve(ax, columns["n"], y, MLE, stop)


def _bayes_factors(ax: Axes, columns: Columns, threshold: float, stop: int | None) -> None:
    y, bar, most = columns["log_bayes_factor"] / math.log(10), math.log10(threshold), math.log10(LARGEST_FACTOR)
    low, high = max(np.nanmin(y, initial=-bar), -most) - 0.3, min(np.nanmax(y, initial=bar), most) + 0.3
    ax.set_ylim(low, high)
    step = math.ceil((high - low) / 4)
    powers = range(math.ceil(low / step) * step, math.floor(high) + 1, step)
    ax.set_yticks(powers, list(map(as_factor, powers)))
    ax.set_ylabel("Bayes factor")
    _threshold(ax, bar, f"{threshold:g} against")
    _threshold(ax, -bar, f"{threshold:g} for")
    _curve(ax, columns["n"], y, POSTERIOR, stop)


def _probabilities(ax: Axes, columns: Columns, level: float, stop: int | None) -> None:
    ax.set(ylim=(-0.04, 1.04), yticks=[0, 0.5, 1], ylabel="probability")
    _threshold(ax, level, f"{level:.6g}")
    _curve(ax, columns["n"], columns["probability"], POSTERIOR, stop)


def _threshold(ax: Axes, y: float, text: str) -> None:
    ax.axhline(y, **RULE)
    ax.text(0.005, y, text, transform=ax.get_yaxis_transform(), fontsize=9, color=DATA, va="bottom")


def _size_axis(ax: Axes, n: np.ndarray) -> None:
    if n[-1] > LONGEST_LINEAR and n[-1] > 10 * n[0]:
        ax.set_xscale("log")
        ax.set_xlim(n[0], n[-1] * 1.03)
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if n[-1] < 1000 * n[0] and n[-1] < 30_000 else (1,)))
        ax.xaxis.set_minor_locator(NullLocator())
    else:
        ax.set_xlim(0, n[-1] * 1.01)
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set_xlabel("n, the observations so far")
