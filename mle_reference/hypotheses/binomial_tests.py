"""Tests and intervals for one proportion, and for the difference of two."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from mle_reference.hypotheses.pivots import Numbers, Pivot
from mle_reference.numerics.arrays import Array
from mle_reference.optimize.one_dimension import bisect
from mle_reference.uncertainty.independence import LEAST_EXPECTED
from mle_reference.uncertainty.interval import tail_probability
from mle_reference.uncertainty.proportions import newcombe, sd_of_difference

TIE = 1e-7  # log probabilities that differ by less are equal but for rounding


@dataclass
class Binomial(Pivot):
    """k successes in n trials. The tests are exact, and the interval is Clopper and Pearson's, which inverts them."""

    k: Numbers
    n: Numbers
    method: str = "exact binomial"

    @property
    def estimate(self) -> Numbers:
        return self.k / np.where(self.n > 0, self.n, np.nan)

    @property
    def se(self) -> Numbers:
        has_both = (self.k > 0) & (self.k < self.n)
        return np.sqrt(self.estimate * (1 - self.estimate) / np.where(has_both, self.n, np.nan))

    def interval(self, level: float) -> tuple[float, float]:
        tail, k, n = tail_probability(level), self.k, self.n
        low = _where(k > 0, special.betaincinv(k, n - k + 1, tail), 0.0)
        high = _where(k < n, special.betainccinv(k + 1, n - k, tail), 1.0)
        return low, high

    def _at_most(self, k: Numbers, p: float) -> Numbers:
        return _where((k >= 0) & (k < self.n), special.betaincc(k + 1, self.n - k, p), k >= self.n)

    def _at_least(self, k: Numbers, p: float) -> Numbers:
        return _where((k > 0) & (k <= self.n), special.betainc(k, self.n - k + 1, p), k <= 0)

    def tails(self, value: float) -> tuple[float, float]:
        return self._at_most(self.k, value), self._at_least(self.k, value)

    def p_value(self, value: float) -> Numbers:
        """The total probability of the counts that are no likelier than k. They lie in two tails about the mode."""
        n = self.n

        def log_probability(k: Numbers) -> Numbers:
            return special.xlogy(k, value) + special.xlog1py(n - k, -value) - special.betaln(k + 1, n - k + 1)

        seen = log_probability(self.k) + TIE
        mode = np.minimum(np.floor((n + 1) * value), n)
        first_likelier = _first_count(lambda k: log_probability(k) > seen, 0, mode)
        first_beyond = _first_count(lambda k: log_probability(k) <= seen, mode, n + 1)
        tails = self._at_most(first_likelier - 1, value) + self._at_least(first_beyond, value)
        return _where(log_probability(mode) <= seen, 1.0, tails)


def _where(condition: Numbers, if_true: Numbers, if_false: Numbers) -> Numbers:
    """As `np.where`, but a number if it is given numbers."""
    return np.asarray(np.where(condition, if_true, if_false))[()]


def _first_count(holds: Callable[[Numbers], Numbers], low: Numbers, high: Numbers) -> Numbers:
    """The least count from `low` to `high` at which `holds` is true, by bisection. It is `high` if there is none."""
    while np.any(is_open := low < high):
        middle = (low + high) // 2
        is_too_low = is_open & ~holds(middle)
        low, high = np.where(is_too_low, middle + 1, low), np.where(is_too_low, high, middle)
    return low


@dataclass
class Difference(Pivot):
    """The first proportion minus the second, with Newcombe's interval."""

    first: Binomial
    second: Binomial

    @property
    def estimate(self) -> Numbers:
        return self.first.estimate - self.second.estimate

    @property
    def _correlation(self) -> float:
        return 0.0

    @property
    def se(self) -> Numbers:
        se = sd_of_difference(np.nan_to_num(self.first.se), np.nan_to_num(self.second.se), self._correlation)
        return _where(se > 0, se, np.nan)

    def interval(self, level: float) -> tuple[float, float]:
        p = np.array([self.first.estimate, self.second.estimate])
        return newcombe(p, np.array([self.first.n, self.second.n]), level, self._correlation)

    def _variance_at(self, value: float) -> float:
        """The estimate's variance, under the likeliest proportions that differ by `value`."""
        raise NotImplementedError

    def tails(self, value: float) -> tuple[float, float]:
        """The score test."""
        variance = np.where(self.estimate == value, 1, self._variance_at(value))  # z is then 0, whatever the variance
        z = (self.estimate - value) / np.sqrt(variance)
        return special.ndtr(z), special.ndtr(-z)


