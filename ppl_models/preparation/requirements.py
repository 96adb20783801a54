"""What the rows must show before a prior can be scaled to them. A requirement raises NoPosterior if not met."""

import numpy as np
from scipy.linalg import solve_triangular

from ppl_models.arrays import Array
from ppl_models.errors import NoPosterior

ROUNDING = 8 * np.finfo(float).eps  # as a share of a column's length


def require_scale(scale: Array | float) -> None:
    """Every element of `scale`, such as a column's standard deviation, must be positive and finite."""
    if not np.all((np.asarray(scale) > 0) & np.isfinite(scale)):
        raise NoPosterior("A column does not vary, so there is nothing to scale its prior to.")


def require_independent_columns(R: Array) -> None:
    """No column of a design may be a combination of the others. R is its triangular factor."""
    if not has_independent_columns(R):
        raise NoPosterior("The predictors are collinear, so there is nothing to scale some coefficient's prior to.")


def has_independent_columns(R: Array) -> bool:
    """Whether no column of the design with this triangular factor is a combination of the others, up to rounding.

    With columns of length one, column j of R⁻¹ holds the coefficients that explain it, divided by what they leave over.
    """
    if not np.diag(R).all():
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        inverse = solve_triangular(R / np.linalg.norm(R, axis=0), np.eye(len(R)), check_finite=False)
        return bool(ROUNDING * np.abs(inverse).sum(axis=0).max(initial=0) < 1)
