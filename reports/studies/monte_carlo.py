"""Means over replicates, with their Monte Carlo errors."""

import math
from typing import NamedTuple

import numpy as np

FALSE_ALARMS = 0.01  # the chance that a conclusion reports a fault where there is none


class Average(NamedTuple):
    mean: float
    mcse: float  # the Monte Carlo standard error of the mean


def average(values: np.ndarray) -> Average:
    """Return the mean of the values that are not NaN, and its error, sd/√count. Each is NaN if there are too few."""
    known = values[~np.isnan(values)]
    if len(known) == 0:
        return Average(math.nan, math.nan)
    if len(known) == 1:
        return Average(known[0], math.nan)
    with np.errstate(invalid="ignore", over="ignore"):  # a value may be infinite
        return Average(known.mean(), known.std(ddof=1) / math.sqrt(len(known)))


def margin_of_difference(first_mcse: float | None, second_mcse: float | None) -> float | None:
    """Return two standard errors of the difference between two independent means, or None if an error is unknown."""
    if first_mcse is None or second_mcse is None:
        return None
    return 2 * math.hypot(first_mcse, second_mcse)
