"""Guesses at which rows are subtotals, and of which groups."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from reports.inputs.screening.coincidence import Figures
from reports.inputs.screening.profiles import MEAN_WORD, TOTAL_WORD, WORD_AMONG_FIGURES, Profile, Sheet

MOST_LABEL_COLUMNS = 8
MOST_LEVELS = 25  # of a column in which any level may be the total of the others
ODD_CELL = 1.5  # digits, for blanks or for labels that occur once


class Sign(NamedTuple):
    """Something that a set of rows share."""

    rows: np.ndarray  # a mask
    weight: float  # in digits
    is_one_label: bool = False
    allows_means: bool = True
    was_searched: bool = False  # whether the rows were picked for adding up


class Groups(NamedTuple):
    """Row rows[i] would summarise the rows members[starts[i]:stops[i]]."""

    rows: np.ndarray
    members: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    def chosen(self, which: np.ndarray | slice) -> "Groups":
        return Groups(self.rows[which], self.members, self.starts[which], self.stops[which])

    def totals(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each group's sum, number of values, and number of values other than 0."""
        offset = self.starts.min()
        terms = values[self.members[offset : self.stops.max()]]
        running = np.zeros((3, len(terms) + 1))
        running[1, 1:] = is_known = ~np.isnan(terms)
        running[0, 1:] = np.where(is_known, terms, 0)
        running[2] = running[0] != 0
        np.cumsum(running, axis=1, out=running)
        sums, sizes, nonzero = running[:, self.stops - offset] - running[:, self.starts - offset]
        return sums, sizes, nonzero


def guesses(sheet: Sheet, figures: list[Figures]) -> Iterator[tuple[Sign, Groups]]:
    for sign, groups in _all_guesses(sheet, figures):
        has_members = groups.stops > groups.starts
        if has_members.any() and (has_members.sum() > 1 or (groups.stops - groups.starts).max() < len(sheet) - 1):
            yield sign, groups.chosen(has_members)


def _all_guesses(sheet: Sheet, figures: list[Figures]) -> Iterator[tuple[Sign, Groups]]:
    labelled = [column for j, column in enumerate(sheet.columns) if j < 2 or len(column.numbers.stray)]
    keys = _key_columns(sheet)
    is_cross_table = len(keys) > 1 and _identify_rows(list(keys.values()))
    for column in labelled[:MOST_LABEL_COLUMNS]:
        others = [codes for other, codes in keys.items() if other is not column]
        for sign in _odd_rows(column):
            yield from ((sign, groups) for groups in _runs(sign.rows))
            for codes in list(keys.values())[:2]:
                yield sign, _run_of_one_label(sign.rows, codes)
                yield from ((sign, groups) for groups in _alike(sign.rows, [codes]))
            yield from ((sign, groups) for groups in _alike(sign.rows, others))
        for sign in _edge_labels(column):
            yield from ((sign, groups) for groups in _runs(sign.rows))
        if column in keys and 1 < (count := len(column.labels)) <= len(sheet) / 3:  # each group's mean, at the end
            sign = Sign(np.arange(len(sheet)) >= len(sheet) - count, sheet.gap_oddness(-count))
            yield from ((sign, groups) for groups in _alike(sign.rows, [keys[column]]))
        if is_cross_table and not column.is_numeric and len(column.labels) <= MOST_LEVELS:
            for code in np.flatnonzero(column.counts > 1):
                sign = Sign(column.codes == code, 0.0, is_one_label=True, allows_means=False)
                yield from ((sign, groups) for groups in _alike(sign.rows, others))
    for column_of_numbers in figures[:3]:
        yield from _running_sums(column_of_numbers.values)


def _odd_rows(column: Profile) -> Iterator[Sign]:
    """The sets of rows that stand out in a column: by a word such as Total, a blank, or a label that occurs once."""
    signs = [Sign(column.is_blank, ODD_CELL)]
    if len(column.numbers.stray):
        signs.append(Sign(column.rows_labelled(column.lacks_figures), WORD_AMONG_FIGURES))
        signs.append(Sign(column.rows_labelled(column.counts[:-1] == 1), ODD_CELL))
        for weight in (TOTAL_WORD, MEAN_WORD):
            has_word = column.word_weights == weight
            signs.append(Sign(column.rows_labelled(has_word), weight, is_one_label=has_word.sum() == 1))
    return (sign for sign in signs if 0 < np.count_nonzero(sign.rows) <= 0.6 * len(sign.rows))


