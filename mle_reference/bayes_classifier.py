"""The Bayes classifier with normal classes: p(x, y = k) = πₖ N(x | μₖ, Σₖ).

    log-likelihood   ℓ = Σₖ nₖ log πₖ + Σₖ Σ_{i in class k} log N(xᵢ | μₖ, Σₖ)      (1)
    Bayes' rule      P(y = k | x) = p(x, k) / Σⱼ p(x, j)                            (2)

No two terms of (1) share a parameter, so the fit is a categorical fit of the labels and a multivariate normal fit of
each class. With a `structure` of "tied" (linear discriminant analysis) or "diagonal", the classes' covariances are then
pooled, or only their diagonals kept: see `mixtures.covariance_structures`. Bayesian twin: ppl_models.bayes_classifier.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from mle_reference import categorical, mvnormal
from mle_reference.mixtures import covariance_structures
from mle_reference.numerics import class_labels, normal_densities
from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector
from mle_reference.numerics.covariances import whitening
from mle_reference.numerics.moments import class_moments
from mle_reference.numerics.observations import as_matrix
from mle_reference.numerics.probabilities import categorical_scores, log, normalise_logs
from mle_reference.uncertainty.class_odds import probability_intervals
from mle_reference.uncertainty.interval import Interval, normal_quantile
from mle_reference.uncertainty.proportions import class_weight_covariance, class_weight_interval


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
    structure: str = "full",
) -> Params:
    """The maximum of (1). A class's singular covariance is returned as it is: see `mvnormal.is_singular`.

    X             (n, d)
    y             (n,), labels counted from 0; a class with no rows raises `NoEstimate`
    weights       (n,), how many times each row counts
    class_prior   (K,), to use for π in place of the classes' shares of the rows
    classes       K; by default, one more than the largest label
    structure     of the covariances: "full", "tied" or "diagonal"; give the same to `intervals` and `covariance`
    """
    X = as_matrix(X)
    labels, sizes = class_labels.labels_and_sizes(y, len(X), weights, classes)
    _, mu, own_cov = class_moments(X, labels, weights)
    cov = covariance_structures.named(structure).restricted(own_cov, sizes)
    return Params(class_labels.class_weights(sizes, class_prior), mu, cov)


def log_joint(params: Params, X: ArrayLike) -> Array:
    """log p(x, k): shape (K, n), or (draws, K, n) for draws of the parameters. NaN for a singular class."""
    X = as_matrix(X, np.shape(params.mu)[-1])
    return log(params.weight)[..., None] + normal_densities.multivariate(X, params.mu, params.cov)


def log_likelihood(params: Params, X: ArrayLike, y: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters. A row needs only its own class."""
    return class_labels.log_joint_of_own_class(log_joint, params, as_matrix(X, np.shape(params.mu)[-1]), y)


def class_probabilities(params: Params, X: ArrayLike) -> Matrix:
    """P(y = k | x) by (2), shape (n, K). NaN if a class is singular."""
    return normalise_logs(log_joint(params, X))[0].T


def row_scores(params: Params, X: ArrayLike, y: ArrayLike) -> Matrix:
    """Each row's score, shape (n, parameters). It is zero in the means and covariances of the other classes."""
    return expected_scores(params, X, class_labels.indicators(y, len(as_matrix(X)), len(params.weight)))


def expected_scores(params: Params, X: ArrayLike, membership: Matrix) -> Matrix:
    """Each row's score of log p(x, k), averaged over k with the probabilities `membership`, of shape (n, K)."""
    X = as_matrix(X)
    of_mu, of_cov = [], []
    for share, mu, cov in zip(membership.T, params.mu, params.cov, strict=True):
        scores = class_labels.shared_out(share, mvnormal.row_scores(mvnormal.Params(mu, cov), X))
        of_mu.append(scores[:, : len(mu)])
        of_cov.append(scores[:, len(mu) :])
    return np.hstack([categorical_scores(membership, params.weight), *of_mu, *of_cov])


def simulate(params: Params, n: int, rng: np.random.Generator) -> tuple[Matrix, Codes]:
    """n rows and their labels."""
    y = categorical.simulate(categorical.Params(params.weight), n, rng)
    X = np.empty((n, np.shape(params.mu)[1]))
    for k, (mu, cov) in enumerate(zip(params.mu, params.cov, strict=True)):
        X[y == k] = mvnormal.simulate(mvnormal.Params(mu, cov), int((y == k).sum()), rng)
    return X, y


