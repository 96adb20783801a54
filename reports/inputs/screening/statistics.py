"""A block of statistics, such as Total, Mean, SD and N, below all the rows or above them."""

from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from reports.inputs.screening.coincidence import Figures, combined, figures_of, last_place, typical_step
from reports.inputs.screening.profiles import ENOUGH, ROW_NAME, TOTAL_WORD, Sheet, Suspects

LONGEST_BLOCK = 14
WHAT = "totals or statistics of the other rows"

# The most digits that a statistic can give in one column. An observation often equals an extreme or the median.
CAPS = {"min": 0.3, "max": 0.3, "median": 3.0, "lower quartile": 2.0, "upper quartile": 2.0, "count": 1.5}


class Block(NamedTuple):
    evidence: float  # in digits
    size: int
    is_certain: bool
    rows: np.ndarray


@np.errstate(all="ignore")
def find_statistics(sheet: Sheet) -> Suspects | None:
    """The closing or opening rows that are statistics of all the others."""
    columns = figures_of(sheet)
    closing = np.arange(len(sheet) - 1, max(len(sheet) - 1 - LONGEST_BLOCK, 1), -1)
    opening = np.arange(min(LONGEST_BLOCK, len(sheet) - 2))
    found = [block for edge in (closing, opening) for block in _blocks(sheet, columns, edge)]
    if found:
        best = max(found, key=lambda block: (block.evidence, block.size))
        return sheet.suspects(best.rows, WHAT, best.is_certain)
    if _ends_in_sums(columns):
        return sheet.suspects([len(sheet) - 1], WHAT, is_certain=sheet.oddness(-1) + sheet.word_weight(-1) >= 2)
    for row in closing.tolist():
        if _is_labelled_as_summary(sheet, row, has_numbers=bool(columns)):
            return sheet.suspects([row], WHAT, is_certain=False)
        if sheet.oddness(row) < 1:
            break
    return None


def _is_labelled_as_summary(sheet: Sheet, row: int, has_numbers: bool) -> bool:
    """Whether a row's looks are enough alone. A weighted mean, or a total of hidden rows, agrees with nothing."""
    word, oddness = sheet.word_weight(row), sheet.oddness(row)
    if word:
        return word + oddness >= (ENOUGH if has_numbers else TOTAL_WORD)
    return sheet.is_renamed(row) and sheet.gap_oddness(row) >= 1


def _blocks(sheet: Sheet, columns: list[Figures], edge: np.ndarray) -> Iterator[Block]:
    """The blocks along `edge`, which runs inwards from one end of the table, that have enough evidence."""
    if not columns:
        return
    looks = cache(lambda row: min(sheet.oddness(row), ROW_NAME) + sheet.word_weight(row))
    odd_rows = len(list(takewhile(lambda row: looks(row) >= 1, edge)))
    holds_sum_or_mean = _holds_sum_or_mean(columns, edge)
    for size in range(1, len(edge) + 1):
        if size <= odd_rows or holds_sum_or_mean[size - 1] or sheet.follows_gap[edge[size - 1]]:
            rows = edge[:size]
            body = slice(size, None) if edge[0] == 0 else slice(len(sheet) - size)
            digits = surprise_at_statistics(columns, rows, body)
            oddness = np.array([looks(row) for row in rows])
            if block := _weighed(rows, digits, oddness, all(map(sheet.is_renamed, rows))):
                yield block


def _weighed(rows: np.ndarray, digits: np.ndarray, oddness: np.ndarray, are_renamed: bool) -> Block | None:
    """The block, if the digits of its rows' arithmetic and of their looks are enough."""
    is_unexplained = np.isnan(digits)  # such as a skewness
    if is_unexplained[-1] or 2 * is_unexplained.sum() > len(rows):
        return None
    arithmetic = np.nansum(digits)
    evidence = arithmetic + combined(oddness) - 0.5 * is_unexplained.sum()
    is_plain = (np.nan_to_num(digits) < 0.5) & (oddness < 0.5)
    needed = 0.5 if oddness.min() >= TOTAL_WORD else 1.2  # digits from the arithmetic alone
    if is_plain.any():
        needed = ENOUGH
    if evidence >= ENOUGH and (arithmetic >= needed or (are_renamed and len(rows) > 1)):
        is_certain = (oddness.max() >= 1 or arithmetic >= 1.5 * ENOUGH) and (oddness[is_unexplained] >= 1).all()
        return Block(evidence, len(rows), bool(is_certain), rows)
    return Block(evidence, len(rows), False, rows) if are_renamed and arithmetic > 0 else None


