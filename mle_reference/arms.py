"""An outcome's probabilities in each arm of an experiment. With nₐⱼ rows of arm a that have outcome j,

    log-likelihood   ℓ(p) = Σₐ Σⱼ nₐⱼ log pₐⱼ,  subject to Σⱼ pₐⱼ = 1 in each arm       (1)

No parameter is in two arms, so each arm is a table of its own, as in `categorical`: pₐⱼ = nₐⱼ/nₐ. The arms' sizes nₐ
are taken as given. Bayesian twin: ppl_models.arms.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mle_reference import categorical
from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import as_codes
from mle_reference.numerics.probabilities import categorical_scores
from mle_reference.uncertainty.interval import Interval
from mle_reference.uncertainty.proportions import multinomial_covariance, wilson


class Params(NamedTuple):
    p: Array  # P(outcome | arm), with a row for each arm


def fit(
    arm: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, levels: tuple[int, int] | None = None
) -> Params:
    """The maximum of (1): each outcome's share of its arm.

    arm, y    (n,), codes counted from 0
    weights   (n,), how many times each row counts
    levels    the numbers of arms and of outcomes; by default, one more than the largest codes
    """
    return of_counts(counts(arm, y, weights, levels))


def counts(
    arm: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, levels: tuple[int, int] | None = None
) -> Matrix:
    """The table nₐⱼ."""
    return categorical.counts(np.column_stack([arm, y]), weights, levels)


def of_counts(table: Matrix) -> Params:
    """The maximum of (1), from the table nₐⱼ."""
    if not table.any(axis=1).all():
        raise NoEstimate("an arm has no rows, so it has no rate")
    return Params(categorical.conditional(table, given=0))


def log_likelihood(params: Params, arm: ArrayLike, y: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) if `p` has a first axis of draws."""
    return categorical.log_likelihood(categorical.Params(params.p), np.column_stack([arm, y]))


def row_scores(params: Params, arm: ArrayLike, y: ArrayLike) -> Matrix:
    """Each row's gradient, which is 1[y = j]/pₐⱼ − 1 in its own arm and 0 in the others. The shape is (n, cells)."""
    p = np.asarray(params.p)
    arms, outcomes = as_codes(np.column_stack([arm, y]), p.shape)[0].T
    scores = np.zeros((len(arms), *p.shape))
    scores[np.arange(len(arms)), arms] = categorical_scores(outcomes[:, None] == np.arange(p.shape[1]), p[arms])
    return scores.reshape(len(arms), -1)


def simulate(params: Params, arm: ArrayLike, rng: np.random.Generator) -> Codes:
    """An outcome for each row, given its arm."""
    p = np.asarray(params.p)
    cumulative = p.cumsum(axis=1)[as_codes(arm, len(p))[0][:, 0]]
    return (rng.random((len(cumulative), 1)) >= cumulative[:, :-1]).sum(axis=1)


def covariance(params: Params, arm: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Matrix:
    """The covariance matrix of the cells' estimates."""
    return covariance_given(params, counts(arm, y, weights, params.p.shape).sum(axis=1))


def covariance_given(params: Params, sizes: Vector) -> Matrix:
    """The same, from the arms' sizes: (diag(pₐ) − pₐpₐᵀ)/nₐ within an arm, and 0 between arms."""
    arms, outcomes = params.p.shape
    blocks = np.zeros((arms, outcomes, arms, outcomes))
    for a in range(arms):
        blocks[a, :, a] = multinomial_covariance(params.p[a], sizes[a])
    return blocks.reshape(params.p.size, -1)


def intervals(
    params: Params, arm: ArrayLike, y: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """Wilson's interval for each probability, from the size of its arm."""
    sizes = counts(arm, y, weights, params.p.shape).sum(axis=1, keepdims=True)
    return {"p": wilson(params.p, sizes, level)}
