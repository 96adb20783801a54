"""The rows of a table to predict, encoded as the fitted rows were. Each keeps its place, whatever it lacks."""

from collections.abc import Sequence

import numpy as np

from reports.inputs.body import load_body
from reports.inputs.dates import DAYS
from reports.inputs.levels import LevelIndex, read_labels
from reports.inputs.names import show
from reports.inputs.numbers import Numbers
from reports.inputs.rows import Column, Rows
from reports.inputs.table import Cells, Table
from reports.inputs.values import checked_numbers

UNSEEN = "which the fit never saw"  # how the note on such a level ends

type Causes = dict[int, str]  # why a cell cannot be used, by position


def select_like(table: Table, columns: Sequence[Column]) -> tuple[Rows, Causes]:
    """Every row of a table, encoded as `columns` were for a fit. What cannot be is NaN, with a note by position."""
    names = [table.resolve(column.name) for column in columns]
    body = load_body(table, names, to_predict=True)
    values: dict[str, np.ndarray] = {}
    dropped: dict[str, int] = {}
    notes: dict[int, list[str]] = {}
    for name, column in zip(names, columns, strict=True):
        if column.levels is None:
            values[column.name], causes = _numbers_like(body.cells[name], body.numbers[name], column.unit)
        else:
            values[column.name], causes = _levels_like(body.cells[name], column.levels, table.reading.keep_na)
        for position in np.flatnonzero(np.isnan(values[column.name])).tolist():
            notes.setdefault(position, []).append(f"column {show(column.name)} {causes.get(position, 'is missing')}")
            dropped[column.name] = dropped.get(column.name, 0) + 1
    rows = Rows(tuple(columns), values, None, body.lines, len(body.lines), dropped, (*table.notes, *body.notes))
    return rows, {position: "; ".join(notes[position]) for position in sorted(notes)}


def _numbers_like(cells: Cells, numbers: Numbers, fitted_unit: str) -> tuple[np.ndarray, Causes]:
    numbers = checked_numbers(cells, numbers)
    values = numbers.values
    if not np.isnan(values).all() and not _is_same_scale(numbers, fitted_unit):
        fitted = {"": "plain numbers", DAYS: "dates"}.get(fitted_unit, f"amounts in {fitted_unit}")
        first = int(np.argmax(~np.isnan(values)))
        raise cells.fault(first, f"is unlike the fitted column, which held {fitted}; write it in the same way")
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values), dict.fromkeys(np.flatnonzero(infinite).tolist(), "is infinite")


def _is_same_scale(numbers: Numbers, fitted_unit: str) -> bool:
    """Whether the numbers are surely in the fitted unit. A plain one may be a date's serial number, or 0.12 for 12%."""
    units = {numbers.unit, fitted_unit}
    if len(units) == 1:
        return True
    if "%" in units:
        return not numbers.unit and bool(np.nanmax(np.abs(numbers.values)) > 1)
    return "" in units and DAYS not in units


def _levels_like(cells: Cells, levels: tuple[str, ...], keep_na: bool) -> tuple[np.ndarray, Causes]:
    labels = read_labels(cells, keep_na, levels)
    index = LevelIndex(levels)
    recode = [index.find_label(labels, code) for code in range(len(labels.texts))]
    values = np.array([*recode, None], float)[labels.codes]
    unseen = np.flatnonzero(np.isnan(values) & (labels.codes >= 0)).tolist()
    return values, {i: f"has the level {show(labels.label(labels.codes[i]))}, {UNSEEN}" for i in unseen}
