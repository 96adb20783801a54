"""Figures of a classifiers study."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from reports.studies.figures.panels import (
    LOOKS,
    Captioned,
    Rows,
    curve,
    distinct,
    over_sizes,
    panels,
    plain_numbers,
    where,
)


def figures(result: Mapping[str, Any]) -> Captioned:
    rows, bars = result["rows"], "Bars span two Monte Carlo errors each way."
    yield _curves(rows, "error_rate", "error rate"), f"The share of held-out rows that are misclassified. {bars}"
    yield _curves(rows, "bits", "bits for each row"), "The cost of a held-out row's class; ∞ marks an infinite mean."
    yield _curves(rows, "failures", "failed replicates"), "Training sets with no answer, which the curves above omit."


def _curves(rows: Rows, field: str, label: str) -> Figure:
    names = distinct(rows, "classifier")
    figure, axes = panels(names, sharey=True)
    for ax, name in zip(axes, names, strict=True):
        for method in distinct(where(rows, classifier=name), "method"):
            own = where(rows, classifier=name, method=method)
            curve(ax, own, field, method, **LOOKS[method])
            for row in own:
                if field == "bits" and row["infinite"]:
                    top = ax.get_xaxis_transform()
                    ax.text(
                        row["n"], 0.98, "∞", transform=top, ha="center", va="top", color=LOOKS[method]["color"], size=14
                    )
    if field == "bits" and any(row["bits"] for row in rows):
        axes[0].set_yscale("log")
        plain_numbers(axes[0].yaxis)
        low, high = axes[0].get_ylim()
        axes[0].set_ylim(min(low, high / 10), 2 * high)  # a whole decade, so that some tick has a label
    axes[0].set_ylabel(label)
    return over_sizes(figure, distinct(rows, "n"), "training rows")
