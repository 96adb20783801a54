"""A figure's one key, in as many rows as its width calls for."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from rich.cells import cell_len

from reports.figures.labels import LETTER

SAMPLE = 0.42  # inches, for an entry's line and the gaps around it
ROW = 0.22  # inches
SPACING = {"columnspacing": 1.0, "handletextpad": 0.4, "handlelength": 1.7, "labelspacing": 0.3, "borderpad": 0.3}


def add_key(figure: Figure, entries: Mapping[str, Artist]) -> None:
    """Put the key above the panels, and make the figure taller by the key's height."""
    columns = _columns(list(entries), figure.get_figwidth())
    figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=columns, **SPACING)
    figure.set_figheight(figure.get_figheight() + ROW * math.ceil(len(entries) / columns))


def _columns(names: Sequence[str], width: float) -> int:
    """The number of columns that fits the names into `width` inches in the fewest rows."""
    widths = np.array([SAMPLE + LETTER * cell_len(name) for name in names])
    for rows in range(1, len(names)):
        columns = math.ceil(len(names) / rows)
        if sum(column.max() for column in np.array_split(widths, columns)) <= width:
            return columns
    return 1
