"""Latent classes: naive Bayes on categorical columns with its labels hidden, p(x) = Σₖ πₖ Πⱼ pₖⱼ(xⱼ).

    log-likelihood   ℓ      = Σᵢ log Σₖ πₖ Πⱼ pₖⱼ(xᵢⱼ)          (1)
    E-step           rᵢₖ    = πₖ Πⱼ pₖⱼ(xᵢⱼ) / p(xᵢ)            (2)
    M-step           nₖ     = Σᵢ rᵢₖ                            (3)
                     πₖ     = nₖ/n                              (4)
                     pₖⱼ(v) = Σᵢ rᵢₖ 1[xᵢⱼ = v] / nₖ            (5)

Expectation-maximisation (EM) takes the two steps in turn, which never lowers (1). rᵢₖ is the responsibility of class k
for row i. `e_step`, `m_step` and the loop in `plain_em` are these equations as they stand. `fit` takes the same steps
in a faster form, which is tested against them, from many starts.

A missing answer is summed out, and its factor sums to 1. So it drops out of the products in (1) and (2), and nₖ in (5)
counts only the rows that answer column j. Bayesian twin: ppl_models.latent_class.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mle_reference import categorical, em
from mle_reference.mixtures import latent_information, latent_search, mixture
from mle_reference.numerics import level_tables
from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.flat import flatten, unflatten
from mle_reference.numerics.observations import as_answers, as_matrix
from mle_reference.numerics.one_thread import one_thread
from mle_reference.numerics.probabilities import categorical_scores, log, normalise_logs
from mle_reference.uncertainty import observed_information
from mle_reference.uncertainty.delta_method import Reparameterised
from mle_reference.uncertainty.interval import Interval


class Params(NamedTuple):
    weight: Vector  # (K,)
    p: Matrix  # (K, total levels): the columns' levels, in column order
    levels: tuple[int, ...]  # each column's number of levels


type Fit = em.Fit[Params]

# The model


def log_joint(params: Params, X: ArrayLike) -> Array:
    """log πₖ + Σⱼ log pₖⱼ(xᵢⱼ): shape (K, n), or (draws, K, n) for draws of the parameters. NaN is left out."""
    X = as_matrix(X, len(params.levels))
    return log(params.weight)[..., None] + level_tables.log_density(X, params.p, params.levels)


@in_blocks_of_draws(ndim=1)
def log_likelihood(params: Params, X: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters."""
    _, log_sum_over_classes = normalise_logs(log_joint(params, X), axis=-2)
    return log_sum_over_classes


def responsibilities(params: Params, X: ArrayLike) -> Matrix:
    """The probability that each row is of each class, shape (n, K); NaN for a row that is impossible in every class."""
    return e_step(params, X)


def row_scores(params: Params, X: ArrayLike) -> Matrix:
    """Each row's score, shape (n, parameters): naive Bayes' expected score given the row (Fisher's identity)."""
    X = as_matrix(X, len(params.levels))
    r = responsibilities(params, X)
    of_p = [r[:, [k]] * level_tables.scores(X, p, params.levels) for k, p in enumerate(params.p)]
    return np.hstack([categorical_scores(r, params.weight), *of_p])


def simulate(params: Params, n: int, rng: np.random.Generator) -> Codes:
    """n rows of answers, without their classes."""
    y = categorical.simulate(categorical.Params(params.weight), n, rng)
    return level_tables.simulate(params.p, params.levels, y, rng)


def impute(params: Params, X: ArrayLike, rng: np.random.Generator) -> Matrix:
    """X, with each missing answer drawn given the row's others. No fit needs this; it serves to check the model."""
    X = as_matrix(X, len(params.levels))
    y = rng.multinomial(1, responsibilities(params, X)).argmax(axis=1)
    return np.where(np.isnan(X), level_tables.simulate(params.p, params.levels, y, rng), X)


def identifiable(params: Params) -> bool:
    """Whether every small change of the parameters changes the probability of some pattern of answers.

    Counting parameters is not enough: three classes on four binary items have 14 parameters for 15 free cells, but a
    Jacobian of rank 13.
    """
    return bool(np.all(params.weight)) and latent_information.is_identifiable(params.p, params.levels)


# Expectation-maximisation


