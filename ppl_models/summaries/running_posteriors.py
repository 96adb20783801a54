"""The posterior of one quantity for many samples at once, with no draws: a proportion, a mean, or a contrast of arms.

Each has its quantiles and its distribution function, as arrays with an entry for each sample. A sample whose posterior
is improper has NaN.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.priors import LOG_ODDS_LEVEL_SD, Prior
from ppl_models.summaries.densities import Curve, Density

# The grid of `OnLogOdds`, in standard errors: fine near the estimate, and reaching far.
EDGES = 2 * np.sinh(np.linspace(-4, 4, 141))
NODES = 2 * np.sinh(np.linspace(-2.4, 2.4, 15))


class Posterior(Protocol):
    def quantile(self, probability: float) -> Array: ...

    def below(self, value: float) -> Array:
        """The probability that the quantity is less than the value."""


@dataclass
class Beta:
    a: Array
    b: Array

    def quantile(self, probability: float) -> Array:
        return special.betaincinv(self.a, self.b, probability)

    def below(self, value: float) -> Array:
        return special.betainc(self.a, self.b, np.clip(value, 0, 1))


@dataclass
class StudentT:
    centre: Array
    scale: Array
    df: Array

    @classmethod
    def of_normal_mean(cls, estimate: Array, se: Array, df: Array, sd: Array, prior_of_sigma: Curve) -> Self:
        """For a mean or a contrast whose prior is flat. `sd` is the residuals' standard deviation.

        If σ's prior is the power σᵏ, the posterior is a t with df − k − 1 degrees of freedom. A wide prior is close to
        a power over the range that the data allow, so k is its slope there.
        """
        se_of_log = (2 * df) ** -0.5  # of σ
        power = (prior_of_sigma(sd * np.exp(se_of_log)) - prior_of_sigma(sd * np.exp(-se_of_log))) / (2 * se_of_log)
        degrees = np.where(df - power > 1, df - power - 1, np.nan)
        return cls(estimate, se * np.sqrt(df / degrees), degrees)

    def quantile(self, probability: float) -> Array:
        return self.centre + self.scale * special.stdtrit(self.df, probability)

    def below(self, value: float) -> Array:
        return special.stdtr(self.df, (value - self.centre) / self.scale)


@dataclass
class Tabulated:
    """For each sample, increasing values and the probability below each."""

    tables: Sequence[tuple[Array, Array]]

    def quantile(self, probability: float) -> Array:
        return np.array([np.interp(probability, below, values) for values, below in self.tables])

    def below(self, value: float) -> Array:
        return np.array([np.interp(value, values, below) for values, below in self.tables])


@dataclass
class Rescaled:
    """offset + factor × a quantity."""

    posterior: Posterior
    factor: float
    offset: float = 0.0

    def quantile(self, probability: float) -> Array:
        return self.offset + self.factor * self.posterior.quantile(probability if self.factor > 0 else 1 - probability)

    def below(self, value: float) -> Array:
        below = self.posterior.below((value - self.offset) / self.factor)
        return below if self.factor > 0 else 1 - below


class MeanPrior(NamedTuple):
    """The prior Normal(0, sd) on the arms' log odds, averaged with these shares."""

    shares: Array
    sd: float


def priors_without_intercept() -> tuple[Prior, MeanPrior]:
    """The default priors of the difference and the mean of two arms' log odds, if each arm has its own coefficient.

    Those are e₁ − e₀ and e₂ − e₀, for independent effects of variance s². So the difference has the variance 2s², the
    mean has 3s²/2, and the two are independent.
    """
    difference = Prior("Normal", {"mu": 0.0, "sigma": LOG_ODDS_LEVEL_SD * 2**0.5})
    return difference, MeanPrior(np.full(2, 0.5), LOG_ODDS_LEVEL_SD * 1.5**0.5)


