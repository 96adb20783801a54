"""Logistic regression: the probability that y = 1 is p = σ(xᵀβ), with the sigmoid σ(z) = 1/(1 + e⁻ᶻ).

    model            p(y | x, β) = p if y = 1, and 1 − p if y = 0                 (1)
    decision rule    ŷ = 1 if p ≥ ½, which is where xᵀβ ≥ 0, and otherwise 0      (2)
    log-likelihood   ℓ(β) = Σᵢ log p(yᵢ | xᵢ, β)                                  (3)
    objective        J(β) = −ℓ(β)/n, the mean log loss, to be minimised           (4)
    one row's score  ∂ log p(yᵢ | xᵢ, β)/∂βₘ = (yᵢ − pᵢ) xᵢₘ, as σ' = σ(1 − σ)    (5)
    score            g(β) = ∇ℓ = Xᵀ(y − p)                                        (6)
    gradient         ∇J = Σᵢ ∇Jᵢ/n = −g/n, where ∇Jᵢ = −(yᵢ − pᵢ) xᵢ              (7)
    information      H(β) = −∇²ℓ = Xᵀ diag(p(1 − p)) X                            (8)

Every p(1 − p) is positive, so H is positive definite unless X's columns are collinear, and (3) has at most one maximum.
(6) = 0 has no closed form, so a solver repeats a step, with a learning rate γ. An epoch is one pass over the rows.

    Newton's method               β ← β + H⁻¹g      once an epoch                 (9)
    gradient descent              β ← β − γ ∇J      once an epoch                 (10)
    stochastic gradient descent   β ← β − γ ∇Jᵢ     n times an epoch              (11)

The first half of this file is those equations, as they stand. `fit` takes the same steps in a faster and safer form,
which is tested against them.

If a plane separates the outcomes, many planes do, and each has a loss that falls towards 0 as β is lengthened. So there
is no maximum to prefer one of them. `separates` tests one β, and `fit` searches for such a β and reports it.
Bayesian twin: ppl_models.logistic.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit as sigmoid

from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import new_rows
from mle_reference.numerics.one_thread import one_thread
from mle_reference.regression import firth as firth_penalty
from mle_reference.regression import limit_fit, limits, logit_fit
from mle_reference.regression.glm import Problem
from mle_reference.regression.solvers import Fit, Params, Settings
from mle_reference.uncertainty import profile_likelihood
from mle_reference.uncertainty.interval import Interval, normal_quantile
from mle_reference.uncertainty.profile_search import Surface
from mle_reference.uncertainty.sandwich import Sandwich, sandwich

# The model and its objective. `Params` has one field, `beta`.


def probability(params: Params, X: ArrayLike) -> Vector:
    """p = σ(xᵀβ) for each row: (1) at y = 1."""
    return sigmoid(np.asarray(X, dtype=float) @ params.beta)


def classify(params: Params, X: ArrayLike) -> Codes:
    """The likelier outcome for each row: (2)."""
    return np.where(probability(params, X) >= 0.5, 1, 0)


def separates(params: Params, X: ArrayLike, y: ArrayLike) -> bool:
    """Whether every row is strictly on its own side of the plane xᵀβ = 0."""
    log_odds = np.asarray(X, dtype=float) @ params.beta
    return bool(np.where(np.asarray(y) == 1, log_odds > 0, log_odds < 0).all())


@in_blocks_of_draws(ndim=1)
def log_likelihood(params: Params, X: ArrayLike, y: ArrayLike) -> Array:
    """Each row's term of (3): shape (n,), or (draws, n) for draws of the parameters.

    As 1 − σ(z) = σ(−z), (1) is σ(m) for the margin m = ±xᵀβ, signed by the outcome.
    """
    y = np.asarray(y, dtype=float)
    margin = (2 * y - 1) * (params.beta @ np.asarray(X, dtype=float).T)
    log_sigmoid = np.minimum(margin, 0) - np.log1p(np.exp(-np.abs(margin)))  # a form that cannot overflow
    return np.where((y == 0) | (y == 1), log_sigmoid, -np.inf)


def loss(params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The objective J: (4)."""
    terms = log_likelihood(params, X, y)
    return -float(np.average(terms, weights=row_weights(weights, len(terms))))


