"""Exact pivots for three functions of the parameters: a ratio of spreads, an odds ratio, and an absolute value."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mle_reference.hypotheses.pivots import Gamma, Pivot
from mle_reference.numerics.arrays import Codes
from mle_reference.uncertainty.interval import t_quantile, tail_probability


@dataclass
class SpreadRatio(Pivot):
    """The ratio of two variances, or of two standard deviations.

    Let F be the ratio of the sample variances, over that of the true ones. For independent samples it has an F
    distribution. For n pairs with correlation r, sinh(½ log F) √((n − 2)/(1 − r²)) has a t distribution on n − 2
    degrees of freedom (Pitman and Morgan).
    """

    first: Gamma
    second: Gamma
    squared_correlation: float | None = None  # None for independent samples

    @property
    def method(self) -> str:  # type: ignore[override]
        return "F" if self.squared_correlation is None else "pitman-morgan"

    @property
    def _sample_ratio(self) -> float:
        return (self.first.total / self.first.shape) / (self.second.total / self.second.shape)

    @property
    def _degrees(self) -> tuple[float, float]:
        return 2 * self.first.shape, 2 * self.second.shape

    def interval(self, level: float) -> tuple[float, float]:
        if self.squared_correlation is None:
            tail = tail_probability(level)
            quantiles = special.fdtri(*self._degrees, [tail, 1 - tail])
        else:
            df = self._degrees[0] - 1
            reach = np.arcsinh(t_quantile(df, level) * np.sqrt((1 - self.squared_correlation) / df))
            quantiles = np.exp([-2 * reach, 2 * reach])
        low, high = np.sort((quantiles / self._sample_ratio) ** (1 / self.first.power))
        return low, high

    def tails(self, value: float) -> tuple[float, float]:
        F = self._sample_ratio * np.float64(value) ** self.first.power
        if self.squared_correlation is None:
            return special.fdtr(*self._degrees, F), special.fdtrc(*self._degrees, F)
        df = self._degrees[0] - 1
        t = np.sinh(np.log(F) / 2) * np.sqrt(df / (1 - self.squared_correlation))
        return special.stdtr(df, t), special.stdtr(df, -t)


@dataclass
class ExactOddsRatio(Pivot):
    """ψ = ad/bc, for the counts [[a, b], [c, d]]. Given the margins, a has Fisher's noncentral hypergeometric law."""

    counts: Codes
    method: str = "exact conditional"

    def interval(self, level: float) -> tuple[float, float]:
        from scipy.stats.contingency import odds_ratio  # slow to import, and seldom needed

        return odds_ratio(self.counts).confidence_interval(level)

    def tails(self, value: float) -> tuple[float, float]:
        from scipy.stats import nchypergeom_fisher

        (a, b), (c, d) = self.counts
        law = nchypergeom_fisher(a + b + c + d, a + b, a + c, value)
        return law.cdf(a), law.sf(a - 1)


class Folded(Pivot):
    """ψ = |b|^power, from the pivot of a b of either sign."""

    def __init__(self, of_b: Pivot, power: float) -> None:
        self.of_b, self.power, self.method = of_b, power, of_b.method

    def interval(self, level: float) -> tuple[float, float]:
        low, high = self.of_b.interval(level)
        nearer, further = np.sort(np.abs([low, high]) ** self.power)
        return 0.0 if low < 0 < high else nearer, further

    def p_value(self, value: float) -> float:
        """A value is rejected only if both the values of b that give it are."""
        size = np.float64(value) ** (1 / self.power)
        return np.maximum(self.of_b.p_value(-size), self.of_b.p_value(size))

    def tails(self, value: float) -> tuple[float, float]:
        """To be smaller, b must pass a test at each end. To be larger it may pass either, which doubles the p-value."""
        size = np.float64(value) ** (1 / self.power)
        (below_low, above_low), (below_high, above_high) = self.of_b.tails(-size), self.of_b.tails(size)
        return np.maximum(above_low, below_high), np.minimum(2 * np.minimum(below_low, above_high), 1)
