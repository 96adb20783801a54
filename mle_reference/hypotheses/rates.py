"""Score tests and intervals for functions of several independent proportions, and Holm's adjustment.

A score test divides an estimate's distance from the hypothesis by its standard error under the hypothesis. Wald's test
takes the standard error at the estimate, which is 0 when an arm has no events. An interval here holds the values that
the score test accepts, so it exists at 0 too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from mle_reference.hypotheses.binomial_tests import Binomial, TwoSamples
from mle_reference.hypotheses.pivots import Pivot
from mle_reference.numerics.arrays import Vector
from mle_reference.optimize.one_dimension import bisect
from mle_reference.uncertainty.interval import normal_quantile

LOG_RANGE = 80.0  # a ratio or a multiplier is looked for between exp(−80) and exp(80)


@dataclass
class Ratio(Pivot):
    """The first proportion over the second, by Koopman's (1984) score test.

    If p₁ = r p₂, the likeliest p₂ is the smaller root of

        (n₁ + n₂) r p₂² − (r (n₁ + k₂) + k₁ + n₂) p₂ + k₁ + k₂ = 0       (1)
    """

    first: Binomial
    second: Binomial

    @property
    def method(self) -> str:  # type: ignore[override]
        return "koopman, Fisher's exact test of equality" if self._difference.is_sparse else "koopman, score test"

    @property
    def _difference(self) -> TwoSamples:
        return TwoSamples(self.first, self.second)

    @property
    def estimate(self) -> float:
        return self.first.estimate / self.second.estimate if self.second.k else np.nan

    def _z(self, r: float) -> float:
        """The score statistic, which falls as r grows."""
        (k1, n1), (k2, n2) = (self.first.k, self.first.n), (self.second.k, self.second.n)
        linear = r * (n1 + k2) + k1 + n2
        p2 = 2 * (k1 + k2) / (linear + math.sqrt(max(linear**2 - 4 * r * (n1 + n2) * (k1 + k2), 0)))
        variance = r * p2 * (1 - r * p2) / n1 + r**2 * p2 * (1 - p2) / n2
        return (k1 / n1 - r * k2 / n2) / math.sqrt(variance) if variance > 0 else 0.0

    def interval(self, level: float) -> tuple[float, float]:
        """It reaches 0 if the first has no events, and has no upper end if the second has none."""
        z = normal_quantile(level)
        low = _threshold(lambda r: self._z(r) <= z) if self.first.k else 0.0
        high = _threshold(lambda r: self._z(r) < -z) if self.second.k else np.inf
        return low, high

    def tails(self, value: float) -> tuple[float, float]:
        if value == 1:
            return self._difference.tails(0)
        if value <= 0:
            return 1.0, float(self.first.k == 0)
        return special.ndtr(self._z(value)), special.ndtr(-self._z(value))

    def p_value(self, value: float) -> float:
        return self._difference.p_value(0) if value == 1 else super().p_value(value)


@dataclass
class Combination(Pivot):
    """ψ = Σ cⱼ pⱼ, such as a rate that is averaged over strata, for k successes in n trials of each proportion.

    With a Lagrange multiplier λ, the likeliest proportions that have a given ψ satisfy

        kⱼ/nⱼ − pⱼ = λ cⱼ pⱼ (1 − pⱼ)/nⱼ                                  (2)

    So the estimate exceeds ψ by λV, where V = Σ cⱼ² pⱼ (1 − pⱼ)/nⱼ is its variance there, and the statistic is λ√V.
    For one proportion, the interval is Wilson's.
    """

    k: Vector
    n: Vector
    factors: Vector
    method: str = "score"

    @property
    def estimate(self) -> float:
        return float(self.factors @ (self.k / self.n))

    @property
    def se(self) -> float:
        return math.sqrt(self._variance(self.k / self.n)) or np.nan

    def _variance(self, p: Vector) -> float:
        return float(self.factors**2 @ (p * (1 - p) / self.n))

    def _at(self, multiplier: float) -> tuple[float, float]:
        """ψ and the statistic at this λ, by solving (2). Where λcⱼ < 0 it is solved for 1 − p, to stay accurate."""
        scaled_multiplier = multiplier * self.factors / self.n
        observed = np.where(scaled_multiplier > 0, self.k, self.n - self.k) / self.n
        b = np.abs(scaled_multiplier)
        smaller_root = 2 * observed / (1 + b + np.sqrt((1 - b) ** 2 + 4 * b * (1 - observed)))
        p = np.where(scaled_multiplier > 0, smaller_root, 1 - smaller_root)
        return float(self.factors @ p), multiplier * math.sqrt(self._variance(smaller_root))

    def interval(self, level: float) -> tuple[float, float]:
        z = normal_quantile(level)
        low, _ = self._at(_threshold(lambda size: self._at(size)[1] > z))
        high, _ = self._at(-_threshold(lambda size: self._at(-size)[1] < -z))
        return low, high

    def tails(self, value: float) -> tuple[float, float]:
        sign = np.sign(self.estimate - value)
        _, z = self._at(sign * _threshold(lambda size: sign * (self._at(sign * size)[0] - value) <= 0))
        return special.ndtr(z), special.ndtr(-z)


def _threshold(is_past: Callable[[float], bool]) -> float:
    """The positive number at which `is_past` turns true, by bisection of its logarithm."""
    return math.exp(bisect(lambda log: is_past(math.exp(log)), -LOG_RANGE, LOG_RANGE, steps=55))


def holm(p_values: Vector) -> Vector:
    """Holm's adjusted p-values. Of m, the smallest is multiplied by m, the next by m − 1, and so on, in order.

    The chance that any true hypothesis is rejected is then at most the level, however the tests depend on each other.
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
