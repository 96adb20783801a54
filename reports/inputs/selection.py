"""Choosing the columns and complete rows of a table, for a fit or for a prediction."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pyarrow as pa

from reports.core.errors import InputError
from reports.inputs.levels import Labels, encode_levels, level_key, read_labels
from reports.inputs.names import show
from reports.inputs.numbers import is_meant_as_numbers, read_numbers, stray_fault
from reports.inputs.rows import Column, Rows
from reports.inputs.table import Cells, Table
from reports.inputs.totals import refuse_repeated_header, refuse_summary_rows

type Kind = Literal["number", "category", "either"]

MAX_COUNT = 1e15  # whole numbers are exact in floating point up to here


def select(table: Table, wanted: Mapping[str, Kind], *, counts: str | None = None, keep_na: bool = False) -> Rows:
    """The rows that are complete in the wanted columns, as numbers and level codes."""
    cells = _distinct_cells(table, [*wanted, *([] if counts is None else [counts])], len(wanted))
    read = {name: _read(cells[name], kind, keep_na) for name, kind in zip(cells, wanted.values(), strict=False)}
    used = list(read)
    weights = None
    if counts is not None:
        weights = read[table.resolve(counts)] = _read_counts(cells[table.resolve(counts)])
    kept, dropped = _complete_rows(read, weights)
    size = len(kept) if weights is None else weights[kept].sum()

    columns, values = [], {}
    for name in used:
        content, levels = read[name], None
        if isinstance(content, Labels):
            levels, values[name] = encode_levels(cells[name], content, kept, size)
        else:
            values[name] = content if len(kept) == len(table) else content[kept]
        columns.append(Column(name, levels))
    rows = Rows(
        tuple(columns), values, None if weights is None else weights[kept], table.lines[kept], len(table), dropped
    )
    refuse_repeated_header(table, rows, kept)
    refuse_summary_rows(table, rows, kept, {name: x for name, x in read.items() if isinstance(x, np.ndarray)})
    return rows


def _distinct_cells(table: Table, names: list[str], variables: int) -> dict[str, Cells]:
    if not variables:
        raise InputError("No column was chosen; name at least one.")
    cells: dict[str, Cells] = {}
    for column in map(table.cells, names):
        if cells.setdefault(column.name, column) is not column:
            raise InputError(f"Column {show(column.name)} is named twice; give each column one role.")
    return cells


def _read(cells: Cells, kind: Kind, keep_na: bool) -> np.ndarray | Labels:
    if kind == "category" or (kind == "either" and (cells.declared_category or pa.types.is_boolean(cells.data.type))):
        return read_labels(cells, keep_na)
    if kind == "number":
        return _finite(cells, _numbers(cells))
    numbers = read_numbers(cells)
    if not len(numbers.stray):
        return _finite(cells, numbers.values)
    if is_meant_as_numbers(cells, numbers):
        raise stray_fault(cells, numbers, " (or name the column in --categorical)")
    return read_labels(cells, keep_na)


def _numbers(cells: Cells) -> np.ndarray:
    numbers = read_numbers(cells)
    if not len(numbers.stray):
        return numbers.values
    labels = read_labels(cells, keep_na=False)
    texts = [text.lower() for text in labels.texts[:20].to_pylist()]
    if len(texts) == len(labels.texts) and set(texts) <= {"true", "false", "", "na"}:
        return np.array([*(text == "true" for text in texts), np.nan])[labels.codes]
    raise stray_fault(cells, numbers)


def _finite(cells: Cells, values: np.ndarray) -> np.ndarray:
    if (infinite := np.isinf(values)).any():
        raise cells.fault(int(infinite.argmax()), "is infinite; correct it or leave the cell empty")
    return values


def _read_counts(cells: Cells) -> np.ndarray:
    counts = _numbers(cells)
    if (bad := (counts < 0) | (counts > MAX_COUNT) | (counts > np.floor(counts))).any():
        raise cells.fault(int(bad.argmax()), "is not a count; --counts needs whole numbers from 0 to 10^15")
    return counts


def _complete_rows(
    read: dict[str, np.ndarray | Labels], weights: np.ndarray | None
) -> tuple[np.ndarray, dict[str, int]]:
    """The positions of the usable rows, and the number of missing cells in each column that has any."""
    missing = {name: x.codes < 0 if isinstance(x, Labels) else np.isnan(x) for name, x in read.items()}
    dropped = {name: count for name, mask in missing.items() if (count := int(np.count_nonzero(mask)))}
    usable = ~np.any(list(missing.values()), axis=0)
    if not usable.any():
        worst = max(dropped, key=dropped.__getitem__)
        raise InputError(
            f"No row is complete: column {show(worst)} is missing in {dropped[worst]:,} of {len(usable):,} rows; "
            "fill it in or leave it out."
        )
    kept = np.flatnonzero(usable if weights is None else usable & (weights > 0))
    if not len(kept):
        raise InputError(f"Column {show(list(read)[-1])} is 0 in every complete row; --counts needs a positive count.")
    return kept, dropped


def select_like(table: Table, columns: Sequence[Column], keep_na: bool = False) -> tuple[Rows, dict[int, str]]:
    """Every row of a table, encoded as `columns` were for a fit. What cannot be is NaN, with a note by position."""
    values: dict[str, np.ndarray] = {}
    dropped: dict[str, int] = {}
    notes: dict[int, list[str]] = {}
    for column in columns:
        cells = table.cells(column.name)
        if column.levels is None:
            values[column.name], causes = _numbers_like(cells)
        else:
            values[column.name], causes = _levels_like(cells, column.levels, keep_na)
        for position in np.flatnonzero(np.isnan(values[column.name])).tolist():
            notes.setdefault(position, []).append(f"column {show(column.name)} {causes.get(position, 'is missing')}")
            dropped[column.name] = dropped.get(column.name, 0) + 1
    rows = Rows(tuple(columns), values, None, table.lines, len(table), dropped)
    return rows, {position: "; ".join(notes[position]) for position in sorted(notes)}


def _numbers_like(cells: Cells) -> tuple[np.ndarray, dict[int, str]]:
    values = _numbers(cells)
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values), dict.fromkeys(np.flatnonzero(infinite).tolist(), "is infinite")


def _levels_like(cells: Cells, levels: tuple[str, ...], keep_na: bool) -> tuple[np.ndarray, dict[int, str]]:
    labels = read_labels(cells, keep_na, levels)
    known = {level_key(level): code for code, level in enumerate(levels)}
    texts = [level_key(text) for text in labels.texts.to_pylist()]
    recode = [known.get(text, known.get(level_key(labels.label(k)), np.nan)) for k, text in enumerate(texts)]
    values = np.array([*recode, np.nan])[labels.codes]
    unseen = np.flatnonzero(np.isnan(values) & (labels.codes >= 0)).tolist()
    return values, {i: f"has the level {show(labels.label(labels.codes[i]))}, which the fit never saw" for i in unseen}
