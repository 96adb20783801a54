"""Naive Bayes: the columns are independent within a class, p(x, y = k) = πₖ Πⱼ p(xⱼ | k).

    log-likelihood   ℓ = Σₖ nₖ log πₖ + Σₖ Σⱼ Σ_{i in class k} log p(xᵢⱼ | k)      (1)
    Bayes' rule      P(y = k | x) = p(x, k) / Σₗ p(x, l)                           (2)

No two terms of (1) share a parameter, so each class and column has its own categorical or normal fit. A missing feature
is summed out of (2) by dropping its factor. Bayesian twin: ppl_models.naive_bayes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mle_reference import categorical, normal
from mle_reference.numerics import labels as class_labels
from mle_reference.numerics import levels as side_by_side
from mle_reference.numerics import normal_densities
from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.moments import class_moments
from mle_reference.numerics.observations import as_codes, as_matrix
from mle_reference.numerics.probabilities import log, normalise_logs
from mle_reference.uncertainty.interval import Interval
from mle_reference.uncertainty.proportions import wilson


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
    """Maximise (1), after adding `smoothing` to every count of a level in a class."""
    X = as_matrix(X, None if levels is None else len(levels))
    levels = (0,) * X.shape[1] if levels is None else tuple(levels)
    labels, sizes = class_labels.labels_and_sizes(y, len(X), weights, classes)
    coded, numeric, present = _split(X, levels)
    counts = categorical.with_pseudo_counts(_counts(coded, labels, weights, present), smoothing)
    _, mu, variance = class_moments(numeric, labels, weights, diagonal=True)
    p = side_by_side.proportions(counts, present)
    return Params(class_labels.class_weights(sizes, class_prior), p, mu, np.sqrt(variance), levels)


def log_joint(params: Params, X: ArrayLike) -> Array:
    """log p(x, k): shape (K, n), or (draws, K, n) for draws of the parameters. NaN where a sigma of 0 is needed."""
    coded, numeric, present = _split(as_matrix(X, len(params.levels)), params.levels)
    result = log(params.weight)[..., None]
    if coded.size:
        result = result + side_by_side.log_density(coded, params.p, present)
    if numeric.size:
        result = result + normal_densities.independent(numeric, params.mu, params.sigma)
    return result


def log_likelihood(params: Params, X: ArrayLike, y: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters. A row needs only its own class."""
    weight, p, mu, sigma = map(np.asarray, params[:4])
    X = as_matrix(X, len(params.levels))
    terms = np.full((*weight.shape[:-1], len(X)), -np.inf)
    for k, rows in enumerate(class_labels.rows_of_each_class(y, len(X), weight.shape[-1])):
        if rows.size:
            own = Params(weight[..., [k]], p[..., [k], :], mu[..., [k], :], sigma[..., [k], :], params.levels)
            terms[..., rows] = _log_joint_of_one_class(own, X[rows])
    return terms


@in_blocks_of_draws(ndim=1)
def _log_joint_of_one_class(params: Params, X: Matrix) -> Array:
    return log_joint(params, X)[..., 0, :]


def class_probabilities(params: Params, X: ArrayLike) -> Matrix:
    """(2), shape (n, K). NaN for a row that is impossible in every class."""
    return normalise_logs(log_joint(params, X))[0].T


def simulate(params: Params, n: int, rng: np.random.Generator) -> tuple[Matrix, Codes]:
    y = categorical.simulate(categorical.Params(params.weight), n, rng)
    X, levels = np.empty((n, len(params.levels))), np.array(params.levels)
    X[:, levels > 0] = side_by_side.simulate(params.p, levels[levels > 0].tolist(), y, rng)
    X[:, levels == 0] = rng.normal(params.mu[y], params.sigma[y])
    return X, y


def intervals(
    params: Params, X: ArrayLike, y: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """Those of the parts, given the class sizes. They rest on the raw counts, whatever the smoothing."""
    coded, _, present = _split(as_matrix(X, len(params.levels)), params.levels)
    labels, sizes = class_labels.labels_and_sizes(y, len(coded), weights)
    p = side_by_side.proportions(_counts(coded, labels, weights, present), present)
    return {
        "weight": class_labels.weight_interval(params.weight, sizes, level),
        "p": wilson(p, sizes[:, None], level),
        **normal.exact_intervals(params.mu, params.sigma, sizes[:, None], level),
    }


def _split(X: Matrix, levels: Sequence[int]) -> tuple[Matrix, Matrix, list[int]]:
    """The categorical columns, the numeric ones, and the former's numbers of levels."""
    is_coded = np.array(levels) != 0
    coded, numeric = (X if mask.all() else X.compress(mask, axis=1) for mask in (is_coded, ~is_coded))
    return coded, numeric, [size for size in levels if size]


def _counts(coded: Matrix, y: Codes, weights: ArrayLike | None, levels: list[int]) -> Matrix:
    if not levels:
        return np.zeros((y.max() + 1, 0))
    return side_by_side.class_counts(as_codes(coded, levels)[0], y, row_weights(weights, len(y)), levels)