def e_step(params: Params, X: ArrayLike) -> Matrix:
    """The responsibilities r, shape (n, K): (2). It is computed from logarithms, which do not underflow."""
    r, _ = normalise_logs(log_joint(params, X), axis=0)  # each πₖ Πⱼ pₖⱼ(xᵢⱼ), over their sum
    return r.T


def m_step(r: Matrix, X: ArrayLike, weights: ArrayLike | None = None, *, levels: Sequence[int] | None = None) -> Params:
    """The parameters that fit the rows best, when row i counts rᵢₖ times in class k: (3) to (5)."""
    codes, levels = as_answers(X, levels)
    counts = r * row_weights(weights, len(r))[:, None]
    sizes = counts.sum(axis=0)  # (3)
    p = []
    for k in range(len(sizes)):
        tables = []
        for answers, size in zip(codes.T, levels, strict=True):
            given = answers >= 0
            tables.append(categorical.fit(answers[given], counts[given, k], size).p)  # (5)
        p.append(np.concatenate(tables))
    return Params(sizes / sizes.sum(), np.array(p), levels)  # (4)


def plain_em(
    X: ArrayLike, components: int, steps: int, rng: np.random.Generator, weights: ArrayLike | None = None
) -> Params:
    """The parameters after `steps` rounds of EM from one random start. It may end on a poor maximum."""
    random_responsibilities = rng.dirichlet(np.ones(components), len(as_matrix(X)))
    params = m_step(random_responsibilities, X, weights)
    for _ in range(steps):
        r = e_step(params, X)
        params = m_step(r, X, weights)
    return params


# The estimate and its uncertainty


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
    """The best maximum of (1) that EM finds. Classes go by rising probability of the first column's last level.

    (1) is bounded, but has many maxima, often with probabilities of exactly 0 or 1. So EM runs from many starts. The
    loop is `em.run`, and docs/em.md has its rules.

    X            (n, columns), codes counted from 0, or NaN for no answer; fewer rows than classes raise `NoEstimate`
    components   K
    weights      (n,), how many times each row counts
    levels       each column's number of levels; by default, one more than its largest code
    seed         of the random starts
    starts       their number; by default 32 to 128
    """
    codes, w, levels = latent_search.patterns(X, weights, levels)
    found = latent_search.best_fit(codes, w, levels, components, starts, np.random.default_rng(seed))
    return mixture.with_params(found, None if found.params is None else Params(*found.params, levels))


@one_thread()
def each_start(
    X: ArrayLike,
    components: int,
    weights: ArrayLike | None = None,
    *,
    levels: Sequence[int] | None = None,
    seed: int = 0,
    starts: int = 32,
    accelerate: bool = False,
) -> list[em.Run]:
    """Where EM ends from each start, poor maxima included. A run's `state` is its `Params`.

    A seed gives the same starts to plain and to accelerated EM.
    """
    codes, w, levels = latent_search.patterns(X, weights, levels)
    runs = latent_search.each_start(codes, w, levels, components, starts, np.random.default_rng(seed), accelerate)
    return [run._replace(state=Params(run.state[0], run.state[1], levels)) for run in runs]


@one_thread()
def covariance(params: Params, X: ArrayLike, weights: ArrayLike | None = None) -> Matrix:
    """The estimates' covariance matrix, from the observed information at the maximum `params`.

    Probabilities of 0 or 1 are held fixed. It is NaN if the model is not identifiable.
    """
    if not identifiable(params):
        size = len(flatten(params))
        return np.full((size, size), np.nan)
    return _inverse_information(params, X, weights).covariance()


@one_thread()
def intervals(
    params: Params, X: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """Intervals from the same information. Probabilities of 0 or 1 have none, nor has an unidentifiable model."""
    if identifiable(params):
        se = unflatten(_inverse_information(params, X, weights).standard_errors(), like=params)
    else:
        se = unflatten(np.full_like(flatten(params), np.nan), like=params)
    return {
        "weight": observed_information.probability_interval(params.weight, se.weight, level),
        "p": observed_information.probability_interval(params.p, se.p, level),
    }


def _inverse_information(params: Params, X: ArrayLike, weights: ArrayLike | None) -> Reparameterised:
    codes, w, levels = latent_search.patterns(X, weights, params.levels)
    r = responsibilities(params, np.where(codes >= 0, codes, np.nan))
    return latent_information.inverse(params.p, levels, codes, r, w)
