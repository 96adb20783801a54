"""Rows in groups, reduced in one pass to all that the likelihood needs.

Row i has noise of variance σ² sᵢ², where sᵢ is its given standard error, or else 1. Group j has the precision
Pⱼ = Σ 1/sᵢ², which without standard errors is its number of rows. Divide each row by sᵢ, and rotate each group's rows
into √Pⱼ times their mean, and contrasts about that mean. The group's effect cancels from the contrasts, so the rotated
rows are independent, with variance

    σ² + P τ²,    where P is Pⱼ for a mean and 0 for a contrast.

Rows of one variance matter only through their QR factor. So the contrasts become p + 1 rows, and so do the means of
all the groups of one size.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Codes, Matrix, Vector, row_weights
from mle_reference.numerics.observations import regression_data, require_finite

LARGEST_CODE = 10**8


class Rows(NamedTuple):
    """Checked data."""

    X: Matrix
    y: Vector
    group: Codes
    se: Vector  # ones, if none were given
    weights: Vector
    known_noise: bool  # whether standard errors were given, so that σ is 1

    def group_sums(self, values: np.ndarray) -> np.ndarray:
        """The sum over each group's observations, of values that have the rows along their first axis."""
        rows = len(self.group)
        return sparse.csc_array((self.weights, self.group, np.arange(rows + 1))) @ values


class Groups(NamedTuple):
    """Each group's precision, and its means weighted by 1/s². A code that no row has gets zeros."""

    precision: Vector  # P
    X: Matrix
    y: Vector


class Rotated(NamedTuple):
    """A few independent rows with the same likelihood as the data."""

    X: Matrix
    y: Vector
    precision: Vector  # P, which is 0 for the contrasts
    counts: Vector  # how many of the n rotated rows each stands for
    log_se: float  # Σ log sᵢ
    known_noise: bool

    @property
    def n(self) -> float:
        return float(self.counts.sum().round(6))


def checked(X: ArrayLike, y: ArrayLike, group: ArrayLike, se: ArrayLike | None, weights: ArrayLike | None) -> Rows:
    """The data as arrays. Raises `ValueError` for what is not valid."""
    X, y, ones = regression_data(X, y, None)
    require_finite(X)
    codes = np.asarray(group)
    if codes.shape != y.shape or codes.dtype.kind not in "iu" or codes.min() < 0 or codes.max() > LARGEST_CODE:
        raise ValueError("group must hold a code 0, 1, … for each row, as np.unique(labels, return_inverse=True) gives")
    errors = ones if se is None else np.asarray(se, dtype=float)
    if errors.shape != y.shape or not (np.isfinite(errors) & (errors > 0)).all():
        raise ValueError("se must hold a finite number above 0 for each row")
    return Rows(X, y, codes.astype(np.int64, copy=False), errors, row_weights(weights, len(y)), se is not None)


def summarise(rows: Rows) -> tuple[Groups, Rotated]:
    """The groups' means, and the rotated rows."""
    by_precision = rows._replace(weights=rows.weights / rows.se**2)
    precision = np.bincount(rows.group, by_precision.weights)
    seen = precision > 0

    # One row of each group is subtracted first, so that a column that is constant within it leaves exact zeros.
    one_row = np.zeros(len(precision), dtype=np.int64)
    one_row[rows.group] = np.arange(len(rows.y))
    deviations = np.column_stack([rows.X, rows.y])
    means = deviations[one_row]
    deviations -= means.take(rows.group, axis=0)
    shift = by_precision.group_sums(deviations) / np.where(seen, precision, 1)[:, None]
    deviations -= shift.take(rows.group, axis=0)
    means = np.where(seen[:, None], means + shift, 0)

    contrasts = design.factorise(deviations, by_precision.weights).root
    width = len(contrasts)
    within = (contrasts, np.zeros(width), np.full(width, (rows.weights.sum() - seen.sum()) / width))
    parts = [within, *_rotated_means(means[seen], precision[seen])]
    table, row_precision, counts = map(np.concatenate, zip(*parts, strict=True))
    log_se = float(rows.weights @ np.log(rows.se)) if rows.known_noise else 0.0
    rotated = Rotated(table[:, :-1], table[:, -1], row_precision, counts, log_se, rows.known_noise)
    return Groups(precision, means[:, :-1], means[:, -1]), rotated


def _rotated_means(means: Matrix, precision: Vector) -> list[tuple[Matrix, Vector, Vector]]:
    """Blocks of (rows, their P, their counts). Where many groups have one precision, their QR factor stands in."""
    order = np.argsort(precision)
    precision = precision[order]
    scaled = means[order] * np.sqrt(precision)[:, None]
    width = means.shape[1]
    values, starts, sizes = np.unique(precision, return_index=True, return_counts=True)
    is_common = sizes > width
    rare = np.repeat(~is_common, sizes)
    blocks = [(scaled[rare], precision[rare], np.ones(np.count_nonzero(rare)))]
    for value, start, size in zip(values[is_common], starts[is_common], sizes[is_common], strict=True):
        root = design.qr_root(scaled[start : start + size])
        blocks.append((root, np.full(width, value), np.full(width, size / width)))
    return blocks
