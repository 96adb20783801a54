"""Closing the empty space in an .xlsx workbook before it is read.

calamine keeps a sheet as the whole rectangle around its cells, so one far-off stray cell would cost gigabytes.
Such a workbook's cells are renumbered, in memory, to leave out the rows and columns that hold nothing.
"""

import io
import re
import zipfile
from typing import NamedTuple

import numpy as np

FILLED_CELL = re.compile(rb'(<(?:\w+:)?c\s[^>]*?\br=")([A-Z]{1,3})(\d{1,7})("[^>]*(?<!/)>)')
FAR_CELL = re.compile(rb' r="(?:[A-Z]{2,3}\d|[A-Z]\d{6})')
CHEAP = 3_000_000  # cells in a rectangle, at 40 bytes each


class Compacted(NamedTuple):
    """A workbook, and the original number, from 0, of each row and column in it. None means that nothing moved."""

    data: bytes
    rows: np.ndarray | None = None
    columns: np.ndarray | None = None

    def row_numbers(self, count: int) -> np.ndarray:
        """The numbers that the user sees beside the first rows."""
        return 1 + (np.arange(count) if self.rows is None else self.rows[:count])

    def rows_between(self, top: int, bottom: int) -> slice:
        if self.rows is None:
            return slice(top, bottom + 1)
        return slice(np.searchsorted(self.rows, top), np.searchsorted(self.rows, bottom, "right"))

    def column_at(self, original: int) -> int | None:
        if self.columns is None:
            return original
        return int(np.searchsorted(self.columns, original)) if original in self.columns else None


def compacted(data: bytes) -> Compacted:
    """The workbook without its empty rows and columns, if those would take much memory, and otherwise as it is."""
    if not data.startswith(b"PK"):
        return Compacted(data)
    archive = zipfile.ZipFile(io.BytesIO(data))
    sheets = [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]
    if not any(FAR_CELL.search(archive.read(name)) for name in sheets):
        return Compacted(data)
    letters, numbers = set(), set()
    for name in sheets:
        for cell in FILLED_CELL.finditer(archive.read(name)):
            letters.add(cell[2])
            numbers.add(int(cell[3]) - 1)
    columns = sorted(map(_column_number, letters))
    rows = sorted(numbers | {number + 1 for number in numbers})  # one empty row of each gap stays
    if not letters or rows[-1] * (columns[-1] + 1) < max(CHEAP, 2 * len(rows) * len(columns)):
        return Compacted(data)
    new_letters = {_column_letters(old): _column_letters(new) for new, old in enumerate(columns)}
    new_numbers = {old + 1: b"%d" % (new + 1) for new, old in enumerate(rows)}

    def renumbered(cell: re.Match[bytes]) -> bytes:
        return cell[1] + new_letters[cell[2]] + new_numbers[int(cell[3])] + cell[4]

    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as copy:
        for name in archive.namelist():
            content = archive.read(name)
            copy.writestr(name, FILLED_CELL.sub(renumbered, content) if name in sheets else content)
    return Compacted(output.getvalue(), np.array(rows), np.array(columns))


def _column_number(letters: bytes) -> int:
    """0 for A, and 26 for AA."""
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def _column_letters(number: int) -> bytes:
    before = _column_letters(number // 26 - 1) if number >= 26 else b""
    return before + bytes([ord("A") + number % 26])
