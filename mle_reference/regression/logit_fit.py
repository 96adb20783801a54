"""The logistic regression's fits and profiles: the general machinery, and what happens instead under separation."""

import numpy as np
from numpy.typing import ArrayLike

from mle_reference.numerics.arrays import Mask, Matrix, Vector
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import regression_data
from mle_reference.regression import firth, glm, limits, maximum, sgd, solvers
from mle_reference.regression.logit import Logit
from mle_reference.regression.separation import SeparationCheck
from mle_reference.regression.solvers import Fit, Params
from mle_reference.uncertainty import profile_likelihood
from mle_reference.uncertainty.profile_search import Surface


def prepare(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None) -> glm.Problem:
    """The checked data as a problem to solve."""
    return _problem(*_signed(X, y, weights))


def _problem(X: Matrix, sign: Vector, w: Vector) -> glm.Problem:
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
    check = SeparationCheck(X, sign)
    found = solvers.solve(_problem(X, sign, w), settings, check.is_separated, sgd.epochs)
    if check.rows is None or not check.rows.any():
        return found

    separation = limits.describe(X, sign, check.rows)
    overlapping = ~check.rows
    found = _limit(found, separation, X[overlapping], sign[overlapping], w[overlapping])
    return found if weights is None else _with_all_rows(found, np.asarray(weights) > 0)


def _limit(unfinished: Fit, separation: limits.Separation, X: Matrix, sign: Vector, w: Vector) -> Fit:
    """The limit under separation. The separated rows' terms rise to zero, which leaves the fit of the rows given."""
    kept, infinite = separation.limit.kept, separation.infinite
    beta = np.zeros(X.shape[1])
    covariance = np.zeros((len(beta), len(beta)))
    if kept.size:
        problem = _problem(X[:, kept], sign, w)
        best = maximum.find(problem.likelihood, maximum.start(problem.likelihood))
        beta[kept] = problem.to_beta @ (best.theta + best.newton_step)
        covariance[np.ix_(kept, kept)] = problem.covariance(best)
        supremum = best.value
    else:  # any rows that are left hold only zeros, and have probability ½
        supremum = -np.log(2) * w.sum()
    return unfinished._replace(
        params=Params(np.where(infinite, np.nan, beta)),
        covariance=np.where(infinite | infinite[:, None], np.nan, covariance),
        log_likelihood=float(supremum),
        converged=False,
        distance=np.inf,
        separation=separation._replace(limit=separation.limit._replace(beta=beta[kept])),
    )


def _with_all_rows(found: Fit, has_weight: Mask) -> Fit:
    """The same fit, with its separated rows marked among all of the caller's rows, those of weight zero included."""
    assert found.separation is not None
    rows = np.zeros_like(has_weight)
    rows[has_weight] = found.separation.rows
    return found._replace(separation=found.separation._replace(rows=rows))


def surface(found: Fit, problem: glm.Problem) -> Surface:
    """The likelihood to profile, about its exact maximum. Under separation it is Firth's."""
    likelihood = problem.likelihood
    if found.separation:
        return firth.surface(likelihood)
    if found.distance < 1:
        start = likelihood.quadratic(problem.to_theta @ found.params.beta)
    else:
        start = maximum.start(likelihood)
    return profile_likelihood.surface_at(likelihood, maximum.find(likelihood, start))
