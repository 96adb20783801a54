"""A mixture of normals: the Bayes classifier with its labels hidden, p(x) = Σₖ πₖ N(x | μₖ, Σₖ).

    log-likelihood   ℓ   = Σᵢ log Σₖ πₖ N(xᵢ | μₖ, Σₖ)                                      (1)
    E-step           rᵢₖ = πₖ N(xᵢ | μₖ, Σₖ) / p(xᵢ)                                        (2)
    M-step           nₖ = Σᵢ rᵢₖ,   πₖ = nₖ/n,   (μₖ, Σₖ) = mvnormal.fit(x, weights=rₖ)     (3)

(1) grows without bound as a component shrinks onto one point, and has finite spikes on a few close points. The estimate
is the best maximum that is neither; gaussian_steps has that rule, and (2) and (3) for many starts at once.
Bayesian twin: ppl_models.gaussian_mixture.
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mle_reference import bayes_classifier, em, mvnormal
from mle_reference.bayes_classifier import Params
from mle_reference.mixtures import gaussian_starts, mixture, search
from mle_reference.mixtures.gaussian_steps import GaussianSteps, unpack
from mle_reference.numerics.arrays import Array, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import as_matrix, require_finite
from mle_reference.numerics.one_thread import one_thread
from mle_reference.numerics.probabilities import normalise_logs
from mle_reference.numerics.whitening import whitening
from mle_reference.uncertainty import observed_information
from mle_reference.uncertainty.interval import Interval

type Fit = em.Fit[Params]


@one_thread()
def fit(
    X: ArrayLike, components: int, weights: ArrayLike | None = None, *, seed: int = 0, starts: int | None = None
) -> Fit:
    """The best non-degenerate maximum of (1) from many starts. Components go by increasing mean of the first column."""
    search.check_counts(components, starts)
    X = as_matrix(X)
    require_finite(X)
    X, w = mixture.distinct_rows(X, row_weights(weights, len(X)))
    cov = mvnormal.fit(X, w).cov
    centre = np.median(X[:: len(X) // 1000 + 1], axis=0)  # a mean far from most rows would cost them digits
    _require_enough(cov, w.sum(), components)
    scale = mvnormal.standard_deviations(cov)
    Z = (X - centre) / scale

    result = _search(Z, w, centre / scale, mvnormal.correlation(cov), components, starts, np.random.default_rng(seed))

    params = None
    if result.params is not None:
        weight, mu, cov = unpack(result.params[np.argsort(result.params[:, 1])])
        params = Params(weight / weight.sum(), centre + mu * scale, cov * np.outer(scale, scale))
    return mixture.with_params(result, params, offset=-float(w.sum() * np.log(scale).sum()))


def _search(
    Z: Matrix, w: Vector, origin: Vector, cov: Matrix, components: int, starts: int | None, rng: np.random.Generator
) -> em.Fit[Array]:
    """EM on standardised rows. Unless the number of starts is given, more are made from the best maximum so far."""
    model = scout = GaussianSteps(Z, w, origin)
    size = max(1500, 40 * components * (len(cov) + 1), min(len(Z) // 25, 4000))
    if len(Z) > 2 * size:
        rows, w = search.sample_rows(w, (Z**2).sum(axis=1), size, rng)
        Z, scout = Z[rows], GaussianSteps(Z[rows], w, origin)
    initial = gaussian_starts.starts(Z, w, cov, components, starts or search.default_starts(components, Z.size), rng)
    neighbours = partial(gaussian_starts.neighbours, scout, rng=rng)
    return search.best_fit(model, scout, initial, None if starts or components == 1 else neighbours)


def _require_enough(cov: Matrix, rows: float, components: int) -> None:
    needed = components * (len(cov) + 1)
    if rows < needed:
        raise NoEstimate(f"too few rows: {components} components in {len(cov)} columns need {needed}, not {rows:g}")
    if not cov.diagonal().all():
        raise NoEstimate(f"column {cov.diagonal().argmin()} is constant")
    if mvnormal.is_singular(cov):
        raise NoEstimate("one column is a linear combination of the others, so every covariance would be singular")


def log_joint(params: Params, X: ArrayLike) -> Array:
    """log πₖ N(x | μₖ, Σₖ): shape (K, n), or (draws, K, n) for draws of the parameters."""
    return bayes_classifier.log_joint(params, X)


@in_blocks_of_draws(ndim=1)
def log_likelihood(params: Params, X: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters."""
    return normalise_logs(log_joint(params, X), axis=-2)[1]


def responsibilities(params: Params, X: ArrayLike) -> Matrix:
    """(2), shape (n, K)."""
    return bayes_classifier.class_probabilities(params, X)


def simulate(params: Params, n: int, rng: np.random.Generator) -> Matrix:
    return bayes_classifier.simulate(params, n, rng)[0]


@one_thread()
def intervals(
    params: Params, X: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """From the observed information at the maximum `params`.

    A covariance's interval is symmetric in asinh(cov/√(σₐ²σᵦ² − cov²)), which on the diagonal becomes the logarithm.
    """
    X = as_matrix(X)
    weight_se, mu_se, cov_se = _standard_errors(params, X, row_weights(weights, len(X)))
    margin, scale = observed_information.margin(mu_se, level), mvnormal.sd_products(params.cov)
    r, half = mvnormal.correlation(params.cov), observed_information.margin(cov_se, level) / scale
    with np.errstate(over="ignore", invalid="ignore"):
        up, down = np.exp(half), np.exp(-half)
        low, high = scale * ((1 + r) * down - (1 - r) * up) / 2, scale * ((1 + r) * up - (1 - r) * down) / 2
    return {
        "weight": observed_information.probability_interval(params.weight, weight_se, level),
        "mu": Interval(mu_se, params.mu - margin, params.mu + margin, observed_information.METHOD),
        "cov": Interval(cov_se, low, high, observed_information.METHOD),
    }


def _standard_errors(params: Params, X: Matrix, w: Vector) -> tuple[Vector, Matrix, Matrix]:
    """Move a component to mean μ + Lm and covariance L(I + B)Lᵀ, where Σ = LLᵀ.

    With z = L⁻¹(x − μ), the scores are z for m, zₐzᵦ for Bₐᵦ and (zₐ² − 1)/2 for Bₐₐ: uncorrelated, and free of units.
    """
    W, d = whitening(params.cov)[0], X.shape[1]
    a, b = np.triu_indices(d)
    half = np.where(a == b, 0.5, 1)

    def scores(k: int, rows: slice) -> Matrix:
        z = W[k] @ (X[rows] - params.mu[k]).T
        return np.vstack([z, (z[a] * z[b] - (a == b)[:, None]) * half[:, None]])

    fisher = [np.diag(np.r_[np.ones(d), half])] * len(W)
    weight_se, blocks = observed_information.covariance(scores, fisher, responsibilities(params, X).T, w)
    mu_se, cov_se = np.empty(params.mu.shape), np.empty(params.cov.shape)
    for k, (L, block) in enumerate(zip(params.cov @ W.swapaxes(1, 2), blocks, strict=True)):
        jacobian = (L[a][:, a] * L[b][:, b] + L[a][:, b] * L[b][:, a]) * half
        mu_se[k] = observed_information.delta_method(L, block[:d, :d])
        cov_se[k, a, b] = cov_se[k, b, a] = observed_information.delta_method(jacobian, block[d:, d:])
    return weight_se, mu_se, cov_se
