"""The gap between the MLE and the posterior mean, in words."""

from collections.abc import Sequence
from typing import NamedTuple

from reports.analysis.gap import NEGLIGIBLE, AveragingCause, Gap
from reports.core.numbers import count


class Explanation(NamedTuple):
    name: str
    meaning: str


AVERAGING: dict[AveragingCause, Explanation] = {
    "degrees-of-freedom": Explanation(
        "degrees of freedom",
        "The mode treats the fitted means as known, and divides the sum of squares by n. The posterior mean "
        "allows for their uncertainty, and for the long upper tail of a spread.",
    ),
    "pseudo-counts": Explanation(
        "pseudo-counts", "The mean of a Dirichlet posterior has one more count in each cell than its mode."
    ),
    "boundary": Explanation(
        "a mode on the boundary", "The mode is at 0, and every other value that the data allow lies above it."
    ),
    "peaks": Explanation(
        "more than one peak", "The mean falls between the peaks, so it is a poor summary of this posterior."
    ),
    "skew": Explanation("a skewed posterior", "The longer tail pulls the mean away from the mode."),
    "joint-skew": Explanation(
        "skew in the joint posterior",
        "The MAP is the peak for all the parameters together. It need not be at the centre of one parameter's "
        "draws, even if those are symmetric.",
    ),
    "noise": Explanation("Monte Carlo error", ""),
}


def explain(gap: Gap, cause: AveragingCause) -> str:
    """One parameter's gap, as a sentence."""
    side = "above" if gap.total > 0 else "below"
    where = f"{abs(gap.total):.2f} sd {side}" if abs(gap.total) >= 0.005 else "at"
    pull = f"moves the mode by {gap.pull:+.2f} sd" if abs(gap.pull) >= 0.005 else "leaves the mode where it is"
    averaging = f"The shift from mode to mean is {gap.averaging:+.2f} sd, because of {AVERAGING[cause].name}"
    if cause == "noise":
        averaging = "The shift from mode to mean is within Monte Carlo error"
    return f"the posterior mean is {where} the MLE. The prior {pull}. {averaging}."


def overview(found: Sequence[Gap], unsplit: int) -> str:
    """Which part of the gap is the larger. `unsplit` parameters lack an MLE or a MAP, and are left out."""
    text = _larger_part(found)
    if not unsplit:
        return text
    return (
        f"This section leaves out {count(unsplit, 'parameter')} with no MLE or no MAP, where the prior may decide "
        f"the answer. For the rest, {text[0].lower()}{text[1:]}"
    )


def _larger_part(found: Sequence[Gap]) -> str:
    notable = [gap for gap in found if gap.size > gap.floor]
    if not notable:
        return (
            "There is no gap to explain. The MLE, the MAP and the posterior mean differ only by negligible "
            "steps or by Monte Carlo error (the largest step is {found[0].size:.2f} sd)."
        )
    by_prior = sum(abs(gap.pull) > abs(gap.averaging) for gap in notable)
    if all(abs(gap.pull) < NEGLIGIBLE for gap in found):
        return (
            "The gap arises because the posterior's mean is not at its mode. The prior moves each mode by less "
            f"than {NEGLIGIBLE} sd."
        )
    if all(abs(gap.total) < max(gap.floor, gap.size / 2) for gap in notable):
        return "The prior pulls the mode away from the MLE, but the shift from mode to mean largely cancels that."
    if by_prior in (0, len(notable)):
        size = "larger" if by_prior else "smaller"
        return (
            f"Wherever there is a gap, the prior's pull is {size} than the shift from the posterior's mode to its mean."
        )
    return (
        f"Of the {len(notable):,} parameters with a gap to explain, the prior's pull is the larger part for "
        f"{by_prior:,}, and the shift from the posterior's mode to its mean is the larger for "
        f"{len(notable) - by_prior:,}."
    )
