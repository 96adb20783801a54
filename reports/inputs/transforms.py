"""Formula functions that learn something from the fitted rows, and reuse it on new ones.

Each gives formulaic's values. The learning is done here because it must count a row of weight w as w rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from formulaic.transforms import basis_spline, poly

from reports.core.errors import InputError

MAX_DEGREE = 20
MAX_SPLINE_COLUMNS = 100


class Transform(Protocol):
    @property
    def width(self) -> int:
        """How many columns it makes."""

    def learn(self, x: np.ndarray, weights: np.ndarray) -> list[float]:
        """Its state: the numbers that it keeps from the fitted rows."""

    def apply(self, x: np.ndarray, state: list[float]) -> np.ndarray:
        """Its values, of shape (rows,) or (rows, width)."""


@dataclass(frozen=True)
class Scale:
    """(x − mean) / sd, where the variance divides by n − ddof."""

    center: bool = True
    scale: bool = True
    ddof: int = 1
    width = 1

    def __post_init__(self) -> None:
        if not isinstance(self.center, bool) or not isinstance(self.scale, bool) or self.ddof not in (0, 1):
            raise InputError("needs center and scale to be True or False, and ddof to be 0 or 1")

    def learn(self, x: np.ndarray, weights: np.ndarray) -> list[float]:
        if self.scale and x.min() == x.max():
            raise InputError("cannot scale a constant; leave it out")
        mean = np.average(x, weights=weights) if self.center else 0.0
        return [mean, np.sqrt(weights @ (x - mean) ** 2 / (weights.sum() - self.ddof)) if self.scale else 1.0]

    def apply(self, x: np.ndarray, state: list[float]) -> np.ndarray:
        mean, sd = state
        return (x - mean) / sd


@dataclass(frozen=True)
class Polynomial:
    """Orthonormal polynomials, by the recurrence Pₖ₊₁ = (x − αₖ) Pₖ − (‖Pₖ‖² / ‖Pₖ₋₁‖²) Pₖ₋₁; or plain powers."""

    degree: int = 1
    raw: bool = False

    def __post_init__(self) -> None:
        _require_whole("degree", self.degree, 1, MAX_DEGREE)

    @property
    def width(self) -> int:
        return self.degree

    def learn(self, x: np.ndarray, weights: np.ndarray) -> list[float]:
        """The recurrence's coefficients: α₀, ‖P₀‖², α₁, ‖P₁‖², …"""
        if len(np.unique(x)) <= self.degree:
            raise InputError(f"needs more than {self.degree} different values; lower the degree")
        state: list[float] = []
        previous, current = np.zeros_like(x), np.ones_like(x)
        previous_norm = 1.0
        for _ in range(0 if self.raw else self.degree + 1):
            norm = weights @ current**2
            alpha = weights @ (x * current**2) / norm
            state += [alpha, norm]
            previous, current = current, (x - alpha) * current - norm / previous_norm * previous
            previous_norm = norm
        return state

    def apply(self, x: np.ndarray, state: list[float]) -> np.ndarray:
        return np.asarray(poly(x, self.degree, self.raw, _state={"alpha": state[::2], "norms2": state[1::2]}))


@dataclass(frozen=True)
class Spline:
    """A B-spline basis, with knots at quantiles unless they are given. It is undefined beyond its bounds."""

    df: int | None = None
    knots: Sequence[float] | None = None
    degree: int = 3
    lower_bound: float | None = None
    upper_bound: float | None = None

    def __post_init__(self) -> None:
        _require_whole("degree", self.degree, 1, 5)
        if self.knots is not None and (self.df is not None or not isinstance(self.knots, list)):
            raise InputError("takes either df or a list of knots")
        if isinstance(self.lower_bound, list) or isinstance(self.upper_bound, list):
            raise InputError("needs one number for each bound")
        _require_whole("df", self.width, self.degree, MAX_SPLINE_COLUMNS)

    @property
    def width(self) -> int:
        return self.degree + len(self.knots or ()) if self.df is None else self.df

    def learn(self, x: np.ndarray, weights: np.ndarray) -> list[float]:
        """The lower bound, the inner knots and the upper bound."""
        lower, *inner, upper = _quantiles(x, weights, np.linspace(0, 1, self.width - self.degree + 2))
        lower = lower if self.lower_bound is None else self.lower_bound
        upper = upper if self.upper_bound is None else self.upper_bound
        knots = [lower, *sorted(self.knots or inner), upper]
        if knots != sorted(knots) or lower == upper:
            raise InputError(f"needs its knots inside a range of values, here {lower:g} to {upper:g}; move them")
        return knots

    def apply(self, x: np.ndarray, state: list[float]) -> np.ndarray:
        lower, upper = state[0], state[-1]
        learnt = {"lower_bound": lower, "upper_bound": upper, "knots": np.pad(state, self.degree, "edge").tolist()}
        basis = basis_spline(np.clip(x, lower, upper), degree=self.degree, _state=learnt)
        return np.where(((x >= lower) & (x <= upper))[:, None], np.column_stack(list(basis.values())), np.nan)


def _quantiles(x: np.ndarray, weights: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Weighted quantiles, equal to np.quantile(np.repeat(x, weights), probabilities)."""
    order = np.argsort(x)
    ends = np.cumsum(weights[order])
    rank = probabilities * (ends[-1] - 1)
    below, above = (x[order[np.searchsorted(ends, whole, side="right")]] for whole in (np.floor(rank), np.ceil(rank)))
    return below + (rank - np.floor(rank)) * (above - below)


def _require_whole(name: str, value: object, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high:
        raise InputError(f"needs {name} to be a whole number from {low} to {high}")
