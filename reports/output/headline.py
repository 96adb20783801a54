"""The verdict in a few plain sentences: does each answer exist, do they agree, and what would surprise the reader.

Which interval to quote is not decided here: see `reports.analysis.advice`.
"""

from typing import NamedTuple

from reports.analysis import gap
from reports.analysis.advice import advice_of
from reports.analysis.verdict import compared_rows, differs, interval_gap
from reports.core.numbers import count, interval, percent, scale_of, show
from reports.core.results import ParameterRow, Quote, Result

NO_MAXIMUM = {
    "separation": "the predictors separate the rows: they pick out some in which an outcome never occurs",
    "singular-covariance": "a variance or covariance is singular",
    "collapsed-component": "a component collapses onto a few rows",
    "unidentified": "many values of the parameters fit equally well",
}
CAUSES = {
    "prior": "mainly because the prior pulls the estimate",
    "averaging": "mainly because the posterior is skewed, and less because of the prior's pull",
    "peaks": "mainly because the posterior has separate peaks, and less because of the prior's pull",
    "shape": "mainly because the intervals differ in width or in symmetry",
}
INSTRUCTIONS: dict[Quote, str] = {
    "either": "quote either interval",
    "confidence": "quote the confidence intervals",
    "credible": "quote the credible intervals",
    "firth": "quote Firth's estimates and intervals",
    "robust": "quote the robust intervals",
    "both": "quote both intervals",
    "neither": "quote neither interval",
}
IN_HEADLINE = ("different-optima", "tests-conflict")  # findings that the headline gives in full


class Counsel(NamedTuple):
    """The advice, as every output words it."""

    quote: Quote
    instruction: str
    reason: str


def counsel(result: Result) -> Counsel:
    advice = advice_of(result)
    return Counsel(advice.quote, INSTRUCTIONS[advice.quote], advice.reason)


def headline(result: Result) -> list[str]:
    writers = {
        "agree": _agree,
        "differ": _differ,
        "no-mle": _no_mle,
        "no-posterior": _no_posterior,
        "unreliable": _unreliable,
        None: _only_mle,
    }
    surprises = [finding.message for finding in result.findings if finding.code in IN_HEADLINE]
    return [*writers[result.verdict](result), *surprises, *_outside_its_interval(result)]


def _both_exist(result: Result) -> str:
    solver = result.frequentist
    if solver.converged:
        return "Both fits converged"
    return (
        f"Both answers exist ({solver.solver} stopped short of the maximum, so the one that Newton's method found "
        "is used)"
    )


def _agree(result: Result) -> list[str]:
    compared = compared_rows(result)
    if not compared:
        return [f"{_both_exist(result)}, but no parameter has both intervals, so there is nothing to disagree about."]
    first = f"{_both_exist(result)}, and their {percent(result.request.level)} intervals agree"
    first += f", though it is a close call for {compared[0].name}." if gap.is_close_call(compared[0]) else "."
    return [first, *_changed(result), *_shared_fault(result)]


def _shared_fault(result: Result) -> list[str]:
    """Agreement is no comfort if both sides make the same mistake."""
    faults = []
    if result.request.cluster:
        faults.append("both ignore the clusters")
    elif result.misfit:
        faults.append("both rest on a model that does not fit")
    if rows := result.influential_rows:
        faults.append(f"both depend heavily on {'one row' if len(rows) == 1 else 'a few rows'}")
    return [f"But {', and '.join(faults)}."] if faults else []


def _changed(result: Result) -> list[str]:
    names = [name for names in gap.changed_conclusions(result).values() for name in names]
    more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
    return [f"Even so, for {names[0]}{more} one interval excludes zero and the other does not."] if names else []


