"""The profile likelihood of one log odds, or of the log odds ratio of two arms, for many samples at once.

This is the profile of `logistic` with no predictor, or with one factor of two levels. Those cases have a formula.
Hold the odds ratio at r. The likeliest proportions then expect as many events as were seen, k = k₁ + k₂. So the second
arm's odds x solve

    n₁ rx/(1 + rx) + n₂ x/(1 + x) = k,    or    r(n₁ + n₂ − k) x² + (r(n₁ − k) + n₂ − k) x − k = 0       (1)

If an arm lacks one of the outcomes there is no MLE. Firth's penalty then stands in, and adds ½ to every count.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from mle_reference.hypotheses.pivots import Numbers, Pivot
from mle_reference.numerics.arrays import Array, Mask
from mle_reference.optimize.one_dimension import bisect
from mle_reference.uncertainty.interval import normal_quantile

FARTHEST = 20.0  # standard errors, within which an interval's end is looked for


@dataclass
class LogOdds(Pivot):
    """k events in n trials, as arrays (arm, sample). ψ is the first arm's log odds, less any second arm's."""

    k: Array
    n: Array
    method: str = "profile"

    @cached_property
    def _counts(self) -> tuple[Array, Array]:
        """The events and the others, with Firth's halves in the samples that need them."""
        half = np.where(((self.k == 0) | (self.k == self.n)).any(axis=0), 0.5, 0.0)
        return self.k + half, self.n - self.k + half

    @cached_property
    def by_arm(self) -> Array:
        """Each arm's estimated log odds."""
        events, others = self._counts
        return np.log(events / others)

    @property
    def estimate(self) -> Array:
        return self.by_arm[0] - self.by_arm[1:].sum(axis=0)

    @property
    def se(self) -> Array:
        p = special.expit(self.by_arm)
        return np.sqrt((1 / (self.n * p * (1 - p))).sum(axis=0))

    def _likeliest(self, value: Numbers) -> Array:
        """Each arm's log odds if ψ has this value: the positive root of (1), in a form that does not cancel."""
        if len(self.k) == 1:
            return value + np.zeros(self.k.shape)
        events, others = self._counts
        (n1, n2), k, r = events + others, events.sum(axis=0), np.exp(value)
        a, b = r * (n1 + n2 - k), r * (n1 - k) + n2 - k
        root = np.abs(b) + np.sqrt(b**2 + 4 * a * k)
        second = np.log(np.where(b > 0, 2 * k / root, root / (2 * a)))
        return np.array([second + value, second])

    def drop(self, value: Numbers) -> Array:
        """How far the profile log-likelihood at this value is below its maximum."""
        events, others = self._counts

        def log_likelihood(log_odds: Array) -> Array:
            return (events * special.log_expit(log_odds) + others * special.log_expit(-log_odds)).sum(axis=0)

        return np.maximum(log_likelihood(self.by_arm) - log_likelihood(self._likeliest(value)), 0)

    def statistic(self, value: float) -> Array:
        """The signed root of the likelihood ratio statistic, which is nearly normal."""
        return np.sign(self.estimate - value) * np.sqrt(2 * self.drop(value))

    def tails(self, value: float) -> tuple[Numbers, Numbers]:
        z = self.statistic(value)
        return special.ndtr(z), special.ndtr(-z)

    def interval(self, level: float) -> tuple[Numbers, Numbers]:
        """The two values at which the profile has dropped by z²/2."""
        allowed = normal_quantile(level) ** 2 / 2

        def is_outside(value: Array) -> Mask:
            return self.drop(value) >= allowed

        low = bisect(is_outside, self.estimate, self.estimate - FARTHEST * self.se, steps=40)
        high = bisect(is_outside, self.estimate, self.estimate + FARTHEST * self.se, steps=40)
        return low, high
