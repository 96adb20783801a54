"""The used columns of a table, without the rows that are not observations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reports.core.errors import InputError
from reports.inputs.missing import without_codes
from reports.inputs.numbers import Numbers
from reports.inputs.screening.labels import find_labels, find_notes, find_repeated_headers
from reports.inputs.screening.profiles import Sheet, Suspects
from reports.inputs.screening.statistics import find_statistics
from reports.inputs.screening.subtotals import find_subtotals
from reports.inputs.table import Cells, Note, Table

NO_ROWS = "The table has no rows of data; it needs a row of column names with values below it."
WORD_ROWS = (find_repeated_headers, find_labels, find_notes)
COMPUTED_ROWS = (find_statistics, find_subtotals)
MOST_ROUNDS = 12


@dataclass(frozen=True)
class Body:
    cells: dict[str, Cells]
    numbers: dict[str, Numbers]  # each column, as far as it can be read as numbers
    lines: np.ndarray
    notes: list[Note]  # on the rows that were skipped
    unclear: list[Suspects]  # rows that are still here, and may not be observations

    def refuse_unclear_rows(self, used: np.ndarray) -> None:
        """Raise an error if one of the rows at these positions may not be an observation."""
        for suspects in self.unclear:
            if np.isin(suspects.lines, self.lines[used]).any():
                raise InputError(
                    f"{suspects.subject} may be {suspects.what}, not data; delete such rows, or give --keep-rows "
                    "if every row is an observation."
                )


def load_body(table: Table, names: Sequence[str], to_predict: bool = False) -> Body:
    """The named columns. Rows `to_predict` keep their places, so only a sheet's labels and notes go."""
    columns = table.load(names)
    lines = columns[0].lines
    is_empty = _empty_rows(columns)
    kept = np.ones(len(lines), bool)
    if table.is_grid and len(table.names) > 1 and is_empty.any():
        # A row of empty cells may be a row to predict, or hold something in a column that was not loaded.
        is_spacing = len(columns) == len(table.headings) and not to_predict
        kept = ~is_empty if is_spacing else ~np.isin(lines, table.blank_lines())
    columns = [without_codes(cells, table.reading.missing) for cells in columns]
    sheet = Sheet.of(columns, names, is_empty)
    finders = (find_labels, find_notes) if to_predict else (*WORD_ROWS, *COMPUTED_ROWS)
    keeps_all = table.reading.keep_rows or (to_predict and not table.is_grid)
    sheet, skipped, unclear = _screen(sheet, () if keeps_all else finders)
    for suspects in skipped:
        kept[suspects.positions] = False
    if table.is_grid:
        _trim_end(kept, is_empty, columns)
    positions = np.flatnonzero(kept)
    if not len(positions):
        raise InputError(NO_ROWS)
    cells = {cells.name: cells.take(positions) for cells in columns if cells.name in names}
    numbers = {name: sheet.numbers_at(name, positions) for name in names}
    notes = [Note("skipped-rows", _sentence(suspects, to_predict)) for suspects in skipped]
    return Body(cells, numbers, lines if kept.all() else lines[positions], notes, unclear)


def _screen(
    sheet: Sheet, finders: Sequence[Callable[[Sheet], Suspects | None]]
) -> tuple[Sheet, list[Suspects], list[Suspects]]:
    """What is left of the sheet, the rows to skip, and the unclear ones.

    The search starts again after each find, since a grand total only adds up once the subtotals are gone.
    """
    skipped: list[Suspects] = []
    unclear: list[Suspects] = []
    while len(sheet) > 2:
        unclear = []
        for suspects in filter(None, (find(sheet) for find in finders)):
            if suspects.is_certain and len(skipped) < MOST_ROUNDS:
                skipped.append(suspects)
                sheet = sheet.without(suspects.positions)
                break
            unclear.append(suspects)
        else:
            return sheet, skipped, unclear
    return sheet, skipped, []


def _sentence(suspects: Suspects, to_predict: bool) -> str:
    verb = "was" if len(suspects.lines) == 1 else "were"
    way_out = "" if to_predict else " (--keep-rows prevents this)"
    return f"{suspects.subject} {verb} skipped as {suspects.what}{way_out}."


def _empty_rows(columns: list[Cells]) -> np.ndarray:
    is_empty = np.ones(len(columns[0].lines), bool)
    for cells in columns:
        if not is_empty.any():
            break
        data = cells.data if is_empty.all() else cells.data.filter(is_empty)
        if data.type == pa.string():
            is_empty[is_empty] = pc.equal(pc.utf8_trim(data, " \t\xa0\x1a"), "").fill_null(True).to_numpy()
        else:
            is_empty[is_empty] = data.is_null(nan_is_null=True).to_numpy()
    return is_empty


def _trim_end(kept: np.ndarray, is_empty: np.ndarray, columns: list[Cells]) -> None:
    """Leave out the empty rows that close a file. In a file of one column, a written "" is a missing value."""
    is_written = ~is_empty
    if len(columns) == 1:
        is_written |= columns[0].data.is_valid().to_numpy()
    written = np.flatnonzero(kept & is_written)
    kept[written[-1] + 1 if len(written) else 0 :] = False
