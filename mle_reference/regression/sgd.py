"""Adaptive SGD for logistic regression: `logistic.sgd_step` for each row, or small batch, with no rate to choose.

Three things make it converge without tuning. It moves in whitened coordinates, so that units do not matter.
Its learning rate is divided by the root of all the squared gradients so far (AdaGrad). And an epoch reports the average
of its positions, in which their noise cancels.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise
from math import ceil

import numpy as np

from mle_reference.numerics.arrays import Codes, Matrix, Vector
from mle_reference.optimize.gradient_descent import Epoch
from mle_reference.regression.glm import Glm, Problem
from mle_reference.regression.solvers import Settings

MOST_EXPANDED_ROWS = 10_000_000
ROWS_AT_ONCE = 8192


def epochs(problem: Problem[Glm], settings: Settings) -> Iterator[Epoch]:
    """The average position in each epoch, without end. The rows are shuffled afresh for each.

    Large steps jitter about the maximum. So the step size after k epochs is at most 1.5/kμ, where μ is
    the least curvature of the log-likelihood: small, yet enough to cross the flattest direction (Robbins and Monro).
    """
    from mle_reference.regression.sgd_kernel import update  # imports Numba, which is slow

    likelihood = problem.likelihood
    Z = np.ascontiguousarray(likelihood.Z)
    V = problem.whitening
    order, signed_weight = visits(likelihood.y, likelihood.w)
    batch_size = settings.batch_size
    block_size = batch_size * max(1, ROWS_AT_ONCE // batch_size)
    updates = ceil(len(order) / batch_size)

    def fetch(start: int) -> tuple[Matrix, Vector]:
        picked = order[start : start + block_size]
        return Z.take(picked, axis=0) @ V, signed_weight.take(picked)

    rng = np.random.default_rng(settings.seed)
    rate = 1.0
    position = np.zeros(len(V))
    squared_gradients = 0.0
    for k in count(1):
        rng.shuffle(order)
        total = np.zeros(len(V))
        positions_summed = updates
        for start, block in _prefetched(fetch, range(0, len(order), block_size)):
            if k == 1 and start <= len(order) // 20:  # the very first positions would spoil the average
                total[:] = 0
                positions_summed = updates - start // batch_size
            squared_gradients = update(*block, position, total, squared_gradients, rate, batch_size)
        average = likelihood.quadratic(V @ total / positions_summed)
        yield Epoch(average.theta, average.value, average.score, updates, average)
        if np.isfinite(average.covariance_root).all():
            one_over_mu = np.linalg.norm(problem.root @ average.covariance_root, 2) ** 2 / len(order)
            rate = min(3.0, 1.5 / k * one_over_mu * np.sqrt(squared_gradients))


def visits(sign: Vector, w: Vector) -> tuple[Codes, Vector]:
    """The rows of one epoch, and a signed factor on each row's score. A count is that many visits, if there is room."""
    each_row = np.arange(len(w))
    if (w == 1).all():
        return each_row, sign
    if w.sum() > MOST_EXPANDED_ROWS or (w != np.rint(w)).any():
        return each_row, sign * (w / w.mean())
    return np.repeat(each_row, w.astype(np.int64)), sign


def _prefetched[T](fetch: Callable[[int], T], starts: range) -> Iterator[tuple[int, T]]:
    """Each start with its block. A second thread fetches the next block while this one is in use."""
    with ThreadPoolExecutor(1) as pool:
        block = fetch(starts[0])
        for start, following in pairwise(starts):
            upcoming = pool.submit(fetch, following)
            yield start, block
            block = upcoming.result()
        yield starts[-1], block
