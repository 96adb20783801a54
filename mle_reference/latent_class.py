"""Latent classes: naive Bayes on categorical columns with its labels hidden, p(x) = Σₖ πₖ Πⱼ pₖⱼ(xⱼ).

    log-likelihood   ℓ   = Σᵢ log Σₖ πₖ Πⱼ pₖⱼ(xᵢⱼ)                                        (1)
    E-step           rᵢₖ = πₖ Πⱼ pₖⱼ(xᵢⱼ) / p(xᵢ)                                          (2)
    M-step           nₖ = Σᵢ rᵢₖ,   πₖ = nₖ/n,   pₖⱼ = categorical.fit(xⱼ, weights=rₖ)     (3)

(1) is bounded, but has many maxima, often with probabilities of exactly 0 or 1. latent_steps has (2) and (3) for many
starts at once. Bayesian twin: ppl_models.latent_class.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mle_reference import categorical, em
from mle_reference.mixtures import mixture, search
from mle_reference.mixtures.latent_steps import LatentSteps
from mle_reference.numerics import levels as side_by_side
from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import as_codes, as_matrix
from mle_reference.numerics.one_thread import one_thread
from mle_reference.numerics.probabilities import log, normalise_logs
from mle_reference.numerics.whitening import EPSILON
from mle_reference.uncertainty import observed_information
from mle_reference.uncertainty.interval import Interval


class Params(NamedTuple):
    weight: Vector  # (K,)
    p: Matrix  # (K, total levels): the columns' levels, in column order
    levels: tuple[int, ...]


type Fit = em.Fit[Params]


@one_thread()
def fit(
    X: ArrayLike,
    components: int,
    weights: ArrayLike | None = None,
    *,
    levels: Sequence[int] | None = None,
    seed: int = 0,
    starts: int | None = None,
) -> Fit:
    """The best maximum of (1) from many starts. Classes go by rising probability of the first column's last level."""
    search.check_counts(components, starts)
    rng = np.random.default_rng(seed)
    codes, w, levels = _patterns(X, weights, levels)
    if w.sum() < components:
        raise NoEstimate(f"too few rows: {w.sum():g} cannot fill {components} classes")

    model = scout = LatentSteps(codes, w, levels)
    size = max(1500, 400 * components)
    if len(w) > 2 * size:
        rarity = 1 / np.where(model.overall > 0, model.overall, np.inf)
        rows, w = search.sample_rows(w, rarity @ model.features, size, rng)
        scout = LatentSteps(codes[rows], w, levels)
    count = starts or search.default_starts(components, len(w))
    result = search.best_fit(model, scout, scout.starts(components, count, rng))
    if result.params is None:
        return mixture.with_params(result, None)

    result = model.settle(result)
    table = model.probabilities(np.asarray(result.params))
    table = table[np.lexsort(table[:, np.cumsum(levels)].T[::-1])]  # later columns break ties
    return mixture.with_params(result, Params(table[:, 0], table[:, 1:], levels))


def _patterns(
    X: ArrayLike, weights: ArrayLike | None, levels: Sequence[int] | None
) -> tuple[Codes, Vector, tuple[int, ...]]:
    """The distinct rows, their counts, and the numbers of levels."""
    codes, levels = as_codes(X, levels)
    small = codes.astype(np.min_scalar_type(max(levels)))  # sorts faster
    patterns, w = mixture.distinct_rows(small, row_weights(weights, len(codes)))
    return patterns.astype(np.int64), w, levels


def log_joint(params: Params, X: ArrayLike) -> Array:
    """log πₖ Πⱼ pₖⱼ(xⱼ): shape (K, n), or (draws, K, n) for draws of the parameters. A NaN answer is left out."""
    X = as_matrix(X, len(params.levels))
    return log(params.weight)[..., None] + side_by_side.log_density(X, params.p, params.levels)


