"""The verdict in a few plain sentences: does each answer exist, did it converge, do they agree, which to quote."""

from reports.analysis import gap
from reports.analysis.misfit import ModelChecks
from reports.analysis.verdict import differs, interval_gap
from reports.core.numbers import count, percent, show
from reports.core.results import ParameterRow, Result, Verdict

EXACT = {"t", "chi-square", "gamma"}  # intervals whose coverage holds at every sample size, if the model is right
FEW_ROWS = 10  # for each free parameter
NO_MAXIMUM = {
    "separation": "the predictors separate the two outcomes",
    "singular-covariance": "a variance or covariance is singular",
    "collapsed-component": "a component collapses onto a few rows",
    "unidentified": "many values of the parameters fit equally well",
}
CAUSES = {
    "prior": "mainly because the prior pulls the estimate",
    "averaging": "more from averaging over a skewed posterior than from the prior's pull",
    "peaks": "more from averaging over separate peaks than from the prior's pull",
    "shape": "mainly because the intervals differ in width or lean",
}


def headline(result: Result) -> list[str]:
    writers = {
        "agree": _agree,
        "differ": _differ,
        "no-mle": _no_mle,
        "no-posterior": _no_posterior,
        "unreliable": _unreliable,
        None: _only_mle,
    }
    return writers[result.verdict](result)


def misfit_statement(checks: ModelChecks, verdict: Verdict | None) -> str | None:
    """That the model does not fit, and its first symptoms; None if no check failed."""
    if not checks.failed:
        return None
    first = "Both schools agree, on a model that does not fit." if verdict == "agree" else "The model does not fit."
    symptoms = "; ".join(f"{check.subject} {check.symptom}" for check in checks.failed[:2])
    return f"{first} Compared with data simulated from it, {symptoms}."


def _compared(result: Result) -> list[ParameterRow]:
    """The parameters that have both intervals, the worst first."""
    return sorted((row for row in result.parameters if interval_gap(row)), key=gap.excess, reverse=True)


def _both_exist(result: Result) -> str:
    solver = result.frequentist
    if solver.converged:
        return "Both fits converged"
    return f"Both answers exist ({solver.solver} stopped short, so Newton's optimum is compared)"


def _agree(result: Result) -> list[str]:
    compared = _compared(result)
    level = percent(result.request.level)
    if not compared:
        return [
            f"{_both_exist(result)}, but no parameter has both intervals, so there is nothing to disagree about.",
            "Quote the posterior for a statement of uncertainty.",
        ]
    alone = sum(row.ci_low is None and bool(row.sd) and row.r_hat is not None for row in result.parameters)
    first = f"{_both_exist(result)}, and their {level} intervals agree"
    first += f", though it is a close call for {compared[0].name}." if gap.is_close_call(compared[0]) else "."
    advice = "If the model suits the data, quote either"
    advice += f"; only the posterior gives an interval for {count(alone, 'parameter')}." if alone else "."
    if peaked := _several_peaks(result):
        advice += f" {peaked} Do not quote that mean."
    return [first, *_changed(result), advice]


def _several_peaks(result: Result) -> str:
    peaked = [row for row in result.parameters if gap.has_several_peaks(row)]
    if not peaked:
        return ""
    row = max(peaked, key=gap.excess)
    low, high = show(row.peak_low, row.sd), show(row.peak_high, row.sd)
    return f"The posterior of {row.name} has more than one peak (near {low} and {high}), which its mean blurs."


def _changed(result: Result) -> list[str]:
    names = [name for names in gap.changed_conclusions(result).values() for name in names]
    more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
    return [f"Even so, for {names[0]}{more} one interval excludes zero and the other does not."] if names else []


def _differ(result: Result) -> list[str]:
    compared = _compared(result)
    level = percent(result.request.level)
    worst = compared[0]
    apart = sum(map(differs, compared))
    distance, limit = interval_gap(worst) or (0, 0)
    cause = gap.main_cause(worst)
    why = CAUSES["peaks" if cause == "averaging" and gap.has_several_peaks(worst) else cause]
    which = f" for {apart:,} of the {len(compared):,} parameters compared" if apart < len(compared) else ""
    if cause == "shape" and result.has_finding("prior-sensitive"):
        why += ", and the prior has a say in that"
    close = ", though it is a close call" if gap.is_close_call(worst) else ""
    return [
        f"{_both_exist(result)}, but their {level} intervals differ{which}{close}.",
        f"For {worst.name} the ends are {distance:.2f} posterior standard deviations apart ({limit:.2f} would "
        f"count as agreement), {why}.",
        _which_to_quote(result, worst, cause),
    ]