def _differ(result: Result) -> list[str]:
    compared = compared_rows(result)
    worst = compared[0]
    apart = sum(map(differs, compared))
    which = f" for {apart:,} of the {len(compared):,} parameters compared" if apart < len(compared) else ""
    close = ", though it is a close call" if gap.is_close_call(worst) else ""
    first = f"{_both_exist(result)}, but their {percent(result.request.level)} intervals differ{which}{close}"
    if result.has_finding("different-optima"):
        return [f"{first}, because they are at different peaks of the likelihood."]
    distance, limit = interval_gap(worst) or (0, 0)
    cause = gap.main_cause(worst)
    why = CAUSES["peaks" if cause == "averaging" and gap.has_several_peaks(worst) else cause]
    if gap.is_set_by_pseudo_counts(worst):
        why = "because the prior's pseudo-counts pull the posterior"
    elif cause == "shape" and result.has_finding("prior-sensitive"):
        why += ", which is partly due to the prior"
    return [
        f"{first}.",
        f"For {worst.name} their endpoints differ by {distance:.2f} posterior standard deviations, and up to "
        f"{limit:.2f} would count as agreement. That is {why}.",
    ]


def _outside_its_interval(result: Result) -> list[str]:
    """A sentence on the first MLE that its own confidence interval excludes, if there is one."""
    row = next(filter(_is_outside, result.parameters), None)
    if row is None:
        return []
    scale = scale_of(row)
    ends = interval(row.ci_low, row.ci_high, scale)
    where = f"The MLE of {row.name}, {show(row.mle, scale)}, lies outside its own confidence interval, {ends}."
    if row.ci_method == "chi-square":
        why = (
            f"It is too small, because it divides by all {result.rows.observations:,} observations and ignores "
            "the degrees of freedom used to fit the means. The interval allows for that."
        )
    else:
        why = "With so little data for each parameter it is biased, and the interval allows for that."
    return [f"{where} {why} Do not quote that MLE."]


def _is_outside(row: ParameterRow) -> bool:
    if row.mle is None or row.ci_low is None or row.ci_high is None:
        return False
    rounding = 1e-6 * (row.ci_high - row.ci_low) + 1e-12 * abs(row.mle)
    return not row.ci_low - rounding <= row.mle <= row.ci_high + rounding


def _missing_mle(result: Result) -> str:
    reasons = [reason for code, reason in NO_MAXIMUM.items() if result.has_finding(code)]
    unique = "unique " if result.has_finding("unidentified") else ""
    return f"There is no {unique}maximum-likelihood estimate" + (f", because {reasons[0]}." if reasons else ".")


def _no_mle(result: Result) -> list[str]:
    return [
        _missing_mle(result),
        "The posterior exists and converged. But where the data put no limit on a parameter, its limit comes "
        "from the prior alone.",
    ]


def _perfect_fit() -> str:
    return "The predictors give the response exactly, so sigma is 0 and there is no uncertainty to estimate."


def _no_posterior(result: Result) -> list[str]:
    if result.has_finding("perfect-fit"):
        return [_perfect_fit(), "There is no posterior to sample."]
    return [_about_the_mle(result), "The posterior is improper under these priors, so it was not sampled."]


def _about_the_mle(result: Result) -> str:
    solver = result.frequentist
    if not solver.exists:
        return _missing_mle(result)
    if solver.converged:
        return "The maximum-likelihood estimate exists."
    if solver.distance is not None and solver.solver != "newton":
        return (
            f"The {solver.solver} solver stopped short of the maximum, so the table gives the one that Newton's "
            "method found."
        )
    return f"The solver had not converged after {count(solver.iterations, 'iteration')}."


def _unreliable(result: Result) -> list[str]:
    failures = [finding.message for finding in result.findings if finding.code == "unconverged"]
    if not result.frequentist.exists:
        return [f"{_missing_mle(result)[:-1]}, and the sampler did not converge.", *failures]
    return ["The two answers cannot be compared, because a computation did not converge.", *failures]


def _only_mle(result: Result) -> list[str]:
    if result.has_finding("perfect-fit"):
        return [_perfect_fit()]
    return [_about_the_mle(result), "No posterior was asked for, so there is nothing to compare."]
