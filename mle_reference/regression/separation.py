"""Separation: when the logistic likelihood has no maximum.

Write a = ±x for a row, by its outcome. If some direction b has aᵀb ≥ 0 in every row and aᵀb > 0 in some, the
likelihood rises for ever along b, and the rows with aᵀb > 0 are predicted perfectly (Albert and Anderson 1984).
Finding b is a linear program. `limits` has what can still be estimated.
"""

from collections.abc import Callable

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Mask, Matrix, Vector
from mle_reference.numerics.errors import NoEstimate

SOLVER_SCALE = 1e3  # the solver's tolerances are absolute, so larger constraints are met more exactly
SOLVER_OPTIONS = {"presolve": False, "primal_feasibility_tolerance": 1e-9}
SOLVER_ERROR = 1e-11  # in a margin


class SeparationCheck:
    """The search for separated rows, which is run only if a solver asks for it, and at most once."""

    def __init__(self, search: Callable[[], Mask]) -> None:
        self._search = search
        self.rows: Mask | None = None  # the separated rows, once they have been looked for

    def is_separated(self) -> bool:
        """Whether any row can be predicted perfectly."""
        if self.rows is None:
            self.rows = self._search()
        return bool(self.rows.any())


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


def unit_rows(A: Matrix) -> Matrix:
    """A, with each row scaled to length 1 in place."""
    length = np.sqrt(np.einsum("ij,ij->i", A, A))
    A /= np.where(length > 0, length, 1)[:, None]
    return A


def _constraints(X: Matrix, sign: Vector) -> tuple[Matrix, float]:
    """The signed rows as unit vectors in whitened coordinates, and the rounding error in a margin.

    Scaling a row does not change which side it is on, so far rows are shrunk lest they flatten the rest. A category
    with many levels is not whitened, because the linear program is far quicker with its zeros.
    """
    factor = design.factorise(X, design.outlier_weights(X))
    kept, _ = design.independent_columns(factor)
    T = np.zeros((X.shape[1], len(kept)))
    T[kept] = design.sparing_indicators(X[:, kept], design.invert_triangular(factor.select(kept).root))
    A = design.transform(X, T)
    A *= sign[:, None]
    return unit_rows(A), float(np.linalg.norm(factor.noise @ np.abs(T))) / 10


def _margins(A: Matrix, rounding: float) -> Vector:
    """Ab for the b in the unit box that maximises ΣAb with Ab ≥ 0; zeros if there is only b = 0.

    The program has few unknowns and many constraints, so it starts with a sample and adds those that it breaks.
    """
    from scipy.optimize import linprog  # slow to import, and seldom needed

    n, p = A.shape
    total = A.sum(axis=0)
    active = np.zeros(n, dtype=bool)
    active[:: max(1, n // (4 * p + 200))] = True
    while p:
        slack = np.full(active.sum(), SOLVER_SCALE * rounding)
        solution = linprog(-total, -SOLVER_SCALE * A[active], slack, bounds=(-1, 1), options=SOLVER_OPTIONS)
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
