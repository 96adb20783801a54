"""Figures of a classifiers study."""

from collections.abc import Callable, Iterator
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from msgspec import UNSET

from reports.figures import grid
from reports.figures.canvas import PRIOR
from reports.studies.plots.over_sizes import PURPLE, STYLES, Captioned, distinct, finish, floats, two_errors
from reports.studies.records.classifiers_records import ClassifierResults, ClassifierRow
from reports.studies.records.common import StudyPlan

type DrawMethod = Callable[[Axes, list[ClassifierRow], str], None]  # takes one method's rows, and its name

CLASSIFIER_STYLES: list[dict[str, Any]] = [
    {"color": PRIOR, "linestyle": "-.", "marker": "^"},
    {"color": PURPLE, "linestyle": ":", "marker": "v"},
    {"color": "black", "marker": "o"},
]


def figures(results: ClassifierResults, request: StudyPlan) -> Iterator[Captioned]:
    """Yield the classifiers side by side; then each one's differences in cost, learning curves and failures."""
    caption = "The share of held-out rows that each classifier's posterior gets wrong, with two Monte Carlo errors."
    yield _together(results.rows, request), caption

    if any(row.extra_bits for row in results.rows):
        figure = _by_classifier(results.rows, request, "extra bits for each row", _draw_extra_bits)
        figure.axes[0].set_yscale("symlog", linthresh=0.1)
        grid.plain_tick_labels(figure.axes[0].yaxis)
        yield figure, "The cost beyond the best method's at that size, in the replicates where both have an answer."

    figure = _by_classifier(results.rows, request, "error rate", _draw_error_rate)
    yield figure, "The share of held-out rows that are misclassified. Bars span two Monte Carlo errors each way."

    figure = _by_classifier(results.rows, request, "bits for each row", _draw_bits)
    if any(row.bits for row in results.rows):
        _log_y_axis(figure.axes[0])
    yield (
        figure,
        "The mean cost of a held-out row: −log₂ of the probability given to its class. ∞ marks an infinite one.",
    )

    figure = _by_classifier(results.rows, request, "failed replicates", _draw_failures)
    caption = (
        "Training sets with no answer. The error rates and costs above leave them out, so a method that often fails "
        "looks better there than it is."
    )
    yield figure, caption


def _together(rows: list[ClassifierRow], request: StudyPlan) -> Figure:
    """Return one panel with a learning curve for each classifier. The posterior answers even where the MLE cannot."""
    figure, (ax,) = grid.panel_grid([""])
    for name, style in zip(distinct(row.classifier for row in rows), CLASSIFIER_STYLES, strict=False):
        _draw_error_rates(
            ax, [row for row in rows if row.classifier == name and row.method == "posterior"], name, style
        )
    ax.set_ylabel("error rate")
    return finish(figure, request.sizes, "training rows")


def _by_classifier(rows: list[ClassifierRow], request: StudyPlan, label: str, draw: DrawMethod) -> Figure:
    """Return a panel for each classifier, with a curve for each of its methods."""
    names = distinct(row.classifier for row in rows)
    figure, axes = grid.panel_grid(names, sharey=True)
    for ax, name in zip(axes, names, strict=True):
        own = [row for row in rows if row.classifier == name]
        for method in distinct(row.method for row in own):
            draw(ax, [row for row in own if row.method == method], method)
    axes[0].set_ylabel(label)
    return finish(figure, request.sizes, "training rows")


def _draw_error_rate(ax: Axes, rows: list[ClassifierRow], method: str) -> None:
    _draw_error_rates(ax, rows, method, STYLES[method])


def _draw_error_rates(ax: Axes, rows: list[ClassifierRow], label: str, style: dict[str, Any]) -> None:
    rates = floats(row.error_rate for row in rows)
    ends = two_errors(rates, (row.error_rate_mcse for row in rows)).clip(0, 1)
    grid.curve_with_bars(ax, [row.n for row in rows], rates, ends, label, style)


def _draw_extra_bits(ax: Axes, rows: list[ClassifierRow], method: str) -> None:
    extra = floats(None if row.extra_bits is UNSET else row.extra_bits for row in rows)
    ends = two_errors(extra, (row.extra_bits_mcse or None for row in rows))
    grid.curve_with_bars(ax, [row.n for row in rows], extra, ends, method, STYLES[method])
    _mark_infinities(ax, rows, method)


def _draw_bits(ax: Axes, rows: list[ClassifierRow], method: str) -> None:
    bits = floats(row.bits for row in rows)
    ends = two_errors(bits, (row.bits_mcse for row in rows))
    grid.curve_with_bars(ax, [row.n for row in rows], bits, ends, method, STYLES[method])
    _mark_infinities(ax, rows, method)


def _mark_infinities(ax: Axes, rows: list[ClassifierRow], method: str) -> None:
    colour = STYLES[method]["color"]
    for row in rows:
        if row.infinite:
            ax.text(row.n, 0.98, "∞", transform=ax.get_xaxis_transform(), ha="center", va="top", color=colour, size=14)


def _draw_failures(ax: Axes, rows: list[ClassifierRow], method: str) -> None:
    failures = floats(row.failures for row in rows)
    grid.curve_with_bars(ax, [row.n for row in rows], failures, None, method, STYLES[method])


def _log_y_axis(ax: Axes) -> None:
    ax.set_yscale("log")
    grid.plain_tick_labels(ax.yaxis)
    low, high = ax.get_ylim()
    ax.set_ylim(min(low, high / 10), 2 * high)  # a whole decade, so that some tick has a label
