"""The Bayes classifier with normal classes: p(x, y = k) = πₖ N(x | μₖ, Σₖ).

    log-likelihood   ℓ = Σₖ nₖ log πₖ + Σₖ Σ_{i in class k} log N(xᵢ | μₖ, Σₖ)      (1)
    Bayes' rule      P(y = k | x) = p(x, k) / Σⱼ p(x, j)                            (2)

No two terms of (1) share a parameter, so the fit is a categorical fit of the labels and a multivariate normal fit of
each class. Bayesian twin: ppl_models.bayes_classifier.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mle_reference import categorical, mvnormal
from mle_reference.numerics import labels as class_labels
from mle_reference.numerics import normal_densities
from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector
from mle_reference.numerics.moments import class_moments
from mle_reference.numerics.observations import as_matrix
from mle_reference.numerics.probabilities import log, normalise_logs
from mle_reference.uncertainty.interval import Interval


class Params(NamedTuple):
    weight: Vector  # (K,)
    mu: Matrix  # (K, d)
    cov: Array  # (K, d, d)


def fit(
    X: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    class_prior: ArrayLike | None = None,
    *,
    classes: int | None = None,
) -> Params:
    """Maximise (1). A class's singular covariance is returned as it is: see `mvnormal.is_singular`."""
    X = as_matrix(X)
    labels, sizes = class_labels.labels_and_sizes(y, len(X), weights, classes)
    _, mu, cov = class_moments(X, labels, weights)
    return Params(class_labels.class_weights(sizes, class_prior), mu, cov)


def log_joint(params: Params, X: ArrayLike) -> Array:
    """log p(x, k): shape (K, n), or (draws, K, n) for draws of the parameters. NaN for a singular class."""
    X = as_matrix(X, np.shape(params.mu)[-1])
    return log(params.weight)[..., None] + normal_densities.multivariate(X, params.mu, params.cov)


def log_likelihood(params: Params, X: ArrayLike, y: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters. A row needs only its own class."""
    weight, mu, cov = map(np.asarray, params)
    X = as_matrix(X, mu.shape[-1])
    terms = np.full((*weight.shape[:-1], len(X)), -np.inf)
    for k, rows in enumerate(class_labels.rows_of_each_class(y, len(X), weight.shape[-1])):
        if rows.size:
            own = mvnormal.Params(mu[..., k, :], cov[..., k, :, :])
            terms[..., rows] = log(weight[..., k, None]) + mvnormal.log_likelihood(own, X[rows])
    return terms


def class_probabilities(params: Params, X: ArrayLike) -> Matrix:
    """(2), shape (n, K). NaN if a class is singular."""
    return normalise_logs(log_joint(params, X))[0].T


def simulate(params: Params, n: int, rng: np.random.Generator) -> tuple[Matrix, Codes]:
    y = categorical.simulate(categorical.Params(params.weight), n, rng)
    X = np.empty((n, np.shape(params.mu)[1]))
    for k, (mu, cov) in enumerate(zip(params.mu, params.cov, strict=True)):
        X[y == k] = mvnormal.simulate(mvnormal.Params(mu, cov), int((y == k).sum()), rng)
    return X, y


def intervals(
    params: Params, X: ArrayLike, y: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """Those of the parts, given the class sizes."""
    _, sizes = class_labels.labels_and_sizes(y, len(as_matrix(X)), weights)
    parts = [
        mvnormal.intervals_from_size(mvnormal.Params(mu, cov), n, level)
        for mu, cov, n in zip(params.mu, params.cov, sizes, strict=True)
    ]
    stacked = {name: _stack([part[name] for part in parts]) for name in ("mu", "cov")}
    return {"weight": class_labels.weight_interval(params.weight, sizes, level), **stacked}


def _stack(parts: list[Interval]) -> Interval:
    se, low, high, methods = map(np.array, zip(*parts, strict=True))
    return Interval(se, low, high, parts[0].method if methods.ndim == 1 else methods)
