"""Separation: when the logistic likelihood has no maximum, and what still has a limit.

Write a = ±x for a row, by its outcome. If some direction b has aᵀb ≥ 0 in every row and aᵀb > 0 in some, the
likelihood rises for ever along b, and the rows with aᵀb > 0 are predicted perfectly (Albert and Anderson 1984).
Finding b is a linear program. The other rows, which overlap, have an ordinary maximum; a coefficient has a finite
limit exactly when those rows identify it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Codes, Matrix, Vector
from mle_reference.numerics.errors import NoEstimate

type Mask = NDArray[np.bool_]

SOLVER_SCALE = 1e3  # the solver's tolerances are absolute, so larger constraints are met more exactly
SOLVER_OPTIONS = {"presolve": False, "primal_feasibility_tolerance": 1e-9}
SOLVER_ERROR = 1e-11  # in a margin
CONE_TOLERANCE = 1e-8  # an angle


class Limit(NamedTuple):
    """What predictions need. Along a free direction, the overlapping rows' log-odds do not change."""

    kept: Codes  # independent columns of the overlapping rows
    beta: Vector  # their coefficients in the fit of those rows
    inverse_root: Matrix  # R⁻¹ of those rows and columns
    free: Matrix  # a column for each free direction
    noise: Vector  # the rounding in each
    escaping: Matrix  # the separated rows' components along the free directions, times their signs


class Separation(NamedTuple):
    complete: bool  # whether every row is predicted perfectly
    infinite: Mask  # coefficients with no finite, unique estimate
    rows: Mask  # rows that are predicted perfectly
    limit: Limit


def separated_rows(X: Matrix, sign: Vector) -> Mask:
    """The largest set of rows that one direction predicts perfectly.

    Rows found in one round are left out of the next: a large enough multiple of their direction outweighs any later.
    """
    separated = np.zeros(len(X), dtype=bool)
    while (rest := np.flatnonzero(~separated)).size:
        margins = _margins(*_constraints(X[rest], sign[rest]))
        if not (margins > 0).any():
            break
        separated[rest[margins > 1e-3 * margins.max()]] = True  # a small margin may be rounding; the next round tells
    return separated


def _unit(A: Matrix) -> Matrix:
    """Scale each row to length 1, in place."""
    length = np.sqrt(np.einsum("ij,ij->i", A, A))
    A /= np.where(length > 0, length, 1)[:, None]
    return A


def _constraints(X: Matrix, sign: Vector) -> tuple[Matrix, float]:
    """The signed rows as unit vectors in whitened coordinates, and the rounding error in a margin.

    Scaling a row does not change which side it is on, so far rows are shrunk lest they flatten the rest.
    """
    factor = design.factorise(X, design.outlier_weights(X))
    kept, _ = design.independent_columns(factor)
    T = np.zeros((X.shape[1], len(kept)))
    T[kept] = design.invert(factor.select(kept).root)
    A = design.transform(X, T)
    A *= sign[:, None]
    return _unit(A), float(np.linalg.norm(factor.noise @ np.abs(T))) / 10


def _margins(A: Matrix, rounding: float) -> Vector:
    """Ab for the b in the unit box that maximises ΣAb with Ab ≥ 0; zeros if there is only b = 0.

    The program has few unknowns and many constraints, so it starts with a sample and adds those that it breaks.
    """
    from scipy.optimize import linprog  # slow to import, and seldom needed

    n, p = A.shape
    active, gain = np.zeros(n, dtype=bool), A.sum(axis=0)
    active[:: max(1, n // (4 * p + 200))] = True
    while p:
        slack = np.full(active.sum(), SOLVER_SCALE * rounding)
        solution = linprog(-gain, -SOLVER_SCALE * A[active], slack, bounds=(-1, 1), options=SOLVER_OPTIONS)
        if not solution.success:
            raise NoEstimate(
                f"X is too ill-conditioned to decide whether the outcomes are separated: {solution.message}"
            )
        if np.abs(solution.x).max() < 0.5:  # a real direction would have been followed to the edge of the box
            break
        margins = A @ solution.x
        broken = np.flatnonzero((margins < -2 * rounding - SOLVER_ERROR) & ~active)
        if not broken.size:
            return margins
        active[broken[np.argsort(margins[broken])[: 2 * p + 100]]] = True
    return np.zeros(n)


def describe(X: Matrix, sign: Vector, rows: Mask) -> Separation:
    """What the overlapping rows leave undetermined. The limit's `beta` is left at zero, for the caller to fit."""
    p, overlap = X.shape[1], X[~rows]
    factor = (
        design.factorise(overlap, np.ones(len(overlap)))
        if len(overlap)
        else design.Factor(np.zeros((p, p)), np.zeros(p))
    )
    kept, dependencies = design.independent_columns(factor)
    infinite = np.zeros(p, dtype=bool)
    for dependence in dependencies:
        infinite[[dependence.column, *dependence.others]] = True
    dropped = np.setdiff1d(np.arange(p), kept)
    R, k = factor.select(np.concatenate([kept, dropped])).root, len(kept)
    inverse_root, free = design.invert(R[:k, :k]), np.eye(p)[:, dropped]
    free[kept] = -inverse_root @ R[:k, k:]
    limit = Limit(kept, np.zeros(k), inverse_root, free, factor.noise @ np.abs(free), np.empty((0, p - k)))
    return Separation(
        bool(rows.all()), infinite, rows, limit._replace(escaping=_free_parts(limit, X[rows]) * sign[rows, None])
    )


def _free_parts(limit: Limit, X: Matrix) -> Matrix:
    """Each row's components along the free directions, with those that are only rounding set to zero."""
    parts = X @ limit.free
    leverage = np.linalg.norm(X[:, limit.kept] @ limit.inverse_root, axis=1)
    rounding = np.outer(leverage, limit.noise) + design.ARITHMETIC_NOISE * (np.abs(X) @ np.abs(limit.free))
    return np.where(np.abs(parts) > rounding, parts, 0.0)


def limiting_probability(limit: Limit, X: Matrix) -> Vector:
    """The limit of each row's probability as the likelihood nears its supremum, or NaN if it depends on the path.

    A row with no free part has a finite limit. Otherwise it goes to 1 on every path exactly when its free part is a
    sum of separated rows with no negative multiple (Farkas' lemma), and to 0 when minus its free part is.
    """
    probability, parts = expit(X[:, limit.kept] @ limit.beta), _free_parts(limit, X)
    if (moving := parts.any(axis=1)).any():
        T = design.invert(design.factorise(limit.escaping, design.outlier_weights(limit.escaping)).root)
        cone = _Cone(_unit(limit.escaping @ T))
        directions, which = np.unique(_unit(parts[moving] @ T), axis=0, return_inverse=True)
        probability[moving] = np.array([1 if d in cone else 0 if -d in cone else np.nan for d in directions])[which]
    return probability


class _Cone:
    """All sums of non-negative multiples of some unit vectors. It remembers the few edges and walls that matter."""

    def __init__(self, vectors: Matrix) -> None:
        self.vectors, self.edges, self.walls = vectors, vectors[:1], vectors[:0]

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
