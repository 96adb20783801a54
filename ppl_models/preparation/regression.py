"""The scale of a regression's prior, and the least-squares fit from which to start.

The prior is independent on the orthogonalised design. If X / √n = Q R, the coefficients of the orthonormal columns Q
are R β. Giving each of those a N(0, s) prior makes

    β = mean + root @ z,    z ~ N(0, I),    root = s R⁻¹,    cov(β) = s² (XᵀX / n)⁻¹.

With an intercept this says that the slopes have covariance s² cov(predictors)⁻¹, and that the centred intercept is
independent of them with standard deviation s. So the prior is as weak along year² as along year.
"""

import numpy as np
from scipy.linalg import solve_triangular

from ppl_models.arrays import Array, Named
from ppl_models.parts.custom import custom_priors
from ppl_models.preparation.compression import triangular_root
from ppl_models.preparation.requirements import require_independent_columns
from ppl_models.priors import Priors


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
    require_independent_columns(R[:-1, :-1])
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
    require_independent_columns(R)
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
    unit = scale / np.linalg.norm(R, axis=0)
    return {"beta_mean": mean, "beta_root": root, "beta_carry": carry, "beta_unit": unit, "slopes": slopes}


def triangular_rows(X: Array, y: Array, *, weights: Array) -> Named:
    """p + 1 weighted rows with the same residual sum of squares as all the rows, at every β: R, where [X y] = Q R."""
    R = triangular_root([X, y], weights)
    each = weights.sum() / len(R)
    R /= np.sqrt(each)
    return {"X": R[:, :-1], "y": R[:, -1], "weights": np.full(len(R), each)}


def least_squares(rows: Named) -> tuple[Array, float]:
    """β and the root mean square residual, from `triangular_rows`. A residual that is only rounding is given as 0."""
    X, y = rows["X"], rows["y"]
    require_independent_columns(X[:-1])
    beta = solve_triangular(X[:-1], y[:-1])
    rounding = 128 * np.finfo(float).eps * (np.linalg.norm(X, axis=0) @ np.abs(beta) + np.linalg.norm(y))
    return beta, y[-1] / np.sqrt(len(y)) if y[-1] > rounding else 0.0
