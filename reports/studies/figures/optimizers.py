"""Figures of an optimisers study."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reports.figures.canvas import DATA, MLE, POSTERIOR, PRIOR
from reports.studies.figures.panels import (
    PURPLE,
    Captioned,
    Rows,
    bars,
    numbers,
    panels,
    plain_numbers,
    where,
    with_legend,
)

FLOOR = 1e-8  # smaller shortfalls are drawn here
LINES = [(POSTERIOR, "-"), (MLE, "--"), (PRIOR, "-."), (PURPLE, ":")]


def figures(result: Mapping[str, Any]) -> Captioned:
    if "climbs" in result:
        yield _chances(result), "The chance that the best of so many starts is the best maximum known."
        yield _climbs(result["climbs"]), "Each start's climb, in one replicate. The dashed line is the best maximum."
        return
    for n in result["request"]["sizes"]:
        curves = where(result["curves"], n=n)
        if curves[0]["shortfall"][0] is not None:
            shown = f"At n = {n:,}: the median shortfall of the log-likelihood below its maximum"
            yield _solvers(curves, result["close"]), f"{shown}. Under the thin line, a solver has reached it."
            yield _rates(curves, result["close"]), f"{shown}, for each learning rate."


def _descend(ax: Axes, x: Any, curve: Mapping[str, Any], label: str, look: int) -> None:
    colour, style = LINES[look]
    shortfall = np.array(curve["shortfall"], dtype=float).clip(min=FLOOR)
    last = np.flatnonzero(np.diff(curve["updates"]))[-1] + 2 if np.any(curve["updates"]) else 1
    ax.loglog(x[1:last], shortfall[1:last], color=colour, linestyle=style, label=label)


def _finished(figure: Figure, close: float) -> Figure:
    for ax in figure.axes:
        ax.axhline(close, color="black", linewidth=0.6)
        plain_numbers(ax.xaxis, ax.yaxis)
    figure.axes[0].set_ylabel("shortfall")
    return figure


def _solvers(curves: Rows, close: float) -> Figure:
    figure, axes = panels(["by epoch", "by update", "by time, in seconds"], sharey=True)
    for look, curve in enumerate(where(curves, learning_rate=None)):
        for ax, x in zip(axes, (range(len(curve["updates"])), curve["updates"], curve["seconds"]), strict=True):
            _descend(ax, x, curve, curve["method"], look)
    return with_legend(_finished(figure, close))


def _rates(curves: Rows, close: float) -> Figure:
    figure, axes = panels(["gd, by epoch", "sgd, by epoch"], sharey=True)
    for ax, solver in zip(axes, ("gd", "sgd"), strict=True):
        for look, curve in enumerate(where(curves, method=solver)):
            label = f"rate {curve['learning_rate']:g}" if curve["learning_rate"] else "own rule"
            _descend(ax, range(len(curve["updates"])), curve, label, look)
        ax.legend(fontsize=8, loc="lower left")
    return _finished(figure, close)


def _chances(result: Mapping[str, Any]) -> Figure:
    sizes = result["request"]["sizes"]
    figure, axes = panels([f"n = {n:,}" for n in sizes], sharey=True)
    for ax, n in zip(axes, sizes, strict=True):
        rows = where(result["rows"], n=n)
        starts, chance = numbers(rows, "starts"), numbers(rows, "chance_of_best")
        ax.errorbar(np.log2(starts), chance, bars(rows, "chance_of_best"), color=MLE, marker="o", markersize=4)
        ax.set_xticks(np.log2(starts), [f"{count:.0f}" for count in starts])
        ax.set(xlabel="starts", ylim=(0, 1.05))
    axes[0].set_ylabel("chance of the best")
    return figure


def _climbs(climbs: Rows) -> Figure:
    figure, axes = panels([f"n = {one['n']:,}" for one in climbs])
    for ax, one in zip(axes, climbs, strict=True):
        if one["best"] is not None:
            heights = np.array(one["paths"], dtype=float).T - one["best"]
            ax.plot(heights, color=DATA, linewidth=0.7, alpha=0.6)
            ax.axhline(0, color=MLE, linestyle="--")
            ax.set_yscale("symlog", linthresh=1)
            ax.set_ylim(1.5 * np.nanmin(heights, initial=-1), 1.5 * np.nanmax(heights, initial=0.3))
            plain_numbers(ax.yaxis)
        ax.locator_params(axis="x", integer=True)
        ax.set_xlabel("iteration")
    axes[0].set_ylabel("log-likelihood − best")
    return figure
