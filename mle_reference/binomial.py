"""Logistic regression for totals: a row counts y successes in m trials, each with the probability p = σ(xᵀβ).

    model            p(y | x, m, β) = C(m, y) pʸ (1 − p)ᵐ⁻ʸ                             (1)
    log-likelihood   ℓ(β) = Σᵢ log C(mᵢ, yᵢ) + yᵢ log pᵢ + (mᵢ − yᵢ) log(1 − pᵢ)        (2)
    one row's score  ∂ log p(yᵢ)/∂β = (yᵢ − mᵢpᵢ) xᵢ                                    (3)
    score            g(β) = ∇ℓ = Xᵀ(y − mp)                                             (4)
    information      H(β) = −∇²ℓ = Xᵀ diag(mp(1 − p)) X                                 (5)

The binomial coefficient C does not depend on β. Without it, a row's term of (2) is that of `logistic` on two rows: a
success of weight y and a failure of weight m − y. So that module does the solving. The difference is in `row_scores`
and `robust`, which treat a whole row as one observation. Bayesian twin: ppl_models.binomial.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit, xlogy

from mle_reference import logistic
from mle_reference.logistic import Fit, Params, probability
from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.observations import is_code, sizes_of_rows
from mle_reference.numerics.probabilities import log_binomial_coefficient
from mle_reference.regression import limit_fit
from mle_reference.regression.glm import Problem
from mle_reference.uncertainty.interval import Interval
from mle_reference.uncertainty.profile_search import Surface
from mle_reference.uncertainty.sandwich import Sandwich, sandwich


@in_blocks_of_draws(ndim=1)
def log_likelihood(params: Params, X: ArrayLike, y: ArrayLike, trials: ArrayLike) -> Array:
    """Each row's term of (2): shape (n,), or (draws, n) for draws of the parameters."""
    y, trials = np.asarray(y, dtype=float), np.asarray(trials, dtype=float)
    log_odds = params.beta @ np.asarray(X, dtype=float).T
    terms = log_binomial_coefficient(trials, y) + y * log_expit(log_odds) + (trials - y) * log_expit(-log_odds)
    return np.where(is_code(y, trials + 1), terms, -np.inf)


def saturated_log_likelihood(y: Vector, trials: Vector) -> Vector:
    """Each row's term of (2) if its probability were its own proportion. A deviance is measured from it."""
    share = y / np.maximum(trials, 1)
    return log_binomial_coefficient(trials, y) + xlogy(y, share) + xlogy(trials - y, 1 - share)


def simulate(params: Params, X: ArrayLike, rng: np.random.Generator, trials: ArrayLike) -> Vector:
    """A number of successes for each row, drawn from (1)."""
    return rng.binomial(np.asarray(trials).astype(np.int64), probability(params, X)).astype(float)


def row_scores(params: Params, X: ArrayLike, y: ArrayLike, trials: ArrayLike) -> Matrix:
    """(3) for each row and coefficient."""
    residual = np.asarray(y) - np.asarray(trials) * probability(params, X)
    return residual[:, None] * np.asarray(X, dtype=float)


def score(params: Params, X: ArrayLike, y: ArrayLike, trials: ArrayLike, *, weights: ArrayLike | None = None) -> Vector:
    """g, the sum of the rows' scores: (4)."""
    scores = row_scores(params, X, y, trials)
    return row_weights(weights, len(scores)) @ scores


def information(params: Params, X: ArrayLike, trials: ArrayLike, *, weights: ArrayLike | None = None) -> Matrix:
    """H: (5). It is that of `logistic` with m copies of each row."""
    return logistic.information(params, X, row_weights(weights, np.size(trials)) * np.asarray(trials))


# The estimate and its uncertainty


def as_outcomes(
    X: ArrayLike, y: ArrayLike, trials: ArrayLike, weights: ArrayLike | None = None
) -> tuple[Matrix, Vector, Vector]:
    """The design, outcomes and weights for `logistic`: first each row's successes, and then each row's failures."""
    X, y = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    rows, outcomes, counts = _outcomes(y, sizes_of_rows("trials", trials, len(y)))
    if X.ndim != 2 or len(X) != len(y):
        raise ValueError(f"X must be a matrix with a row for each value of y; got {X.shape} and {y.shape}")
    return X[rows], outcomes, counts * row_weights(weights, len(y))[rows]


