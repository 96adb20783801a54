"""Rows that look like data and are not: totals at the foot of a table, and its header printed again."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from reports.core.errors import InputError
from reports.inputs.levels import number_label
from reports.inputs.names import fold, show
from reports.inputs.rows import Rows
from reports.inputs.table import Table

TOTAL = r"((grand|sub)[ -]?)?(totals?|totale|totaal|totalt|sum|summe|suma|somme|gesamt|insgesamt)\b.{0,20}"
SUMMARY = re.compile(rf"{TOTAL}|(all|overall|mean|average|avg|mittelwert|moyenne):?")
FOOT = 4  # how many of the last rows may be summaries


@np.errstate(all="ignore")
def refuse_summary_rows(table: Table, rows: Rows, kept: np.ndarray, numbers: dict[str, np.ndarray]) -> None:
    """`numbers` holds the used numeric columns in full, and `kept` the positions in the table of `rows`."""
    foot = kept[kept >= max(len(table) - FOOT, 2)]
    for position, name, label in _summary_labels(table, foot):
        if any(_summarises(column[position], column[:position]) for column in numbers.values()) or (
            not numbers and re.fullmatch(TOTAL, fold(label)) and _is_single(rows, name, label)
        ):
            raise _totals_fault(table.lines[position], name, label)
    if numbers and kept[-1] == len(table) - 1 and _end_in_their_sums(list(numbers.values())):
        name, column = next(iter(numbers.items()))
        raise _totals_fault(table.lines[-1], name, number_label(column[-1]))


def _totals_fault(line: int, name: str, value: str) -> InputError:
    return InputError(
        f"Row {line}, column {show(name)}: {show(value)} marks a row of totals, not data; delete the row."
    )


def _summary_labels(table: Table, foot: np.ndarray) -> Iterator[tuple[int, str, str]]:
    """Cells such as "Total" at either end of the last rows."""
    ends = list(enumerate(table.headings))
    for j, name in ends[:3] + ends[3:][-1:]:
        with suppress(ValueError, TypeError):  # an unused column may hold anything
            column = table.fetch(j)
            for position in foot:
                if isinstance(label := column[position].as_py(), str) and SUMMARY.fullmatch(fold(label)):
                    yield position, name, label.strip()


def _is_single(rows: Rows, name: str, label: str) -> bool:
    """Whether a label is on one row only, unlike a real level called "Total"."""
    levels = rows.column(name).levels if name in rows.values else None
    return levels is None or label not in levels or np.sum(rows.values[name] == levels.index(label)) == 1


def _summarises(value: float, above: np.ndarray) -> bool:
    """Whether a value is the sum (half of it, below subtotals) or the mean of those above, allowing for rounding."""
    above = above[~np.isnan(above)]
    if len(above) < 2:
        return False
    is_mean = abs(value - above.mean()) <= 0.01 * above.std()
    return is_mean or any(abs(value - total) <= 0.005 * abs(total) for total in (above.sum(), above.sum() / 2))


def _end_in_their_sums(columns: list[np.ndarray]) -> bool:
    """With no label to go by, every sum must be exact, and of enough different values to rule out chance."""
    exact = all(x[-1] and abs(x[-1] - np.nansum(x[:-1])) <= 1e-9 * abs(x[-1]) for x in columns)
    return exact and sum(len(np.unique(x[:-1])) for x in columns) > 5


def refuse_repeated_header(table: Table, rows: Rows, kept: np.ndarray) -> None:
    """Files joined end to end repeat their header, which would become a level of every category."""
    name, levels = rows.columns[0].name, rows.columns[0].levels
    if levels is None or name not in levels or len(table.names) == 1:
        return
    position = kept[np.argmax(rows.values[name] == levels.index(name))]
    if all(str(table.fetch(j)[position]).strip() == heading for j, heading in enumerate(table.headings) if heading):
        raise InputError(f"Row {table.lines[position]}, column {show(name)} repeats the header; delete the row.")