class OnLogOdds:
    """The posterior for one arm or two, by quadrature over their log odds.

    `events` and `others` are arrays (arm, sample). With a Beta prior's parameters added to them, no more prior is
    needed. The grid has cells in ψ, the first arm's log odds less the second's, and nodes in the arms' weighted mean
    log odds. With those weights, the two are nearly independent.

    `prior` is that of ψ, and a prior that is not given is flat. `quantity` takes the arms' probabilities, and must rise
    with ψ; by default it is ψ itself.
    """

    def __init__(
        self,
        events: Array,
        others: Array,
        prior: Density | None = None,
        mean_prior: MeanPrior | None = None,
        quantity: Callable[..., Array] | None = None,
    ) -> None:
        events, others = events[..., None, None], others[..., None, None]  # the axes of the cells and the nodes
        by_arm = np.log((events + 0.25) / (others + 0.25))
        information = 1 / (1 / (events + 0.25) + 1 / (others + 0.25))
        edges = _edges(by_arm[0] - by_arm[1:].sum(axis=0), np.sqrt((1 / information).sum(axis=0)), prior)
        middles = (edges[:, 1:] + edges[:, :-1]) / 2

        if len(events) == 1:
            mean, slopes, widths = np.zeros((1, 1, 1)), np.ones((1, 1, 1, 1)), np.ones(1)
        else:
            shares = information / information.sum(axis=0)
            mean = (shares * by_arm).sum(axis=0) + NODES / np.sqrt(information.sum(axis=0))
            slopes, widths = np.array([shares[1], -shares[0]]), np.hypot(2, NODES)

        log_odds = mean + slopes * middles
        log_density = (events * log_odds + (events + others) * special.log_expit(-log_odds)).sum(axis=0)
        if prior is not None:
            log_density += prior.log_density(middles)
        if mean_prior is not None:
            log_density -= (np.tensordot(mean_prior.shares, log_odds, 1) / mean_prior.sd) ** 2 / 2
        mass = np.exp(log_density - log_density.max(axis=(1, 2), keepdims=True)) * np.diff(edges, axis=1) * widths
        mass = np.where(_is_proper(events, others, prior), mass / mass.sum(axis=(1, 2), keepdims=True), np.nan)

        # Both are arrays (sample, cell or its edge, node).
        self.mass = mass if quantity else mass.sum(axis=2, keepdims=True)
        self.edges = quantity(*special.expit(mean + slopes * edges)) if quantity else edges

    def below(self, value: float) -> Array:
        low, high = self.edges[:, :-1], self.edges[:, 1:]
        share = (high <= value).astype(float)  # of each cell
        np.divide(value - low, high - low, out=share, where=(low < value) & (value < high))
        return (self.mass * share).sum(axis=(1, 2))

    def quantile(self, probability: float) -> Array:
        return np.where(np.isnan(self.mass[:, 0, 0]), np.nan, self._table.quantile(probability))

    @cached_property
    def _table(self) -> Tabulated:
        """The distribution function at the middle node's edges, which is the sum of every node's."""
        cumulative = np.pad(self.mass.cumsum(axis=1), [(0, 0), (1, 0), (0, 0)])
        tables = []
        for edges, below in zip(self.edges, cumulative, strict=True):
            values = edges[:, edges.shape[1] // 2]
            by_node = [np.interp(values, x, y) for x, y in zip(edges.T, below.T, strict=True)]
            tables.append((values, np.sum(by_node, axis=0)))
        return Tabulated(tables)


def _edges(estimate: Array, se: Array, prior: Density | None) -> Array:
    """The cells' edges in ψ: near the data and, in case the two conflict, where the prior is and between them."""
    near_data = estimate + se * EDGES[:, None]
    if prior is None:
        return near_data
    near_prior = np.zeros_like(estimate) + prior.quantiles[::10, None]
    between = estimate + (prior.median - estimate) * np.linspace(0, 1, 40)[:, None]
    return np.sort(np.concatenate([near_data, near_prior, between], axis=1), axis=1)


def _is_proper(events: Array, others: Array, prior: Density | None) -> Array:
    """Whether each log odds that has a flat prior has both outcomes to hold it."""
    if prior is None:
        return ((events > 0) & (others > 0)).all(axis=0)
    return (len(events) == 1) | ((events.sum(axis=0) > 0) & (others.sum(axis=0) > 0))
