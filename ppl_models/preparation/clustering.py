"""Rough partitions of the rows, which scale a Gaussian mixture's prior and give its search some first guesses.

Many random partitions are refined together by EM. They need only end near the right modes, since the posterior's own
search takes over from there. The partitions depend on the data alone, not on the sampler's seed.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ppl_models.arrays import Array
from ppl_models.preparation.compression import mean_and_sd
from ppl_models.preparation.groups import Groups, summarise
from ppl_models.preparation.requirements import require_scale

STARTS = 36  # random partitions
SWEEPS = 12  # of reassignment, in the first round
KEPT = 4  # partitions that survive the last round
MOST_ROWS = 2000

type Scorer = Callable[[Array], Array]  # weighted shares (starts, K, rows) → log p(row, group) of the same shape


def representatives(X: Array, weights: Array) -> tuple[Array, Array]:
    """At most MOST_ROWS rows, evenly spaced in sorted order, so that units and row order do not matter."""
    order = np.argsort(X[:, 0]) if len(np.unique(X[:, 0])) == len(X) else np.lexsort(X.T[::-1])
    if len(X) <= MOST_ROWS:
        return X[order], weights[order]
    quantiles = (np.arange(MOST_ROWS) + 0.5) * weights.sum() / MOST_ROWS
    chosen, times = np.unique(np.searchsorted(weights[order].cumsum(), quantiles), return_counts=True)
    return X[order[chosen]], times.astype(float)


def gaussian_groups(X: Array, weights: Array, components: int) -> list[Groups]:
    """The moments of the clusters in each of the best few partitions, best first."""
    X, weights = representatives(X, weights)
    return _cluster_once(X.tobytes(), weights.tobytes(), components)


@lru_cache(maxsize=1)  # both the prior's scale and the starting points need it
def _cluster_once(rows: bytes, row_weights: bytes, components: int) -> list[Groups]:
    weights = np.frombuffer(row_weights)
    X = np.frombuffer(rows).reshape(len(weights), -1)
    partitions = gaussian_shares(X, weights, components)
    return [summarise(X, shares.argmax(axis=0), weights, components) for shares in partitions]


def gaussian_shares(X: Array, weights: Array, components: int) -> list[Array]:
    """The best few distinct soft partitions (K, rows) into normal clusters."""
    mean, sd = mean_and_sd(X, weights)
    require_scale(sd)
    Z = (X - mean) / sd
    d = X.shape[1]
    features = np.column_stack([np.ones(len(Z)), Z, (Z[:, :, None] * Z[:, None, :]).reshape(len(Z), -1)])

    def score(shares: Array) -> Array:
        sums = shares @ features
        n = sums[..., :1] + 1e-9
        mu = sums[..., 1 : 1 + d] / n
        scatter = sums[..., 1 + d :].reshape(*mu.shape, d) - n[..., None] * mu[..., None] * mu[..., None, :]
        pooled = scatter.sum(axis=1, keepdims=True) / weights.sum() + 1e-9 * np.eye(d)
        precision = np.linalg.inv((scatter + pooled) / (n[..., None] + 1))  # one pooled row prevents collapse
        linear = (precision @ mu[..., None])[..., 0]
        constant = np.log(n + 1) + (np.linalg.slogdet(precision)[1] - (mu * linear).sum(axis=-1))[..., None] / 2
        return np.concatenate([constant, linear, -precision.reshape(*mu.shape[:2], -1) / 2], axis=-1) @ features.T

    rng = np.random.default_rng(0)
    labels = np.array([_k_means(Z, weights, components, rng, steps=start % 2 * 4) for start in range(STARTS)])
    return _refine((labels[:, None, :] == np.arange(components)[:, None]).astype(float), weights, score)


def _k_means(Z: Array, weights: Array, count: int, rng: np.random.Generator, steps: int) -> Array:
    """Each row's cluster, after k-means++ seeding and `steps` of Lloyd's algorithm."""
    centres = np.empty((count, Z.shape[1]))
    distance = np.ones(len(Z))
    for k in range(count):
        mass = (weights * distance).cumsum()
        centres[k] = Z[np.searchsorted(mass, rng.random() * mass[-1])]
        squares = ((Z - centres[k]) ** 2).sum(axis=1)
        distance = np.minimum(distance, squares) if k else squares
    for _ in range(steps + 1):
        labels = ((centres**2).sum(axis=1) - 2 * Z @ centres.T).round(9).argmin(axis=1)
        member = np.where(labels == np.arange(count)[:, None], weights, 0.0)
        centres = (member @ Z + 1e-9 * centres) / (member.sum(axis=1, keepdims=True) + 1e-9)
    return labels


def _refine(shares: Array, weights: Array, score: Scorer) -> list[Array]:
    """The best partitions after four rounds. Each sweeps twice as often as the last, and then drops the worse half."""
    for round_ in range(4):
        for _ in range(SWEEPS * 2**round_):
            joint = score(shares * weights)
            top = joint.max(axis=1, keepdims=True)
            shares = np.exp(np.maximum(joint - top, -200.0))
            total = shares.sum(axis=1, keepdims=True)
            shares /= total
        fit = (np.log(total) + top)[:, 0] @ weights
        order = np.argsort(-fit.round(6), kind="stable")
        order = order[np.append(True, np.diff(fit[order]) < -0.02)][: max(KEPT, STARTS >> (round_ + 1))]
        shares, fit = shares[order], fit[order]
    return list(shares[fit > fit[0] - 10])
