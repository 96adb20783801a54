"""What the generative classifiers share: the labels y and their distribution P(y)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.flat import parameters
from mle_reference.numerics.observations import as_codes, as_vector


def labels_and_sizes(
    y: ArrayLike, rows: int, weights: ArrayLike | None, classes: int | None = None
) -> tuple[Codes, Vector]:
    """Checked labels, and the number of rows in each class. By default the largest label names the last class."""
    labels = np.asarray(y)
    if labels.shape != (rows,):
        raise ValueError(f"y must hold one label for each of the {rows} rows, but its shape is {labels.shape}")
    if labels.dtype != np.int64 or labels.min() < 0:
        labels = as_codes(labels)[0][:, 0]
    if classes is not None and labels.max() >= classes:
        raise ValueError(f"the labels of {classes} classes end at {classes - 1}, but y holds {labels.max()}")
    if labels.max() >= rows:
        raise NoEstimate("some class has no rows: label the classes 0, 1, 2, … without gaps")
    w = None if weights is None else row_weights(weights, rows)
    sizes = np.bincount(labels, w, minlength=classes or 0).astype(float)
    if len(sizes) < 2:
        raise NoEstimate("y has only one class, and a classifier needs at least two")
    if not sizes.all():
        raise NoEstimate(f"class {sizes.argmin()} has no rows: label the classes 0, 1, 2, … without gaps")
    return labels, sizes


def class_weights(sizes: Vector, class_prior: ArrayLike | None) -> Vector:
    """P(y): in proportion to the class sizes, or to `class_prior` if that is given."""
    shares = sizes if class_prior is None else np.asarray(class_prior, dtype=float)
    if shares.ndim == 1 and len(shares) > len(sizes):
        raise NoEstimate(f"class_prior has {len(shares)} classes, but class {len(sizes)} has no rows")
    if shares.shape != sizes.shape or not (np.isfinite(shares) & (shares > 0)).all():
        raise ValueError(f"class_prior must be {len(sizes)} positive numbers, one for each class")
    return shares / shares.sum()


def rows_of_each_class(y: ArrayLike, rows: int, classes: int) -> list[Codes]:
    """The positions of each class's rows. A row whose label is no class is in none of them."""
    y = as_vector(y)
    if len(y) != rows:
        raise ValueError(f"y must hold one label for each of the {rows} rows, not {len(y)}")
    return [np.flatnonzero(y == k) for k in range(classes)]


def log_joint_of_own_class(log_joint: Callable[[Any, Matrix], Array], params: Any, X: Matrix, y: ArrayLike) -> Array:
    """log p(x, y) for each row: shape (n,), or (draws, n) for draws of the parameters.

    `log_joint` gives log p(x, k) for every class k. It is called with one class at a time, and only that class's rows.
    """

    @in_blocks_of_draws(ndim=1)
    def of_only_class(own: Any, rows: Matrix) -> Array:
        return log_joint(own, rows)[..., 0, :]

    *draws, classes = np.shape(params.weight)
    terms = np.full((*draws, len(X)), -np.inf)
    for k, rows in enumerate(rows_of_each_class(y, len(X), classes)):
        if rows.size:
            own = {name: np.take(value, [k], axis=len(draws)) for name, value in parameters(params).items()}
            terms[..., rows] = of_only_class(params._replace(**own), X[rows])
    return terms


def indicators(y: ArrayLike, rows: int, classes: int) -> Matrix:
    """1 for each row's class and 0 for the others, shape (rows, classes)."""
    result = np.zeros((rows, classes))
    for k, members in enumerate(rows_of_each_class(y, rows, classes)):
        result[members, k] = 1
    return result


def shared_out(share: Vector, scores: Matrix) -> Matrix:
    """Each row's scores in one class, times its share in that class. A row with no share has zeros, even for NaN."""
    return np.where(share[:, None] == 0, 0, share[:, None] * scores)
