"""Pivots, which give one quantity ψ its confidence interval, the test of any value, and its likelihood.

A pivot is a function of the data and ψ whose distribution is known, such as (estimate − ψ)/se. An interval holds the
values of ψ at which the pivot is not extreme, and a p-value says how extreme it is at one value. So the two agree.

A pivot whose fields are `Numbers` may hold arrays, with an entry for each of many samples. Its answers are then arrays.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from mle_reference.numerics.arrays import Matrix, Vector
from mle_reference.uncertainty.interval import t_quantile, tail_probability

type Curve = Callable[[Vector], Vector]
type Numbers = Any  # one number, or an array with one for each sample


class Pivot(ABC):
    method: str

    @abstractmethod
    def interval(self, level: float) -> tuple[float, float]:
        """The two-sided confidence interval."""

    @abstractmethod
    def tails(self, value: float) -> tuple[float, float]:
        """The one-sided p-values of ψ = value: against ψ < value, and against ψ > value."""

    def p_value(self, value: float) -> Numbers:
        """The two-sided p-value of ψ = value."""
        return np.minimum(1, 2 * np.minimum(*self.tails(value)))

    def log_likelihood(self, tested: float) -> Curve | None:
        """The log-likelihood of ψ alone, up to a constant; None if it is not known. It is accurate at `tested` too."""
        return None


@dataclass
class Student(Pivot):
    """(estimate − ψ)/se has a t distribution, which is normal if df = ∞."""

    estimate: Numbers
    se: Numbers
    df: Numbers
    method: str

    @property
    def _positive_se(self) -> Numbers:
        return np.where(self.se > 0, self.se, np.nan)

    def statistic(self, value: float) -> Numbers:
        return (self.estimate - value) / self._positive_se

    def interval(self, level: float) -> tuple[float, float]:
        half_width = t_quantile(self.df, level) * self._positive_se
        return self.estimate - half_width, self.estimate + half_width

    def tails(self, value: float) -> tuple[float, float]:
        t = self.statistic(value)
        return special.stdtr(self.df, t), special.stdtr(self.df, -t)

    def log_likelihood(self, tested: float) -> Curve:
        def curve(values: Vector) -> Vector:
            squares = ((self.estimate - values) / self.se) ** 2
            return -squares / 2 if np.isinf(self.df) else -(self.df + 1) / 2 * np.log1p(squares / self.df)

        return curve


class OnScale(Pivot):
    """A pivot of an increasing function of ψ, such as its logarithm, on which the estimate is more nearly normal."""

    def __init__(self, pivot: Pivot, to_scale: Callable, from_scale: Callable) -> None:
        self.pivot, self.to_scale, self.from_scale = pivot, to_scale, from_scale
        self.method = pivot.method

    def interval(self, level: float) -> tuple[float, float]:
        low, high = self.pivot.interval(level)
        return self.from_scale(low), self.from_scale(high)

    def tails(self, value: float) -> tuple[float, float]:
        return self.pivot.tails(self.to_scale(value))

    def p_value(self, value: float) -> Numbers:
        return self.pivot.p_value(self.to_scale(value))

    def log_likelihood(self, tested: float) -> Curve | None:
        curve = self.pivot.log_likelihood(self.to_scale(tested))
        return None if curve is None else lambda values: curve(self.to_scale(values))


def on_log_scale(estimate: float, se: float, df: float) -> Pivot:
    """The delta method for a positive quantity, whose logarithm has the standard error se/estimate."""
    return OnScale(Student(np.log(estimate), np.divide(se, estimate), df, "delta, log scale"), np.log, np.exp)


def on_logit_scale(estimate: float, se: float, df: float) -> Pivot:
    """The delta method for a probability p, whose log odds have the standard error se/(p(1 − p))."""
    pivot = Student(special.logit(estimate), np.divide(se, estimate * (1 - estimate)), df, "delta, logit scale")
    return OnScale(pivot, special.logit, special.expit)


@dataclass
class Gamma(Pivot):
    """total × ψ^power has a Gamma(shape, 1) distribution.

    For a rate the power is 1. For a standard deviation it is −2, since half a chi-square is a Gamma(df/2, 1).
    """

    shape: float
    total: float
    power: float
    method: str

    def interval(self, level: float) -> tuple[float, float]:
        tail = tail_probability(level)
        quantiles = np.array([special.gammaincinv(self.shape, tail), special.gammainccinv(self.shape, tail)])
        low, high = np.sort((quantiles / self.total) ** (1 / self.power))
        return low, high

    def tails(self, value: float) -> tuple[float, float]:
        x = self.total * np.float64(value) ** self.power
        below, above = special.gammainc(self.shape, x), special.gammaincc(self.shape, x)
        return (above, below) if self.power > 0 else (below, above)

    def log_likelihood(self, tested: float) -> Curve:
        return lambda values: self.shape * self.power * np.log(values) - self.total * values**self.power


@dataclass
class Correlation(Pivot):
    """Fisher's z = atanh r is nearly normal, with variance 1/(n − 3). The test of no correlation is the exact t."""

    r: float
    n: float
    method: str = "fisher-z"

    @property
    def _fisher(self) -> Pivot:
        return OnScale(Student(np.arctanh(self.r), (self.n - 3) ** -0.5, np.inf, self.method), np.arctanh, np.tanh)

    def interval(self, level: float) -> tuple[float, float]:
        return self._fisher.interval(level)

    def tails(self, value: float) -> tuple[float, float]:
        if value == 0:
            return Student(self.r, np.sqrt((1 - self.r**2) / (self.n - 2)), self.n - 2, "t").tails(0)
        return self._fisher.tails(value)

    def log_likelihood(self, tested: float) -> Curve:
        """Jeffreys' approximation, with the means and spreads integrated out."""
        return lambda rho: (self.n - 1) / 2 * np.log1p(-(rho**2)) - (self.n - 1.5) * np.log1p(-rho * self.r)


