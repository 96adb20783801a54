"""Finding the table in a sheet or text file, between titles above, notes below and empty rows."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reports.core.errors import InputError
from reports.inputs.names import listing
from reports.inputs.numbers import DATE, MISSING, UNIT, is_figure
from reports.inputs.table import Table

OPENING_ROWS = 100  # the header is among these
NO_ROWS = "The table has no rows of data; it needs a row of column names with values below it."
DIRECTIVE = re.compile(r"sep=.?|```\w*")  # for Excel, and around text copied from Markdown
YEAR = re.compile(r"(19|20)\d\d")
FOOTNOTE = re.compile(
    r"(?i)```|# |\* |©|(source|notes?|exported|generated|printed)\b.*[: ]\s*\S|\(\d+ rows?( affected)?\)"
)


def find_header(opening: Sequence[Sequence[str]]) -> int:
    """The position of the row of column names: the first that is not a title or a note."""
    rows = {i: [cell.strip() for cell in row] for i, row in enumerate(opening) if "".join(row).strip()}
    if len(rows) < 2:
        raise InputError(NO_ROWS)
    positions, cells = list(rows), list(rows.values())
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


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in row if cell]


def _width(row: list[str]) -> int:
    """The number of columns up to the last filled cell."""
    return max(j for j, cell in enumerate(row, 1) if cell)


def _has_figures(row: list[str]) -> bool:
    return any(is_figure(cell) and not YEAR.fullmatch(cell) for cell in row)


def _could_be_header(row: list[str]) -> bool:
    return not _has_figures(row) and not all(cell in MISSING or is_figure(cell) for cell in row)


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
    if len(names) < len(_filled(below[0])) or any(name in MISSING or UNIT.fullmatch(name) for name in names):
        return False
    return row not in below and (_has_figures(below[0]) or (of_words and below[0] in below[1:]))


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether a would-be header has a number above every column of numbers. Years, and 0, 1, 2…, can be names."""
    figures = [cell for cell in row if is_figure(cell)]
    counting = len(figures) > 2 and figures in [[str(j + first) for j in range(len(figures))] for first in (0, 1)]
    over_numbers = [cell for cell, under in zip(row, below[0], strict=False) if cell and is_figure(under)]
    return _has_figures(row) and not counting and bool(over_numbers) and all(map(is_figure, over_numbers))


def table_below(names: Sequence[str], header: int, columns: list[pa.ChunkedArray]) -> Table:
    """The table in the text columns under row number `header`, without its empty rows and footnotes."""
    headings = tuple(name.strip() for name in names)
    empty = _empty_rows(columns)
    if sum(map(bool, headings)) == 1:  # a missing value in the only column looks like an empty row
        written = np.flatnonzero(~empty | columns[0].is_valid().to_numpy())
        kept = np.arange(written[-1] + 1 if len(written) else 0)
    else:
        kept = np.flatnonzero(~empty)
    kept = _without_footnotes(kept, columns, empty)
    unbroken = not len(kept) or kept[-1] == len(kept) - 1
    return Table(headings, lambda j: columns[j][: len(kept)] if unbroken else columns[j].take(kept), kept + header + 1)


def _empty_rows(columns: list[pa.ChunkedArray]) -> np.ndarray:
    empty = np.ones(len(columns[0]), bool)
    for column in columns:
        if empty.any():
            cells = column.filter(empty).fill_null("")
            empty[empty] = pc.equal(pc.utf8_trim(cells, " \t\xa0\x1a"), "").to_numpy()
    return empty


def _without_footnotes(kept: np.ndarray, columns: list[pa.ChunkedArray], empty: np.ndarray) -> np.ndarray:
    """Leave out closing rows that hold one remark in the first column: "Source: …", or any sentence after a gap."""
    end = len(kept)
    for k in range(len(kept) - 1, max(len(kept) - 20, 0), -1):
        first, *rest = [(column[kept[k]].as_py() or "").strip() for column in columns]
        remark = first == "```" or len(first.split()) > 1
        if any(rest) or not remark or pc.sum(pc.equal(columns[0], columns[0][kept[k]])).as_py() > 1:
            break
        if FOOTNOTE.match(first) or (rest and empty[kept[k] - 1]):
            end = k
    while end < len(kept) and end and empty[kept[end - 1]]:
        end -= 1
    return kept[:end]
