"""What makes both mixtures fast and repeatable: distinct rows and a blocked E-step."""

from typing import Any

import numpy as np

from mle_reference import em
from mle_reference.numerics.arrays import Array, Matrix, Vector
from mle_reference.numerics.blocks import row_blocks
from mle_reference.numerics.probabilities import normalise_logs


def distinct_rows(X: Array, w: Vector) -> tuple[Array, Vector]:
    """Sorted rows without repeats, with their total weights. Neither row order nor aggregation can then alter a fit."""
    X, w = X[w > 0], w[w > 0]
    order = np.argsort(X[:, 0])
    if not np.diff(X[order, 0]).all():
        order = np.lexsort(X.T[::-1])
    X = X[order]
    first = np.flatnonzero(np.r_[True, (X[1:] != X[:-1]).any(axis=1)])
    return X[first], np.add.reduceat(w[order], first)


def expected_features(coefficients: Array, features: Matrix, w: Vector) -> tuple[Vector, Array]:
    """Each start's log-likelihood, and Σᵢ wᵢ P(k | xᵢ) features(xᵢ) in the shape of `coefficients`.

    This is the E-step when log p(x, k) = coefficients[start, k] · features(x): two matrix products for each block.
    """
    starts, components, size = coefficients.shape
    flat = coefficients.swapaxes(0, 1).reshape(-1, size)
    log_likelihood, sums = np.zeros(starts), np.zeros(flat.shape)
    for rows in row_blocks(len(w), len(flat) + size // 4):
        block = features[:, rows]
        r, log_density = normalise_logs((flat @ block).reshape(components, starts, -1))
        log_likelihood += log_density @ w[rows]
        r *= w[rows]
        sums += r.reshape(len(flat), -1) @ block.T
    return log_likelihood, sums.reshape(components, starts, size).swapaxes(0, 1)


def with_params[P](fit: em.Fit[Any], params: P | None, offset: float = 0.0) -> em.Fit[P]:
    """The same fit with these parameters, and `offset` added to every log-likelihood."""
    return em.Fit(
        params=params,
        log_likelihood=fit.log_likelihood + offset,
        history=fit.history + offset,
        converged=fit.converged,
        iterations=fit.iterations,
        optima=[em.Optimum(optimum.log_likelihood + offset, optimum.starts) for optimum in fit.optima],
        discarded=fit.discarded,
        climbs=[history + offset for history in fit.climbs],
    )
