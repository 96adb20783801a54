"""Whether a function of a table of probabilities, such as its mutual information, is set by the pseudo-counts.

One pseudo-count is little in a cell, but a sparse table may hold more of them than of rows. So each such quantity is
computed again with half as many.
"""

from statistics import NormalDist

from msgspec.structs import replace

from reports.core.numbers import show
from reports.core.results import DerivedRow
from reports.core.wording import listed

# How far halving the pseudo-counts moves the median, in posterior standard deviations.
NOTABLE = 0.25
DOMINANT = 1.0  # removing them all would move it out of its 95% interval


def screen(rows: list[DerivedRow], with_half: list[DerivedRow], level: float) -> tuple[list[DerivedRow], list[str]]:
    """The rows, without any posterior that the pseudo-counts dominate, and sentences on those that they move."""
    shifts = [_shift(row, other, level) for row, other in zip(rows, with_half, strict=True)]
    screened = []
    sentences = []
    for row, other, shift in zip(rows, with_half, shifts, strict=True):
        if shift > DOMINANT:
            sentences.append(
                f"No credible interval is given for {row.name}, because the pseudo-counts decide it. It would "
                f"be {_interval(row)}, but with half as many pseudo-counts it would be {_interval(other)}."
            )
            row = replace(row, median=None, cri_low=None, cri_high=None, prob_positive=None)
        screened.append(row)
    if moved := [row.name for row, shift in zip(rows, shifts, strict=True) if NOTABLE < shift <= DOMINANT]:
        sentences.append(f"Halving the pseudo-counts moves the interval of {listed(moved)}.")
    return screened, sentences


def _shift(row: DerivedRow, other: DerivedRow, level: float) -> float:
    """How far apart the medians are, in the standard deviations that the first row's interval implies."""
    if row.median is None or other.median is None or row.cri_low is None or row.cri_high is None:
        return 0.0
    sd = (row.cri_high - row.cri_low) / (2 * NormalDist().inv_cdf((1 + level) / 2))
    return abs(other.median - row.median) / sd if sd > 0 else 0.0


def _interval(row: DerivedRow) -> str:
    scale = ((row.cri_high or 0) - (row.cri_low or 0)) / 4
    return f"{show(row.cri_low, scale)} to {show(row.cri_high, scale)}"
