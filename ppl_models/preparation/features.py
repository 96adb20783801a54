"""Features that are independent within each class: their summaries by class, and rows with the same summaries."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.errors import NoPosterior
from ppl_models.preparation.compression import mean_and_sd
from ppl_models.preparation.groups import mean_scales


class Features(NamedTuple):
    numbers: Array  # (rows, numeric columns), with 0 for a missing value
    known: Array  # (rows, numeric columns): whether it is not missing
    codes: Array  # (rows, categorical columns), with −1 for a missing answer
    levels: list[int]  # of each categorical column


class ClassMoments(NamedTuple):
    """Arrays (class, numeric column), of the values that are known."""

    n: Array
    mean: Array
    sd: Array


def split(X: Array, levels: Sequence[int]) -> Features:
    """The columns of X, by kind. A numeric column has 0 levels, and NaN is a missing value."""
    numeric = np.array(levels) == 0
    numbers = X[:, numeric]
    known = ~np.isnan(numbers)
    numbers[~known] = 0
    codes = np.nan_to_num(X[:, ~numeric], nan=-1).astype(int)
    return Features(numbers, known, codes, [size for size in levels if size])


def _moments(numbers: Array, known: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Each column's count, mean and sd, where a value counts its row's weight times its share in `known`."""
    if (known == 1).all() and weights.any():
        return np.full(numbers.shape[1], weights.sum()), *mean_and_sd(numbers, weights)
    counts = weights @ known
    mean, sd = np.zeros((2, numbers.shape[1]))
    for j in np.flatnonzero(counts):
        rows = known[:, j] > 0
        mean[j], sd[j] = mean_and_sd(numbers[rows, j], weights[rows] * known[rows, j])
    return counts, mean, sd


def class_moments(numbers: Array, known: Array, y: Array, weights: Array, classes: int) -> ClassMoments:
    """Each class's counts, means and standard deviations. Where it has no value, it is given the moments of all."""
    by_class = [_moments(numbers[y == k], known[y == k], weights[y == k]) for k in range(classes)]
    counts, mean, sd = map(np.array, zip(*by_class, strict=True))
    if counts.all():
        return ClassMoments(counts, mean, sd)
    _, overall_mean, overall_sd = _moments(numbers, known, weights)
    return ClassMoments(counts, np.where(counts > 0, mean, overall_mean), np.where(counts > 0, sd, overall_sd))


def scales_of_numbers(features: Features, y: Array, weights: Array, classes: int, width: float) -> Named:
    """`mean_scales` of the known values; and "within", each class's sd, or the pooled one if it has too few to show."""
    numbers, known = features.numbers, features.known
    if not (weights @ known).all():
        raise NoPosterior("A numeric column has no value, so its priors have no scale.")
    if known.all():
        of_means = mean_scales(numbers, weights, classes, width)
    else:
        columns = [mean_scales(numbers[rows, j, None], weights[rows], classes, width) for j, rows in enumerate(known.T)]
        of_means = {name: np.hstack([column[name] for column in columns]) for name in columns[0]}
    counts, _, sd = class_moments(numbers, known, y, weights, classes)
    pooled = np.sqrt((counts * sd**2).sum(axis=0) / counts.sum(axis=0))
    pooled = np.where(pooled > 0, pooled, _moments(numbers, known, weights)[2])
    return {"within": np.where((sd > 0) & (counts >= 4), sd, pooled), **of_means}


def two_rows_for_each_class(X: Array, y: Array, levels: Sequence[int], *, weights: Array) -> Named:
    """Weighted rows with the same likelihood as all the rows.

    They hold the class's mean ± sd in the numeric columns. In place of each indicator, of a level or of a known
    value, they hold its share of the class.
    """
    features = split(X, levels)
    rows = np.bincount(y, weights)
    known, mean, sd = class_moments(features.numbers, features.known, y, weights, len(rows))
    tables = [  # each has a first column for the missing answers, which is dropped
        np.bincount(y * (size + 1) + column + 1, weights, len(rows) * (size + 1)).reshape(-1, size + 1)[:, 1:]
        for column, size in zip(features.codes.T, features.levels, strict=True)
    ]
    counts = np.hstack([np.zeros((len(rows), 0)), *tables])
    seen = np.flatnonzero(rows)
    return {
        "numbers": np.vstack([(mean - sd)[seen], (mean + sd)[seen]]),
        "known": np.tile(known[seen] / rows[seen, None], (2, 1)),
        "indicators": np.tile(counts[seen] / rows[seen, None], (2, 1)),
        "y": np.tile(seen, 2),
        "weights": np.tile(rows[seen] / 2, 2),
    }


def level_counts(rows: Named, classes: int) -> Array:
    """How many rows of each class have each level, as an array (class, level)."""
    membership = np.where(rows["y"] == np.arange(classes)[:, None], rows["weights"], 0.0)
    return membership @ rows["indicators"]