def _outcomes(y: Vector, trials: Vector) -> tuple[Codes, Vector, Vector]:
    """For each outcome that some row has at least once: that row, the outcome, and its count."""
    if not (is_code(trials, np.inf) & is_code(y, trials + 1)).all():
        raise ValueError("trials must be whole numbers, and y whole numbers from 0 to the row's trials")
    counts = np.array([y, trials - y])
    is_failure, rows = np.nonzero(counts)
    return rows.astype(np.int64), np.where(is_failure, 0.0, 1.0), counts[is_failure, rows]


def fit(
    X: ArrayLike,
    y: ArrayLike,
    trials: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    solver: str = "newton",
    learning_rate: float | None = None,
    epochs: int | None = None,
    seed: int = 0,
) -> Fit:
    """The maximum of (2), as `logistic.fit` gives it. Its losses are for one trial, and leave out log C."""
    outcomes = as_outcomes(X, y, trials, weights)
    found = logistic.fit(*outcomes, solver, learning_rate=learning_rate, epochs=epochs, seed=seed)
    y, trials = np.asarray(y, dtype=float), np.asarray(trials, dtype=float)
    constant = row_weights(weights, len(y)) @ log_binomial_coefficient(trials, y)
    if found.separation:
        rows, _, _ = _outcomes(y, trials)
        separated = np.bincount(rows, found.separation.rows, len(y)) > 0
        found = found._replace(separation=found.separation._replace(rows=separated))
    return found._replace(log_likelihood=found.log_likelihood + float(constant))


def firth(X: ArrayLike, y: ArrayLike, trials: ArrayLike, *, weights: ArrayLike | None = None) -> Params:
    """Firth's estimate, which is finite even under separation."""
    return logistic.firth(*as_outcomes(X, y, trials, weights))


def covariance(
    params: Params, X: ArrayLike, y: ArrayLike, trials: ArrayLike, *, weights: ArrayLike | None = None
) -> Matrix:
    """H⁻¹, the estimate's covariance in large samples."""
    return logistic.covariance(params, *as_outcomes(X, y, trials, weights))


def intervals(
    fit: Fit, X: ArrayLike, y: ArrayLike, trials: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """Profile-likelihood intervals, as `logistic.intervals` gives them."""
    return logistic.intervals(fit, *as_outcomes(X, y, trials, weights), level)


def p_values(fit: Fit, X: ArrayLike, y: ArrayLike, trials: ArrayLike, *, weights: ArrayLike | None = None) -> Vector:
    """The p-values of likelihood-ratio tests that each coefficient is zero."""
    return logistic.p_values(fit, *as_outcomes(X, y, trials, weights))


def surface(
    fit: Fit, X: ArrayLike, y: ArrayLike, trials: ArrayLike, *, weights: ArrayLike | None = None
) -> tuple[Surface, Matrix]:
    """The log-likelihood that `intervals` profiles, as a function of coordinates θ, and the T in β = Tθ."""
    return logistic.surface(fit, *as_outcomes(X, y, trials, weights))


def prepared(X: ArrayLike, y: ArrayLike, trials: ArrayLike, *, weights: ArrayLike | None = None) -> Problem:
    """The log-likelihood with no penalty, in the form that `profiles.coefficients` takes."""
    return logistic.prepared(*as_outcomes(X, y, trials, weights))


def robust(
    params: Params,
    X: ArrayLike,
    y: ArrayLike,
    trials: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Sandwich:
    """The sandwich covariance of β̂. It leaves out whole rows, so it holds even if a row's trials are not independent.

    By (3) and (5), a row's score in xᵀβ is y − mp, and its information is mp(1 − p).
    """
    limit_fit.require_estimate(params)
    p = probability(params, X)
    expected = np.asarray(trials) * p
    return sandwich(params.beta, X, np.asarray(y) - expected, expected * (1 - p), weights, clusters)
