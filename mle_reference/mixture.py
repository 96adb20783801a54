"""What makes both mixtures fast and repeatable: distinct rows, a blocked E-step, and scouting on a sample."""

from collections.abc import Iterator

import numpy as np

from mle_reference import categorical, em
from mle_reference.arrays import Array, Codes, Matrix, Vector

BLOCK = 60_000  # numbers in a temporary array
FINALISTS = 4


def number_of_starts(components: int, starts: int | None) -> int:
    for name, value in (("components", components), ("starts", 1 if starts is None else starts)):
        if not isinstance(value, int | np.integer) or value < 1:
            raise ValueError(f"{name} must be a whole number, at least 1, not {value!r}")
    return starts or (1 if components == 1 else min(16 * components, 64))


def distinct_rows(X: Array, w: Vector) -> tuple[Array, Vector]:
    """Sorted rows without repeats, with their total weights. Neither row order nor aggregation can then alter a fit."""
    X, w = X[w > 0], w[w > 0]
    order = np.argsort(X[:, 0])
    if not np.diff(X[order, 0]).all():
        order = np.lexsort(X.T[::-1])
    X = X[order]
    first = np.flatnonzero(np.r_[True, (X[1:] != X[:-1]).any(axis=1)])
    return X[first], np.add.reduceat(w[order], first)


def blocks(rows: int, numbers_per_row: int) -> Iterator[slice]:
    size = max(BLOCK // numbers_per_row, 256)
    return (slice(start, start + size) for start in range(0, rows, size))


def expected_features(coefficients: Array, features: Matrix, w: Vector) -> tuple[Vector, Array]:
    """The E-step when log p(x, k) = coefficients[start, k] · features(x): two matrix products for each block of rows.

    Returns each start's log-likelihood, and Σᵢ wᵢ P(k | xᵢ) features(xᵢ) in the shape of `coefficients`.
    """
    starts, components, size = coefficients.shape
    flat = coefficients.swapaxes(0, 1).reshape(-1, size)
    log_likelihood, sums = np.zeros(starts), np.zeros(flat.shape)
    for rows in blocks(len(w), len(flat) + size // 4):
        block = features[:, rows]
        r, log_density = categorical.normalise_logs((flat @ block).reshape(components, starts, -1))
        log_likelihood += log_density @ w[rows]
        r *= w[rows]
        sums += r.reshape(len(flat), -1) @ block.T
    return log_likelihood, sums.reshape(components, starts, size).swapaxes(0, 1)


def sample_rows(w: Vector, oddness: Vector, size: int, rng: np.random.Generator) -> tuple[Codes, Vector]:
    """About `size` rows, weighted to stand for all. Odd rows are favoured, so that a small, distant cluster is seen."""
    share = w / w.sum() + w * oddness / (w @ oddness)
    chance = np.minimum(size * share / 2, 1)
    passed = np.floor(np.r_[0, chance.cumsum()] + rng.random())
    rows = np.flatnonzero(np.diff(passed))
    weights = w[rows] / chance[rows]
    return rows, weights * w.sum() / weights.sum()


def scouted_fit(model: em.Model, scout: em.Model, starts: Array) -> em.Fit[Array]:
    """Climb from every start on the sample `scout`, then go on from the most promising end points on all rows."""
    if scout is model:
        return em.fit(model, starts)
    scouted = em.climb(scout, starts, em.PATIENCE)
    groups = em.group(scouted, scout.rows)
    climbs = [c for c in scouted if c.outcome == "discarded"]
    if not groups:  # a sample can collapse where all the rows do not
        return em.fit(model, starts[:FINALISTS])
    with np.errstate(all="ignore"):
        order = np.argsort(-model.e_step(np.array([g[0].state for g in groups]))[0])
    waiting = [groups[i] for i in order]
    while waiting and all(c.outcome == "discarded" for c in climbs):
        finalists, waiting = waiting[:FINALISTS], waiting[FINALISTS:]
        finals = em.climb(model, np.array([g[0].state for g in finalists]))
        climbs += [final for final, g in zip(finals, finalists, strict=True) for _ in g]
    return em.summarise(climbs, model.rows)._replace(climbs=[c.history for c in scouted])


def with_params[P](fit: em.Fit[Array], params: P | None, offset: float = 0.0) -> em.Fit[P]:
    """The same fit with the model's own parameters, and `offset` added to every log-likelihood."""
    optima = [em.Optimum(height + offset, starts) for height, starts in fit.optima]
    height, history, climbs = fit.log_likelihood + offset, fit.history + offset, [c + offset for c in fit.climbs]
    return em.Fit(params, height, history, fit.converged, fit.iterations, optima, fit.discarded, climbs)