def _holds_sum_or_mean(columns: list[Figures], edge: np.ndarray) -> np.ndarray:
    """For each size of block, whether one of its rows is close to the sum or mean of the rest. A quick first test."""
    votes = np.zeros((len(edge), len(edge)))  # size of the block, row
    for column in columns:
        values = column.values[edge]
        is_known = ~np.isnan(column.values)
        sums = (np.sum(column.values, where=is_known) - np.nancumsum(values))[:, None]
        means = sums / (np.count_nonzero(is_known) - np.cumsum(is_known[edge]))[:, None]
        place = last_place(values)
        is_fine = place < typical_step(column.values[:100]) / 5
        votes += (is_fine & (np.abs(values - means) <= place)) | (np.abs(values - sums) < 0.002 * np.abs(sums))
    return (2 * np.tril(votes) >= len(columns)).any(axis=1)


def surprise_at_statistics(columns: list[Figures], rows: np.ndarray, body: slice | np.ndarray) -> np.ndarray:
    """For each row, the digits for its being some statistic of the body, or NaN if it is none."""
    by_column = [_by_statistic(column, rows, column.values[body]) for column in columns]
    filled = np.sum([~np.isnan(column.values[rows]) for column in columns], axis=0)
    digits = np.full(len(rows), np.nan)
    taken: set[str] = set()
    for i in range(len(rows)):
        options = {}
        for name in {name for column in by_column for name in column} - taken:
            agreeing = [column[name][i] for column in by_column if name in column and not np.isnan(column[name][i])]
            if name == "sum":  # a row of totals may have rates and means beside them
                options[name] = combined(agreeing) - 0.4 * min(filled[i] - len(agreeing), 3) if agreeing else np.nan
            elif agreeing and 3 * len(agreeing) >= 2 * filled[i]:
                options[name] = combined(agreeing) - (0 if name == "mean" else 1)  # there are ten to choose from
        if options := {name: value for name, value in options.items() if not np.isnan(value)}:
            best = max(sorted(options), key=options.__getitem__)
            taken.add(best)
            digits[i] = max(options[best], 0.0)
    return digits


def _by_statistic(column: Figures, rows: np.ndarray, body: np.ndarray) -> dict[str, np.ndarray]:
    """For each statistic of the body, the digits for each row's being it."""
    scatter = typical_step(body[:1000])
    body = body[~np.isnan(body)]
    if len(body) < 2:
        return {}
    low, lower, median, upper, high = np.quantile(body, [0, 0.25, 0.5, 0.75, 1])
    sd = body.std(ddof=1)
    statistics = {
        "mean": body.mean(),
        "sd": sd,
        "population sd": body.std(),
        "variance": sd**2,
        "standard error": sd / np.sqrt(len(body)),
        "min": low,
        "lower quartile": lower,
        "median": median,
        "upper quartile": upper,
        "max": high,
        "range": high - low,
        "count": len(body),
    }
    table = column.surprise_at(rows, np.array(list(statistics.values()))[:, None], scatter)
    digits = {name: np.minimum(row, CAPS.get(name, np.inf)) for name, row in zip(statistics, table, strict=True)}
    total = column.surprise_at_sum(
        rows, np.full(len(rows), body.sum()), np.full(len(rows), np.count_nonzero(body)), scatter
    )
    if low >= 0 and high > 0:  # it is rare, too, for an observation to be many times the largest of the others
        total = np.where(total > 0, total + 2 * np.log10(body.sum() / high), total)
    return digits | {"sum": total}


def _ends_in_sums(columns: list[Figures]) -> bool:
    """Whether the last row is the exact sum of the others in every column, and too many or too large for chance."""
    for column in columns:
        above = column.values[:-1]
        if not abs(column.values[-1] - np.nansum(above)) < 1e-9 * column.values[-1] or np.nanmin(above) < 0:
            return False
    for column in columns:
        terms = len(np.unique(column.values[:-1][column.values[:-1] > 0]))
        if terms > 5 or (terms > 2 and column.values[-1] >= 200 * column.grid):
            return True
    return False
