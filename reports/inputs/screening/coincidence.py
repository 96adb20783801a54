"""How unlikely it is that a cell equals a figure computed from other rows, if it is only an observation.

Values lie on a grid, such as whole numbers, and scatter over some range. One of them then comes within a distance d of
a given figure with a chance of about (2d + grid) / range. Small counts often do; measurements hardly ever.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from reports.inputs.screening.profiles import Profile, Sheet

MOST_DIGITS = 8.0
MOST_COLUMNS = 8
SAMPLE = 1000
STEPS = 10.0 ** -np.arange(13)


def last_place(values: np.ndarray) -> np.ndarray:
    """The place of each value's last digit: 0.01 for 2.35, and 1 for a whole number."""
    scaled = values[..., None] / STEPS
    is_whole = np.abs(scaled - np.round(scaled)) <= 1e-14 * np.abs(scaled)
    is_whole[..., -1] = True
    return STEPS[is_whole.argmax(axis=-1)]


def typical_step(values: np.ndarray) -> float:
    """The median distance between neighbours, which is small in a sorted column however wide its range."""
    distances = np.abs(np.diff(values[~np.isnan(values)]))
    return float(np.sort(distances)[len(distances) // 2]) if len(distances) else 0.0


class Figures:
    """A column of numbers, and the grid that they lie on."""

    def __init__(self, column: Profile) -> None:
        self.values = column.values
        if np.isinf(self.values).any():
            self.values = np.where(np.isinf(self.values), np.nan, self.values)

    @cached_property
    def sample(self) -> np.ndarray:
        """Some of the values, sorted."""
        spaced = self.values[:: len(self.values) // SAMPLE + 1]
        known = spaced[~np.isnan(spaced)]
        return np.sort(known) if len(known) else np.zeros(1)

    @cached_property
    def origin(self) -> float:
        """A point of the grid: a value from the middle of the table."""
        middle = self.values[(len(self.values) - 1) // 2 :][:SAMPLE]
        return float(middle[np.argmax(~np.isnan(middle))])

    @cached_property
    def grid(self) -> float:
        distinct = np.unique(self.sample)
        if len(distinct) < 2:
            return 1.0
        gaps = np.sort(np.diff(distinct))
        distinct = distinct[:: len(distinct) // 100 + 1]
        places = last_place(distinct)
        place = np.sort(places)[len(places) // 3]  # the few totals and means may have more digits
        multiples = np.round(distinct[places >= place] / place)
        grid = place * max(np.gcd.reduce(np.fmod(multiples, 1e15).astype(np.int64)), 1)
        median = gaps[len(gaps) // 2]
        is_regular = len(gaps) > 3 and np.mean(np.abs(gaps - median) <= 1e-6 * median) > 0.6
        return float(max(grid, median) if is_regular else grid)

    def surprise_at_sum(self, rows: np.ndarray, sums: np.ndarray, sizes: np.ndarray, scatter: float) -> np.ndarray:
        """The digits for each row's being the sum of so many terms, perhaps rounded. NaN where it is not."""
        values = self.values[rows]
        slack = np.minimum(0.6 * self.grid * np.sqrt(sizes + 1), 0.002 * np.abs(values))
        scale = np.maximum(scatter, np.abs(sums - sums / np.maximum(sizes, 1)))
        digits = self._surprise(values, sums, slack, scale, self.grid)
        for neighbour in (
            self.values[np.maximum(rows - 1, 0)],
            self.values[np.minimum(rows + 1, len(self.values) - 1)],
        ):
            is_doubling = (sizes > 2) & (np.abs(values - 2 * neighbour) <= slack) & (np.abs(values - sums) > 0)
            digits[is_doubling & ~np.isnan(digits)] = 0.0  # in 1, 2, 4, 8, … each is nearly the sum of those before
        return np.where(sizes > 1, digits, 0 * digits)

    def surprise_at(self, rows: np.ndarray, figures: np.ndarray, scatter: float) -> np.ndarray:
        """The digits for each row's being its figure, rounded as the cell is. NaN where it is not."""
        values = self.values[rows]
        place = last_place(values)
        steps = (values - self.origin) / self.grid
        is_off_grid = np.abs(steps - np.round(steps)) > 1e-6
        return self._surprise(values, figures, 0.6 * place, scatter, np.where(is_off_grid, place, self.grid))

    def _surprise(
        self,
        values: np.ndarray,
        figures: np.ndarray,
        slack: np.ndarray,
        scale: np.ndarray | float,
        grid: np.ndarray | float,
    ) -> np.ndarray:
        distance = np.abs(values - figures)
        agrees = distance <= slack + 1e-9 * np.abs(figures)
        if not agrees.any():
            return np.full(agrees.shape, np.nan)
        repeats = np.searchsorted(self.sample, values, "right") - np.searchsorted(self.sample, values) - 1
        chance = np.fmax((2 * distance + grid) / np.maximum(scale, self.grid), repeats / max(len(self.sample), 1))
        return np.where(agrees, np.clip(-np.log10(chance), 0, MOST_DIGITS), np.nan)


def figures_of(sheet: Sheet) -> list[Figures]:
    """The columns of numbers to examine, the used ones first. A column that only counts the rows says nothing."""
    numeric = [column for column in sheet.columns if column.is_numeric and not _is_counter(column.values)]
    return [Figures(column) for column in sorted(numeric, key=lambda column: not column.is_used)[:MOST_COLUMNS]]


def _is_counter(values: np.ndarray) -> bool:
    for part in (values[:20], values):
        steps = np.diff(part)
        if not (np.abs(steps - steps[0]) <= 1e-9 * abs(steps[0])).all():
            return False
    return True


def combined(digits: Iterable[float]) -> float:
    """The digits for several columns. One may be derived from another, so each counts half as much as the last."""
    return sum(value / 2**rank for rank, value in enumerate(sorted(digits, reverse=True)))
