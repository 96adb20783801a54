"""Exponential waiting times: p(x | λ) = λ exp(−λx) for x ≥ 0.

    log-likelihood   ℓ(λ)   = n log λ − λ Σx       (1)
    score            ℓ'(λ)  = n/λ − Σx             (2)
    curvature        ℓ''(λ) = −n/λ² < 0            (3)

By (3), the root of (2) is the only maximum, and its standard error is λ/√n. Whatever λ is, λ Σx has a Gamma(n, 1)
distribution, which gives an exact interval. Bayesian twin: ppl_models.exponential.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammainccinv, gammaincinv

from mle_reference.numerics.arrays import Array, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import as_vector, require_finite
from mle_reference.uncertainty.interval import Interval, tail_probability


class Params(NamedTuple):
    rate: float  # λ, events per unit of x


def fit(x: ArrayLike, weights: ArrayLike | None = None) -> Params:
    """The root of (2), for waiting times `x` and frequency `weights`, both of shape (n,).

    Raises `NoEstimate` if every waiting time is 0.
    """
    x = as_vector(x)
    w = row_weights(weights, len(x))
    require_finite(x)
    if (x < 0).any():
        raise ValueError(f"waiting times cannot be negative, but one is {x.min()}")
    if w @ x == 0:
        raise NoEstimate("every waiting time is 0, so the rate has no finite estimate")
    return Params(rate=float(w.sum() / (w @ x)))


@in_blocks_of_draws(ndim=0)
def log_likelihood(params: Params, x: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters."""
    x = as_vector(x)
    rate = np.expand_dims(params.rate, -1)
    return np.where(x < 0, -np.inf, np.log(rate) - rate * x)


def row_scores(params: Params, x: ArrayLike) -> Matrix:
    """Each row's term of (2), shape (n, 1)."""
    return 1 / params.rate - as_vector(x)[:, None]


def simulate(params: Params, n: int, rng: np.random.Generator) -> Vector:
    """n waiting times."""
    return rng.exponential(1 / params.rate, n)


def covariance(params: Params, x: ArrayLike, weights: ArrayLike | None = None) -> Matrix:
    """The estimate's variance λ²/n, the inverse of minus (3), as a 1 × 1 matrix."""
    n = row_weights(weights, len(as_vector(x))).sum()
    return np.array([[params.rate**2 / n]])


def intervals(
    params: Params, x: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """The exact interval: the quantiles of Gamma(n, 1), divided by Σx = n/λ."""
    n = row_weights(weights, len(as_vector(x))).sum()
    tail = tail_probability(level)
    total = n / params.rate
    return {"rate": Interval(np.sqrt(n) / total, gammaincinv(n, tail) / total, gammainccinv(n, tail) / total, "gamma")}
