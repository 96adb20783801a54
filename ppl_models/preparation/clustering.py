"""Rough partitions of the rows, from which the search for a mixture's posterior mode sets out.

Many random partitions are refined together by soft reassignment. This only has to land in the right basins: the
PyMC model's own density takes over from there. The partitions depend on the data alone, not on the sampler's seed.
"""

from collections.abc import Callable

import numpy as np

from ppl_models.arrays import Array
from ppl_models.preparation.compression import mean_and_sd
from ppl_models.preparation.requirements import require_scale

STARTS, SWEEPS, KEPT, MOST_ROWS = 36, 12, 4, 2000

type Scorer = Callable[[Array], Array]  # weighted shares (starts, K, rows) → log p(row, group) of the same shape


def representatives(X: Array, weights: Array) -> tuple[Array, Array]:
    """At most MOST_ROWS rows, evenly spaced in sorted order, so that units and row order do not matter."""
    order = np.argsort(X[:, 0]) if len(np.unique(X[:, 0])) == len(X) else np.lexsort(X.T[::-1])
    if len(X) <= MOST_ROWS:
        return X[order], weights[order]
    marks = (np.arange(MOST_ROWS) + 0.5) * weights.sum() / MOST_ROWS
    chosen, times = np.unique(np.searchsorted(weights[order].cumsum(), marks), return_counts=True)
    return X[order[chosen]], times.astype(float)


def gaussian_shares(X: Array, weights: Array, components: int) -> list[Array]:
    """The best few distinct soft partitions (K, rows) into normal clusters."""
    mean, sd = mean_and_sd(X, weights)
    require_scale(sd)
    Z, d = (X - mean) / sd, X.shape[1]
    features = np.column_stack([np.ones(len(Z)), Z, (Z[:, :, None] * Z[:, None, :]).reshape(len(Z), -1)])

    def score(shares: Array) -> Array:
        sums = shares @ features
        n = sums[..., :1] + 1e-9
        mu = sums[..., 1 : 1 + d] / n
        scatter = sums[..., 1 + d :].reshape(*mu.shape, d) - n[..., None] * mu[..., None] * mu[..., None, :]
        pooled = scatter.sum(axis=1, keepdims=True) / weights.sum() + 1e-9 * np.eye(d)
        precision = np.linalg.inv((scatter + pooled) / (n[..., None] + 1))  # one pooled row keeps spikes away
        pull = (precision @ mu[..., None])[..., 0]
        level = np.log(n + 1) + (np.linalg.slogdet(precision)[1] - (mu * pull).sum(axis=-1))[..., None] / 2
        return np.concatenate([level, pull, -precision.reshape(*mu.shape[:2], -1) / 2], axis=-1) @ features.T

    rng = np.random.default_rng(0)
    labels = np.array([_k_means(Z, weights, components, rng, steps=start % 2 * 4) for start in range(STARTS)])
    return _refine((labels[:, None, :] == np.arange(components)[:, None]).astype(float), weights, score)


def categorical_shares(marks: Array, weights: Array, components: int) -> list[Array]:
    """The same for latent classes, from indicators of each column's level."""
    columns = marks[0].sum()

    def score(shares: Array) -> Array:
        n = shares.sum(axis=-1, keepdims=True)
        return (
            np.log(n + 1)
            + np.log(shares @ marks + 0.01) @ marks.T
            - columns * np.log(n + 0.01 * marks.shape[1] / columns)
        )

    shares = np.random.default_rng(0).dirichlet(np.full(components, 0.3), size=(STARTS, len(marks)))
    return _refine(shares.mT, weights, score)


def _k_means(Z: Array, weights: Array, count: int, rng: np.random.Generator, steps: int) -> Array:
    """k-means++ seeds, then Lloyd's steps."""
    centres, distance = np.empty((count, Z.shape[1])), np.ones(len(Z))
    for k in range(count):
        mass = (weights * distance).cumsum()
        centres[k] = Z[np.searchsorted(mass, rng.random() * mass[-1])]
        squares = ((Z - centres[k]) ** 2).sum(axis=1)
        distance = np.minimum(distance, squares) if k else squares
    for _ in range(steps + 1):
        labels = ((centres**2).sum(axis=1) - 2 * Z @ centres.T).round(9).argmin(axis=1)
        member = (labels == np.arange(count)[:, None]) * weights
        centres = (member @ Z + 1e-9 * centres) / (member.sum(axis=1, keepdims=True) + 1e-9)
    return labels


def _refine(shares: Array, weights: Array, score: Scorer) -> list[Array]:
    """Sweep all the partitions, drop the worse half, and repeat with twice the sweeps."""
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
