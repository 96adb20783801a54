"""Figures of a coding study."""

from collections.abc import Callable, Iterator

from matplotlib.figure import Figure

from reports.figures import grid
from reports.studies.plots.over_sizes import STYLES, Captioned, distinct, finish, floats
from reports.studies.records.coding_records import CodingResults, CodingRow
from reports.studies.records.common import StudyPlan

type Length = Callable[[CodingRow], float]

CODER_STYLES = {"huffman": STYLES["map"], "mle": STYLES["mle"], "posterior": STYLES["posterior"]}
BOUND_STYLE = {"color": "black", "linewidth": 0.7, "marker": "_"}


def figures(results: CodingResults, request: StudyPlan) -> Iterator[Captioned]:
    """Yield the messages' lengths for each row, and their lengths above the entropy."""
    figure = _by_column(
        results.rows,
        length=lambda row: row.bits / row.n,
        bound=lambda row: row.entropy_bits / row.n,
        bound_name="entropy",
    )
    figure.supylabel("bits for each row", fontsize=10)
    yield finish(figure, request.sizes), "The message's length divided by the number of rows, beside the entropy."

    figure = _by_column(
        results.rows,
        length=lambda row: row.bits - row.entropy_bits,
        bound=lambda row: row.marginal_bits - row.entropy_bits,
        bound_name="−log₂ marginal likelihood",
    )
    figure.supylabel("bits above the entropy", fontsize=10)
    for ax in figure.axes:
        ax.set_yscale("symlog", linthresh=10)
        ax.set_ylim(0, max(ax.get_ylim()[1], 10))
        grid.plain_tick_labels(ax.yaxis)
    caption = (
        "How much longer each message is than the entropy. Every code pays for not knowing the proportions in "
        "advance. Huffman's also pays for giving each row a whole number of bits."
    )
    yield finish(figure, request.sizes), caption


def _by_column(rows: list[CodingRow], length: Length, bound: Length, bound_name: str) -> Figure:
    """Return a panel for each column, with a curve of each coder's `length`, and one of the theoretical `bound`."""
    names = distinct(row.column for row in rows)[: grid.MOST_PANELS]
    figure, axes = grid.panel_grid(names)
    for ax, name in zip(axes, names, strict=True):
        by_coder = {
            coder: [row for row in rows if row.column == name and row.method == coder] for coder in CODER_STYLES
        }
        sizes = [row.n for row in by_coder["posterior"]]
        for coder, style in CODER_STYLES.items():
            grid.curve_with_bars(ax, sizes, floats(map(length, by_coder[coder])), None, coder, style)
        grid.curve_with_bars(ax, sizes, floats(map(bound, by_coder["posterior"])), None, bound_name, BOUND_STYLE)
    return figure