def _edge_labels(column: Profile) -> Iterator[Sign]:
    """The rows that have the label of one of the first or last rows, where it never follows itself."""
    if not len(column.numbers.stray):
        return
    codes = column.codes
    is_isolated = column.counts > 1
    is_isolated[codes[1:-1][codes[1:-1] == codes[:-2]]] = False
    for code in dict.fromkeys([*codes[-2:], *codes[:2]]):
        if is_isolated[code] and column.counts[code] <= len(codes) / 3 + 1:
            yield Sign(codes == code, 0.0, is_one_label=True)
    for size in range(2, 7):  # Mean, SD and N below each group
        block = codes[-size:]
        recurs = is_isolated[block].all() and np.ptp(column.counts[block]) == 0 and len(set(block)) == size
        if recurs and column.counts[block].sum() < len(codes) / 2:
            yield Sign(np.isin(codes, block), ODD_CELL)


def _runs(is_summary: np.ndarray) -> Iterator[Groups]:
    """Each row with the run of rows above it, and then each with the run below it."""
    rows, members = np.flatnonzero(is_summary), np.flatnonzero(~is_summary)
    above = rows - np.arange(len(rows))  # how many members come before each
    yield Groups(rows, members, np.append(0, above[:-1]), above)
    yield Groups(rows, members, above, np.append(above[1:], len(members)))


def _run_of_one_label(is_summary: np.ndarray, codes: np.ndarray) -> Groups:
    """Each row with the rows just above it that share a label, for a table where only some groups have a subtotal."""
    groups = next(_runs(is_summary))
    changes = np.flatnonzero(np.diff(codes[groups.members], prepend=-2))
    last_change = changes[np.maximum(np.searchsorted(changes, groups.stops) - 1, 0)]
    return groups._replace(starts=np.maximum(groups.starts, last_change))


def _key_columns(sheet: Sheet) -> dict[Profile, np.ndarray]:
    """The codes of the columns that may say which cell of a cross table a row is: repeating labels, and years."""
    last_text = max((j for j, column in enumerate(sheet.columns) if not column.is_numeric), default=-1)
    keys = {}
    for j, column in enumerate(sheet.columns[: MOST_LABEL_COLUMNS + 2]):
        if column.is_numeric:
            first = column.values[:200]
            is_year = np.all((first >= 1800) & (first <= 2200) & (first % 1 == 0))
            if (j < last_text or is_year) and len(np.unique(first)) <= len(first) / 2:
                keys[column] = pd.factorize(column.values)[0]
        elif len(column.labels) <= 0.6 * len(sheet):
            keys[column] = column.codes
    return keys


def _joint(keys: list[np.ndarray]) -> np.ndarray:
    """One code for each combination of the keys' codes."""
    joint = np.zeros(len(keys[0]), np.int64)
    for codes in keys:
        joint = pd.factorize(joint * (codes.max() + 2) + codes + 1)[0]
    return joint


def _identify_rows(keys: list[np.ndarray]) -> bool:
    """Whether no two rows have the same codes."""
    if math.prod(int(np.ptp(codes)) + 1 for codes in keys) < len(keys[0]):
        return False
    return all(_joint([codes[:end] for codes in keys]).max() + 1 == len(keys[0][:end]) for end in (500, None))


def _alike(is_summary: np.ndarray, keys: list[np.ndarray]) -> Iterator[Groups]:
    """Each row with the rows that have its labels in the other columns, if no two of them have the same labels."""
    rows = np.flatnonzero(is_summary)
    keys = [codes for codes in keys if np.ptp(codes[rows]) > 0]
    if not keys or not _identify_rows([codes[rows] for codes in keys]):
        return
    joint = _joint(keys)
    members = np.flatnonzero(~is_summary)
    members = members[np.argsort(joint[members], kind="stable")]
    starts, stops = (np.searchsorted(joint[members], joint[rows], side) for side in ("left", "right"))
    yield Groups(rows, members, starts, stops)


def _running_sums(values: np.ndarray) -> Iterator[tuple[Sign, Groups]]:
    """Rows with no sign but that each is the sum of those since the last, from one end of the table to the other."""
    largest = np.fmax.reduce(values) if np.fmin.reduce(values) >= 0 else np.inf
    for upwards in (False, True):
        ordered = values[::-1] if upwards else values
        found = [-1]
        while (row := _next_sum(ordered, found[-1] + 1, largest)) is not None:
            found.append(row)
        if len(found) > 2 and found[-1] >= len(values) - 3:
            is_summary = np.zeros(len(values), bool)
            is_summary[found[1:]] = True
            sign = Sign(is_summary[::-1] if upwards else is_summary, 0.0, allows_means=False, was_searched=True)
            yield sign, list(_runs(sign.rows))[1 if upwards else 0]


def _next_sum(values: np.ndarray, start: int, largest: float) -> int | None:
    """The first row that is the sum of two or more rows from `start`. None can be once the sum passes `largest`."""
    length = 64
    while True:
        window = values[start : start + length]
        sums = np.nancumsum(window[:-1])
        is_sum = np.abs(window[2:] - sums[1:]) < 1e-9 * np.abs(window[2:])
        if is_sum.any():
            return start + 2 + int(is_sum.argmax())
        if start + length >= len(values) or sums[-1] > largest or length > 50_000:
            return None
        length *= 8
