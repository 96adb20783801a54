"""What every model's `intervals` returns for each parameter."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from mle_reference.numerics.arrays import Array


class Interval(NamedTuple):
    """Arrays of the parameter's shape. NaN stands where a number does not exist, as on a boundary."""

    se: Array
    low: Array
    high: Array
    method: str | NDArray[np.str_]  # an array where the entries differ in method


def tail_probability(level: float) -> float:
    """The probability that an equal-tailed interval leaves out on each side: 0.025 for a level of 0.95."""
    if not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, not {level}")
    return (1 - level) / 2


def normal_quantile(level: float) -> float:
    """The z for which a standard normal lies within ±z with probability `level`: 1.96 for 0.95."""
    return -ndtri(tail_probability(level))


def t_quantile(df: Array | float, level: float) -> Array:
    """The same for Student's t with `df` degrees of freedom. It is the normal's if df = ∞."""
    return -stdtrit(df, tail_probability(level))