def simulate(params: Params, X: ArrayLike, rng: np.random.Generator) -> Codes:
    """An outcome for each row, drawn from (1)."""
    p = probability(params, X)
    return (rng.random(len(p)) < p).astype(np.int64)


# The derivatives


def row_scores(params: Params, X: ArrayLike, y: ArrayLike) -> Matrix:
    """(5) for each row and coefficient. Row i is −∇Jᵢ."""
    residual = np.asarray(y) - probability(params, X)
    return residual[:, None] * np.asarray(X, dtype=float)


def score(params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Vector:
    """g, the sum of the rows' scores: (6)."""
    scores = row_scores(params, X, y)
    return row_weights(weights, len(scores)) @ scores


def gradient(params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Vector:
    """∇J, the mean of the rows' gradients: (7)."""
    n = row_weights(weights, np.size(y)).sum()
    return -score(params, X, y, weights) / n


def information(params: Params, X: ArrayLike, weights: ArrayLike | None = None) -> Matrix:
    """H: (8). It does not depend on the outcomes."""
    X = np.asarray(X, dtype=float)
    p = probability(params, X)
    variance = row_weights(weights, len(X)) * p * (1 - p)
    return X.T @ (variance[:, None] * X)


# The steps, and the loop that repeats one of them


def newton_step(params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Params:
    """The parameters after one step of Newton's method: (9)."""
    step = np.linalg.solve(information(params, X, weights), score(params, X, y, weights))
    return Params(params.beta + step)


def gradient_step(
    params: Params, X: ArrayLike, y: ArrayLike, learning_rate: float, weights: ArrayLike | None = None
) -> Params:
    """The parameters after one step of gradient descent, which uses every row and so is a whole epoch: (10)."""
    return Params(params.beta - learning_rate * gradient(params, X, y, weights))


def sgd_step(params: Params, x: Vector, y: float, learning_rate: float) -> Params:
    """The parameters after one step of stochastic gradient descent, which uses the single row (x, y): (11)."""
    row_gradient = -(y - probability(params, x)) * np.asarray(x)
    return Params(params.beta - learning_rate * row_gradient)


def sgd_epoch(params: Params, X: ArrayLike, y: ArrayLike, learning_rate: float, rng: np.random.Generator) -> Params:
    """The parameters after one epoch of stochastic gradient descent: a step for each row, in a random order."""
    X, y = np.asarray(X, dtype=float), np.asarray(y)
    for i in rng.permutation(len(y)):
        params = sgd_step(params, X[i], y[i], learning_rate)
    return params


def plain_fit(X: ArrayLike, y: ArrayLike, epoch: Callable[[Params], Params], most_epochs: int = 1000) -> Params:
    """The parameters after repeating `epoch` from β = 0, until the gradient is near zero or the epochs run out.

    plain_fit(X, y, lambda params: gradient_step(params, X, y, learning_rate=0.5))
    """
    params = Params(np.zeros(np.shape(X)[1]))
    for _ in range(most_epochs):
        if separates(params, X, y):
            raise NoEstimate("the outcomes are separated, so the likelihood has no maximum")
        if np.linalg.norm(gradient(params, X, y)) < 1e-8:
            break
        params = epoch(params)
    return params


# The estimate and its uncertainty


@one_thread()
def fit(
    X: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    solver: str = "newton",
    *,
    learning_rate: float | None = None,
    epochs: int | None = None,
    batch_size: int = 1,
    seed: int = 0,
) -> Fit:
    """The maximum of (3), with the solver's path to it. Raises `NoEstimate` for one outcome only, or collinear columns.

    X               (n, p), with its intercept column
    y               (n,), each 0 or 1
    weights         (n,), how many times each row counts
    solver          "newton" repeats (9), and halves a step that overshoots; "gd" repeats (10), and "sgd" (11)
    learning_rate   γ. With it, gd and sgd are exactly (10) and (11), from β = 0. Without it they adapt γ, and move on
                    whitened columns, so that the units do not matter; sgd then also averages each epoch's positions
    epochs          gd and sgd run this many, and Newton at most this many; by default, until the solver converges
    batch_size      the rows in each step of sgd
    seed            of sgd's shuffling

    Only the maximum is an estimate: `converged` says whether the solver reached it, and `status` why not.
    """
    return logit_fit.fit(X, y, weights, Settings(solver, learning_rate, epochs, batch_size, seed))


@one_thread()
def firth(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Params:
    """Firth's estimate, the maximum of ℓ + ½ log det H. It is finite even under separation."""
    problem = logit_fit.prepare(X, y, weights)
    theta, _ = firth_penalty.estimate(problem.likelihood)
    return Params(problem.to_beta @ theta)


def predict(fit: Fit, X_new: ArrayLike) -> Vector:
    """P(y = 1) for each row. Under separation it is its limit as β grows, or NaN where that is not unique."""
    X = new_rows(X_new, len(fit.params.beta))
    if fit.separation and np.isnan(fit.params.beta).any():
        return sigmoid(limits.linear_predictor(fit.separation.limit, X))
    return probability(fit.params, X)


@one_thread()
def covariance(params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Matrix:
    """H⁻¹, the estimate's covariance in large samples. It is NaN for coefficients that separation makes infinite."""
    if np.isnan(params.beta).any():  # the limit under separation is not a matter of coefficients alone
        return fit(X, y, weights).covariance
    problem = logit_fit.prepare(X, y, weights)
    return problem.covariance(problem.likelihood.quadratic(problem.to_theta @ params.beta))


@one_thread()
def intervals(
    fit: Fit, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """Profile-likelihood intervals, with Wald's standard errors. Under separation, Firth's likelihood is profiled.

    In small samples (3) is far from quadratic. So an interval is not the estimate ± 1.96 standard errors, but all the
    values of a coefficient that a likelihood-ratio test accepts.
    """
    profiled, to_beta = surface(fit, X, y, weights)
    return limit_fit.intervals(fit, profiled, to_beta, level)


@one_thread()
def p_values(fit: Fit, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Vector:
    """The p-values of likelihood-ratio tests that each coefficient is zero, on the same likelihood as `intervals`."""
    profiled, to_beta = surface(fit, X, y, weights)
    return profile_likelihood.p_values(profiled, to_beta)


@one_thread()
def surface(fit: Fit, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> tuple[Surface, Matrix]:
    """The log-likelihood that `intervals` profiles, as a function of coordinates θ, and the T in β = Tθ."""
    problem = logit_fit.prepare(X, y, weights)
    return limit_fit.surface(fit, problem, firth_penalty.surface), problem.to_beta


def prepared(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Problem:
    """The log-likelihood with no penalty, in the form that `profiles.coefficients` takes."""
    return logit_fit.prepare(X, y, weights)


def robust(
    params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, clusters: ArrayLike | None = None
) -> Sandwich:
    """The sandwich covariance of β̂, which holds even if (1) is wrong. `.interval()` is its t interval.

    By (5) and (8), a row's score in xᵀβ is y − p, and its information is p(1 − p).
    """
    limit_fit.require_estimate(params)
    p = probability(params, X)
    return sandwich(params.beta, X, np.asarray(y) - p, p * (1 - p), weights, clusters)


def mean_interval(
    params: Params, covariance: Matrix, X: ArrayLike, level: float = 0.95
) -> tuple[Vector, Vector, Vector]:
    """P(y = 1) at each row x, and its lower and upper limits: Wald's for the log-odds xᵀβ, turned to probabilities."""
    X = new_rows(X, len(params.beta))
    log_odds = X @ params.beta
    variance = np.vecdot(X @ covariance, X).clip(min=0)
    half_width = normal_quantile(level) * np.sqrt(variance)
    return sigmoid(log_odds), sigmoid(log_odds - half_width), sigmoid(log_odds + half_width)
