"""Exponential waiting times, of which some are censored: the wait was still going on at x, when watching stopped.

A row whose event was seen has the density λ exp(−λx). A censored row has the probability exp(−λx) of lasting that long.
That holds if censoring says nothing of when the event would have come. With d events, and the total time T = Σx,

    log-likelihood   ℓ(λ)   = d log λ − λT       (1)
    score            ℓ'(λ)  = d/λ − T            (2)
    curvature        ℓ''(λ) = −d/λ² < 0          (3)

By (3), the root of (2) is the only maximum: events over total time, with the standard error λ/√d.
Bayesian twin: ppl_models.censored_exponential.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import lambertw

from mle_reference import exponential
from mle_reference.exponential import Params
from mle_reference.numerics.arrays import Array, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import as_vector, is_code
from mle_reference.uncertainty.interval import Interval, normal_quantile


def fit(x: ArrayLike, seen: ArrayLike, *, weights: ArrayLike | None = None) -> Params:
    """The root of (2). `seen` is 1 where the event was seen, and 0 where x is censored.

    Raises `NoEstimate` if there is no event, or every time is 0.
    """
    x, seen = as_vector(x), as_vector(seen)
    if seen.shape != x.shape or not is_code(seen, 2).all():
        raise ValueError(f"seen must hold 0 or 1 for each of the {len(x)} times")
    share_seen = np.average(seen, weights=row_weights(weights, len(x)))
    if share_seen == 0:
        raise NoEstimate("every time is censored, so the rate's estimate is 0")
    return Params(rate=float(share_seen * exponential.fit(x, weights).rate))


@in_blocks_of_draws(ndim=0)
def log_likelihood(params: Params, x: ArrayLike, seen: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters."""
    x = as_vector(x)
    rate = np.expand_dims(params.rate, -1)
    return np.where(x < 0, -np.inf, as_vector(seen) * np.log(rate) - rate * x)


def row_scores(params: Params, x: ArrayLike, seen: ArrayLike) -> Matrix:
    """Each row's term of (2), shape (n, 1)."""
    return (as_vector(seen) / params.rate - as_vector(x))[:, None]


def covariance(params: Params, x: ArrayLike, seen: ArrayLike, *, weights: ArrayLike | None = None) -> Matrix:
    """The estimate's variance λ²/d, the inverse of minus (3), as a 1 × 1 matrix."""
    events = row_weights(weights, np.size(seen)) @ as_vector(seen)
    return np.array([[params.rate**2 / events]])


def intervals(
    params: Params, x: ArrayLike, seen: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """The likelihood-ratio interval; or the exact one, if no time is censored.

    At r times the estimate, (1) has dropped by d(r − 1 − log r). Setting that to z²/2 gives −r exp(−r) = a constant,
    whose two roots are the two branches of Lambert's W.
    """
    w, seen = row_weights(weights, np.size(seen)), as_vector(seen)
    if w @ (1 - seen) == 0:
        return exponential.intervals(params, x, weights=weights, level=level)
    events = w @ seen
    drop = normal_quantile(level) ** 2 / (2 * events)
    if drop > 1e-6:
        low, high = -lambertw(-np.exp(-1 - drop), [0, -1], tol=1e-14).real
    else:  # the branches all but meet, where W loses its digits and its series has no need of more terms
        low, high = 1 + 2 * drop / 3 + np.sqrt(2 * drop) * np.array([-1, 1])
    return {"rate": Interval(params.rate / np.sqrt(events), params.rate * low, params.rate * high, "profile")}


def kaplan_meier(x: ArrayLike, seen: ArrayLike, weights: ArrayLike | None = None) -> tuple[Vector, Vector]:
    """The distinct times, and the share of waits that last beyond each, with no model: Π (1 − events/at risk)."""
    times, position = np.unique(as_vector(x), return_inverse=True)
    w = row_weights(weights, len(position))
    at_risk = np.bincount(position, w)[::-1].cumsum()[::-1]
    events = np.bincount(position, w * as_vector(seen))
    return times, np.cumprod(1 - events / np.where(at_risk > 0, at_risk, 1))


def censoring_times(x: ArrayLike, seen: ArrayLike, rng: np.random.Generator) -> Vector:
    """When watching stopped, or would have, for each row. It is ∞ if nothing suggests that it ever would have.

    A censored row's time is known. The others' are drawn from Kaplan and Meier's estimate for censoring, given that
    they come no earlier than the event did (Davison and Hinkley's conditional bootstrap).
    """
    x, seen = as_vector(x), as_vector(seen)
    times, still_watched = kaplan_meier(x, 1 - seen)
    just_before = np.append(1.0, still_watched)[times.searchsorted(x)]
    drawn = (-still_watched).searchsorted(-just_before * rng.random(len(x)))
    return np.where(seen == 1, np.append(times, np.inf)[drawn], x)


def simulate(params: Params, limits: ArrayLike, rng: np.random.Generator) -> tuple[Vector, Vector]:
    """A time for each row, and whether its event was seen, if watching stops at `limits`."""
    limits = as_vector(limits)
    waits = exponential.simulate(params, len(limits), rng)
    return np.minimum(waits, limits), (waits <= limits).astype(float)
