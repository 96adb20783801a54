"""Figures of a calibration study: ArviZ's ECDF plots of the truth's ranks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from arviz_plots import plot_ecdf_pit
from matplotlib.figure import Figure
from xarray import DataTree

from reports.figures.canvas import MLE, POSTERIOR
from reports.figures.panels import arviz_on, dataset
from reports.studies.figures.panels import MOST_PANELS, Captioned, panels, where
from reports.studies.kinds.calibration import SAMPLERS

MOST_POINTS = 2000  # each is a vertex in the figure


def figures(result: Mapping[str, Any]) -> Captioned:
    for group in result["summary"]:
        if group["calibrated"] is None:
            continue
        which = {"n": group["n"], "method": group["method"]}
        rows = where(result["rows"], **which)
        shown = sorted(sorted(rows, key=lambda row: row["p_value"])[:MOST_PANELS], key=rows.index)
        ranks = {ranked["parameter"]: ranked["u"] for ranked in where(result["ranks"], **which)}
        caption = (
            f"{SAMPLERS[group['method']]} at n = {group['n']:,}: the ECDF of the truth's ranks, minus the uniform's. "
            "A calibrated curve wanders about zero. A hump or a dip means bias, and a wave the wrong width. "
            f"Points are marked where a test fails (p < {result['alarm_below']:.2g})."
        )
        caption += f" These are the {MOST_PANELS} least p-values." * (len(rows) > MOST_PANELS)
        caption += f" The first {MOST_POINTS:,} replicates are drawn." * (group["ranked"] > MOST_POINTS)
        yield _ecdfs(shown, np.array([ranks[row["parameter"]][:MOST_POINTS] for row in shown]), result), caption


def _ecdfs(rows: list[Mapping[str, Any]], ranks: np.ndarray, result: Mapping[str, Any]) -> Figure:
    figure, axes = panels([row["parameter"] for row in rows])
    data, hidden = dataset(list(ranks), "draw"), ("title", "xlabel", "ylabel", "p_value_text")
    visuals = {"ecdf_lines": {"color": POSTERIOR}, "suspicious_points": {"color": MLE}} | dict.fromkeys(hidden, False)
    with arviz_on(axes, data) as on:
        tree = DataTree.from_dict({"prior_sbc": data})
        plot_ecdf_pit(tree, sample_dims=["draw"], envelope_prob=1 - result["alarm_below"], visuals=visuals, **on)
    for ax, row in zip(axes, rows, strict=True):
        ax.text(0.03, 0.97, f"p = {row['p_value']:.2g}", transform=ax.transAxes, va="top", fontsize=9)
    figure.supxlabel("fractional rank", fontsize=10)
    figure.supylabel("Δ ECDF", fontsize=10)
    return figure
