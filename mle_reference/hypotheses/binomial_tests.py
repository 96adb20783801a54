"""Tests and intervals for one proportion, and for the difference of two."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy import special

from mle_reference.hypotheses.pivots import Pivot
from mle_reference.uncertainty.interval import tail_probability
from mle_reference.uncertainty.proportions import wilson

TIE = 1e-7  # log probabilities that differ by less are equal but for rounding


@dataclass
class Binomial(Pivot):
    """k successes in n trials. The tests are exact, and the interval is Clopper and Pearson's, which inverts them."""

    k: int
    n: int
    method: str = "exact binomial"

    @property
    def estimate(self) -> float:
        return self.k / self.n if self.n else np.nan

    @property
    def se(self) -> float:
        return np.sqrt(self.estimate * (1 - self.estimate) / self.n) if 0 < self.k < self.n else np.nan

    def interval(self, level: float) -> tuple[float, float]:
        tail, k, n = tail_probability(level), self.k, self.n
        low = special.betaincinv(k, n - k + 1, tail) if k > 0 else 0.0
        high = special.betainccinv(k + 1, n - k, tail) if k < n else 1.0
        return low, high

    def _at_most(self, k: int, p: float) -> float:
        return special.betaincc(k + 1, self.n - k, p) if 0 <= k < self.n else float(k >= self.n)

    def _at_least(self, k: int, p: float) -> float:
        return special.betainc(k, self.n - k + 1, p) if 0 < k <= self.n else float(k <= 0)

    def tails(self, value: float) -> tuple[float, float]:
        return self._at_most(self.k, value), self._at_least(self.k, value)

    def p_value(self, value: float) -> float:
        """The total probability of the counts that are no likelier than k. They lie in two tails about the mode."""
        n = self.n

        def log_probability(k: int) -> float:
            return special.xlogy(k, value) + special.xlog1py(n - k, -value) - special.betaln(k + 1, n - k + 1)

        seen = log_probability(self.k) + TIE
        mode = min(int((n + 1) * value), n)
        if log_probability(mode) <= seen:
            return 1.0
        first_likelier = bisect_left(range(mode), True, key=lambda k: log_probability(k) > seen)
        first_beyond = mode + bisect_left(range(mode, n + 1), True, key=lambda k: log_probability(k) <= seen)
        return self._at_most(first_likelier - 1, value) + self._at_least(first_beyond, value)


@dataclass
class Difference(Pivot):
    """The first proportion less the second. The interval is Newcombe's: the two Wilson margins, added in squares."""

    first: Binomial
    second: Binomial

    @property
    def estimate(self) -> float:
        return self.first.estimate - self.second.estimate

    @property
    def _correlation(self) -> float:
        return 0.0

    def _combined(self, of_first: float, of_second: float) -> float:
        return np.sqrt(of_first**2 + of_second**2 - 2 * self._correlation * of_first * of_second)

    @property
    def se(self) -> float:
        return self._combined(np.nan_to_num(self.first.se), np.nan_to_num(self.second.se)) or np.nan

    def interval(self, level: float) -> tuple[float, float]:
        p = np.array([self.first.estimate, self.second.estimate])
        _, low, high, _ = wilson(p, np.array([self.first.n, self.second.n]), level)
        down, up = p - low, high - p
        return self.estimate - self._combined(down[0], up[1]), self.estimate + self._combined(up[0], down[1])

    def _variance_at(self, value: float) -> float:
        """The estimate's variance, under the likeliest proportions that differ by `value`."""
        raise NotImplementedError

    def tails(self, value: float) -> tuple[float, float]:
        """The score test."""
        z = (self.estimate - value) / np.sqrt(self._variance_at(value)) if self.estimate != value else 0.0
        return special.ndtr(z), special.ndtr(-z)


class TwoSamples(Difference):
    """Proportions of different rows. At a difference of 0, the score test is Pearson's chi-square."""

    method = "newcombe, score test"

    def _variance_at(self, value: float) -> float:
        k = np.array([self.first.k, self.second.k])
        n = np.array([self.first.n, self.second.n])
        low, high = max(0, -value), min(1, 1 - value)
        for _ in range(50):  # bisect the score in the second proportion, which only falls
            middle = (low + high) / 2
            p = np.array([middle + value, middle])
            low, high = (middle, high) if ((k - n * p) / (p * (1 - p))).sum() > 0 else (low, middle)
        return (p * (1 - p) / n).sum()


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
        return -np.sqrt(a * b / ((1 - a) * (1 - b))) if max(a, b) < 1 else -1.0

    def _variance_at(self, value: float) -> float:
        """The second cell's likeliest probability is the root of a quadratic (Tango 1998)."""
        a, b = self.first.estimate, self.second.estimate
        linear = (2 - a + b) * value - a - b
        second = (np.sqrt(max(linear**2 + 8 * b * value * (1 - value), 0)) - linear) / 4
        return (2 * second + value * (1 - value)) / self.first.n

    def tails(self, value: float) -> tuple[float, float]:
        return self.split.tails(0.5) if value == 0 else super().tails(value)
