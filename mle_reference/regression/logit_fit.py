"""The logistic regression's fit: the general machinery, and what happens instead under separation."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mle_reference.numerics.arrays import Matrix, Vector
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import regression_data
from mle_reference.regression import glm, limit_fit, limits, plain_descent, sgd, solvers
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
    last_step = solvers.solve(_problem(X, sign, w), settings, check.is_separated, _descent(X, settings))
    if check.rows is None or not check.rows.any():
        return last_step

    separation = limits.describe(X, sign, check.rows)
    kept, rest = separation.limit.kept, ~check.rows
    if kept.size:
        found = limit_fit.at_limit(last_step, separation, _problem(X[rest][:, kept], sign[rest], w[rest]))
    else:  # any rows that are left hold only zeros, and have probability ½
        found = limit_fit.at_limit(last_step, separation, -np.log(2) * w[rest].sum())
    if settings.learning_rate is not None:  # those steps were asked for, wherever they lead
        found = found._replace(params=last_step.params, log_likelihood=last_step.log_likelihood)
    return limit_fit.with_all_rows(found, weights)


def _descent(X: Matrix, settings: solvers.Settings) -> solvers.Descent | None:
    """The chosen descent, if it is one of logistic regression's own."""
    if settings.learning_rate is not None:
        return partial(plain_descent.epochs, X)
    return sgd.epochs if settings.solver == "sgd" else None
