"""The rate of success in each arm, from rows of totals. Row i has yᵢ successes in mᵢ trials of arm a(i).

    log-likelihood   ℓ(p) = Σᵢ log C(mᵢ, yᵢ) + yᵢ log pₐ + (mᵢ − yᵢ) log(1 − pₐ)       (1)

Apart from log C, that is the log-likelihood of `arms` with a row for each trial, so the estimate and its intervals
are the same. `p` has the columns (failure, success). Bayesian twin: ppl_models.binomial_arms.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from mle_reference import arms
from mle_reference.numerics.arrays import Array, Matrix, Vector, row_weights
from mle_reference.numerics.observations import as_codes, as_vector, sizes_of_rows
from mle_reference.numerics.probabilities import log_binomial_coefficient
from mle_reference.uncertainty.interval import Interval
from mle_reference.uncertainty.proportions import wilson

Params = arms.Params


def fit(
    arm: ArrayLike,
    y: ArrayLike,
    trials: ArrayLike,
    weights: ArrayLike | None = None,
    levels: tuple[int, int] | None = None,
) -> Params:
    """The maximum of (1): each arm's successes over its trials. `levels` is (the number of arms, 2)."""
    return arms.of_counts(counts(arm, y, trials, weights, levels))


def counts(
    arm: ArrayLike,
    y: ArrayLike,
    trials: ArrayLike,
    weights: ArrayLike | None = None,
    levels: tuple[int, int] | None = None,
) -> Matrix:
    """Each arm's failures and successes."""
    codes, (number,) = as_codes(arm, None if levels is None else levels[0])
    w = row_weights(weights, len(codes))
    return np.column_stack([np.bincount(codes[:, 0], w * column, number) for column in _by_outcome(y, trials).T])


def _by_outcome(y: ArrayLike, trials: ArrayLike) -> Matrix:
    """Each row's failures and successes."""
    successes = as_vector(y)
    table = np.column_stack([sizes_of_rows("trials", trials, len(successes)) - successes, successes])
    if not (table >= 0).all():
        raise ValueError("each number of successes must be from 0 to its number of trials")
    return table


def _probabilities(params: Params, arm: ArrayLike) -> Array:
    """Each row's probabilities of failure and of success."""
    p = np.asarray(params.p)
    codes = as_codes(arm, p.shape[-2])[0][:, 0]
    return p[..., codes, :]


def log_likelihood(params: Params, arm: ArrayLike, y: ArrayLike, trials: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) if `p` has a first axis of draws."""
    table = _by_outcome(y, trials)
    p = _probabilities(params, arm)
    return log_binomial_coefficient(table.sum(axis=1), table[:, 1]) + xlogy(table, p).sum(axis=-1)


def row_scores(params: Params, arm: ArrayLike, y: ArrayLike, trials: ArrayLike) -> Matrix:
    """Each row's gradient, which is the sum of those that `arms` gives its trials. The shape is (n, cells)."""
    failures, successes = _by_outcome(y, trials).T[:, :, None]
    of_failure, of_success = (arms.row_scores(params, arm, np.full(len(failures), outcome)) for outcome in (0, 1))
    return failures * of_failure + successes * of_success


def simulate(params: Params, arm: ArrayLike, rng: np.random.Generator, trials: ArrayLike) -> Vector:
    """A number of successes for each row, given its arm and its trials."""
    p = _probabilities(params, arm)
    return rng.binomial(np.asarray(trials, dtype=np.int64), p[:, 1]).astype(float)


def covariance(
    params: Params, arm: ArrayLike, y: ArrayLike, trials: ArrayLike, weights: ArrayLike | None = None
) -> Matrix:
    """The covariance matrix of the cells' estimates."""
    return arms.covariance_given(params, counts(arm, y, trials, weights, params.p.shape).sum(axis=1))


def intervals(
    params: Params,
    arm: ArrayLike,
    y: ArrayLike,
    trials: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    level: float = 0.95,
) -> dict[str, Interval]:
    """Wilson's interval for each probability, from the trials of its arm."""
    sizes = counts(arm, y, trials, weights, params.p.shape).sum(axis=1, keepdims=True)
    return {"p": wilson(params.p, sizes, level)}
