"""Figures of a coverage study."""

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
    where,
)

BARS = "Means have bars of two Monte Carlo errors each way."
WILSON = "Bars are Wilson's intervals for the share of hits."


def figures(result: Mapping[str, Any]) -> Captioned:
    rows, level = result["rows"], result["request"]["fit"]["level"]
    gaps = result["gaps"] if any(gap["gap"] is not None for gap in result["gaps"]) else []
    of_gap = " The gap is between the MLE and the posterior mean." * bool(gaps)
    yield _overview(result, gaps), f"Over all parameters.{of_gap} {BARS}"
    names, some = distinct(rows, "parameter"), ""
    if len(names) > MOST_PANELS:
        worst = sorted((row for row in rows if row["method"] != "wald"), key=_coverage)
        names = sorted(distinct(worst, "parameter")[:MOST_PANELS], key=names.index)
        some = f" These are the {MOST_PANELS} parameters with the lowest coverage."
    yield _by_parameter(rows, names, "coverage", level), f"How often each interval holds the truth.{some} {WILSON}"
    yield _by_parameter(rows, names, "bias", 0), "Bias: the mean of estimate minus truth, in the data's units."
    yield _by_parameter(rows, names, "rmse"), "Root mean squared error, in the data's units."
    yield _by_parameter(rows, names, "width"), "The mean width of the intervals, in the data's units."


def _coverage(row: Mapping[str, Any]) -> float:
    return 1 if row["coverage"] is None else row["coverage"]


def _overview(result: Mapping[str, Any], gaps: Rows) -> Figure:
    titles = ["mean coverage", "failed replicates", *["gap, in posterior sds"] * bool(gaps)]
    figure, (coverage, failures, *rest) = panels(titles)
    coverage.axhline(result["request"]["fit"]["level"], color="black", linewidth=0.6)
    for method in ("mle", "reported", "wald", "posterior"):
        curve(coverage, where(result["summary"], method=method), "mean_coverage", method, **LOOKS[method])
    for method in ("mle", "posterior"):
        curve(failures, where(result["summary"], method=method), "failures", method, **LOOKS[method])
    for gap in rest:
        curve(gap, gaps, "gap", "_gap", color="black", marker="o")
        gap.set_ylim(bottom=0)
    failures.set_ylim(top=max(failures.get_ylim()[1], 1), bottom=-0.04 * max(failures.get_ylim()[1], 1))
    failures.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return over_sizes(figure, result["request"]["sizes"])


def _by_parameter(rows: Rows, names: list[str], field: str, ideal: float | None = None) -> Figure:
    figure, axes = panels(names, sharey=field == "coverage")
    for ax, name in zip(axes, names, strict=True):
        own = where(rows, parameter=name)
        for method in distinct(own, "method"):
            if method != "wald" or field in ("coverage", "width"):  # its estimate is the MLE
                curve(ax, where(own, method=method), field, method, **LOOKS[method])
        if ideal is None:
            ax.set_ylim(bottom=0)
        else:
            ax.axhline(ideal, color="black", linewidth=0.6)
    figure.supylabel("RMSE" if field == "rmse" else field, fontsize=10)
    return over_sizes(figure, distinct(rows, "n"))
