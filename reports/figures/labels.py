"""Text from the user's table, made fit for a figure."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from rich.cells import cell_len, set_cell_size

from reports.core.errors import printable

LETTER = 0.072  # about the width of one, in inches


def label(text: str, most: int = 40) -> str:
    """The text on one line, at most so many letters wide. The middle is cut, since names differ more at their ends."""
    text = printable(text).replace("\n", " ")
    if cell_len(text) <= most:
        return text
    start = set_cell_size(text, most // 2)
    end = set_cell_size(text[::-1], (most - 1) // 2)[::-1]
    return f"{start.rstrip()}…{end.lstrip()}"


def name_the_ticks(axes: Axes, levels: Sequence[str], room: int) -> None:
    """Label the places 0, 1, … of the x axis. The names slant if they need more than `room` letters in all."""
    names = [label(level, 16) for level in levels]
    if len(names) * max(map(len, names)) > room:
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(range(len(names)), names)
    axes.set_xlim(-0.6, len(names) - 0.45)