def _which_to_quote(result: Result, worst: ParameterRow, cause: str) -> str:
    request = result.request
    if peaked := _several_peaks(result):
        overlap = "The components overlap, so" if request.components else "So"
        return (
            f"{peaked} {overlap} neither that mean nor one interval sums it up: show the posterior's density instead."
        )
    if cause == "prior" and (request.prior or request.smoothing != 1):
        return "Quote the posterior if you would defend your prior, and otherwise the confidence interval."
    if worst.ci_method in EXACT:
        return "Quote the confidence interval, which is exact for this model, unless the prior is one you believe."
    if cause == "prior":
        return (
            "These data do not outweigh the prior, so quote the confidence interval for what they say alone, "
            "or the posterior together with its prior."
        )
    if cause == "averaging" and request.priors == "flat" and (worst.prior == "Flat" or not request.prior):
        firth = " with Firth's estimate" if worst.firth is not None else ""
        return (
            f"A flat prior does nothing to hold that averaging back, so quote the confidence interval{firth}, "
            "or fit again with a proper prior."
        )
    if result.rows.observations < FEW_ROWS * result.frequentist.free_parameters:
        return "With so few rows for each parameter either may mislead, so quote both, or let a coverage study choose."
    return (
        "Quote the posterior together with its prior: the confidence interval rests on a large-sample approximation, "
        "which a coverage study can test at this size."
    )


def _missing_mle(result: Result) -> str:
    reasons = [reason for code, reason in NO_MAXIMUM.items() if result.has_finding(code)]
    unique = "unique " if result.has_finding("unidentified") else ""
    return f"There is no {unique}maximum-likelihood estimate" + (f", because {reasons[0]}." if reasons else ".")


def _without_posterior(result: Result) -> str:
    """What the frequentist side alone can offer when it has no maximum."""
    if result.has_finding("separation"):
        return "Quote Firth's estimates and intervals, which are finite"
    return "Simplify the model or add rows"


def _no_mle(result: Result) -> list[str]:
    firth = ", or Firth's penalised estimates" if result.has_finding("separation") else ""
    return [
        _missing_mle(result),
        "The posterior exists and converged, but where the data set no limit it is the prior that sets one.",
        f"Quote the posterior together with its prior{firth}. {_several_peaks(result)}".strip(),
    ]


def _perfect() -> list[str]:
    return [
        "The predictors give the response exactly, so sigma is 0 and there is no uncertainty to estimate.",
        "Check that the response was not computed from the predictors; if that is intended, quote the coefficients.",
    ]


def _no_posterior(result: Result) -> list[str]:
    if result.has_finding("perfect-fit"):
        first, advice = _perfect()
        return [first, "There is no posterior to sample.", advice]
    improper = "The posterior is improper under these priors, so it was not sampled."
    remedy = "proper priors would give a posterior."
    if not result.frequentist.exists:
        return [_missing_mle(result), improper, f"{_without_posterior(result)}; {remedy}"]
    if not result.frequentist.converged:
        return [improper, _stopped_short(result)]
    return [improper, f"The maximum-likelihood estimate exists, so quote that; {remedy}"]


def _stopped_short(result: Result) -> str:
    solver = result.frequentist
    if solver.distance is not None and solver.solver != "newton":
        return f"The {solver.solver} solver stopped short of the maximum, so the table gives Newton's optimum."
    return f"The solver had not converged after {count(solver.iterations, 'iteration')}: do not quote its estimates."


def _unreliable(result: Result) -> list[str]:
    failures = [finding.message for finding in result.findings if finding.code == "unconverged"]
    solver = result.frequentist
    first = "The two answers cannot be compared, because a computation did not converge."
    if not solver.exists:
        return [f"{_missing_mle(result)[:-1]}, and the sampler did not converge.", failures[-1], "Quote neither."]
    if solver.searches and not solver.converged:
        return [first, " ".join(failures), "Do not quote an unconverged fit; try fewer components."]
    return [first, failures[-1], "Quote only the maximum-likelihood answer, or ask for more --draws."]


def _only_mle(result: Result) -> list[str]:
    alone = "No posterior was asked for, so there is nothing to compare."
    if result.has_finding("perfect-fit"):
        return _perfect()
    if not result.frequentist.exists:
        return [_missing_mle(result), alone, f"{_without_posterior(result)}, or fit again without --only mle."]
    if not result.frequentist.converged:
        return [_stopped_short(result), alone]
    methods = {row.ci_method for row in result.parameters} - {None}
    if not methods:
        return ["The maximum-likelihood estimate exists.", alone]
    if methods <= EXACT:
        trust = "are exact"
    else:
        trust = f"rest {'in part ' if methods & EXACT else ''}on a large-sample approximation"
    level = percent(result.request.level)
    return [
        f"The maximum-likelihood estimate exists; if the model suits the data, its {level} intervals {trust}.",
        alone,
    ]
