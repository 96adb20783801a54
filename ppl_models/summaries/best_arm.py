"""Which arm has the highest rate, when the rates have independent Beta posteriors; and whether the arms differ at all.

If Fₐ is the distribution function of arm a's rate, that of the highest rate is G = Π Fₐ. Then

    P(a is highest) = ∫ (G/Fₐ) dFₐ = ∫ G d log Fₐ                       (1)
    expected loss   = E[highest rate − pₐ] = ∫ (Fₐ − G) dx              (2)

Both are sums over a grid of the arms' quantiles, so neither has Monte Carlo error. For the lowest rate, swap each
Beta's two parameters.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.summaries.independence import log_marginal_likelihood

POINTS = 2000  # of the grid
POINTS_OF_A_PAIR = 300  # enough for three decimals of (1), when there are many pairs to compare
FARTHEST = 7.0  # of an arm's quantiles, in a normal's standard deviations


class Ranking(NamedTuple):
    probability: Array  # that each arm's rate is the highest
    expected_loss: Array  # in the rate, from choosing each arm


def ranking(a: Array, b: Array, points: int = POINTS) -> Ranking:
    """(1) and (2) for rates that are Beta(a, b)."""
    means = a / (a + b)
    best = int(means.argmax())
    x = _grid(a, b, best, points)
    log_f = np.log(special.betainc(a[:, None], b[:, None], x).clip(min=np.finfo(float).tiny))
    log_g = log_f.sum(axis=0)

    # In each step of the grid, the arms share the rise of G as they share that of log G.
    rises = np.diff(log_f).clip(min=0)
    probability = rises @ (np.diff(np.exp(log_g)) / rises.sum(axis=0).clip(min=np.finfo(float).tiny))

    # Any other arm loses as much as the arm of highest mean, and the gap between their means too.
    others = np.delete(log_f, best, axis=0).sum(axis=0)
    least_loss = np.trapezoid(np.exp(log_f[best]) * -np.expm1(others), x)
    return Ranking((probability / probability.sum()).clip(0, 1), least_loss + (means[best] - means))


def _grid(a: Array, b: Array, best: int, points: int) -> Array:
    """Rising rates that are dense wherever an arm has mass, from the lowest plausible rate of the `best` arm."""
    z = np.linspace(-FARTHEST, FARTHEST, max(points // len(a), 40))
    quantiles = special.betaincinv(a[:, None], b[:, None], special.ndtr(z))
    x = np.unique(quantiles[quantiles >= quantiles[best, 0]])
    x = x[:: max(len(x) // points, 1)]
    return np.unique([*x.clip(1e-300, 1 - 1e-15), 1.0])


def log_factor_for_a_difference(counts: Array, alpha: Array) -> float:
    """The log Bayes factor against all arms having the same probabilities, from arrays (arm, outcome).

    Under that hypothesis the prior is the arms' Dirichlets given that they are equal, which is their product:
    Dirichlet(1 + Σ (α − 1)). The factor is NaN if that has infinite mass, as under Jeffreys' prior.
    """
    shared = 1 + (alpha - 1).sum(axis=0)
    if (shared <= 0).any():
        return np.nan
    return sum(map(log_marginal_likelihood, counts, alpha)) - log_marginal_likelihood(counts.sum(axis=0), shared)
