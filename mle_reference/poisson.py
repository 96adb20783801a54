"""Poisson regression: a row counts the events in an exposure t, such as person-years, at the rate exp(xᵀβ).

    mean             μ = t exp(xᵀβ)                                    (1)
    model            p(y | x, t, β) = μʸ exp(−μ) / y!                  (2)
    log-likelihood   ℓ(β) = Σᵢ yᵢ log μᵢ − μᵢ − log yᵢ!                (3)
    one row's score  ∂ log p(yᵢ)/∂β = (yᵢ − μᵢ) xᵢ, as ∂μ/∂β = μx      (4)
    score            g(β) = ∇ℓ = Xᵀ(y − μ)                             (5)
    information      H(β) = −∇²ℓ = Xᵀ diag(μ) X                        (6)
    Newton's method  β ← β + H⁻¹g                                      (7)

H is positive definite, so (3) has at most one maximum. There is none if a level has no events: its rate's estimate is
0, and its coefficient's −∞. That is this model's form of separation, and `fit` says so.

The model ties the variance to the mean. (5) needs only the mean to be right, so if the counts vary more than that
(overdispersion) the estimate stands, and only its intervals need replacing. Bayesian twin: ppl_models.poisson.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlogy

from mle_reference.numerics.arrays import Array, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.observations import is_code, new_rows
from mle_reference.numerics.one_thread import one_thread
from mle_reference.regression import firth as firth_penalty
from mle_reference.regression import limit_fit, log_rate_fit
from mle_reference.regression.glm import Problem
from mle_reference.regression.log_rate_fit import Counts
from mle_reference.regression.overdispersion import Overdispersion
from mle_reference.regression.solvers import Fit, Params
from mle_reference.uncertainty import profile_likelihood
from mle_reference.uncertainty.interval import Interval, normal_quantile, tail_probability
from mle_reference.uncertainty.profile_search import Surface
from mle_reference.uncertainty.sandwich import Sandwich, sandwich

LARGEST_MEAN = 1e15  # of a count that floating point still holds exactly

# The model. `Params` has one field, `beta`. An exposure that is not given is 1 in every row.


def mean(params: Params, X: ArrayLike, exposure: ArrayLike | None = None) -> Array:
    """μ for each row: (1)."""
    return np.exp(_log_mean(params, X, exposure))


def _log_mean(params: Params, X: ArrayLike, exposure: ArrayLike | None) -> Array:
    log_rate = params.beta @ np.asarray(X, dtype=float).T
    return log_rate if exposure is None else log_rate + np.log(exposure)


@in_blocks_of_draws(ndim=1)
def log_likelihood(params: Params, X: ArrayLike, y: ArrayLike, exposure: ArrayLike | None = None) -> Array:
    """Each row's term of (3): shape (n,), or (draws, n) for draws of the parameters."""
    y = np.asarray(y, dtype=float)
    log_mean = _log_mean(params, X, exposure)
    return np.where(is_code(y, np.inf), y * log_mean - np.exp(log_mean) - gammaln(y + 1), -np.inf)


def log_probability(y: Vector, mean: Vector) -> Vector:
    """Each row's term of (3), from its mean count. That may be exactly 0, which no finite β gives."""
    return xlogy(y, mean) - mean - gammaln(y + 1)


def saturated_log_likelihood(y: Vector, exposure: Vector) -> Vector:
    """Each row's term of (3) if its mean were its own count, whatever the exposure. A deviance is measured from it."""
    return log_probability(y, y)


def simulate(params: Params, X: ArrayLike, rng: np.random.Generator, exposure: ArrayLike | None = None) -> Vector:
    """A count for each row, drawn from (2). A mean above `LARGEST_MEAN`, as a vague prior can give, counts as that."""
    log_mean = np.minimum(_log_mean(params, X, exposure), np.log(LARGEST_MEAN))
    return rng.poisson(np.exp(log_mean)).astype(float)


# The derivatives, and Newton's step


def row_scores(params: Params, X: ArrayLike, y: ArrayLike, exposure: ArrayLike | None = None) -> Matrix:
    """(4) for each row and coefficient."""
    residual = np.asarray(y) - mean(params, X, exposure)
    return residual[:, None] * np.asarray(X, dtype=float)


def score(
    params: Params, X: ArrayLike, y: ArrayLike, exposure: ArrayLike | None = None, *, weights: ArrayLike | None = None
) -> Vector:
    """g, the sum of the rows' scores: (5)."""
    scores = row_scores(params, X, y, exposure)
    return row_weights(weights, len(scores)) @ scores


def information(
    params: Params, X: ArrayLike, exposure: ArrayLike | None = None, *, weights: ArrayLike | None = None
) -> Matrix:
    """H: (6). It does not depend on the counts."""
    X = np.asarray(X, dtype=float)
    variance = row_weights(weights, len(X)) * mean(params, X, exposure)
    return X.T @ (variance[:, None] * X)


def newton_step(
    params: Params, X: ArrayLike, y: ArrayLike, exposure: ArrayLike | None = None, *, weights: ArrayLike | None = None
) -> Params:
    """The parameters after one step of Newton's method: (7)."""
    H = information(params, X, exposure, weights=weights)
    g = score(params, X, y, exposure, weights=weights)
    return Params(params.beta + np.linalg.solve(H, g))


# The estimate and its uncertainty


@one_thread()
def fit(X: ArrayLike, y: ArrayLike, exposure: ArrayLike | None = None, *, weights: ArrayLike | None = None) -> Fit:
    """The maximum of (3), by (7) from the overall rate. Raises `NoEstimate` for no events, or collinear columns.

    X          (n, p), with its intercept column
    y          (n,), counts
    exposure   (n,), each above 0
    weights    (n,), how many times each row counts
    """
    return limit_fit.with_all_rows(log_rate_fit.fit(Counts.checked(X, y, exposure, weights)), weights)


