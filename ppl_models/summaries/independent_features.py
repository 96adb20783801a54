"""The posterior predictions of naive Bayes, one class and feature at a time.

Each class and feature has parameters of its own, which are independent of all others in the posterior. So for

    ℓₖ = log p(x, k | θ) = log πₖ + Σⱼ log p(xⱼ | k, θ)

the posterior mean of exp ℓₖ is the product of its factors' means, and the cumulants of ℓₖ are the sums of its terms'.
Each term depends on one value xⱼ, so it is looked up in a table, and no row needs the draws. The product is also more
accurate than an average over whole draws, of which one outweighs all the rest if there are many features.

A *summary* of a term is five numbers: the log of the mean of its exponential, and its four cumulants.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import expit

from ppl_models.arrays import Array, Named
from ppl_models.summaries import cumulants
from ppl_models.summaries.class_probabilities import log_mean_exp
from ppl_models.summaries.row_blocks import by_blocks

KNOTS = 1024  # of a number's table; they lie evenly in z / (BEND + |z|), for a value z standard deviations out
BEND = 8.0
FARTHEST = 100.0  # standard deviations, beyond which a value is computed and not looked up
NODES, WEIGHTS = cumulants.quadrature(5)
PAIR_WEIGHTS = np.outer(WEIGHTS, WEIGHTS).ravel()


def summaries(X: Array, levels: Sequence[int], draws: Named) -> Array:
    """The summary of each ℓₖ, as (5, class, row). `levels` is 0 for a numeric column. A NaN in X is summed out."""
    is_number = np.array(levels) == 0
    sizes = np.array(levels)[~is_number]
    of_weights = _log_weights(draws["weight"])
    of_levels = np.zeros((sizes.sum() + 1, *of_weights.shape))  # the last is for a missing value
    if len(sizes):
        width = 4 * draws["weight"].size
        of_levels[:-1] = by_blocks(lambda p: _summary(_log(p.swapaxes(0, 1))), draws["p"].T, width=width).T
    of_numbers = [
        [_Normal(draws["mu"][:, k, j], draws["sigma"][:, k, j]) for j in range(is_number.sum())]
        for k in range(len(of_weights))
    ]

    def of_block(block: Array) -> Array:
        total = np.repeat(of_weights[:, None], len(block), axis=1)
        cells = np.nan_to_num(block[:, ~is_number] + (sizes.cumsum() - sizes), nan=-1).astype(np.intp)
        for column in cells.T:
            total += of_levels.take(column, axis=0).swapaxes(0, 1)
        numbers = block.T[is_number]
        for own, normals in zip(total, of_numbers, strict=True):
            for normal, x in zip(normals, numbers, strict=True):
                own += normal.summaries(x)
        return total.transpose(2, 0, 1)

    return by_blocks(of_block, X, width=8 * len(of_weights))


def _log(p: Array) -> Array:
    return np.log(np.maximum(p, np.finfo(float).tiny))


def _summary(logs: Array) -> Array:
    """The summaries (5, …) of terms whose draws lie along the last axis."""
    return np.array([log_mean_exp(logs), *cumulants.of_draws(logs)])


def _log_weights(weight: Array) -> Array:
    """The summaries (class, 5) of log π, but for a term that all classes share, which leaves them independent.

    A Dirichlet's draw is independent gammas over their sum. The covariances of the logs are all minus the variance of
    the log of that sum, and likewise for the higher cumulants, so those of any two classes show what to add back.
    """
    logs = _log(weight.T)
    found = _summary(logs)
    if len(logs) > 1:
        first, second = logs[np.argsort(-weight.mean(axis=0))[:2]]
        a, b = first - first.mean(), second - second.mean()
        found[2] = np.maximum(found[2] - np.mean(a * b), 0)
        found[3] -= np.mean(a * b * (a + b)) / 2
        found[4] -= np.mean(a * a * b * b) - np.mean(a * a) * np.mean(b * b) - 2 * np.mean(a * b) ** 2
    return found.T


class _Normal:
    """The summary of log N(x | μ, σ) as a function of x, given the draws of μ and σ.

    It is interpolated in a table, whose entries are computed when a value first needs them.
    """

    def __init__(self, mu: Array, sigma: Array) -> None:
        self._mu, self._sigma = mu.copy(), sigma.copy()
        self._centre, self._scale = np.median(mu), np.median(sigma)
        self._table = np.zeros((KNOTS + 1, 5))
        self._is_known = np.arange(KNOTS + 1) < 2  # the first cell stays 0, for values that are missing or far out

    def _exact(self, x: Array) -> Array:
        def of_block(values: Array) -> Array:
            z = (values[:, None] - self._mu) / self._sigma
            return _summary(-0.5 * z * z - np.log(self._sigma * np.sqrt(2 * np.pi)))

        return by_blocks(of_block, x, width=4 * len(self._mu)).T

    def _fill(self, cells: Array) -> None:
        """Compute the knots at both ends of these cells."""
        is_needed = np.zeros(KNOTS + 1, bool)
        is_needed[cells] = True
        knots = np.flatnonzero((is_needed | np.roll(is_needed, 1)) & ~self._is_known)
        if len(knots):
            bent = knots / (KNOTS / 2) - 1
            self._table[knots] = self._exact(self._centre + self._scale * BEND * bent / (1 - np.abs(bent)))
            self._is_known[knots] = True

    def summaries(self, x: Array) -> Array:
        """The summaries (row, 5) at these values. That of a NaN is 0."""
        z = (x - self._centre) / self._scale
        distance = np.abs(z)
        position = np.where(distance <= FARTHEST, (z / (BEND + distance) + 1) * (KNOTS / 2), 0)
        cells = position.astype(np.intp)
        self._fill(cells)
        found = np.diff(self._table, axis=0).take(cells, axis=0)
        found *= (position - cells)[:, None]
        found += self._table.take(cells, axis=0)
        if len(far := np.flatnonzero(distance > FARTHEST)):
            found[far] = self._exact(x[far])
        return found


def limits(of_classes: Array, level: float) -> Array:
    """The credible limits (2, class, row) of P(k | x, θ), from the cumulants (4, class, row) of the ℓₖ.

    They are NaN where the log odds are too far from normal for their cumulants to tell.
    """
    width = of_classes.shape[1] * len(PAIR_WEIGHTS)
    return by_blocks(partial(_limits, level=level), of_classes.transpose(2, 1, 0), width=width)


def _limits(block: Array, level: float) -> Array:
    """The log odds of a class are ℓₖ less the log of Σ exp ℓⱼ over the others, which is independent of it."""
    classes = list(np.ascontiguousarray(block.transpose(1, 2, 0)))
    before: list[Array | None] = [None]
    after: list[Array | None] = [None]
    for first, last in zip(classes[:-1], classes[:0:-1], strict=True):
        before.append(_log_add_exp(before[-1], first))
        after.insert(0, _log_add_exp(after[0], last))
    ends = np.ones((2, len(classes), len(block)))
    for k, own in enumerate(classes):
        if (others := _log_add_exp(before[k], after[k])) is not None:
            log_odds = own + cumulants.NEGATED * others
            ends[:, k] = np.where(
                cumulants.is_nearly_normal(log_odds), expit(cumulants.limits(log_odds, level)), np.nan
            )
    return ends


def _log_add_exp(a: Array | None, b: Array | None) -> Array | None:
    """The cumulants of log(exp a + exp b), for independent a and b, by quadrature. None stands for no term."""
    if a is None or b is None:
        return b if a is None else a
    shift = np.maximum(a[0], b[0])[:, None]
    first, second = (np.exp(cumulants.quantiles(term, NODES) - shift) for term in (a, b))
    sums = first.repeat(len(NODES), axis=1) + np.tile(second, len(NODES))
    return cumulants.of_draws(np.log(sums) + shift, PAIR_WEIGHTS)
