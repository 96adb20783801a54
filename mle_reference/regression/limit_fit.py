"""What a regression's fit and its profiles become under separation, for any family."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from mle_reference.numerics.arrays import Matrix, Vector
from mle_reference.numerics.errors import NoEstimate
from mle_reference.regression import limits, maximum
from mle_reference.regression.glm import Problem
from mle_reference.regression.limits import Separation
from mle_reference.regression.solvers import Fit, Params
from mle_reference.uncertainty import profile_likelihood
from mle_reference.uncertainty.interval import Interval
from mle_reference.uncertainty.profile_search import Surface


def at_limit(unfinished: Fit, separation: Separation, overlapping: Problem | float) -> Fit:
    """The limit of a solver's fit. The separated rows' log-likelihood tends to 0, so it is that of the other rows.

    `overlapping` is their regression on the kept columns or, if no column is kept, their log-likelihood.
    """
    limit, infinite = separation.limit, separation.infinite
    if isinstance(overlapping, Problem):
        best = maximum.find(overlapping.likelihood, maximum.start(overlapping.likelihood))
        kept_beta = overlapping.to_beta @ (best.theta + best.newton_step)
        limit = limit._replace(beta=kept_beta, covariance=overlapping.covariance(best))
        supremum = best.value
    else:
        supremum = overlapping
    beta = np.zeros(len(infinite))
    beta[limit.kept] = limit.beta
    covariance = np.zeros((len(beta), len(beta)))
    covariance[np.ix_(limit.kept, limit.kept)] = limit.covariance
    return unfinished._replace(
        params=Params(np.where(infinite, np.nan, beta)),
        covariance=np.where(infinite | infinite[:, None], np.nan, covariance),
        log_likelihood=float(supremum),
        converged=False,
        distance=np.inf,
        separation=separation._replace(limit=limit),
    )


def with_all_rows(found: Fit, weights: ArrayLike | None) -> Fit:
    """The same fit, with any separated rows marked among all of the caller's rows, those of weight zero included."""
    if found.separation is None or weights is None:
        return found
    has_weight = np.asarray(weights) > 0
    rows = np.zeros_like(has_weight)
    rows[has_weight] = found.separation.rows
    return found._replace(separation=found.separation._replace(rows=rows))


def require_estimate(params: Params) -> None:
    """Raise `NoEstimate` if these are the limits of a separated fit."""
    if np.isnan(params.beta).any():
        raise NoEstimate("under separation there is no estimate to find a covariance of")


def linear_predictor(found: Fit, X: Matrix) -> tuple[Vector, Vector]:
    """Each row's xᵀβ, and its variance. Under separation it is the limit, and has a variance only if that is finite."""
    if found.separation is None:
        return X @ found.params.beta, np.vecdot(X @ found.covariance, X).clip(min=0)
    limit = found.separation.limit
    eta, kept = limits.linear_predictor(limit, X), X[:, limit.kept]
    return eta, np.where(np.isfinite(eta), np.vecdot(kept @ limit.covariance, kept).clip(min=0), np.nan)


def surface[L: maximum.Regression](found: Fit, problem: Problem[L], firth: Callable[[L], Surface]) -> Surface:
    """The likelihood to profile, about its exact maximum. Under separation it is the one that `firth` makes."""
    likelihood = problem.likelihood
    if found.separation:
        return firth(likelihood)
    if found.distance < 1:
        start = likelihood.quadratic(problem.to_theta @ found.params.beta.ravel())
    else:
        start = maximum.start(likelihood)
    return profile_likelihood.surface_at(likelihood, maximum.find(likelihood, start))


def intervals(found: Fit, profiled: Surface, to_beta: Matrix, level: float) -> dict[str, Interval]:
    """The coefficients' profile intervals on that surface, with Wald's standard errors where the fit has them."""
    se, low, high, method = profile_likelihood.intervals(profiled, to_beta, level)
    if found.separation:
        se, method = np.sqrt(found.covariance.diagonal()), "firth-profile"
    shape = found.params.beta.shape
    return {"beta": Interval(se.reshape(shape), low.reshape(shape), high.reshape(shape), method)}
