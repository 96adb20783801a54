"""The sandwich's allowance for a level that only a few units have, such as three rows, or two treated clusters of 30.

The sandwich takes such a level's variance from those few residuals alone. So it has far fewer degrees of freedom than
the whole table, as in Welch's test. If k units carry the share s of an estimate's variance, and the rest has d,

    1/df = s²/(k − 1) + (1 − s)²/d                                                    (1)

A few residuals can also be tiny by luck, as tied ratings are. So such a variance is given a floor.

No labels are needed to find these levels. Their units have a high leverage, and they inform a direction of the
coefficients that no other unit does. All is in the coordinates of `leave_out`, where the model's variance is 1.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mle_reference.numerics.arrays import Matrix, Vector
from mle_reference.uncertainty.leave_out import FULL_LEVERAGE

FEW = 9.5  # units
TIE = 1e-6
LEAST_VARIANCE = 0.25  # times the model's; with t on 2 degrees of freedom, that is about as wide as the usual interval
NO_VARIANCE = 1e-12  # as a share of another variance


class RareLevels(NamedTuple):
    directions: Matrix  # (P, m), orthonormal: those that only the units of high leverage inform
    roots: Matrix  # (row, m): the rows of those units' B, along these directions
    members: sparse.csr_array  # (unit, row): 1 where the row is the unit's
    times: Vector  # how often each unit occurs

    @classmethod
    def of(cls, roots: list[Matrix], times: Vector, all_units: float) -> "RareLevels | None":
        """From the B of each unit of high leverage; None if there is no such direction.

        In a small table every unit has a high leverage. So a unit counts only if its own is above the median.
        """
        if times.sum() > all_units / 2:
            leverages = np.array([np.square(root).sum() for root in roots])
            median = np.quantile(leverages, 1 - all_units / 2 / times.sum(), weights=times, method="inverted_cdf")
            is_above = leverages > (1 + TIE) * median
            roots, times = list(compress(roots, is_above)), times[is_above]
        if not roots:
            return None
        rows = np.vstack(roots)
        owners = np.repeat(np.arange(len(roots)), [len(root) for root in roots])
        _, singular_values, axes = np.linalg.svd(rows * np.sqrt(times[owners, None]), full_matrices=False)
        directions = axes[singular_values**2 > FULL_LEVERAGE].T
        members = sparse.csr_array((np.ones(len(rows)), (owners, np.arange(len(rows)))))
        return cls(directions, rows @ directions, members, times) if directions.size else None

    @np.errstate(divide="ignore", invalid="ignore")
    def degrees(self, functions: Matrix, of_table: float) -> Vector:
        """(1) for each row of `functions`. It is `of_table` unless k is small."""
        unit_vectors = functions / np.linalg.norm(functions, axis=1, keepdims=True)
        shares = self.members @ np.square(self.roots @ (unit_vectors @ self.directions).T)
        s = self.times @ shares
        k = s**2 / (self.times @ shares**2)  # the number of equal units that are as noisy as these
        return _degrees(s, k, of_table)

    def floored(self, covariance: Matrix) -> Matrix:
        """The covariance, with at least `LEAST_VARIANCE` along these directions."""
        variances, axes = np.linalg.eigh(self.directions.T @ covariance @ self.directions)
        along = self.directions @ axes
        return covariance + (along * (LEAST_VARIANCE - variances).clip(min=0)) @ along.T


def _degrees(s: Vector, k: Vector, of_table: Vector | float) -> Vector:
    df = 1 / (s**2 / np.maximum(k - 1, 1) + (1 - s) ** 2 / of_table)
    return np.where(k < FEW, np.minimum(df, of_table), of_table)


def for_arms(robust: Matrix, usual: Matrix, sizes: Matrix, of_table: Vector) -> tuple[Vector, Vector]:
    """The variance and the degrees of freedom of a sum over one or two arms, for many samples at once.

    The arrays are (arm, sample): each arm's part of the variance by HC3 and under the model, and its number of rows.
    """
    is_rare = (sizes < FEW) & (sizes < sizes.max(axis=0))
    parts = np.where(is_rare, np.maximum(robust, LEAST_VARIANCE * usual), robust)
    parts = np.where(parts < NO_VARIANCE * usual, usual, parts)
    share = (usual * is_rare).sum(axis=0) / usual.sum(axis=0)
    return parts.sum(axis=0), _degrees(share, np.where(is_rare, sizes, np.inf).min(axis=0), of_table)


def without_zeros(covariance: Matrix) -> Matrix:
    """The covariance, with the model's variance where it has none: for a level of any size whose responses all tie."""
    variances, axes = np.linalg.eigh(covariance)
    tied = axes[:, variances < NO_VARIANCE * variances.max()]
    return covariance + tied @ tied.T
