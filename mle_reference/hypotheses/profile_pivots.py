"""Pivots that rest on a profile likelihood.

The signed root z of a value ψ is the square root of twice the profile's drop from its maximum, with the sign of
ψ − estimate. It is nearly a standard normal, and nearly a straight line in ψ. So a few costly points give the whole
curve.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from mle_reference.hypotheses.pivots import Curve, Pivot
from mle_reference.numerics.arrays import Vector
from mle_reference.optimize.one_dimension import bisect
from mle_reference.uncertainty import profile_likelihood
from mle_reference.uncertainty.profile_search import Surface

KNOTS = np.array([0.5, 1, 1.5, 2, 3, 4, 6])  # in standard errors on each side: where a costly likelihood is computed


@dataclass
class Profile(Pivot):
    """The signed root of ψ = functionᵀθ + offset, by a search on the likelihood's `surface`."""

    surface: Surface
    function: Vector
    offset: float
    method: str

    def _signed_roots(self, values: Vector) -> Vector:
        return profile_likelihood.signed_roots(self.surface, self.function, values - self.offset)

    def interval(self, level: float) -> tuple[float, float]:
        _, low, high, _ = profile_likelihood.intervals(self.surface, self.function[None], level)
        return low[0] + self.offset, high[0] + self.offset

    def tails(self, value: float) -> tuple[float, float]:
        (z,) = self._signed_roots(np.array([value]))
        return special.ndtr(-z), special.ndtr(z)

    def log_likelihood(self, tested: float) -> Curve:
        estimate = self.function @ self.surface.mode + self.offset
        se = np.linalg.norm(self.function @ self.surface.covariance_root)
        values = np.unique([*(estimate - se * KNOTS), *(estimate + se * KNOTS), tested])
        return through_signed_roots(values, self._signed_roots(values))


@dataclass
class Inverted(Pivot):
    """Tests from intervals. A value's two-sided p-value is 1 minus the level of the interval that ends at it."""

    estimate: float
    interval_at: Callable[[float], tuple[float, float]]
    method: str
    least: float = -np.inf  # the edge of its range

    def interval(self, level: float) -> tuple[float, float]:
        return self.interval_at(level)

    def _ends(self, z: float) -> tuple[float, float]:
        return self.interval_at(1 - 2 * special.ndtr(-z))

    def _signed_root(self, value: float) -> float:
        """The z whose interval ends at the value, by bisection. Past 8, a level cannot be told from 1."""

        def covers(z: float) -> bool:
            low, high = self._ends(z)
            return low <= value <= high

        return np.sign(value - self.estimate) * bisect(covers, 0.0, 8.0, steps=20)

    def tails(self, value: float) -> tuple[float, float]:
        z = self._signed_root(value)
        return special.ndtr(-z), special.ndtr(z)

    def p_value(self, value: float) -> float:
        """On the edge of the range there is only one side to test."""
        if value == self.least < self.estimate:
            return self.tails(value)[1]
        return super().p_value(value)

    def log_likelihood(self, tested: float) -> Curve:
        low, high = np.array([self._ends(z) for z in KNOTS]).T
        values = np.concatenate([[tested, self.estimate], low, high])
        roots = np.concatenate([[self._signed_root(tested), 0], -KNOTS, KNOTS])
        values, first = np.unique(values, return_index=True)
        return through_signed_roots(values[np.isfinite(values)], roots[first][np.isfinite(values)])


def through_signed_roots(knots: Vector, signed_roots: Vector) -> Curve:
    """The log-likelihood −z²/2 as a function, by interpolating its signed root z between increasing knots."""
    left, right = np.diff(signed_roots)[[0, -1]] / np.diff(knots)[[0, -1]]

    def curve(values: Vector) -> Vector:
        beyond = left * np.minimum(values - knots[0], 0) + right * np.maximum(values - knots[-1], 0)
        return -((np.interp(values, knots, signed_roots) + beyond) ** 2) / 2

    return curve