@dataclass
class Fieller(Pivot):
    """A ratio ψ = a/b of two normal estimates. Then a − ψb is normal with mean 0, which is a t test for each ψ."""

    estimates: Vector  # a and b
    root: Matrix  # of their covariance, root rootᵀ
    df: float | Callable[[list[float]], float]  # one number, or a function of the factors of a and b, as Welch's is
    method: str = "fieller"

    def student(self, factors: list[float]) -> Student:
        """The pivot of a and b, times these factors and added."""
        df = self.df(factors) if callable(self.df) else self.df
        return Student(np.dot(factors, self.estimates), float(np.linalg.norm(factors @ self.root)), df, self.method)

    def interval(self, level: float) -> tuple[float, float]:
        """The roots of (a − ψb)² = t² Var(a − ψb). They are NaN if b may be 0, since ψ is then unbounded."""
        a, b = self.estimates
        t = t_quantile(self.student([1, -a / b]).df, level)
        of_residual, of_b = self.root[0] - a / b * self.root[1], self.root[1]  # about the estimate, to keep digits
        curvature = b**2 - t**2 * (of_b @ of_b)
        if not curvature > 0:
            return np.nan, np.nan
        shift = -(t**2) * (of_residual @ of_b) / curvature
        half_width = np.sqrt(shift**2 + t**2 * (of_residual @ of_residual) / curvature)
        return a / b + shift - half_width, a / b + shift + half_width

    def p_value(self, value: float) -> float:
        return self.student([1, -value]).p_value(0)

    def tails(self, value: float) -> tuple[float, float]:
        """Which side of `value` ψ is on depends on the sign of b. So neither p-value is below that of b's sign."""
        sign = np.sign(self.estimates[1])
        _, of_sign = self.student([0, sign]).tails(0)
        below, above = np.maximum(self.student([sign, -sign * value]).tails(0), of_sign)
        return below, above


class Reciprocal(Pivot):
    """ψ = 1/b, from the pivot of a b of either sign. The number needed to treat is one over a difference of rates."""

    def __init__(self, of_b: Pivot) -> None:
        self.of_b, self.method = of_b, of_b.method

    def interval(self, level: float) -> tuple[float, float]:
        """It is NaN if b may be 0, since ψ is then unbounded."""
        low, high = self.of_b.interval(level)
        return (1 / high, 1 / low) if low * high > 0 else (np.nan, np.nan)

    def p_value(self, value: float) -> float:
        return self.of_b.p_value(1 / value) if value else np.nan

    def tails(self, value: float) -> tuple[float, float]:
        """ψ is further from 0 than `value`, on the same side, just where b is between 0 and 1/value."""
        negative, positive = self.of_b.tails(0)
        if value == 0:
            return negative, positive
        smaller, larger = self.of_b.tails(1 / value)
        if value > 0:
            return min(negative, larger), max(positive, smaller)
        return max(negative, larger), min(positive, smaller)


@dataclass
class Several(Pivot):
    """Pivots of one sample each, as one pivot of many samples."""

    pivots: Sequence[Pivot]

    def interval(self, level: float) -> tuple[Numbers, Numbers]:
        low, high = np.transpose([pivot.interval(level) for pivot in self.pivots])
        return low, high

    def tails(self, value: float) -> tuple[Numbers, Numbers]:
        below, above = np.transpose([pivot.tails(value) for pivot in self.pivots])
        return below, above

    def p_value(self, value: float) -> Numbers:
        return np.array([pivot.p_value(value) for pivot in self.pivots])
