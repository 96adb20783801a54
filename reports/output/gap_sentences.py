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
        "a maximum takes the fitted means as known and divides by n; an average allows for them, and for the long "
        "upper tail of a spread",
    ),
    "pseudo-counts": Explanation(
        "pseudo-counts", "the mean of a Dirichlet posterior has one more count in each cell than its mode"
    ),
    "boundary": Explanation(
        "a mode on the boundary", "the mode is at 0, and every other value that the data allow lies above it"
    ),
    "peaks": Explanation("more than one peak", "the mean blurs them, and is no summary of such a posterior"),
    "skew": Explanation("a skewed posterior", "the mean lies out along the longer tail"),
    "joint-skew": Explanation(
        "skew in the joint posterior",
        "this parameter's own draws do not lean that way, but the joint mode is not at their centre",
    ),
    "noise": Explanation("Monte Carlo error", ""),
}


def explain(gap: Gap, cause: AveragingCause) -> str:
    """One parameter's gap, as a sentence."""
    side = "above" if gap.total > 0 else "below"
    where = f"{abs(gap.total):.2f} sd {side}" if abs(gap.total) >= 0.005 else "at"
    pull = f"moves the mode by {gap.pull:+.2f} sd" if abs(gap.pull) >= 0.005 else "leaves the mode where it is"
    averaging = f"averaging moves the mean by {gap.averaging:+.2f}, through {AVERAGING[cause].name}"
    if cause == "noise":
        averaging = "averaging adds nothing beyond Monte Carlo error"
    return f"the posterior mean is {where} the MLE. The prior {pull}; {averaging}."


def overview(found: Sequence[Gap], unsplit: int) -> str:
    """Which part of the gap is the larger. `unsplit` parameters lack an MLE or a MAP, and are left out."""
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
