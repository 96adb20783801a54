"""Softmax regression: each of K classes has a linear predictor ηₖ = xᵀβₖ, and its probability grows as exp(ηₖ).

Adding one vector to every βₖ changes nothing, so the first class, numbered 0, has β₀ = 0. Then ηₖ is the log odds of
class k against it. Write yᵢₖ for 1 if row i is of class k, and otherwise 0.

    model            pₖ = P(y = k | x, β) = exp(ηₖ) / Σⱼ exp(ηⱼ)                       (1)
    log-likelihood   ℓ(β) = Σᵢ log P(yᵢ | xᵢ, β)                                       (2)
    one row's score  ∂ log P(yᵢ)/∂βₖ = (yᵢₖ − pᵢₖ) xᵢ                                  (3)
    score            gₖ(β) = Σᵢ (yᵢₖ − pᵢₖ) xᵢ                                         (4)
    information      Hₖⱼ(β) = −∂²ℓ/∂βₖ∂βⱼᵀ = Σᵢ pᵢₖ (1[k = j] − pᵢⱼ) xᵢxᵢᵀ             (5)
    Newton's method  β ← β + H⁻¹g                                                      (6)

With two classes this is `logistic`. It is also the form that Bayes' rule gives for normal classes with one covariance,
but it is fitted to P(y | x) alone, and so assumes nothing of x. H is positive definite, so (2) has at most one maximum.
If a plane separates some classes there is none, and `fit` says so. Bayesian twin: ppl_models.softmax.
"""

import numpy as np
from numpy.typing import ArrayLike

from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.class_labels import indicators
from mle_reference.numerics.observations import is_code, new_rows
from mle_reference.numerics.one_thread import one_thread
from mle_reference.numerics.probabilities import normalise_logs
from mle_reference.regression import limit_fit, multinomial_firth, multinomial_fit, multinomial_limits
from mle_reference.regression.glm import Problem
from mle_reference.regression.multinomial_fit import Labelled
from mle_reference.regression.solvers import Fit, Params
from mle_reference.uncertainty import profile_likelihood
from mle_reference.uncertainty.class_odds import probability_intervals
from mle_reference.uncertainty.interval import Interval, t_quantile
from mle_reference.uncertainty.profile_search import Surface
from mle_reference.uncertainty.sandwich import Sandwich, sandwich

# The model. `Params` has one field, `beta`, of shape (K − 1, p): a row for each class but the first.


def linear_predictors(params: Params, X: ArrayLike) -> Array:
    """η for each class and row: shape (K, n), or (draws, K, n) for draws of the parameters."""
    return np.insert(params.beta, 0, 0.0, axis=-2) @ np.asarray(X, dtype=float).T


def probabilities(params: Params, X: ArrayLike) -> Array:
    """(1) for each row and class: shape (n, K), or (draws, n, K)."""
    p, _ = normalise_logs(linear_predictors(params, X), axis=-2)
    return p.mT


def classify(params: Params, X: ArrayLike) -> Codes:
    """The likeliest class for each row."""
    return linear_predictors(params, X).argmax(axis=0)


@in_blocks_of_draws(ndim=2)
def log_likelihood(params: Params, X: ArrayLike, y: ArrayLike) -> Array:
    """Each row's term of (2): shape (n,), or (draws, n) for draws of the parameters."""
    eta = linear_predictors(params, X)
    is_class = is_code(np.asarray(y, dtype=float), eta.shape[-2])
    labels = np.where(is_class, y, 0).astype(np.int64)
    _, log_total = normalise_logs(eta, axis=-2)
    return np.where(is_class, eta[..., labels, np.arange(len(labels))] - log_total, -np.inf)


def simulate(params: Params, X: ArrayLike, rng: np.random.Generator) -> Codes:
    """A class for each row, drawn from (1)."""
    cumulative = probabilities(params, X)[:, :-1].cumsum(axis=1)
    return (rng.random((len(cumulative), 1)) >= cumulative).sum(axis=1)


# The derivatives, and Newton's step. They are over the entries of `beta`, one class after another.


def row_scores(params: Params, X: ArrayLike, y: ArrayLike) -> Matrix:
    """(3) for each row, class and coefficient: shape (n, (K − 1) p)."""
    X = np.asarray(X, dtype=float)
    p = probabilities(params, X)
    residual = indicators(y, *p.shape) - p
    return (residual[:, 1:, None] * X[:, None, :]).reshape(len(X), -1)


