"""Logistic regression's gradient descent and SGD at a fixed learning rate γ, exactly as the textbook has them.

    gradient descent              β ← β − γ ∇J      once an epoch
    stochastic gradient descent   β ← β − γ ∇Jᵢ     for each row i, in an order that is shuffled for each epoch

Both start at β = 0 and use the columns as they are given. Nothing is rescaled, adapted or averaged, so each step can be
checked by hand. The tests hold them to `logistic.gradient_step` and `logistic.sgd_epoch`.
"""

from collections.abc import Iterator
from math import ceil

import numpy as np

from mle_reference.numerics.arrays import Matrix, Vector
from mle_reference.optimize.gradient_descent import Epoch
from mle_reference.optimize.likelihood import value_and_score
from mle_reference.regression import sgd
from mle_reference.regression.glm import Glm, Problem
from mle_reference.regression.logit import Logit
from mle_reference.regression.solvers import Settings


def epochs(X: Matrix, problem: Problem[Glm], settings: Settings) -> Iterator[Epoch]:
    """The position after each epoch on the columns X, without end. `problem` is the same regression, prepared."""
    rate = settings.learning_rate
    assert rate is not None
    as_given = Glm(Logit, X, problem.likelihood.y, problem.likelihood.w)
    steps = _gradient_descent(as_given, rate) if settings.solver == "gd" else _sgd(as_given, rate, settings)
    for beta, value, score, updates in steps:
        if not np.isfinite(beta).all():
            raise ValueError(f"the coefficients overflowed at learning_rate {rate:g}; lower it")
        yield Epoch(problem.to_theta @ beta, value, score @ problem.to_beta, updates, beta=beta)


def safe_rate(X: Matrix, w: Vector) -> float:
    """A learning rate at which no step of gradient descent raises the loss: one over the most curvature it can have.

    As p(1 − p) ≤ ¼, that curvature is a quarter of the largest eigenvalue of XᵀX/n.
    """
    second_moments = X.T @ (w[:, None] * X) / w.sum()
    return 1 / (Logit.most_information * float(np.linalg.eigvalsh(second_moments)[-1]))


def _gradient_descent(likelihood: Glm, rate: float) -> Iterator[tuple[Vector, float, Vector, int]]:
    """After each epoch: β, the log-likelihood and the score there, and the number of updates in the epoch."""
    beta = np.zeros(likelihood.parameters)
    _, score = value_and_score(likelihood, beta)
    while True:
        gradient = -score / likelihood.n
        beta = beta - rate * gradient
        value, score = value_and_score(likelihood, beta)
        yield beta, value, score, 1


def _sgd(likelihood: Glm, rate: float, settings: Settings) -> Iterator[tuple[Vector, float, Vector, int]]:
    """The same for stochastic gradient descent."""
    from mle_reference.regression.sgd_kernel import plain_update  # imports Numba, which is slow

    X = np.ascontiguousarray(likelihood.Z)
    rows, signed_weight = sgd.visits(likelihood.y, likelihood.w)
    updates = ceil(len(rows) / settings.batch_size)
    rng = np.random.default_rng(settings.seed)
    beta = np.zeros(likelihood.parameters)
    while True:
        beta = plain_update(X, signed_weight, rng.permutation(rows), beta, rate, settings.batch_size)
        value, score = value_and_score(likelihood, beta)
        yield beta, value, score, updates
