"""What still has a limit when the outcomes are separated.

The rows that are not separated, which overlap, have an ordinary maximum. A coefficient has a finite limit exactly when
those rows identify it. The directions that they leave undetermined are called free.
"""

from typing import NamedTuple

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Codes, Mask, Matrix, Vector
from mle_reference.regression.separation import unit_rows

CONE_TOLERANCE = 1e-8  # an angle


class Limit(NamedTuple):
    """What predictions need. Along a free direction, the overlapping rows' linear predictors do not change."""

    kept: Codes  # independent columns of the overlapping rows
    beta: Vector  # their coefficients in the fit of those rows
    covariance: Matrix  # of those coefficients
    inverse_root: Matrix  # R⁻¹ of those rows and columns
    free: Matrix  # a column for each free direction
    noise: Vector  # the rounding in each
    separated: Matrix  # the separated rows' components along the free directions, times their signs


class Separation(NamedTuple):
    """Which rows and coefficients a separation affects."""

    complete: bool  # whether every row is predicted perfectly
    infinite: Mask  # coefficients with no finite, unique estimate
    rows: Mask  # rows that are predicted perfectly
    limit: Limit


def describe(X: Matrix, sign: Vector, rows: Mask) -> Separation:
    """What the separation of these rows leaves undetermined. The limit's `beta` is zero, for the caller to fit."""
    overlapping = X[~rows]
    factors = [design.factorise(overlapping, np.ones(len(overlapping)))] if len(overlapping) else []
    infinite, limit = undetermined(factors, X.shape[1])
    separated = free_parts(limit, X[rows]) * sign[rows, None]
    return Separation(bool(rows.all()), infinite, rows, limit._replace(separated=separated))


def undetermined(factors: list[design.Factor], p: int) -> tuple[Mask, Limit]:
    """Which of the p coefficients have no limit, and the free directions, from factors of the overlapping rows."""
    root = design.qr_root(np.vstack([np.empty((0, p)), *(part.root for part in factors)]))
    factor = design.Factor(root, design.row_lengths(np.reshape([part.noise for part in factors], (-1, p)).T))
    kept, dependencies = design.independent_columns(factor)
    infinite = np.zeros(p, dtype=bool)
    for dependence in dependencies:
        infinite[[dependence.column, *dependence.others]] = True

    k = len(kept)
    dropped = np.setdiff1d(np.arange(p), kept)
    R = factor.select(np.concatenate([kept, dropped])).root
    inverse_root = design.invert_triangular(R[:k, :k])
    free = np.eye(p)[:, dropped]
    free[kept] = -inverse_root @ R[:k, k:]
    noise = factor.noise @ np.abs(free)
    return infinite, Limit(kept, np.zeros(k), np.zeros((k, k)), inverse_root, free, noise, np.empty((0, p - k)))


def free_parts(limit: Limit, X: Matrix) -> Matrix:
    """Each row's components along the free directions, with those that are only rounding set to zero."""
    parts = X @ limit.free
    leverage = np.linalg.norm(X[:, limit.kept] @ limit.inverse_root, axis=1)
    rounding = np.outer(leverage, limit.noise) + design.ARITHMETIC_NOISE * (np.abs(X) @ np.abs(limit.free))
    return np.where(np.abs(parts) > rounding, parts, 0.0)


def linear_predictor(limit: Limit, X: Matrix) -> Vector:
    """The limit of each row's xᵀβ as the likelihood nears its supremum, or NaN if it depends on the path.

    A row with no free part has a finite limit. Otherwise it goes to +∞ on every path exactly when its free part is a
    sum of separated rows with no negative multiple (Farkas' lemma), and to −∞ when minus its free part is.
    """
    result = X[:, limit.kept] @ limit.beta
    parts = free_parts(limit, X)
    moving = parts.any(axis=1)
    if moving.any():
        factor = design.factorise(limit.separated, design.outlier_weights(limit.separated))
        whitening = design.invert_triangular(factor.root)
        cone = _Cone(unit_rows(limit.separated @ whitening))
        directions, direction_of_row = np.unique(unit_rows(parts[moving] @ whitening), axis=0, return_inverse=True)
        result[moving] = np.array([_limit_along(direction, cone) for direction in directions])[direction_of_row]
    return result


def _limit_along(direction: Vector, cone: "_Cone") -> float:
    """The limit of xᵀβ for a row whose free part has this direction."""
    if direction in cone:
        return np.inf
    if -direction in cone:
        return -np.inf
    return np.nan


class _Cone:
    """All sums of non-negative multiples of some unit vectors. It remembers the few edges and walls that matter."""

    def __init__(self, vectors: Matrix) -> None:
        self.vectors = vectors
        self.edges = vectors[:1]  # the vectors that some direction has needed
        self.walls = vectors[:0]  # outward normals of planes that have the whole cone on one side

    def __contains__(self, direction: Vector) -> bool:
        from scipy.optimize import nnls  # slow to import, and seldom needed

        while not (self.walls @ direction > CONE_TOLERANCE).any():
            multiples, distance = nnls(self.edges.T, direction, maxiter=100 * len(direction))
            if distance <= 2 * CONE_TOLERANCE:
                return True
            outward = (direction - multiples @ self.edges) / distance
            beyond = self.vectors @ outward
            if beyond.max() > max(CONE_TOLERANCE, 2 * (self.edges @ outward).max()):
                self.edges = np.vstack([self.edges, self.vectors[beyond.argmax()]])
            else:
                self.walls = np.vstack([self.walls, outward])
                break
        return False