def score(params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Vector:
    """g, the sum of the rows' scores: (4)."""
    scores = row_scores(params, X, y)
    return row_weights(weights, len(scores)) @ scores


def information(params: Params, X: ArrayLike, weights: ArrayLike | None = None) -> Matrix:
    """H: (5). It does not depend on the classes that were seen."""
    X = np.asarray(X, dtype=float)
    v = row_weights(weights, len(X))[:, None, None] * _class_covariances(probabilities(params, X))
    return np.einsum("ikj,ia,ib->kajb", v, X, X).reshape(params.beta.size, -1)


def _class_covariances(p: Matrix) -> Array:
    """pₖ (1[k = j] − pⱼ) for each row, and each two classes but the first: shape (n, K − 1, K − 1)."""
    classes = np.arange(p.shape[1])
    covariances = -p[:, :, None] * p[:, None, :]
    others = p @ (1 - np.eye(len(classes)))  # 1 − p, which a subtraction would round to 0 where p is near 1
    covariances[:, classes, classes] = p * others
    return covariances[:, 1:, 1:]


def newton_step(params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Params:
    """The parameters after one step of Newton's method: (6)."""
    step = np.linalg.solve(information(params, X, weights), score(params, X, y, weights))
    return Params(params.beta + step.reshape(params.beta.shape))


# The estimate and its uncertainty


@one_thread()
def fit(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, *, classes: int | None = None) -> Fit:
    """The maximum of (2), by (6). Raises `NoEstimate` if a class has no rows, or for collinear columns.

    X         (n, p), with its intercept column
    y         (n,), classes numbered from 0
    weights   (n,), how many times each row counts
    classes   K; by default, one more than the largest y
    """
    return limit_fit.with_all_rows(multinomial_fit.fit(Labelled.checked(X, y, weights, classes)), weights)


@one_thread()
def firth(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Params:
    """Firth's estimate, the maximum of ℓ + ½ log det H. It is finite even under separation."""
    data = Labelled.checked(X, y, weights)
    problem = data.problem()
    theta, _ = multinomial_firth.estimate(problem.likelihood)
    return Params((problem.to_beta @ theta).reshape(data.shape))


@one_thread()
def covariance(params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Matrix:
    """H⁻¹, the estimate's covariance in large samples. It is NaN for coefficients that separation makes infinite."""
    if np.isnan(params.beta).any():
        return fit(X, y, weights).covariance
    problem = Labelled.checked(X, y, weights).problem()
    return problem.covariance(problem.likelihood.quadratic(problem.to_theta @ params.beta.ravel()))


@one_thread()
def intervals(
    fit: Fit, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """Profile-likelihood intervals, with Wald's standard errors. Under separation, Firth's likelihood is profiled."""
    profiled, to_beta = surface(fit, X, y, weights)
    return limit_fit.intervals(fit, profiled, to_beta, level)


@one_thread()
def p_values(fit: Fit, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Matrix:
    """The p-values of likelihood-ratio tests that each coefficient is zero, on the same likelihood as `intervals`."""
    profiled, to_beta = surface(fit, X, y, weights)
    return profile_likelihood.p_values(profiled, to_beta).reshape(fit.params.beta.shape)


@one_thread()
def surface(fit: Fit, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> tuple[Surface, Matrix]:
    """The log-likelihood that `intervals` profiles, as a function of coordinates θ, and the T in β = Tθ."""
    problem = Labelled.checked(X, y, weights).problem()
    return limit_fit.surface(fit, problem, multinomial_firth.surface), problem.to_beta


def prepared(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Problem:
    """The log-likelihood with no penalty, in the form that `profiles.coefficients` takes."""
    return Labelled.checked(X, y, weights).problem()


def robust(
    params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, clusters: ArrayLike | None = None
) -> Sandwich:
    """The sandwich covariance of β̂, which holds even if (1) is wrong. `.interval()` is its t interval."""
    limit_fit.require_estimate(params)
    p = probabilities(params, X)
    residual = indicators(y, *p.shape) - p
    return sandwich(params.beta, X, residual[:, 1:], _class_covariances(p), weights, clusters)


# Prediction


def predict(fit: Fit, X_new: ArrayLike) -> Matrix:
    """(1) for each row and class. Under separation it is the limit, or NaN where that is not unique."""
    X = new_rows(X_new, fit.params.beta.shape[1])
    if fit.separation:
        return multinomial_limits.probabilities(fit.separation.limit, X)
    return probabilities(fit.params, X)


def mean_interval(
    params: Params, covariance: Matrix, X: ArrayLike, level: float = 0.95, df: Vector | float = np.inf
) -> Array:
    """Each class's probability and its two limits, as (3, n, K): Wald's for its log odds against all the others.

    `df` is for a covariance that calls for t in place of the normal, as the sandwich does. Each row may have its own.
    """
    X = new_rows(X, params.beta.shape[1])

    def variance_of(factors: Matrix) -> Vector:
        gradients = (factors[1:, None] * X.T).reshape(len(covariance), len(X))
        return np.einsum("ir,ir->r", covariance @ gradients, gradients)

    quantile = t_quantile(df, level)
    return probability_intervals(linear_predictors(params, X), variance_of, quantile).mT