@one_thread()
def firth(X: ArrayLike, y: ArrayLike, exposure: ArrayLike | None = None, *, weights: ArrayLike | None = None) -> Params:
    """Firth's estimate, the maximum of ℓ + ½ log det H. With one factor, it adds half an event to each level."""
    problem = Counts.checked(X, y, exposure, weights).problem()
    theta, _ = firth_penalty.estimate(problem.likelihood)
    return Params(problem.to_beta @ theta)


@one_thread()
def covariance(
    params: Params, X: ArrayLike, y: ArrayLike, exposure: ArrayLike | None = None, *, weights: ArrayLike | None = None
) -> Matrix:
    """H⁻¹, the estimate's covariance in large samples. It is NaN for coefficients that have no finite estimate."""
    if np.isnan(params.beta).any():
        return fit(X, y, exposure, weights=weights).covariance
    problem = Counts.checked(X, y, exposure, weights).problem()
    return problem.covariance(problem.likelihood.quadratic(problem.to_theta @ params.beta))


@one_thread()
def intervals(
    fit: Fit,
    X: ArrayLike,
    y: ArrayLike,
    exposure: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
    level: float = 0.95,
) -> dict[str, Interval]:
    """Profile-likelihood intervals, with Wald's standard errors. With no maximum, Firth's likelihood is profiled."""
    profiled, to_beta = surface(fit, X, y, exposure, weights=weights)
    return limit_fit.intervals(fit, profiled, to_beta, level)


@one_thread()
def p_values(
    fit: Fit, X: ArrayLike, y: ArrayLike, exposure: ArrayLike | None = None, *, weights: ArrayLike | None = None
) -> Vector:
    """The p-values of likelihood-ratio tests that each coefficient is zero, on the same likelihood as `intervals`."""
    profiled, to_beta = surface(fit, X, y, exposure, weights=weights)
    return profile_likelihood.p_values(profiled, to_beta)


@one_thread()
def surface(
    fit: Fit, X: ArrayLike, y: ArrayLike, exposure: ArrayLike | None = None, *, weights: ArrayLike | None = None
) -> tuple[Surface, Matrix]:
    """The log-likelihood that `intervals` profiles, as a function of coordinates θ, and the T in β = Tθ."""
    problem = Counts.checked(X, y, exposure, weights).problem()
    return limit_fit.surface(fit, problem, firth_penalty.surface), problem.to_beta


def prepared(
    X: ArrayLike, y: ArrayLike, exposure: ArrayLike | None = None, *, weights: ArrayLike | None = None
) -> Problem:
    """The log-likelihood with no penalty, in the form that `profiles.coefficients` takes."""
    return Counts.checked(X, y, exposure, weights).problem()


def robust(
    params: Params,
    X: ArrayLike,
    y: ArrayLike,
    exposure: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Sandwich:
    """The sandwich covariance of β̂, which holds under overdispersion too. `.interval()` is its t interval.

    By (4) and (6), a row's score in xᵀβ is y − μ, and its information is μ.
    """
    limit_fit.require_estimate(params)
    mu = mean(params, X, exposure)
    return sandwich(params.beta, X, np.asarray(y) - mu, mu, weights, clusters)


# Prediction


def predict(fit: Fit, X_new: ArrayLike) -> Vector:
    """Each row's rate. With no maximum it is the limit, which may be 0 or ∞, or NaN where that is not unique."""
    log_rate, _ = limit_fit.linear_predictor(fit, new_rows(X_new, len(fit.params.beta)))
    return np.exp(log_rate)


def rate_interval(fit: Fit, X_new: ArrayLike, level: float = 0.95) -> tuple[Vector, Vector, Vector]:
    """Each row's rate, and its lower and upper limits: Wald's for the log rate xᵀβ, turned to rates."""
    log_rate, variance = limit_fit.linear_predictor(fit, new_rows(X_new, len(fit.params.beta)))
    half_width = normal_quantile(level) * np.sqrt(variance)
    return np.exp(log_rate), np.exp(log_rate - half_width), np.exp(log_rate + half_width)


def prediction_interval(
    fit: Fit,
    X_new: ArrayLike,
    exposure: ArrayLike = 1.0,
    level: float = 0.95,
    overdispersion: Overdispersion | None = None,
) -> tuple[Vector, Vector, Vector]:
    """The mean of a new count at each row, and limits that hold it with a probability of about `level` or more.

    The estimate of a mean is itself uncertain: if its log has variance s², it is as if it came from 1/s² events. Given
    so many, a new count is negative binomial, and the upper limit allows for one event more, as in the exact interval.
    Any `overdispersion` adds the row's own variation, and makes s² larger by its ratio.
    """
    from scipy.stats import nbinom  # slow to import

    log_rate, variance = limit_fit.linear_predictor(fit, new_rows(X_new, len(fit.params.beta)))
    mean = np.exp(log_rate) * np.asarray(exposure, dtype=float)
    variance = np.maximum(variance, 1e-12) * (overdispersion.ratio if overdispersion else 1)
    extra = overdispersion.extra_variance(mean) if overdispersion else 0.0

    def quantile(probability: float, mean: Vector, relative_variance: Vector) -> Vector:
        shape = 1 / (relative_variance + extra + relative_variance * extra)
        return nbinom.ppf(probability, shape, np.where(mean < LARGEST_MEAN, shape / (shape + mean), np.nan))

    tail = tail_probability(level)
    return mean, quantile(tail, mean, variance), quantile(1 - tail, mean * (1 + variance), variance / (1 + variance))
