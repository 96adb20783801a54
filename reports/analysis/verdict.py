"""Do the two answers agree? They do if, for every parameter, the two intervals end in about the same places."""

from collections.abc import Sequence
from typing import NamedTuple

from reports.core.results import Finding, ParameterRow, Result, Verdict

TOLERANCE = 0.5  # posterior standard deviations, between the two intervals' ends
ERRORS_ALLOWED = 3  # Monte Carlo standard errors of an end, on top of that


class IntervalGap(NamedTuple):
    """At one end of the two intervals, in posterior standard deviations."""

    distance: float
    limit: float  # the largest distance that counts as agreement

    @property
    def excess(self) -> float:
        return self.distance - self.limit


def interval_gap(row: ParameterRow) -> IntervalGap | None:
    """The gap at the end where the intervals agree less; None if the parameter lacks an interval."""
    gaps = []
    for confidence, credible, error in (
        (row.ci_low, row.cri_low, row.mcse_low),
        (row.ci_high, row.cri_high, row.mcse_high),
    ):
        if confidence is None or credible is None or not row.sd:
            return None
        gaps.append(
            IntervalGap(abs(confidence - credible) / row.sd, TOLERANCE + ERRORS_ALLOWED * (error or 0) / row.sd)
        )
    return max(gaps, key=lambda gap: gap.excess)


def differs(row: ParameterRow) -> bool:
    gap = interval_gap(row)
    return gap is not None and gap.excess > 0


def compared_rows(result: Result) -> list[ParameterRow]:
    """The parameters that have both intervals, the worst first."""
    gaps = [(gap.excess, row) for row in result.parameters if (gap := interval_gap(row))]
    return [row for _, row in sorted(gaps, key=lambda pair: -pair[0])]


def compare_intervals(rows: Sequence[ParameterRow]) -> Verdict:
    return "differ" if any(map(differs, rows)) else "agree"


def decide(mle_exists: bool, findings: Sequence[Finding], rows: Sequence[ParameterRow]) -> Verdict:
    if rows[0].mean is None:
        return "no-posterior"
    if any(finding.code == "unconverged" for finding in findings):
        return "unreliable"
    if not mle_exists:
        return "no-mle"
    return compare_intervals(rows)
