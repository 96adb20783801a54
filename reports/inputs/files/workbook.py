"""Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa

from reports.core.errors import InputError
from reports.inputs.decimal_marks import mark_shown
from reports.inputs.files.compaction import Compacted, compacted
from reports.inputs.files.layout import OPENING_ROWS, find_header
from reports.inputs.files.open_document import merged_downwards
from reports.inputs.names import listing, resolve, show
from reports.inputs.table import Cells, Note, Table

type Grid = list[list[Any]]


def read_workbook(data: bytes, sheet: str | int | None) -> Table:
    """The table on the chosen sheet, or else on the first visible one that holds data."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        source = compacted(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.data))
        visible = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
        names = visible if sheet is None else [_sheet_name(sheet, book.sheet_names, visible)]
        grids = ((name, _grid(book, name, source)) for name in names)
        name, grid = next(((name, grid) for name, grid in grids if len(names) == 1 or _holds_data(grid)), ("", []))
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError):
        raise InputError("The file is not a readable workbook; save it as .xlsx or CSV, with no password.") from None
    if not grid:
        raise InputError(f"No table was found; name one of the sheets {listing(book.sheet_names)} with --sheet.")
    others = [other for other in book.sheet_names if other != name]
    choice = f"--sheet can choose {listing(others)}"
    opening = [[_cell_text(value) for value in row] for row in grid[:OPENING_ROWS]]
    header = find_header(opening)
    headings = tuple(cell.strip() for cell in opening[header])
    body = grid[header + 1 :]
    lines = source.row_numbers(len(grid))[header + 1 :]
    has_numbers = any(type(value) in (int, float) for row in body[:OPENING_ROWS] for value in row)
    return Table(
        headings,
        lambda positions: [_cells(headings[j], [row[j] for row in body], lines, has_numbers) for j in positions],
        len(body),
        is_grid=True,
        decimal_marks=tuple(map(mark_shown, zip(*opening[header + 1 :], strict=True))),
        hint=f" (this is sheet {show(name)}; {choice})" if others else "",
        notes=(Note("reading", f"The table is sheet {show(name)}; {choice}."),) if others else (),
    )


def _sheet_name(sheet: str | int, names: list[str], visible: list[str]) -> str:
    """The sheet with this name, or else the visible one with this number."""
    numbered = {str(number): name for number, name in enumerate(visible, 1)} | {name: name for name in names}
    return numbered.get(str(sheet)) or resolve(str(sheet), names, "sheet")


def _grid(book: Any, name: str, source: Compacted) -> Grid:
    """The sheet's values by row. A cell that is merged downwards gives its value to each of its rows."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        merged = merged_downwards(source.data, name)
    grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in merged:
        rows, column = source.rows_between(top, bottom), source.column_at(left)
        block = grid[rows]
        if block and column is not None and column < len(block[0]):
            for row in block[1:]:
                row[column] = block[0][column]
    return grid


def _holds_data(grid: Grid) -> bool:
    """Whether a sheet is more than a few lines of notes."""
    cells = [value for row in grid[:OPENING_ROWS] for value in row if value != ""]
    return len(cells) > 1 and (
        len(grid[0]) > 1 or len({str(value) for value in cells if isinstance(value, str)}) < len(cells)
    )


def _cells(name: str, values: Sequence[Any], lines: np.ndarray, has_numbers: bool) -> Cells:
    """One column. On a sheet that has no cell typed as a number, being typed as text says nothing."""
    types = {type(value) for value in values if value != ""}
    if types and types <= {int, float}:
        numbers = pa.array([None if value == "" else float(value) for value in values], pa.float64())
        return Cells(name, pa.chunked_array([numbers]), lines)
    text = pa.array([_unambiguous_text(value) or None for value in values], pa.string())
    return Cells(name, pa.chunked_array([text]), lines, "text" if types == {str} and has_numbers else None)


def _cell_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _unambiguous_text(value: object) -> str:
    """The cell as text. The number 1.003 gets a fourth decimal, so that its point is not taken for a separator."""
    text = _cell_text(value)
    return f"{text}0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text
