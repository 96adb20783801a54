"""The logistic regression's fit: the general machinery, and what happens instead under separation."""

import numpy as np
from numpy.typing import ArrayLike

from mle_reference.numerics.arrays import Matrix, Vector
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import regression_data
from mle_reference.regression import glm, limit_fit, limits, sgd, solvers
from mle_reference.regression.logit import Logit
from mle_reference.regression.separation import SeparationCheck, separated_rows
from mle_reference.regression.solvers import Fit


def prepare(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None) -> glm.Problem[glm.Glm]:
    """The checked data as a problem to solve."""
    return _problem(*_signed(X, y, weights))


def _problem(X: Matrix, sign: Vector, w: Vector) -> glm.Problem[glm.Glm]:
    problem = glm.prepare(Logit, X, sign, w)
    problem.likelihood.value_at_zero = -np.log(2) * problem.likelihood.n  # every p is ½, so no pass over the rows
    return problem


def _signed(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None) -> tuple[Matrix, Vector, Vector]:
    """The checked design, outcomes as ±1, and weights, without the rows of weight zero."""
    X, y, w = regression_data(X, y, weights)
    if not ((y == 0) | (y == 1)).all():
        raise ValueError("y must hold only 0 and 1")
    if y.min() == y.max():
        raise NoEstimate(f"y is {y[0]:g} in every row, and a logistic regression needs both outcomes")
    return X, 2 * y - 1, w


def fit(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None, settings: solvers.Settings) -> Fit:
    """The chosen solver's fit or, if the outcomes are separated, the limit that it tends to."""
    settings.check()
    X, sign, w = _signed(X, y, weights)
    check = SeparationCheck(lambda: separated_rows(X, sign))
    found = solvers.solve(_problem(X, sign, w), settings, check.is_separated, sgd.epochs)
    if check.rows is None or not check.rows.any():
        return found

    separation = limits.describe(X, sign, check.rows)
    kept, rest = separation.limit.kept, ~check.rows
    if kept.size:
        found = limit_fit.at_limit(found, separation, _problem(X[rest][:, kept], sign[rest], w[rest]))
    else:  # any rows that are left hold only zeros, and have probability ½
        found = limit_fit.at_limit(found, separation, -np.log(2) * w[rest].sum())
    return limit_fit.with_all_rows(found, weights)
