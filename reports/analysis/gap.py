"""Why the two answers differ.

    posterior mean − MLE  =  (MAP − MLE)  +  (posterior mean − MAP)
                              prior pull         averaging

The MLE and the MAP maximise functions that differ by the log prior alone, so the first part is the prior's doing.
The second would remain under a flat prior. Both are measured in posterior standard deviations (sd).
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from reports.analysis.verdict import ERRORS_ALLOWED, TOLERANCE, Row, interval_gap
from reports.core.numbers import count
from reports.models.averaging import Expected

NEGLIGIBLE = 0.05  # sd
CLOSE = 0.1  # sd from the verdict's limit
FACTOR = 2  # by which a shift may miss the size that its cause would give
AVERAGING = {
    "degrees-of-freedom": "degrees of freedom (a maximum takes the fitted means as known and divides by n; an "
    "average allows for them, and for the long upper tail of a spread)",
    "pseudo-counts": "pseudo-counts (the mean of a Dirichlet posterior has one more count in each cell than its mode)",
    "peaks": "more than one peak (the mean blurs them, and is no summary of such a posterior)",
    "skew": "a skewed posterior (the mean lies out along the longer tail)",
    "joint-skew": "skew in the joint posterior (this parameter's own draws do not lean that way, but the joint mode "
    "is not at their centre)",
    "noise": "Monte Carlo error",
}


class Gap(NamedTuple):
    name: str
    total: float
    pull: float
    averaging: float
    error: float  # the Monte Carlo standard error of the posterior mean

    @property
    def size(self) -> float:
        return max(abs(self.total), abs(self.pull), abs(self.averaging))

    @property
    def floor(self) -> float:
        """What is smaller than this needs no explanation."""
        return max(NEGLIGIBLE, ERRORS_ALLOWED * self.error)


def split(row: Row) -> Gap | None:
    """None unless the parameter has an MLE, a MAP and a posterior."""
    if None in (row["prior_pull"], row["averaging"], row["mcse"]) or not row["sd"]:
        return None
    pull, averaging, error = (row[field] / row["sd"] for field in ("prior_pull", "averaging", "mcse"))
    return Gap(row["name"], pull + averaging, pull, averaging, error)


def gaps(rows: Sequence[Row]) -> list[Gap]:
    """The largest first."""
    return sorted(filter(None, map(split, rows)), key=lambda gap: -gap.size)


def excess(row: Row) -> float:
    """How far the intervals' ends are beyond agreement, in sd; negative if they agree."""
    found = interval_gap(row)
    return -np.inf if found is None else found[0] - found[1]


def is_close_call(row: Row) -> bool:
    """Whether another seed could put this parameter on the other side of the limit."""
    found = interval_gap(row)
    return found is not None and abs(found[0] - found[1]) < max(CLOSE, 2 * (found[1] - TOLERANCE) / ERRORS_ALLOWED)


def main_cause(row: Row) -> str:
    """What does most to part two intervals: "prior", "averaging", or else "shape" (their widths or their lean)."""
    gap, found = split(row), interval_gap(row)
    if gap is None or found is None or max(abs(gap.pull), abs(gap.averaging)) < max(gap.floor, found[0] / 4):
        return "shape"
    return "prior" if abs(gap.pull) > abs(gap.averaging) else "averaging"


def has_several_peaks(row: Row) -> bool:
    return row.get("peak_low") is not None


def averaging_cause(row: Row, gap: Gap, expected: Expected | None, draws: np.ndarray) -> str:
    """A key of AVERAGING. What the model's algebra expects is named only if it gives the shift's sign and size."""
    if has_several_peaks(row):
        return "peaks"
    noise = ERRORS_ALLOWED * gap.error
    if abs(gap.averaging) < noise:
        return "noise"
    if expected and expected.shift * gap.averaging > 0:
        size = abs(expected.shift) / row["sd"]
        if size / FACTOR - noise < abs(gap.averaging) < size * FACTOR + noise:
            return expected.cause
    skewness = np.mean(((draws - draws.mean()) / draws.std()) ** 3)
    return "skew" if skewness * np.sign(gap.averaging) > 2 * np.sqrt(6) * gap.error else "joint-skew"


def explain(gap: Gap, cause: str) -> str:
    side = "above" if gap.total > 0 else "below"
    where = f"{abs(gap.total):.2f} sd {side}" if abs(gap.total) >= 0.005 else "at"
    pull = f"moves the mode by {gap.pull:+.2f} sd" if abs(gap.pull) >= 0.005 else "leaves the mode where it is"
    averaging = f"averaging moves the mean by {gap.averaging:+.2f}, through {AVERAGING[cause].partition(' (')[0]}"
    if cause == "noise":
        averaging = "averaging adds nothing beyond Monte Carlo error"
    return f"the posterior mean is {where} the MLE. The prior {pull}; {averaging}."


def overview(found: Sequence[Gap], unsplit: int) -> str:
    """`unsplit` parameters lack an MLE or a MAP, and nothing is claimed of them."""
    text = _larger_part(found)
    if not unsplit:
        return text
    return (
        f"This account leaves out {count(unsplit, 'parameter')} with no MLE or no MAP, where the prior may decide "
        f"the answer. For the rest, {text[0].lower()}{text[1:]}"
    )


def _larger_part(found: Sequence[Gap]) -> str:
    notable = [gap for gap in found if gap.size > gap.floor]
    if not notable:
        return (
            "There is no gap to explain: each is negligible or within Monte Carlo error "
            f"(the largest part of any is {found[0].size:.2f} sd)."
        )
    by_prior = sum(abs(gap.pull) > abs(gap.averaging) for gap in notable)
    if all(abs(gap.pull) < NEGLIGIBLE for gap in found):
        return f"The gap comes from averaging, not from the prior, which moves each mode by less than {NEGLIGIBLE} sd."
    if all(abs(gap.total) < max(gap.floor, gap.size / 2) for gap in notable):
        return "Wherever the prior's pull or averaging amounts to anything, the two largely cancel."
    if by_prior in (0, len(notable)):
        larger = "The prior's pull outweighs averaging" if by_prior else "Averaging outweighs the prior's pull"
        return f"{larger} wherever there is a gap to explain."
    return (
        f"Of the {len(notable):,} parameters with a gap to explain, the prior's pull is the larger part in "
        f"{by_prior:,} and averaging in {len(notable) - by_prior:,}."
    )


def changed_conclusions(result: Mapping[str, Any]) -> dict[str, list[str]]:
    """For each kind of interval, the quantities where it excludes zero while the other kind spans zero."""
    changed: dict[str, list[str]] = {"confidence": [], "credible": []}
    for row in (*result["parameters"], *result["derived"]):
        ends = [row[field] for field in ("ci_low", "ci_high", "cri_low", "cri_high")]
        if None in ends:
            continue
        for kind, mine, other in (("confidence", ends[:2], ends[2:]), ("credible", ends[2:], ends[:2])):
            if (mine[0] > 0 or mine[1] < 0) and other[0] < 0 < other[1]:
                changed[kind].append(row["name"])
    return {kind: names for kind, names in changed.items() if names}