def covariance(
    params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, *, structure: str = "full"
) -> Matrix:
    """The covariance matrix of the estimates, given the class sizes. Only entries that classes share are dependent."""
    _, sizes = class_labels.labels_and_sizes(y, len(as_matrix(X)), weights, len(params.weight))
    restriction = covariance_structures.named(structure)
    is_free = restriction.is_free(np.shape(params.mu)[1]).ravel()
    of_mu, of_cov = [], []
    for sample, sharing in zip(_samples(params, sizes, restriction), restriction.sharing(len(sizes)), strict=True):
        of_mu.append(mvnormal.covariance_blocks(sample.for_mu.cov, sample.n)[0])
        own = mvnormal.covariance_blocks(sample.for_cov.cov, sample.n)[1]
        of_cov.append(np.kron(sharing, np.where(np.outer(is_free, is_free), own, 0)))
    return block_diag(class_weight_covariance(params.weight, sizes), *of_mu, np.vstack(of_cov))


def intervals(
    params: Params,
    X: ArrayLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    level: float = 0.95,
    structure: str = "full",
) -> dict[str, Interval]:
    """The intervals of the categorical and normal parts, given the class sizes. A fixed 0 has [0, 0]."""
    _, sizes = class_labels.labels_and_sizes(y, len(as_matrix(X)), weights, len(params.weight))
    restriction = covariance_structures.named(structure)
    samples = _samples(params, sizes, restriction)
    of_cov = _stack([mvnormal.intervals_from_size(one.for_cov, one.n, level)["cov"] for one in samples])
    se, low, high = np.where(restriction.is_free(np.shape(params.mu)[1]), of_cov[:3], 0.0)
    return {
        "weight": class_weight_interval(params.weight, sizes, level),
        "mu": _stack([mvnormal.intervals_from_size(one.for_mu, one.n, level)["mu"] for one in samples]),
        "cov": Interval(se, low, high, of_cov.method),
    }


class _Sample(NamedTuple):
    """An imagined sample of n rows from one normal, whose intervals are those of one class's mean and covariance."""

    n: float
    for_mu: mvnormal.Params
    for_cov: mvnormal.Params


def _samples(params: Params, sizes: Vector, structure: covariance_structures.Structure) -> list[_Sample]:
    """The imagined sample of each class. Unless the classes share a covariance, it is the class's own size and fit.

    A shared covariance has rows − K degrees of freedom, as a single sample of n = rows − K + 1 has. `for_cov` gives
    that sample the pooled sums of squares. `for_mu` scales them so that its mean is as precise as the class's own.
    """
    rows, means = structure.rows_and_means(sizes)
    n = rows - means + 1
    return [
        _Sample(n[k], mvnormal.Params(mu, cov * (rows[k] / sizes[k])), mvnormal.Params(mu, cov * (rows[k] / n[k])))
        for k, (mu, cov) in enumerate(zip(params.mu, np.asarray(params.cov), strict=True))
    ]


def _stack(parts: list[Interval]) -> Interval:
    """The classes' intervals as one, whose first axis is the class."""
    se, low, high, methods = map(np.array, zip(*parts, strict=True))
    return Interval(se, low, high, parts[0].method if methods.ndim == 1 else methods)


def probability_interval(
    params: Params,
    sizes: Vector,
    X_new: ArrayLike,
    *,
    level: float = 0.95,
    structure: str = "full",
    has_class_prior: bool = False,
) -> Array:
    """(2) at each new row and its two limits, as (3, K, n), by the delta method. `sizes` counts each class's rows.

    Let z be the row, whitened in a class of n rows. Its log density has the variance |z|²/n from the mean's error, and
    |zzᵀ − I|²/2n from the covariance's, summed over the free entries. A tied covariance has one error for all classes.
    In a difference between classes, log πₖ acts as if it had the variance 1/n.
    """
    X = as_matrix(X_new, params.mu.shape[1])
    form = covariance_structures.named(structure)
    z = whitening(params.cov)[0] @ (X.T - params.mu[..., None])
    distances = np.square(z).sum(axis=1)
    variances = distances if has_class_prior else distances + 1
    if not form.is_shared:
        is_full = form.is_free(X.shape[1]).all()
        fourth_powers = distances**2 if is_full else np.square(z * z).sum(axis=1)
        variances = variances + (fourth_powers - 2 * distances + X.shape[1]) / 2

    def variance_of(factors: Matrix) -> Vector:
        own = (1 / sizes) @ (factors**2 * variances)
        if not form.is_shared:
            return own
        return own + np.square(np.einsum("kr,kir,kjr->ijr", factors, z, z)).sum(axis=(0, 1)) / (2 * sizes.sum())

    return probability_intervals(log_joint(params, X), variance_of, normal_quantile(level))
