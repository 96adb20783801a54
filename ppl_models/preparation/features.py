"""Features that are independent within each class: their summaries by class, and rows with the same summaries."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.preparation.compression import mean_and_sd


class Features(NamedTuple):
    numbers: Array  # (rows, numeric columns)
    codes: Array  # (rows, categorical columns)
    levels: list[int]  # of each categorical column


class ClassMoments(NamedTuple):
    rows: Array  # (class)
    mean: Array  # (class, numeric column)
    sd: Array  # (class, numeric column)


def split(X: Array, levels: Sequence[int]) -> Features:
    """The columns of X, by kind. A numeric column has 0 levels."""
    numeric = np.array(levels) == 0
    return Features(X[:, numeric], X[:, ~numeric].astype(int), [size for size in levels if size])


def class_moments(numbers: Array, y: Array, weights: Array, classes: int) -> ClassMoments:
    """Each class's rows, means and standard deviations. A class with no rows is given the moments of all."""
    rows = np.bincount(y, weights, classes)
    members = [y == k if rows[k] else slice(None) for k in range(classes)]
    mean, sd = zip(*(mean_and_sd(numbers[member], weights[member]) for member in members), strict=True)
    return ClassMoments(rows, np.array(mean), np.array(sd))


def sd_within_classes(numbers: Array, y: Array, weights: Array, classes: int) -> Array:
    """For each class and column its standard deviation or, if it has too few rows to show one, the pooled one."""
    rows, _, sd = class_moments(numbers, y, weights, classes)
    pooled = np.sqrt(rows @ sd**2 / rows.sum())
    pooled = np.where(pooled > 0, pooled, mean_and_sd(numbers, weights)[1])
    return np.where((sd > 0) & (rows[:, None] >= 4), sd, pooled)


def two_rows_for_each_class(X: Array, y: Array, levels: Sequence[int], *, weights: Array) -> Named:
    """Weighted rows with the same likelihood as all the rows.

    They hold the class's mean ± sd in the numeric columns, and each level's share in place of its indicator.
    """
    features = split(X, levels)
    rows, mean, sd = class_moments(features.numbers, y, weights, int(y.max()) + 1)
    tables = [
        np.bincount(y * size + column, weights, len(rows) * size).reshape(-1, size)
        for column, size in zip(features.codes.T, features.levels, strict=True)
    ]
    counts = np.hstack([np.zeros((len(rows), 0)), *tables])
    seen = np.flatnonzero(rows)
    return {
        "numbers": np.vstack([(mean - sd)[seen], (mean + sd)[seen]]),
        "indicators": np.tile(counts[seen] / rows[seen, None], (2, 1)),
        "y": np.tile(seen, 2),
        "weights": np.tile(rows[seen] / 2, 2),
    }


def level_counts(rows: Named, classes: int) -> Array:
    """How many rows of each class have each level, as an array (class, level)."""
    membership = np.where(rows["y"] == np.arange(classes)[:, None], rows["weights"], 0.0)
    return membership @ rows["indicators"]
