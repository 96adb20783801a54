"""Finding the header of a sheet or text file, below any titles."""

import re
from collections.abc import Sequence

import numpy as np

from reports.core.errors import InputError
from reports.inputs.body import NO_ROWS
from reports.inputs.dates import DATE
from reports.inputs.missing import MISSING_NUMBER
from reports.inputs.names import listing
from reports.inputs.numbers import UNIT, is_figure

OPENING_ROWS = 100  # the header is among these
DIRECTIVE = re.compile(r"sep=.?|```\w*")  # for Excel, and around text copied from Markdown
YEAR = re.compile(r"(19|20)\d\d")


def find_header(opening: Sequence[Sequence[str]]) -> int:
    """The position of the row of column names: the first that is not a title or a note."""
    rows = {i: [cell.strip() for cell in row] for i, row in enumerate(opening) if "".join(row).strip()}
    if len(rows) < 2:
        raise InputError(NO_ROWS)
    positions = list(rows)
    cells = _without_closing_notes(list(rows.values()))
    width = int(np.quantile([_width(row) for row in cells], 0.75, method="lower"))
    k = 0
    while k + 2 < len(cells) and _is_note(cells[k:], positions[k:], width):
        k += 1
    if _is_data(cells[k], cells[k + 1 :]):
        raise InputError(
            f"Row {positions[k] + 1} holds values ({listing(_filled(cells[k]), 4)}) where column names should be; "
            "add a header row above it."
        )
    return positions[k]


def _without_closing_notes(rows: list[list[str]]) -> list[list[str]]:
    """The rows up to the last that has several cells, if three or more have."""
    several = [k for k, row in enumerate(rows) if len(_filled(row)) > 1]
    return rows[: several[-1] + 1] if len(several) > 2 and not is_figure(rows[-1][0]) else rows


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in row if cell]


def _width(row: list[str]) -> int:
    """The number of columns up to the last filled cell."""
    return max(j for j, cell in enumerate(row, 1) if cell)


def _has_figures(row: list[str]) -> bool:
    return any(is_figure(cell) and not YEAR.fullmatch(cell) for cell in row)


def _could_be_header(row: list[str]) -> bool:
    return not _has_figures(row) and not all(cell in MISSING_NUMBER or is_figure(cell) for cell in row)


def _is_note(rows: list[list[str]], positions: list[int], width: int) -> bool:
    """Whether the first of these rows is text above the table, whose rows are mostly filled up to column `width`."""
    row, filled = rows[0], len(_filled(rows[0]))
    headers = [k for k, other in enumerate(rows[:-1]) if k and _could_be_header(other)]
    if DIRECTIVE.fullmatch(row[0]) or (row[0].startswith("# ") and filled == 1 and headers):
        return True
    if _width(row) < width or 2 * filled < len(_filled(rows[-1])):
        body = next((k for k, other in enumerate(rows) if _width(other) >= width and _has_figures(other)), len(rows))
        return filled == 1 or any(len(_filled(rows[k])) > filled for k in headers if k < body)
    # A row as wide as the table is a note only if it reads like one, or stands apart, and a better header follows.
    remark = any(cell.endswith(":") or re.match(DATE, cell) for cell in row) or row[0].startswith("# ")
    words = " ".join(row).split()
    sentence = width == 1 and len(words) > 1 and not (len(words) == 2 and UNIT.fullmatch(words[1]))
    for k in (k for k in headers if k <= 10 and not any(is_figure(other[0]) for other in rows[:k])):
        apart = positions[k] > positions[k - 1] + 1
        if (remark or sentence or apart) and _heads(rows[k], rows[k + 1 :], sentence and apart) and rows[k] != row:
            return True
    return False


def _heads(row: list[str], below: list[list[str]], of_words: bool) -> bool:
    """Whether a row is names, and not units or values, above numbers or else above repeating words."""
    names = _filled(row)
    if len(names) < len(_filled(below[0])) or any(name in MISSING_NUMBER or UNIT.fullmatch(name) for name in names):
        return False
    return row not in below and (_has_figures(below[0]) or (of_words and below[0] in below[1:]))


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether a would-be header has a number above every column of numbers. Years, and 0, 1, 2…, can be names."""
    figures = [cell for cell in row if is_figure(cell)]
    counting = len(figures) > 2 and figures in [[str(j + first) for j in range(len(figures))] for first in (0, 1)]
    over_numbers = [cell for cell, under in zip(row, below[0], strict=False) if cell and is_figure(under)]
    return _has_figures(row) and not counting and bool(over_numbers) and all(map(is_figure, over_numbers))
