"""The scale of a regression's prior, and the least-squares fit from which to start.

The prior is independent on the orthogonalised design. If X / √n = Q R, the coefficients of the orthonormal columns Q
are R β. Giving each of those a N(0, s) prior makes

    β = mean + root @ z,    z ~ N(0, I),    root = s R⁻¹,    cov(β) = s² (XᵀX / n)⁻¹.

With an intercept this says that the slopes have covariance s² cov(predictors)⁻¹, and that the centred intercept is
independent of them with standard deviation s. So the prior is as weak along year² as along year.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ppl_models.arrays import Array, Named
from ppl_models.parts.custom import custom_priors
from ppl_models.preparation.requirements import has_independent_columns, require_independent_columns
from ppl_models.preparation.triangular import triangular_root
from ppl_models.priors import Priors

COLLINEAR = 1e-12  # a singular value of columns of length one, as a share of the largest


class LeastSquares(NamedTuple):
    beta: Array  # if the columns are collinear, one of the many that fit equally well
    sigma: float  # the root mean square residual; 0 if that is only rounding
    rank: int  # the number of independent columns


def intercept_column(X: Array) -> int | None:
    """The position of the first column that is constant and not zero, if there is one."""
    suspects = np.flatnonzero((X[:64] == X[0]).all(axis=0) & (X[0] != 0))
    return next((int(j) for j in suspects if (X[:, j] == X[0, j]).all()), None)


def constant_coefficients(X: Array) -> Array:
    """The β for which Xβ is 1 in every row, as an intercept or a factor's full set of levels gives; or else zeros."""
    beta = np.zeros(X.shape[1])
    if (intercept := intercept_column(X)) is not None:
        beta[intercept] = 1 / X[0, intercept]
        return beta
    ones = np.ones(len(X))
    R = triangular_root([X, ones], ones)
    if not has_independent_columns(R[:-1, :-1]):
        return beta
    return solve_triangular(R[:-1, :-1], R[:-1, -1]) if R[-1, -1] < 1e-8 * np.sqrt(len(X)) else beta


def coefficient_scales(X: Array, weights: Array, centre: float, scale: float, priors: Priors) -> Named:
    """The prior of β, as the arrays in β = mean + root @ z + carry @ (the coefficients with priors of their own).

    `centre` is the prior mean of the linear predictor, and `scale` is s. Also returned: a rough size of each
    coefficient ("beta_unit"), and the positions of the slopes.
    """
    columns = X.shape[1]
    intercept = intercept_column(X)
    slopes = np.array([j for j in range(columns) if j != intercept], dtype=int)
    own = [j for custom in custom_priors("beta", priors, slopes) for j in custom.positions]
    R = triangular_root([X], weights) / np.sqrt(weights.sum())
    require_scalable(R, slopes, priors)
    joint = [j for j in slopes if j not in own]
    if intercept is not None:
        joint.insert(0, intercept)  # first, so that orthogonalising centres the others

    mean = np.zeros(columns)
    root = np.zeros((columns, len(joint)))
    carry = np.eye(columns)[:, own]
    if joint:
        factor = np.linalg.qr(R[:, joint], mode="r")
        root[joint] = scale * solve_triangular(factor * np.sign(np.diag(factor))[:, None], np.eye(len(joint)))
    if intercept in own:
        root[intercept] = 0
        root = root[:, 1:]
    elif intercept is not None:
        mean[intercept] = centre / X[0, intercept]
        carry[intercept] = -(weights @ X[:, own]) / weights.sum() / X[0, intercept]
    unit = scale / column_sizes(R)
    return {"beta_mean": mean, "beta_root": root, "beta_carry": carry, "beta_unit": unit, "slopes": slopes}


def require_scalable(R: Array, slopes: Array, priors: Priors) -> None:
    """Raise NoPosterior if columns are collinear, leaving aside the slopes that have proper priors of their own."""
    proper = [j for j, prior in priors.own("beta", slopes).items() if j in slopes and not prior.improper]
    require_independent_columns(np.linalg.qr(np.delete(R, proper, axis=1), mode="r") if proper else R)


def column_sizes(R: Array) -> Array:
    """Each column's length, or 1 for a column of zeros."""
    lengths = np.linalg.norm(R, axis=0)
    return np.where(lengths > 0, lengths, 1.0)


def triangular_rows(X: Array, y: Array, *, weights: Array) -> Named:
    """p + 1 weighted rows with the same residual sum of squares as all the rows, at every β: R, where [X y] = Q R."""
    R = triangular_root([X, y], weights)
    each = weights.sum() / len(R)
    R /= np.sqrt(each)
    return {"X": R[:, :-1], "y": R[:, -1], "weights": np.full(len(R), each)}


def least_squares(rows: Named) -> LeastSquares:
    """The least-squares fit of the rows from `triangular_rows`."""
    X, y = rows["X"], rows["y"]
    if has_independent_columns(X[:-1]):
        beta = solve_triangular(X[:-1], y[:-1])
        rank = len(beta)
        residual = y[-1]
    else:
        sizes = column_sizes(X)
        scaled_beta, _, found_rank, _ = np.linalg.lstsq(X / sizes, y, rcond=COLLINEAR)
        beta = scaled_beta / sizes
        rank = int(found_rank)
        residual = np.linalg.norm(y - X @ beta)
    rounding = 128 * np.finfo(float).eps * (np.linalg.norm(X, axis=0) @ np.abs(beta) + np.linalg.norm(y))
    return LeastSquares(beta, residual / np.sqrt(len(y)) if residual > rounding else 0.0, rank)
