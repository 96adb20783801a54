"""A mixture of K normals: the Bayes classifier with its labels hidden, p(x) = Σₖ πₖ N(x | μₖ, Σₖ).

    log-likelihood   ℓ = Σᵢ log Σₖ πₖ N(xᵢ | μₖ, Σₖ)                          (1)

The sum inside the logarithm leaves no closed form. If each row's component were known, the fit would be easy; if the
parameters were known, Bayes' rule would give each row's component. Expectation-maximisation (EM) starts from random
components and takes turns, which never lowers (1):

    E-step           rᵢₖ = πₖ N(xᵢ | μₖ, Σₖ) / Σⱼ πⱼ N(xᵢ | μⱼ, Σⱼ)           (2)
    M-step           nₖ  = Σᵢ rᵢₖ                                             (3)
                     πₖ  = nₖ/n                                               (4)
                     μₖ  = Σᵢ rᵢₖ xᵢ / nₖ                                     (5)
                     Σₖ  = Σᵢ rᵢₖ (xᵢ − μₖ)(xᵢ − μₖ)ᵀ / nₖ                    (6)

πₖ is component k's share of the rows, and rᵢₖ its responsibility for row i. With a `structure` of "tied" or "diagonal",
(6) is followed by pooling the Σₖ, or by keeping only their diagonals: see `mixtures.covariance_structures`.
`e_step`, `m_step` and the loop in `plain_em` are these equations as they stand. `fit` takes the same steps in a faster
form, which is tested against them, from many starts.
Bayesian twin: ppl_models.gaussian_mixture.
"""

import numpy as np
from numpy.typing import ArrayLike

from mle_reference import bayes_classifier, em, mvnormal
from mle_reference.bayes_classifier import Params  # weight (K,), mu (K, d) and cov (K, d, d): π, μ and Σ
from mle_reference.mixtures import covariance_structures, gaussian_information, gaussian_search, mixture
from mle_reference.numerics.arrays import Array, Matrix, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.flat import unflatten
from mle_reference.numerics.observations import as_matrix
from mle_reference.numerics.one_thread import one_thread
from mle_reference.numerics.probabilities import normalise_logs
from mle_reference.uncertainty import observed_information
from mle_reference.uncertainty.delta_method import Reparameterised
from mle_reference.uncertainty.interval import Interval

type Fit = em.Fit[Params]

# The model


def log_joint(params: Params, X: ArrayLike) -> Array:
    """log πₖ + log N(xᵢ | μₖ, Σₖ): shape (K, n), or (draws, K, n) for draws of the parameters."""
    return bayes_classifier.log_joint(params, X)


