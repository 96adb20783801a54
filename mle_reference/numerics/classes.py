"""What the generative classifiers share: the labels y and their distribution P(y)."""

import numpy as np
from numpy.typing import ArrayLike

from mle_reference import categorical
from mle_reference.numerics.arrays import Codes, Matrix, Vector, row_weights
from mle_reference.numerics.observations import as_codes, as_vector, is_code
from mle_reference.uncertainty.interval import Interval


def labels_and_sizes(y: ArrayLike, rows: int, weights: ArrayLike | None) -> tuple[Codes, Vector]:
    """Checked labels, and the number of rows in each class."""
    labels = np.asarray(y)
    if labels.shape != (rows,):
        raise ValueError(f"y must hold one label for each of the {rows} rows, but its shape is {labels.shape}")
    if labels.dtype != np.int64 or labels.min() < 0:
        labels = as_codes(labels)[0][:, 0]
    if labels.max() >= rows:
        raise ValueError("some class has no rows: label the classes 0, 1, 2, … without gaps")
    sizes = np.bincount(labels, None if weights is None else row_weights(weights, rows)).astype(float)
    if len(sizes) < 2:
        raise ValueError("y has only one class, and a classifier needs at least two")
    if not sizes.all():
        raise ValueError(f"class {sizes.argmin()} has no rows: label the classes 0, 1, 2, … without gaps")
    return labels, sizes


def class_weights(sizes: Vector, class_prior: ArrayLike | None) -> Vector:
    """P(y): in proportion to the class sizes, or to `class_prior` if that is given."""
    shares = sizes if class_prior is None else np.asarray(class_prior, dtype=float)
    if shares.shape != sizes.shape or not (np.isfinite(shares) & (shares > 0)).all():
        raise ValueError(f"class_prior must be {len(sizes)} positive numbers, one for each class")
    return shares / shares.sum()


def weight_interval(weight: Vector, sizes: Vector, level: float) -> Interval:
    """Wilson's interval. Weights other than the observed shares were given, not estimated, and have none."""
    estimated = np.allclose(weight, sizes / sizes.sum(), rtol=1e-12, atol=0)
    return categorical.wilson(weight if estimated else np.full(len(weight), np.nan), sizes.sum(), level)


def of_own_class(log_joint: Matrix, y: ArrayLike) -> Vector:
    """From log p(x, k) for every class k, shape (K, n), to log p(x, y)."""
    y = as_vector(y)
    if len(y) != log_joint.shape[1]:
        raise ValueError(f"y must hold one label for each of the {log_joint.shape[1]} rows, not {len(y)}")
    valid = is_code(y, len(log_joint))
    return np.where(valid, log_joint[np.where(valid, y, 0).astype(np.int64), np.arange(len(y))], -np.inf)