class TwoSamples(Difference):
    """Proportions of different rows. At a difference of 0, the score test is Pearson's chi-square.

    That rejects too often if a count is expected to be small, and Fisher's exact test then takes its place.
    """

    @property
    def method(self) -> str:  # type: ignore[override]
        return "newcombe, Fisher's exact test of equality" if np.all(self.is_sparse) else "newcombe, score test"

    @property
    def is_sparse(self) -> Numbers:
        """Whether, with equal proportions, some count is expected to be too small for chi-square."""
        events, total = self.first.k + self.second.k, self.first.n + self.second.n
        least_share = np.minimum(self.first.n, self.second.n) / total
        return np.minimum(events, total - events) * least_share < LEAST_EXPECTED - TIE

    @cached_property
    def _of_equality(self) -> Array:
        """Both one-sided p-values and the two-sided one, along a first axis."""
        below, above = super().tails(0)
        p_values = np.array([below, above, np.minimum(1, 2 * np.minimum(below, above))])
        counts = np.array([self.first.k, self.first.n, self.second.k, self.second.n], dtype=float)
        for sample in np.argwhere(self.is_sparse):
            p_values[:, *sample] = fisher(*counts[:, *sample])
        return p_values

    def tails(self, value: float) -> tuple[float, float]:
        return (self._of_equality[0], self._of_equality[1]) if value == 0 else super().tails(value)

    def p_value(self, value: float) -> Numbers:
        return self._of_equality[2] if value == 0 else super().p_value(value)

    def _variance_at(self, value: float) -> float:
        k = np.array([self.first.k, self.second.k])
        n = np.array([self.first.n, self.second.n])
        if value == 0:
            pooled = k.sum(axis=0) / n.sum(axis=0)
            return (pooled * (1 - pooled) / n).sum(axis=0)

        def score_is_negative(second: Array) -> Array:
            """The score in the second proportion only falls, so it has one root."""
            p = np.array([second + value, second])
            return ~(((k - n * p) / (p * (1 - p))).sum(axis=0) > 0)

        least = np.full(k.shape[1:], max(0, -value))
        most = np.full(k.shape[1:], min(1, 1 - value))
        second = bisect(score_is_negative, least, most, steps=50)
        p = np.array([second + value, second])
        return (p * (1 - p) / n).sum(axis=0)


def fisher(k1: float, n1: float, k2: float, n2: float) -> Array:
    """Fisher's exact p-values: against a lower first proportion, against a higher one, and two-sided.

    If the proportions are equal, the first's share of all the events is hypergeometric. The two-sided p-value is the
    total probability of the counts that are no likelier than k₁.
    """
    events = k1 + k2
    k = np.arange(max(0, events - n2), min(n1, events) + 1)
    steps = (n1 - k[:-1]) * (events - k[:-1]) / (k[1:] * (n2 - events + k[1:]))  # P(k + 1)/P(k)
    logs = np.append(0, np.log(steps).cumsum())
    chances = np.exp(logs - logs.max())
    as_extreme = np.array([k <= k1, k >= k1, logs <= logs[k == k1] + TIE])
    return np.minimum(as_extreme @ chances / chances.sum(), 1)


class SameRows(Difference):
    """Two cells of one table. They are equal if their rows split evenly, which is McNemar's exact test."""

    method = "newcombe, exact binomial or score test"

    @property
    def split(self) -> Binomial:
        """The first cell's share of the rows in both."""
        return Binomial(self.first.k, self.first.k + self.second.k)

    @property
    def _correlation(self) -> float:
        a, b = self.first.estimate, self.second.estimate
        with np.errstate(invalid="ignore"):
            return _where(np.maximum(a, b) < 1, -np.sqrt(a * b / ((1 - a) * (1 - b))), -1.0)

    def _variance_at(self, value: float) -> float:
        """The second cell's likeliest probability is the root of a quadratic (Tango 1998)."""
        a, b = self.first.estimate, self.second.estimate
        linear = (2 - a + b) * value - a - b
        second = (np.sqrt(np.maximum(linear**2 + 8 * b * value * (1 - value), 0)) - linear) / 4
        return (2 * second + value * (1 - value)) / self.first.n

    def tails(self, value: float) -> tuple[float, float]:
        return self.split.tails(0.5) if value == 0 else super().tails(value)
