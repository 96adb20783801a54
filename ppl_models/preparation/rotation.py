"""Rows that share their group's effect, rotated into as many independent rows.

A group of n rows has the covariance σ² I + τ² 11ᵀ. Any rotation that takes the direction 1 to an axis makes that
diagonal. One new row is √n times the group's mean, with variance σ² + n τ². The other n − 1 are contrasts, from which
the effect has cancelled, with variance σ². A rotation leaves the density as it was.

Known standard errors are first made equal, by scaling each row to their geometric mean. That leaves the density as it
was too, since the factors multiply to 1. The group's `size` n is then the sum of the squared factors.
"""

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.preparation.triangular import triangular_root
from ppl_models.summaries.group_effects import group_means


def independent_rows(X: Array, y: Array, group: Array, se: Array | None, weights: Array) -> Named:
    """The rotated "X" and "y", each row's "size" (0 for a contrast) and "weights", and with `se` their one "noise".

    A row that counts w times adds w − 1 contrasts of zero, which all go in one last row.
    """
    if not weights.all():
        used = weights > 0
        return independent_rows(X[used], y[used], group[used], None if se is None else se[used], weights[used])
    noise = 1.0 if se is None else np.exp(np.average(np.log(se), weights=weights))
    precision = weights if se is None else weights * (noise / se) ** 2
    _, first, group = np.unique(group, return_index=True, return_inverse=True)

    rows = np.column_stack([X, y])
    origin = rows[first]
    rows -= origin[group]  # so that a column that is constant within a group leaves exact zeros
    size, *means = group_means(rows[:, :-1], rows[:, -1], group, precision)
    mean = np.column_stack(means)
    first_share = np.sqrt(precision[first] / size)[:, None]
    rows -= (mean / (1 + first_share))[group]  # Householder's reflection, which puts the mean in the first row
    rows *= np.sqrt(precision)[:, None]
    rows[first] = (origin + mean) * np.sqrt(size)[:, None]

    sizes = np.zeros(len(rows))
    sizes[first] = size
    counts = np.ones(len(rows))
    if repeats := weights.sum() - len(rows):
        rows = np.vstack([rows, np.zeros(rows.shape[1])])
        sizes = np.append(sizes, 0.0)
        counts = np.append(counts, repeats)
    return _named(rows, sizes, counts, None if se is None else noise)


def compressed_rows(X: Array, y: Array, group: Array, se: Array | None = None, *, weights: Array) -> Named:
    """`independent_rows`, with all those of one size replaced by the p + 1 rows of their triangular factor."""
    rotated = independent_rows(X, y, group, se, weights)
    width = rotated["X"].shape[1] + 1
    order = np.argsort(rotated["size"], kind="stable")
    sizes, starts, lengths = np.unique(rotated["size"][order], return_index=True, return_counts=True)
    is_common = lengths > width
    rare = order[np.repeat(~is_common, lengths)]
    parts = [
        (np.column_stack([rotated["X"][rare], rotated["y"][rare]]), rotated["size"][rare], rotated["weights"][rare])
    ]
    for size, start, length in zip(sizes[is_common], starts[is_common], lengths[is_common], strict=True):
        these = order[start : start + length]
        each = rotated["weights"][these].sum() / width
        root = triangular_root([rotated["X"][these], rotated["y"][these]], np.ones(length))
        parts.append((root / np.sqrt(each), np.full(width, size), np.full(width, each)))
    rows, row_sizes, counts = map(np.concatenate, zip(*parts, strict=True))
    return _named(rows, row_sizes, counts, None if se is None else rotated["noise"][0])


def _named(rows: Array, sizes: Array, weights: Array, noise: float | None) -> Named:
    named = {"X": rows[:, :-1], "y": rows[:, -1], "size": sizes, "weights": weights}
    return named if noise is None else named | {"noise": np.full(len(rows), noise)}
