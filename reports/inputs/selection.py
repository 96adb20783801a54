"""Choosing the columns and the complete observations of a table, for a fit."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from reports.core.errors import InputError
from reports.inputs.body import load_body
from reports.inputs.categories import IDENTIFIER_SHARE, encode_levels
from reports.inputs.levels import Labels, declared_levels
from reports.inputs.names import show
from reports.inputs.numbers import Numbers
from reports.inputs.rows import Column, Rows
from reports.inputs.table import Cells, Table
from reports.inputs.values import Kind, checked_numbers, how_read, read_column

MAX_COUNT = 1e15  # whole numbers are exact in floating point up to here

# What no Western European word has: a symbol among its letters, or nothing but accented letters.
GARBLED = re.compile(r"[^\W\d][£¤¥¦§¨¬¯¸¹³¼¾¿×÷ƒ†‡ˆ‰][^\W\d]|[£¥¯Œ][À-ÿ]|[À-ÿ]{4}|^[^\0-\x7f]{2,}$")


def select(
    table: Table, wanted: Mapping[str, Kind], *, counts: str | None = None, may_lack: Collection[str] = ()
) -> Rows:
    """The observations that are complete in the wanted columns, as numbers and level codes.

    The columns that a row `may_lack` hold NaN where it does. It must still have a value in some wanted column.
    """
    names = _distinct_names(table, [*wanted] if counts is None else [*wanted, counts])
    kinds = dict(zip(names, wanted.values(), strict=False))
    body = load_body(table, names)
    cells = _with_declared_levels(table, body.cells, kinds)
    read = {name: read_column(cells[name], body.numbers[name], kinds[name], table.reading.keep_na) for name in kinds}
    notes = [note for name in kinds if (note := how_read(cells[name], read[name], kinds[name]))]
    weights = None
    if counts is not None:
        read[names[-1]] = counted = _read_counts(cells[names[-1]], body.numbers[names[-1]])
        weights = counted.values
    complete, dropped = _complete_rows(read, kinds, may_lack)
    body.refuse_unclear_rows(complete)
    size: float = len(complete)
    if weights is not None:  # a table of counts may have a level in each row, and that is not an identifier
        size = max(weights[complete].sum(), size / IDENTIFIER_SHARE)

    columns, values = [], {}
    for name in kinds:
        content = read[name]
        if isinstance(content, Labels):
            is_known = content.codes[complete] >= 0
            levels, codes = encode_levels(cells[name], content, complete[is_known], size, kinds[name] == "group")
            values[name] = _with_gaps(codes, is_known)
            _refuse_garbled(table, name, levels)
            columns.append(Column(name, levels))
        else:
            values[name] = content.values if len(complete) == len(body.lines) else content.values[complete]
            columns.append(Column(name, unit=content.unit))
    rows = Rows(
        columns=tuple(columns),
        values=values,
        weights=None if weights is None else weights[complete],
        lines=body.lines[complete],
        read=len(body.lines),
        dropped=dropped,
        notes=(*table.notes, *body.notes, *notes),
    )
    rows = rows if rows.weights is None else _without_zero_counts(rows, rows.weights, names[-1])
    for name in may_lack:
        _require_a_value(name, np.isnan(rows.values[name]))
    return rows


def _with_gaps(codes: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """The codes of the rows that have one, with NaN for the others."""
    if is_known.all():
        return codes
    values = np.full(len(is_known), np.nan)
    values[is_known] = codes
    return values


def _require_a_value(name: str, is_missing: np.ndarray) -> None:
    if is_missing.all():
        raise InputError(f"Column {show(name)} is missing in every row used; fill it in or leave it out.")


def _distinct_names(table: Table, typed: list[str]) -> list[str]:
    if not typed:
        raise InputError("No column was chosen; name at least one.")
    names = [table.resolve(name) for name in typed]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Column {show(twice)} is named twice; give each column one role.")
    return names


def _with_declared_levels(table: Table, cells: dict[str, Cells], kinds: Mapping[str, Kind]) -> dict[str, Cells]:
    declared = {name: levels for name, levels in declared_levels(table).items() if name in cells}
    if numeric := [name for name in declared if kinds.get(name, "number") == "number"]:
        raise InputError(f"--levels names {show(numeric[0])}, which this model uses as a number; leave it out.")
    return cells | {name: replace(cells[name], levels=levels) for name, levels in declared.items()}


def _read_counts(cells: Cells, numbers: Numbers) -> Numbers:
    numbers = checked_numbers(cells, numbers)
    counts = numbers.values
    bad = (counts < 0) | (counts > MAX_COUNT) | (counts > np.floor(counts))
    if bad.any() or numbers.unit:
        first = np.argmax(bad if bad.any() else ~np.isnan(counts))
        raise cells.fault(int(first), "is not a count; --counts needs whole numbers from 0 to 10^15")
    return numbers


def _complete_rows(
    read: dict[str, Numbers | Labels], wanted: Collection[str], may_lack: Collection[str]
) -> tuple[np.ndarray, dict[str, int]]:
    """The positions of the rows to use, and for each column, how many rows were dropped for lack of its value."""
    missing = {name: x.codes < 0 if isinstance(x, Labels) else np.isnan(x.values) for name, x in read.items()}
    is_blank = np.all([missing[name] for name in wanted], axis=0)
    fatal = {name: is_blank if name in may_lack else mask for name, mask in missing.items()}
    dropped = {name: count for name, mask in fatal.items() if (count := int(np.count_nonzero(mask)))}
    complete = ~np.any(list(fatal.values()), axis=0)
    if not complete.any():
        worst = max(dropped, key=dropped.__getitem__)
        raise InputError(
            f"No row is complete: column {show(worst)} is missing in {dropped[worst]:,} of {len(complete):,} rows; "
            "fill it in or leave it out."
        )
    for name in may_lack:
        _require_a_value(name, missing[name][complete])
    return np.flatnonzero(complete), dropped


def _without_zero_counts(rows: Rows, weights: np.ndarray, counts: str) -> Rows:
    """The rows that stand for any observation. The others have already shown that their levels exist."""
    if not weights.any():
        raise InputError(f"Column {show(counts)} is 0 in every complete row; --counts needs a positive count.")
    return rows if weights.all() else rows.take(np.flatnonzero(weights))


def _refuse_garbled(table: Table, name: str, levels: tuple[str, ...]) -> None:
    if table.assumed_encoding and (garbled := next(filter(GARBLED.search, levels), None)):
        raise InputError(
            f"Column {show(name)} holds {show(garbled)} when the file is read as {table.assumed_encoding}; name its "
            "code page with --encoding, such as cp1250, cp1251, gbk or shift_jis, or save it as UTF-8."
        )