@in_blocks_of_draws(ndim=1)
def log_likelihood(params: Params, X: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters."""
    _, log_sum_over_components = normalise_logs(log_joint(params, X), axis=-2)
    return log_sum_over_components


def responsibilities(params: Params, X: ArrayLike) -> Matrix:
    """The probability that each row came from each component, shape (n, K). Finding these is the E-step."""
    return e_step(params, X)


def row_scores(params: Params, X: ArrayLike) -> Matrix:
    """Each row's score, shape (n, parameters): the classifier's expected score given the row (Fisher's identity)."""
    return bayes_classifier.expected_scores(params, X, responsibilities(params, X))


def simulate(params: Params, n: int, rng: np.random.Generator) -> Matrix:
    """n rows, without their components."""
    X, _ = bayes_classifier.simulate(params, n, rng)
    return X


# Expectation-maximisation


def e_step(params: Params, X: ArrayLike) -> Matrix:
    """The responsibilities r, shape (n, K): (2). It is computed from logarithms, which do not underflow."""
    r, _log_sum = normalise_logs(log_joint(params, X), axis=0)  # each πₖ N(xᵢ | μₖ, Σₖ), over their sum
    return r.T


def m_step(r: Matrix, X: ArrayLike, weights: ArrayLike | None = None, *, structure: str = "full") -> Params:
    """The parameters that fit the rows best, when row i counts rᵢₖ times in component k: (3) to (6).

    For each component, this is the ordinary fit of a normal to weighted rows, as in `mvnormal.fit`.
    """
    X = as_matrix(X)
    r = r * row_weights(weights, len(r))[:, None]  # a row that stands for several counts as many times
    sizes = r.sum(axis=0)  # (3)
    shares = sizes / sizes.sum()  # (4)
    means = r.T @ X / sizes[:, None]  # (5)
    covariances = []
    for k, mean in enumerate(means):
        deviations = X - mean
        covariances.append((r[:, k] * deviations.T) @ deviations / sizes[k])  # (6)
    cov = covariance_structures.named(structure).restricted(np.array(covariances), sizes)
    return Params(weight=shares, mu=means, cov=cov)


def plain_em(
    X: ArrayLike,
    components: int,
    steps: int,
    rng: np.random.Generator,
    weights: ArrayLike | None = None,
    *,
    structure: str = "full",
) -> Params:
    """The parameters after `steps` rounds of EM from one random start. It may end on a poor maximum."""
    X = as_matrix(X)
    params = Params(  # the start: equal weights, means at random rows, and the covariance of all the rows
        weight=np.full(components, 1 / components),
        mu=rng.choice(np.unique(X, axis=0), components, replace=False),
        cov=np.tile(mvnormal.fit(X, weights).cov, (components, 1, 1)),
    )
    for _ in range(steps):
        r = e_step(params, X)
        if not (r.sum(axis=0) > 0).all():
            raise NoEstimate("a component is responsible for no row; try another start")
        params = m_step(r, X, weights, structure=structure)
    return params


# The estimate and its uncertainty


@one_thread()
def fit(
    X: ArrayLike,
    components: int,
    weights: ArrayLike | None = None,
    *,
    structure: str = "full",
    seed: int = 0,
    starts: int | None = None,
) -> Fit:
    """The best maximum of (1) that EM finds from many starts. Components go by rising mean of the first column.

    (1) grows without bound as a component shrinks onto one row, and a component on a few close rows can make a high
    maximum that means nothing. Starts that end there are discarded. If all are, `params` is None.
    The loop is `em.run`, and docs/em.md has its rules.

    X            (n, d); too few rows, or collinear columns, raise `NoEstimate`
    components   K
    weights      (n,), how many times each row counts
    structure    of the covariances: "full", "tied" or "diagonal"; give the same to `intervals` and `covariance`
    seed         of the random starts
    starts       their number; by default 32 to 128, and then more from around the best maximum
    """
    X = as_matrix(X)
    w = row_weights(weights, len(X))
    rng = np.random.default_rng(seed)
    found = gaussian_search.best_fit(X, w, components, covariance_structures.named(structure), starts, rng)
    return mixture.with_params(found, None if found.params is None else Params(*found.params))


@one_thread()
def each_start(
    X: ArrayLike,
    components: int,
    weights: ArrayLike | None = None,
    *,
    structure: str = "full",
    seed: int = 0,
    starts: int = 32,
    accelerate: bool = False,
) -> list[em.Run]:
    """Where EM ends from each start, poor maxima included. A run's `state` is its `Params`.

    A seed gives the same starts to plain and to accelerated EM.
    """
    X = as_matrix(X)
    w = row_weights(weights, len(X))
    rng = np.random.default_rng(seed)
    runs = gaussian_search.each_start(X, w, components, covariance_structures.named(structure), starts, rng, accelerate)
    return [run._replace(state=Params(*run.state)) for run in runs]


@one_thread()
def covariance(params: Params, X: ArrayLike, weights: ArrayLike | None = None, *, structure: str = "full") -> Matrix:
    """The estimates' covariance matrix, from the observed information at the maximum `params`. NaN if that is flat."""
    return _inverse_information(params, X, weights, structure).covariance()


@one_thread()
def intervals(
    params: Params, X: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95, structure: str = "full"
) -> dict[str, Interval]:
    """Intervals from the observed information at the maximum `params`."""
    se = unflatten(_inverse_information(params, X, weights, structure).standard_errors(), like=params)
    return {
        "weight": observed_information.probability_interval(params.weight, se.weight, level),
        "mu": observed_information.mean_interval(params.mu, se.mu, level),
        "cov": observed_information.covariance_interval(params.cov, se.cov, level),
    }


def _inverse_information(params: Params, X: ArrayLike, weights: ArrayLike | None, structure: str) -> Reparameterised:
    X = as_matrix(X)
    w = row_weights(weights, len(X))
    r = responsibilities(params, X)
    return gaussian_information.inverse(params.mu, params.cov, X, r, w, covariance_structures.named(structure))
