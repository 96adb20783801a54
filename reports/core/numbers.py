"""Numbers as text, with as many digits as their uncertainty supports."""

import math

from reports.core.results import DerivedRow, Row

MISSING = "–"


def show(value: float | None, scale: float | None = None) -> str:
    """The number, to about a tenth of `scale` (a standard error), or without one to four significant digits."""
    if value is None or not math.isfinite(value):
        return MISSING
    if value == 0:
        return "0"
    if not scale or not math.isfinite(scale):
        scale = abs(value) / 100
    last = math.floor(math.log10(scale)) - 1  # the place of the last digit
    # An exponent saves no digits for a number near 1, such as a ratio of 1.00000006.
    if (-7 <= last <= 5 and abs(value) < 1e15) or (-15 <= last < 0 and 0.1 <= abs(value) < 10):
        return f"{round(value, -last) + 0.0:.{max(-last, 0)}f}"
    return f"{value:.{min(max(math.floor(math.log10(abs(value))) - last, 1), 15)}e}"


def scale_of(row: Row) -> float | None:
    """One scale for a whole row of the table, so that its numbers line up: about its smaller standard error."""
    intervals = [(row.ci_low, row.ci_high), (row.cri_low, row.cri_high)]
    scales = [(high - low) / 4 for low, high in intervals if low is not None and high is not None]
    positive = all(low is None or low > 0 for low, _ in intervals)
    if isinstance(row, DerivedRow) and positive and 3 * (row.median or row.mle or 0) < max(scales, default=0):
        return None  # a ratio can span orders of magnitude, and then no one scale suits it
    return min(filter(None, scales), default=None)


def interval(low: float | None, high: float | None, scale: float | None) -> str:
    return MISSING if low is None and high is None else f"{_end(low, scale)} to {_end(high, scale)}"


def _end(value: float | None, scale: float | None) -> str:
    """An end of an interval. One that is not zero never prints as zero, since its sign may be the conclusion."""
    text = show(value, scale)
    return f"{value:.1g}" if value and not text.strip("-0.") else text


def ratio(value: float | None, log_scale: float | None = None) -> str:
    """A ratio, to at least two significant digits. `log_scale` is the standard error of its logarithm."""
    return show(value, value * min(log_scale, 1) if value and log_scale else None)


def _ratio_end(value: float | None, log_scale: float | None) -> str:
    """An end of a ratio's interval. One that is not 1 never prints as 1, since its side may be the conclusion."""
    text = ratio(value, log_scale)
    if value is None or value == 1 or text == MISSING or float(text) != 1:
        return text
    return f"{value:.{-math.floor(math.log10(abs(value - 1)))}f}"


def _log_scale_of(row: Row) -> float | None:
    intervals = [(row.ci_low, row.ci_high), (row.cri_low, row.cri_high)]
    return min(((math.log(high) - math.log(low)) / 4 for low, high in intervals if low and high), default=1)


def show_in(row: Row, value: float | None) -> str:
    """One of a row's numbers, to as many digits as the rest of them."""
    if isinstance(row, DerivedRow) and row.is_ratio:
        return ratio(value, _log_scale_of(row))
    return show(value, scale_of(row))


def interval_in(row: Row, low: float | None, high: float | None) -> str:
    """One of a row's intervals, likewise."""
    if isinstance(row, DerivedRow) and row.is_ratio and not (low is None and high is None):
        return f"{_ratio_end(low, _log_scale_of(row))} to {_ratio_end(high, _log_scale_of(row))}"
    return interval(low, high, scale_of(row))


def count(number: int, noun: str) -> str:
    """The number with its noun: "1 row", "1,200 rows"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def percent(level: float) -> str:
    return f"{100 * level:.6g}%"


def probability(value: float | None, resolution: float = 0.001) -> str:
    """A probability to three decimals. It is never 0 or 1, which neither a test nor a finite sample can establish."""
    if value is None:
        return MISSING
    if value < resolution:
        return f"< {resolution:.2g}"
    return f"> {1 - resolution:.3f}" if value > 1 - resolution else f"{value:.3f}"


def p_value(value: float | None) -> str:
    """A p-value to three decimals, and a small one to two digits."""
    if value is None:
        return MISSING
    if value < 0.0001:
        return "< 0.0001"
    if value > 0.999:
        return "> 0.999"
    return f"{value:#.2g}" if value < 0.01 else f"{value:.3f}"


def odds(log_factor: float) -> str:
    """The larger of a Bayes factor and its reciprocal, to two digits."""
    size = abs(log_factor)
    if size >= math.log(1e12):
        return f"over 10^{math.floor(size / math.log(10))}"
    factor = float(f"{math.exp(size):.2g}")
    if factor >= 1e9:
        return f"{factor / 1e9:,g} billion"
    return f"{factor / 1e6:g} million" if factor >= 1e6 else f"{factor:,g}"


def evidence(log_factor: float, if_positive: str, if_negative: str) -> str:
    """A Bayes factor as odds, with the side that it favours: "3.2 to 1 for an effect"."""
    if odds(log_factor) == "1":
        return "1 to 1, favouring neither side"
    return f"{odds(log_factor)} to 1 {if_positive if log_factor > 0 else if_negative}"


def fixed(value: float | None, form: str = ".2f") -> str:
    """A number with no unit, such as R-hat, in a format of `str.format`."""
    if value is None or not math.isfinite(value):
        return MISSING
    text = format(value, form)
    return text if text.strip("+-0.") else text.lstrip("+-")
