"""Do the two answers agree? The rule, and the findings that come from the Bayesian side."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from reports.core.wording import listed
from reports.inputs import Rows
from reports.models.adapter import Estimate, Finding

if TYPE_CHECKING:
    from ppl_models.inference import Posterior

type Row = Mapping[str, Any]  # one of result.json's "parameters"

TOLERANCE = 0.5  # posterior standard deviations, between the two intervals' ends
ERRORS_ALLOWED = 3  # Monte Carlo standard errors of an end, on top of that


def interval_gap(row: Row) -> tuple[float, float] | None:
    """At the end that is worse: the distance between the intervals, and the most that counts as agreement.

    Both are in posterior standard deviations. None if the parameter lacks an interval.
    """
    if None in (row["ci_low"], row["ci_high"], row["cri_low"], row["cri_high"]) or not row["sd"]:
        return None
    ends = [
        (
            abs(row[f"ci_{end}"] - row[f"cri_{end}"]) / row["sd"],
            TOLERANCE + ERRORS_ALLOWED * row[f"mcse_{end}"] / row["sd"],
        )
        for end in ("low", "high")
    ]
    return max(ends, key=lambda end: end[0] - end[1])


def differs(row: Row) -> bool:
    gap = interval_gap(row)
    return gap is not None and gap[0] > gap[1]


def decide(estimate: Estimate, findings: Sequence[Finding], rows: Sequence[Row]) -> str:
    if rows[0]["mean"] is None:
        return "no-posterior"
    if any(finding.code == "unconverged" for finding in findings):
        return "unreliable"
    if not estimate.exists:
        return "no-mle"
    return "differ" if any(map(differs, rows)) else "agree"


def dropped_findings(rows: Rows) -> list[Finding]:
    if not rows.dropped:
        return []
    causes = ", ".join(f"{name!r}: {count:,}" for name, count in rows.dropped.items())
    message = f"Both sides use {len(rows):,} of the {rows.read:,} rows; the others have missing values ({causes})."
    return [Finding("rows-dropped", message)]


def posterior_findings(posterior: "Posterior", rows: Sequence[Row], priors_are_proper: bool) -> list[Finding]:
    from reports.analysis.sensitivity import THRESHOLD

    findings = []
    if posterior.improper:
        message = f"The posterior is improper, because {posterior.improper}. It was not sampled."
        findings.append(Finding("improper-posterior", message))
    elif posterior.map is None:
        findings.append(Finding("no-map", "The posterior density has no maximum that could be verified, so no MAP."))
    if posterior.sample and (problems := posterior.sample.diagnostics.problems):
        tries = len(posterior.sample.attempts) + 1
        findings.append(Finding("unconverged", f"After {tries} attempts at sampling, {' and '.join(problems)}."))
    if posterior.sample and posterior.other_modes:
        message = (
            f"The posterior has at least {len(posterior.other_modes) + 1} distinct modes; the next is lower by "
            f"{posterior.other_modes[0]:.3g} in log density. The draws began at the highest, and may stay there."
        )
        findings.append(Finding("several-modes", message))
    sensitive = [row for row in rows if (row.get("prior_sensitivity") or 0) > THRESHOLD]
    if sensitive and priors_are_proper:
        names = [row["name"] for row in sorted(sensitive, key=lambda row: -row["prior_sensitivity"])]
        message = f"Strengthening or weakening the prior moves the posterior of {listed(names)}."
        findings.append(Finding("prior-sensitive", message))
    return findings
