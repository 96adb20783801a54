"""Subtotals and group means, wherever they stand: below their rows, above them, or as a level such as "Both sexes".

A guess is a set of rows that share a sign, each with the group that it would summarise. The arithmetic then tests it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reports.inputs.screening.coincidence import Figures, combined, figures_of, typical_step
from reports.inputs.screening.groups import Groups, Sign, guesses
from reports.inputs.screening.profiles import ENOUGH, TOTAL_WORD, Sheet, Suspects
from reports.inputs.screening.statistics import surprise_at_statistics

WHAT = "totals or means of groups of rows"
SEARCH_COST = 1.0  # digits, since about ten guesses are tried


class Agreement(NamedTuple):
    """How one column bears out a guess."""

    digits: float
    agrees: np.ndarray  # for each summary row
    is_sum: bool


@np.errstate(all="ignore")
def find_subtotals(sheet: Sheet) -> Suspects | None:
    """The rows that summarise groups of other rows."""
    columns = figures_of(sheet)
    if not columns:
        return None
    found = [test for sign, groups in guesses(sheet, columns) for test in _tested(sign, groups, columns)]
    if not found:
        return None
    is_certain, _, rows = max(found, key=lambda test: test[:2])
    return sheet.suspects(rows, WHAT, is_certain)


def _tested(sign: Sign, groups: Groups, columns: list[Figures]) -> Iterator[tuple[bool, float, np.ndarray]]:
    """If the guess holds: whether it is certain, its digits, and the rows."""
    if sign.is_one_label and 2 * len(groups.rows) < np.count_nonzero(sign.rows):
        return
    if sign.weight >= TOTAL_WORD and any(_lies_amid(column, groups) for column in columns):
        yield False, 0.0, groups.rows
    if len(groups.members) > 5000 and not any(_agreement(column, groups.chosen(slice(4)), sign) for column in columns):
        return
    filled = [column for column in columns if not np.isnan(column.values[groups.rows]).all()]
    agreements = [agreement for column in filled if (agreement := _agreement(column, groups, sign))]
    telling = [agreement for agreement in agreements if agreement.digits > 0.5]
    disagreeing = len(filled) - len(agreements)
    if not telling or (not sign.weight and len(telling) <= disagreeing):
        return
    digits = combined(agreement.digits for agreement in telling) - 0.4 * min(disagreeing, 3)
    if digits + sign.weight - SEARCH_COST < ENOUGH:
        if sign.weight >= TOTAL_WORD and len(groups.rows) > 1 and any(agreement.is_sum for agreement in telling):
            yield False, digits, groups.rows
        return
    best = max(telling, key=lambda agreement: agreement.digits)
    rows = np.flatnonzero(sign.rows) if sign.is_one_label else _with_followers(sign, groups, best.agrees, columns)
    is_certain = sign.weight > 0 or (best.is_sum and digits >= 2 * ENOUGH) or (best.is_sum and sign.is_one_label)
    yield is_certain, digits + sign.weight, rows


def _agreement(column: Figures, groups: Groups, sign: Sign) -> Agreement | None:
    """The better of sum and mean, if three quarters of the rows agree with it."""
    values = column.values[groups.rows]
    is_filled = ~np.isnan(values)
    sums, sizes, nonzero = groups.totals(column.values)
    is_near = (np.abs(values - sums) <= 0.003 * np.abs(values)) | (np.abs(values - sums / sizes) <= 0.6)
    if 4 * np.count_nonzero(is_near) < 3 * np.count_nonzero(is_filled) or not is_filled.any():
        return None
    scatter = typical_step(column.values[groups.members[:1000]])
    candidates = {True: column.surprise_at_sum(groups.rows, sums, nonzero, scatter)}
    if sign.allows_means:
        as_mean = column.surprise_at(groups.rows, sums / sizes, scatter)
        candidates[False] = np.where((sizes < 2) | _is_repeat(column, groups), 0 * as_mean, as_mean)
    found = []
    distinct = np.unique(values, return_index=True)[1]  # doses of 1, 2 and 3 in every group are one coincidence
    for is_sum, digits in candidates.items():
        agrees = ~np.isnan(digits)
        if 4 * np.count_nonzero(agrees) >= 3 * np.count_nonzero(is_filled):
            if sign.was_searched:  # any row of the group could have ended it
                digits = digits - np.log10(np.maximum(sizes, 1))
            total = np.nansum(digits[distinct]) - np.count_nonzero(is_filled & ~agrees)
            found.append(Agreement(total, agrees, is_sum))
    return max(found, key=lambda agreement: agreement.digits, default=None)


def _is_repeat(column: Figures, groups: Groups) -> np.ndarray:
    """For each row, whether it only repeats a member, as it does in a column that is constant within groups."""
    first, last = (column.values[groups.members[ends]] for ends in (groups.starts, groups.stops - 1))
    return (column.values[groups.rows] == first) | (column.values[groups.rows] == last)


def _lies_amid(column: Figures, groups: Groups) -> bool:
    """Whether four or more rows are each near their group's mean, as a rate for the whole group is."""
    if len(groups.rows) < 4:
        return False
    sums, sizes, _ = groups.totals(column.values)
    scatter = typical_step(column.values[groups.members[:1000]])
    is_near = np.abs(column.values[groups.rows] - sums / sizes) < 0.4 * scatter
    return bool(((sizes > 1) & is_near).all() and not _is_repeat(column, groups).all())


def _with_followers(sign: Sign, groups: Groups, agrees: np.ndarray, columns: list[Figures]) -> np.ndarray:
    """The rows that agree, and the other statistics of their groups, such as an SD just below each mean."""
    rows = list(groups.rows[agrees])
    is_unexplained = np.append(sign.rows, False)
    is_unexplained[groups.rows] = False
    for row, start, stop in zip(groups.rows[agrees], groups.starts[agrees], groups.stops[agrees], strict=True):
        end = row + 1
        while is_unexplained[end]:
            end += 1
        if end > row + 1:
            followers = np.arange(row + 1, end)
            rows += list(followers[~np.isnan(surprise_at_statistics(columns, followers, groups.members[start:stop]))])
    return np.array(rows)