@in_blocks_of_draws(ndim=1)
def log_likelihood(params: Params, X: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters."""
    return normalise_logs(log_joint(params, X), axis=-2)[1]


def responsibilities(params: Params, X: ArrayLike) -> Matrix:
    """(2), shape (n, K). A NaN answer is left out; a row that is impossible in every class gives NaN."""
    return normalise_logs(log_joint(params, X))[0].T


def simulate(params: Params, n: int, rng: np.random.Generator) -> Codes:
    y = categorical.simulate(categorical.Params(params.weight), n, rng)
    return side_by_side.simulate(params.p, params.levels, y, rng)


def identifiable(params: Params) -> bool:
    """Does every small change of the parameters change the probability of some pattern of answers?

    Counting parameters is not enough: three classes on four binary items have 14 parameters for 15 free cells, but a
    Jacobian of rank 13. Columns that identify the classes identify every other column too, so the most telling few are
    tried first.
    """
    column, first = side_by_side.column_of_level(params.levels), side_by_side.first_levels(params.levels)
    contrast = np.add.reduceat(np.var(params.p, axis=0), first)
    telling = np.sort(np.argsort(-contrast)[: 8 * len(params.weight)])
    few = params.p[:, np.isin(column, telling)], [params.levels[j] for j in telling]
    return bool(np.all(params.weight)) and (_has_full_rank(*few) or _has_full_rank(params.p, params.levels))


def _has_full_rank(p: Matrix, levels: Sequence[int]) -> bool:
    """The rank of the pattern probabilities' Jacobian, without listing the patterns.

    The derivative for a class, column and level is an outer product of the class's probability vectors, with that
    column's replaced by a unit vector. So the inner product of two derivatives is a product over the columns.
    """
    column, first = side_by_side.column_of_level(levels), side_by_side.first_levels(levels)
    unit = np.sqrt(side_by_side.proportions(np.square(p), levels))
    same_column = column[:, None] == column

    def inner_products(u: Vector, v: Vector) -> Matrix:
        log_cosine = np.log(np.maximum(np.add.reduceat(u * v, first), EPSILON**2))
        own = log_cosine[column]
        others = np.exp(log_cosine.sum() - own[:, None] - np.where(same_column, 0, own))
        return others * np.where(same_column, np.eye(len(u)), np.outer(v, u))

    values = np.linalg.eigvalsh(np.block([[inner_products(u, v) for v in unit] for u in unit]))
    needed = len(unit) * (1 + len(column) - len(first))  # the free parameters, and 1 for the weights' sum
    return bool(values[-needed] > values[-1] * len(values) * 16 * EPSILON)


@one_thread()
def intervals(
    params: Params, X: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """From the observed information at the maximum `params`, with probabilities of 0 or 1 held fixed.

    The free parameters are the log-odds of each level against its column's likeliest, with scores 1[x = level] − p.
    A model that is not identifiable has no intervals.
    """
    codes, w, levels = _patterns(X, weights, params.levels)
    column, first = side_by_side.column_of_level(levels), side_by_side.first_levels(levels)
    free = [np.setdiff1d(np.flatnonzero(p), np.lexsort((-p, column))[first]) for p in params.p]
    jacobians = [
        (np.diag(p) - np.outer(p, p) * (column[:, None] == column))[:, f] for p, f in zip(params.p, free, strict=True)
    ]

    def scores(k: int, rows: slice) -> Matrix:
        return side_by_side.indicators(codes[rows], levels)[free[k]] - params.p[k, free[k], None]

    weight_se, p_se = np.full(params.weight.shape, np.nan), np.full(params.p.shape, np.nan)
    if identifiable(params):
        fisher = [jacobian[f] for jacobian, f in zip(jacobians, free, strict=True)]
        weight_se, blocks = observed_information.covariance(scores, fisher, responsibilities(params, codes).T, w)
        p_se = np.array(list(map(observed_information.delta_method, jacobians, blocks)))
    return {
        "weight": observed_information.probability_interval(params.weight, weight_se, level),
        "p": observed_information.probability_interval(params.p, p_se, level),
    }
