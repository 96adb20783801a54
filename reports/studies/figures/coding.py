"""Figures of a coding study."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from reports.studies.figures.panels import (
    LOOKS,
    MOST_PANELS,
    Captioned,
    Rows,
    curve,
    distinct,
    over_sizes,
    panels,
    plain_numbers,
    where,
)

CODERS = {"huffman": LOOKS["map"], "mle": LOOKS["mle"], "posterior": LOOKS["posterior"]}
YARDSTICK: dict[str, Any] = {"color": "black", "linewidth": 0.7, "marker": "_"}


def figures(result: Mapping[str, Any]) -> Captioned:
    each_row = [row | {f: row[f] / row["n"] for f in ("bits", "entropy_bits")} for row in result["rows"]]
    extra = [row | {f: row[f] - row["entropy_bits"] for f in ("bits", "marginal_bits")} for row in result["rows"]]
    figure = _curves(each_row, "entropy_bits", "entropy", "bits for each row")
    yield figure, "The whole message's length for each row, beside the entropy."
    figure = _curves(extra, "marginal_bits", "−log₂ marginal likelihood", "bits above the entropy")
    for ax in figure.axes:
        ax.set_yscale("symlog", linthresh=10)
        ax.set_ylim(0, max(ax.get_ylim()[1], 10))
        plain_numbers(ax.yaxis)
    yield figure, "What each message spends beyond the entropy: the price of learning, and Huffman's of whole bits."


def _curves(rows: Rows, yardstick: str, its_name: str, label: str) -> Figure:
    rows = [{**row, "bits_mcse": None} for row in rows]  # it is the error of the length, not of these
    names = distinct(rows, "column")[:MOST_PANELS]
    figure, axes = panels(names)
    for ax, name in zip(axes, names, strict=True):
        for coder, look in CODERS.items():
            curve(ax, where(rows, column=name, method=coder), "bits", coder, **look)
        curve(ax, where(rows, column=name, method="posterior"), yardstick, its_name, **YARDSTICK)
    figure.supylabel(label, fontsize=10)
    return over_sizes(figure, distinct(rows, "n"))
