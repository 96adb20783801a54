"""Scores of predictions on held-out rows, and whether two sides differ in one by more than the choice of rows explains.

To first order, every score is a mean over the observations. An observation's *influence* is its term of that mean, less
the score. Both sides are scored on the same rows, so the difference in their influences gives a paired standard error.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

ROUNDING = 1e-12


class Measured(NamedTuple):
    value: float
    influence: np.ndarray  # of one observation, for each entry of the sample
    is_share: bool = False  # whether it is the mean of zeros and ones


class Difference(NamedTuple):
    difference: float
    se: float
    p_value: float  # two-sided, of there being no difference in the population


@dataclass(frozen=True)
class Sample:
    """The entries that are scored. Each stands for `weights` equal observations."""

    weights: np.ndarray
    clusters: np.ndarray | None = None  # a code for each entry, if those that share one are not independent
    copies: np.ndarray | None = None  # for each code, how many independent clusters it stands for; 1 by default

    def mean(self, values: np.ndarray) -> Measured:
        value = float(self.weights @ values / self.weights.sum())
        return Measured(value, values - value, is_share=values.dtype == bool)

    def root_mean_square(self, errors: np.ndarray) -> Measured:
        square = self.mean(errors**2)
        root = float(np.sqrt(square.value))
        return Measured(root, square.influence / (2 * root or 1))

    def auc(self, p: np.ndarray, y: np.ndarray) -> Measured:
        """The area under the ROC curve, from probabilities (class, entry) and each entry's class. NaN for one class.

        With more than two classes, it is the mean over those that occur of each one's area against all the rest.
        """
        present = np.flatnonzero(np.bincount(y))
        if len(present) < 2:
            return Measured(np.nan, np.full(len(y), np.nan))
        areas = [self._area(p[k], y == k) for k in (present if len(p) > 2 else [1])]
        return Measured(float(np.mean([a.value for a in areas])), np.mean([a.influence for a in areas], axis=0))

    def _area(self, p: np.ndarray, is_case: np.ndarray) -> Measured:
        """The chance that a case has a higher p than another row, with a tie as half. The influences are DeLong's."""
        _, rank = np.unique(p, return_inverse=True)
        cases = np.bincount(rank, self.weights * is_case)
        others = np.bincount(rank, self.weights * ~is_case)
        others_below = (others.cumsum() - others / 2) / others.sum()
        cases_above = 1 - (cases.cumsum() - cases / 2) / cases.sum()
        area = float(cases @ others_below / cases.sum())
        of_case, of_other = (others_below - area) / cases.sum(), (cases_above - area) / others.sum()
        return Measured(area, self.weights.sum() * np.where(is_case, of_case[rank], of_other[rank]))

    def difference(self, first: Measured, second: Measured) -> Difference:
        """The second score less the first, with a paired t test or, for shares, McNemar's exact test."""
        difference = second.value - first.value
        if not np.isfinite(difference):
            return Difference(difference, np.nan, np.nan)
        paired = second.influence - first.influence
        if self.clusters is None:
            units, squares = self.weights.sum(), self.weights @ paired**2
        else:
            copies = np.bincount(self.clusters) > 0 if self.copies is None else self.copies
            totals = np.bincount(self.clusters, self.weights * paired, len(copies))
            units, squares = copies.sum(), (totals**2 / np.maximum(copies, 1)).sum()
        if units < 2:
            return Difference(difference, np.nan, np.nan)
        se = float(np.sqrt(squares * units / (units - 1)) / self.weights.sum())
        if se < ROUNDING * abs(first.value):  # the sides differ by the same amount in every row
            return Difference(difference, 0.0, np.nan if difference else 1.0)
        if first.is_share and self.clusters is None:
            return Difference(difference, se, self._sign_test(np.round(paired + difference)))
        p_value = 2 * special.stdtr(units - 1, -abs(difference) / np.float64(se)) if difference else 1.0
        return Difference(difference, se, float(p_value))

    def _sign_test(self, signs: np.ndarray) -> float:
        """The p-value of each side being as likely as the other to win a row on which they differ."""
        fewer, more = sorted([self.weights @ (signs > 0), self.weights @ (signs < 0)])
        return min(2 * float(special.betainc(more, fewer + 1, 0.5)), 1.0) if more else 1.0

    def confusion(self, y: np.ndarray, decisions: np.ndarray, classes: int) -> np.ndarray:
        """How many observations have each class (the row) and each decision (the column)."""
        counts = np.bincount(y * classes + decisions, self.weights, classes**2)
        return counts.reshape(classes, classes).round().astype(np.int64)
