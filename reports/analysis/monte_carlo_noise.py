"""How far two runs' summaries of one posterior differ by Monte Carlo error alone."""

import math
from typing import NamedTuple

from scipy.special import ndtri

from reports.core.results import ParameterRow, Row

DEGREES = 50  # of freedom of an error that rests on an estimated effective sample size: it is good to about 10%


class Noise(NamedTuple):
    """The standard error of a difference between two runs, and the degrees of freedom of that estimate."""

    error: float
    degrees: float


def noise(a: Row, b: Row, field: str, level: float, least_ess: float) -> Noise:
    """The Monte Carlo error of the difference in one summary.

    A derived quantity has no effective sample size of its own, so the least of any parameter stands in for it.
    """
    if isinstance(a, ParameterRow) and isinstance(b, ParameterRow):
        return _parameter_noise(a, b, field, level)
    widths = [row.cri_high - row.cri_low for row in (a, b) if row.cri_low is not None and row.cri_high is not None]
    if field != "median" or len(widths) < 2:
        return Noise(math.inf, DEGREES)
    sds = (width / (2 * ndtri((1 + level) / 2)) for width in widths)
    return Noise(2 * math.hypot(*sds) / math.sqrt(least_ess), DEGREES)


def _parameter_noise(a: ParameterRow, b: ParameterRow, field: str, level: float) -> Noise:
    if not a.sd or not b.sd:
        return Noise(0.0, DEGREES)
    errors = [_monte_carlo_error(row, field) for row in (a, b)]
    if field == "sd":  # compare variances, which are averages: one wild draw then inflates its own error enough
        errors = [error * 2 * sd / (a.sd + b.sd) for error, sd in zip(errors, (a.sd, b.sd), strict=True)]
    degrees = [_tail_degrees(row, level) if field.startswith("cri") else DEGREES for row in (a, b)]
    total = math.hypot(*errors)
    if not total:
        return Noise(0.0, DEGREES)
    return Noise(total, 1 / sum((e / total) ** 4 / d for e, d in zip(errors, degrees, strict=True)))  # Satterthwaite


def _monte_carlo_error(row: ParameterRow, field: str) -> float:
    return {"mean": row.mcse, "sd": row.mcse_sd, "cri_low": row.mcse_low, "cri_high": row.mcse_high}[field] or 0.0


def _tail_degrees(row: ParameterRow, level: float) -> float:
    """The degrees of freedom of a quantile's error: half of the 4 √(ESS p (1 - p)) gaps that it is measured over."""
    return max(math.sqrt((row.ess_tail or 1) * (1 - level**2)), 1.0)


def error_of_an_end(level: float) -> float:
    """The Monte Carlo error of an interval's end, in standard deviations, times the square root of the draws.

    That of a normal quantile is √(p(1 - p)) over the density there. It is doubled, to allow for longer tails.
    """
    tail = (1 - level) / 2
    density = math.exp(-(ndtri(tail) ** 2) / 2) / math.sqrt(2 * math.pi)
    return 2 * math.sqrt(tail * (1 - tail)) / density
