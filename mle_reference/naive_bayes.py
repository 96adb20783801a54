"""Naive Bayes: the columns are independent within a class, p(x, y = k) = πₖ Πⱼ p(xⱼ | k).

    log-likelihood   ℓ = Σₖ nₖ log πₖ + Σₖ Σⱼ Σ_{i in class k} log p(xᵢⱼ | k)      (1)
    Bayes' rule      P(y = k | x) = p(x, k) / Σₗ p(x, l)                           (2)

No two terms of (1) share a parameter, so each class and column has its own categorical or normal fit. A missing feature
is summed out of (1) and (2) by dropping its factor, so each fit uses the rows that have its column.
Bayesian twin: ppl_models.naive_bayes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from mle_reference import categorical, normal
from mle_reference.numerics import class_labels, level_tables, normal_densities
from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector, row_weights
from mle_reference.numerics.moments import moments_of_known_values
from mle_reference.numerics.observations import as_answers, as_matrix
from mle_reference.numerics.probabilities import categorical_scores, log, normalise_logs
from mle_reference.uncertainty.class_odds import probability_intervals
from mle_reference.uncertainty.interval import Interval, normal_quantile
from mle_reference.uncertainty.proportions import (
    class_weight_covariance,
    class_weight_interval,
    multinomial_covariance,
    wilson,
)


class Params(NamedTuple):
    weight: Vector  # (K,)
    p: Matrix  # (K, total levels): the categorical columns' levels, in column order
    mu: Matrix  # (K, numeric columns)
    sigma: Matrix  # (K, numeric columns)
    levels: tuple[int, ...]  # for each column of X, its number of levels, or 0 if it is numeric


def fit(
    X: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    levels: Sequence[int] | None = None,
    smoothing: float = 0.0,
    class_prior: ArrayLike | None = None,
    *,
    classes: int | None = None,
) -> Params:
    """The maximum of (1). A column that is constant within a class gets a sigma of 0, and one with no value NaN.

    X             (n, d): numbers, or codes counted from 0; NaN where a value is missing
    y             (n,), labels counted from 0; a class with no rows raises `NoEstimate`
    weights       (n,), how many times each row counts
    levels        for each column, its number of levels, or 0 if it is numeric; by default all are numeric
    smoothing     added to the count of every level in every class; 1 is Laplace's rule
    class_prior   (K,), to use for π in place of the classes' shares of the rows
    classes       K; by default, one more than the largest label
    """
    X = as_matrix(X, None if levels is None else len(levels))
    levels = (0,) * X.shape[1] if levels is None else tuple(levels)
    labels, sizes = class_labels.labels_and_sizes(y, len(X), weights, classes)
    coded, numeric, coded_levels = _split(X, levels)
    counts = categorical.with_pseudo_counts(_counts(coded, labels, weights, coded_levels), smoothing)
    _, mu, variance = moments_of_known_values(numeric, labels, weights)
    p = level_tables.proportions(counts, coded_levels)
    return Params(class_labels.class_weights(sizes, class_prior), p, mu, np.sqrt(variance), levels)


def log_joint(params: Params, X: ArrayLike) -> Array:
    """log p(x, k): shape (K, n), or (draws, K, n) for draws of the parameters. NaN where a sigma of 0 is needed."""
    coded, numeric, coded_levels = _split(as_matrix(X, len(params.levels)), params.levels)
    result = log(params.weight)[..., None]
    if coded.size:
        result = result + level_tables.log_density(coded, params.p, coded_levels)
    if numeric.size:
        result = result + normal_densities.independent(numeric, params.mu, params.sigma)
    return result


def log_likelihood(params: Params, X: ArrayLike, y: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters. A row needs only its own class."""
    return class_labels.log_joint_of_own_class(log_joint, params, as_matrix(X, len(params.levels)), y)


def class_probabilities(params: Params, X: ArrayLike) -> Matrix:
    """P(y = k | x) by (2), shape (n, K). NaN for a row that is impossible in every class."""
    return normalise_logs(log_joint(params, X))[0].T


def row_scores(params: Params, X: ArrayLike, y: ArrayLike) -> Matrix:
    """Each row's score, shape (n, parameters). It is zero for the other classes' columns, and for a missing feature."""
    coded, numeric, coded_levels = _split(as_matrix(X, len(params.levels)), params.levels)
    membership = class_labels.indicators(y, len(coded), len(params.weight))
    missing = np.isnan(numeric)
    of_p, of_mu, of_sigma = [], [], []
    for k, share in enumerate(membership.T):
        mu_scores, sigma_scores = np.where(missing, 0, normal.scores(numeric, params.mu[k], params.sigma[k]))
        of_p.append(class_labels.shared_out(share, level_tables.scores(coded, params.p[k], coded_levels)))
        of_mu.append(class_labels.shared_out(share, mu_scores))
        of_sigma.append(class_labels.shared_out(share, sigma_scores))
    return np.hstack([categorical_scores(membership, params.weight), *of_p, *of_mu, *of_sigma])


def simulate(params: Params, n: int, rng: np.random.Generator) -> tuple[Matrix, Codes]:
    """n rows and their labels."""
    y = categorical.simulate(categorical.Params(params.weight), n, rng)
    return _simulate_features(params, y, rng), y


def impute(params: Params, X: ArrayLike, y: ArrayLike, rng: np.random.Generator) -> Matrix:
    """X, with each missing value drawn from its row's class. No fit needs this; it serves to check the model."""
    X = as_matrix(X, len(params.levels))
    return np.where(np.isnan(X), _simulate_features(params, np.asarray(y, dtype=np.int64), rng), X)


def _simulate_features(params: Params, y: Codes, rng: np.random.Generator) -> Matrix:
    levels = np.array(params.levels)
    X = np.empty((len(y), len(levels)))
    X[:, levels > 0] = level_tables.simulate(params.p, levels[levels > 0].tolist(), y, rng)
    X[:, levels == 0] = rng.normal(params.mu[y], params.sigma[y])
    return X


def covariance(params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Matrix:
    """The covariance matrix of the estimates, given the class sizes. The parts are independent."""
    seen = seen_counts(params, X, y, weights)
    sizes = [size for size in params.levels if size]
    of_p = [
        multinomial_covariance(p[first : first + size], answers[first])
        for p, answers in zip(seen.p, seen.answers, strict=True)
        for first, size in zip(level_tables.first_levels(sizes), sizes, strict=True)
    ]
    numeric = normal.exact_intervals(params.mu, params.sigma, seen.numbers, level=0.95)
    variances = np.square([numeric["mu"].se, numeric["sigma"].se]).ravel()
    return block_diag(class_weight_covariance(params.weight, seen.sizes), *of_p, np.diag(variances))


def intervals(
    params: Params, X: ArrayLike, y: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """The intervals of the categorical and normal parts, given how many values each class has in each column."""
    seen = seen_counts(params, X, y, weights)
    return {
        "weight": class_weight_interval(params.weight, seen.sizes, level),
        "p": wilson(seen.p, seen.answers, level),
        **normal.exact_intervals(params.mu, params.sigma, seen.numbers, level),
    }


def probability_interval(
    params: Params, seen: "Seen", X_new: ArrayLike, *, level: float = 0.95, has_class_prior: bool = False
) -> Array:
    """(2) at each new row and its two limits, as (3, K, n), by the delta method on the log odds.

    The estimates of the terms of log p(x, k) are independent. From n values, the log of a level's share p has the
    variance (1 − p)/np, and a normal's log density (z⁴ + 1)/2n at z standard deviations. In a difference between
    classes, log πₖ acts as if it had the variance 1/nₖ.
    """
    coded, numeric, coded_levels = _split(as_matrix(X_new, len(params.levels)), params.levels)
    variances = np.zeros((len(seen.sizes), len(coded))) + (0 if has_class_prior else 1 / seen.sizes[:, None])
    if coded.size:
        of_level = (1 - seen.p) / (np.where(seen.p > 0, seen.p, np.inf) * seen.answers)
        variances += of_level @ level_tables.indicators(coded, coded_levels)
    for x, mu, sigma, n in zip(numeric.T.copy(), params.mu.T, params.sigma.T, seen.numbers.T, strict=True):
        squares = np.square((x - mu[:, None]) / sigma[:, None])
        variances += np.fmax((squares * squares + 1) / (2 * n[:, None]), 0)  # a missing value adds 0
    logs = log_joint(params, X_new)
    return probability_intervals(logs, lambda factors: (factors**2 * variances).sum(axis=0), normal_quantile(level))


class Seen(NamedTuple):
    """What the uncertainty rests on, whatever the smoothing. A count of 0 is NaN here."""

    sizes: Vector  # of the classes
    p: Matrix  # (K, total levels): each level's share of its column's answers
    answers: Matrix  # (K, total levels): how many those are
    numbers: Matrix  # (K, numeric columns): how many values are known


def seen_counts(params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Seen:
    """How many of the fitted rows lie behind each estimate."""
    coded, numeric, coded_levels = _split(as_matrix(X, len(params.levels)), params.levels)
    labels, sizes = class_labels.labels_and_sizes(y, len(coded), weights, len(params.weight))
    counts = _counts(coded, labels, weights, coded_levels)
    answers = level_tables.totals(counts, coded_levels)
    answers = np.where(answers > 0, answers, np.nan)
    numbers = moments_of_known_values(numeric, labels, weights).n
    return Seen(sizes, counts / answers, answers, np.where(numbers > 0, numbers, np.nan))


def _split(X: Matrix, levels: Sequence[int]) -> tuple[Matrix, Matrix, list[int]]:
    """The categorical columns, the numeric ones, and the former's numbers of levels."""
    is_coded = np.array(levels) != 0
    coded, numeric = (X if mask.all() else X.compress(mask, axis=1) for mask in (is_coded, ~is_coded))
    return coded, numeric, [size for size in levels if size]


def _counts(coded: Matrix, y: Codes, weights: ArrayLike | None, levels: list[int]) -> Matrix:
    """How often each level occurs in each class, shape (K, total levels)."""
    if not levels:
        return np.zeros((y.max() + 1, 0))
    return level_tables.class_counts(as_answers(coded, levels)[0], y, row_weights(weights, len(y)), levels)
