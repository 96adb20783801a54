"""Which interval to quote, and why. This is the one place where that is decided.

The questions come in order of how much they spoil: is there an answer at all, do a few rows decide it, does the model
hold, and only then whether the two schools agree. docs/advice.md has them as a table.
"""

from collections.abc import Sequence
from typing import NamedTuple

from reports.analysis import gap
from reports.analysis.influence import Influence
from reports.analysis.verdict import compared_rows
from reports.checks.verdicts import Check
from reports.core.numbers import count, show
from reports.core.results import Advice, ParameterRow, Result
from reports.core.wording import listed

EXACT = {"t", "chi-square", "gamma"}  # intervals whose coverage holds at every sample size, if the model is right
FEW_ROWS = 10  # for each free parameter
FEW_CLUSTERS = 10


class Evidence(NamedTuple):
    """What is known of the model, beyond what a result records."""

    failed: Sequence[Check] = ()  # the gravest first
    doubt: str | None = None  # a clause: why the usual standard errors look too small, though no check failed
    influence: Influence | None = None
    stand_in: str | None = None  # a sentence on another model that has robust intervals


def advice_of(result: Result) -> Advice:
    """The result's advice or, if it was saved without any, what can be advised from the result alone."""
    return result.advice or advise(result, Evidence())


def advise(result: Result, evidence: Evidence) -> Advice:
    """The advice of the first rule that applies."""
    return (
        _if_no_answer(result)
        or _if_rows_decide(result, evidence)
        or _if_the_model_is_wrong(result, evidence)
        or _if_no_mle(result)
        or _if_no_posterior(result)
        or _if_the_posterior_is_elsewhere(result)
        or (_if_they_agree(result) if result.verdict == "agree" else _if_they_differ(result))
    )


def _if_no_answer(result: Result) -> Advice | None:
    solver = result.frequentist
    if result.has_finding("perfect-fit"):
        reason = "Check that the response was not computed from the predictors."
        return Advice("neither", f"{reason} If that is intended, the coefficients are exact and need no interval.")
    if solver.exists and not solver.converged and (solver.searches or solver.solver == "newton"):
        remedy = " Try fewer components." if solver.searches else ""
        return Advice("neither", f"The solver did not converge, so its estimates cannot be trusted.{remedy}")
    return None


def _if_rows_decide(result: Result, evidence: Evidence) -> Advice | None:
    """A robust interval allows for such rows only if it holds the estimate without them."""
    influence = evidence.influence
    if influence is None:
        return None
    check = f"Check {influence.named_rows} first: the answer changes without {influence.pronoun}."
    if influence.missing_code is not None:
        return Advice("neither", f"{check} {influence.missing_code:g} looks like a code for a missing value.")
    if influence.has_total:
        return Advice("neither", f"{check} A row looks like a total of the others.")
    robust = _with_robust_intervals(result)
    if robust and all(_holds_the_estimate_without(row) for row in robust):
        allowed = "If the data are right, the robust intervals allow for that, and the usual ones do not."
        return Advice("robust", " ".join([check, allowed, *_about_robust(result, evidence)]))
    sentences = [check, f"If the data are right, report the fit both with and without {influence.pronoun}."]
    if robust and (result.misfit or result.request.cluster):
        sentences.append("Use the robust intervals in both.")
    elif result.misfit:
        sentences.append("If the model still does not fit, its intervals are only rough.")
        sentences.append(evidence.stand_in or "Then transform the data, or change the model.")
    return Advice("neither", " ".join(sentences))


def _holds_the_estimate_without(row: ParameterRow) -> bool:
    if row.mle_without is None or row.robust_low is None or row.robust_high is None:
        return False
    return row.robust_low <= row.mle_without <= row.robust_high


def _with_robust_intervals(result: Result) -> list[ParameterRow]:
    return [row for row in result.parameters if row.robust_se is not None]


def _if_the_model_is_wrong(result: Result, evidence: Evidence) -> Advice | None:
    only_shape = bool(evidence.failed) and evidence.failed[0].undermines == "shape"
    if result.request.cluster:
        fault = f"The usual intervals take the rows as independent, but they are clustered by {result.request.cluster}."
    elif only_shape:
        fault = "The usual intervals assume a shape of distribution that these data do not have."
    elif result.misfit:
        fault = "The usual intervals assume that the model is right, but it does not fit."
    elif evidence.doubt:
        fault = f"No check failed outright, but {evidence.doubt}."
    else:
        return None
    if _with_robust_intervals(result):
        return Advice("robust", " ".join([fault, *_about_robust(result, evidence)]))
    if result.request.cluster:
        return Advice("neither", f"{fault} No robust interval exists here; drop terms, or add clusters.")
    if only_shape:
        consequence = (
            "Intervals for spreads are wrong. Intervals for means are roughly right, but only in a large sample."
        )
    else:
        consequence = "Take the estimates as a rough description."
    return Advice("neither", f"{fault} {consequence} {evidence.stand_in or 'Transform the data, or change the model.'}")


def _about_robust(result: Result, evidence: Evidence) -> list[str]:
    """How the robust intervals differ from the usual ones, and what they do not mend."""
    rows = _with_robust_intervals(result)
    widest = max(rows, key=lambda row: (row.robust_se or 0) / (row.se or float("inf")))
    sentences = []
    if widest.robust_se and widest.se and widest.robust_se > 1.1 * widest.se:
        times = widest.robust_se / widest.se
        sentences.append(f"For {widest.name} the robust standard error is {times:.1f} times the usual one.")
    elif any(row.robust_se and row.se and row.robust_se < 0.7 * row.se for row in rows):
        sentences.append("The robust standard errors do not rely on the model, and some are much smaller.")
    else:
        sentences.append("The robust standard errors do not rely on the model, and are not much larger.")
    if changed := [row.name for row in rows if _loses_its_sign(row)]:
        sentences.append(f"The robust interval includes zero for {listed(changed, 2)}, where the usual one does not.")
    if changed := [row.name for row in rows if _gains_a_sign(row)]:
        sentences.append(f"The robust interval excludes zero for {listed(changed, 2)}, where the usual one does not.")
    if any(check.undermines in ("mean", "model") for check in evidence.failed):
        sentences.append(
            "The coefficients describe only the best that this formula can do, so try to improve the formula too."
        )
    if result.robust and result.robust.clusters and result.robust.clusters < FEW_CLUSTERS:
        sentences.append(f"With {result.robust.clusters} clusters, the Bayesian bootstrap's interval is too short.")
    if others := [row.name for row in result.parameters if row.robust_se is None]:
        sentences.append(f"There is no robust interval for {listed(others, 2)}.")
    return sentences


def _loses_its_sign(row: ParameterRow) -> bool:
    if row.ci_low is None or row.ci_high is None or row.robust_low is None or row.robust_high is None:
        return False
    return (row.ci_low > 0 or row.ci_high < 0) and row.robust_low < 0 < row.robust_high


def _gains_a_sign(row: ParameterRow) -> bool:
    if row.ci_low is None or row.ci_high is None or row.robust_low is None or row.robust_high is None:
        return False
    return (row.robust_low > 0 or row.robust_high < 0) and row.ci_low < 0 < row.ci_high


def _if_no_mle(result: Result) -> Advice | None:
    if result.frequentist.exists:
        return None
    if any(row.firth is not None for row in result.parameters):
        reason = "Firth's method gives finite estimates, and the confidence intervals in the table belong to them."
        if result.verdict == "no-mle":
            reason += " The credible intervals depend on the prior, so quote them only with a prior you would defend."
        return Advice("firth", reason)
    if result.verdict == "no-mle":
        reason = "Only the posterior has an answer. State the prior too, because it decides what the data leave open."
        return Advice("credible", f"{reason} {_several_peaks(result)}".strip())
    remedy = ", or fit again without --only mle" if result.verdict is None else ""
    return Advice("neither", f"Neither side has an answer to quote. Simplify the model or add rows{remedy}.")


def _if_no_posterior(result: Result) -> Advice | None:
    if result.verdict in ("agree", "differ"):
        return None
    methods = {row.ci_method for row in result.parameters} - {None}
    if not methods:
        return Advice(
            "neither", "The estimates have no confidence intervals, and there is no posterior to use instead."
        )
    if result.verdict == "unreliable" and result.frequentist.searches and result.has_finding("boundary"):
        reason = "The MLE lies on the edge of its range, where its intervals fail, and the posterior did not converge."
        return Advice("neither", f"{reason} Try fewer components.")
    if methods <= EXACT:
        trust = "are exact"
    else:
        trust = f"rest {'in part ' if methods & EXACT else ''}on a large-sample approximation"
    reason = f"If the model suits the data, the intervals {trust}."
    if result.verdict == "unreliable":
        reason += " The posterior did not converge: do not quote it, or ask for more --draws."
    if result.verdict == "no-posterior":
        reason += " Proper priors would give a posterior."
    return Advice("confidence", reason)


def _if_the_posterior_is_elsewhere(result: Result) -> Advice | None:
    if result.has_finding("different-optima"):
        reason = "The two fits group the rows differently, and each one's intervals ignore the other grouping."
        return Advice("both", f"{reason} Report both, or try another number of components.")
    if result.has_finding("boundary") and not result.request.prior:
        reason = "The MLE lies on the edge of its range, where it is overconfident and the usual approximations fail."
        return Advice("credible", f"{reason} State the prior too. {_several_peaks(result)}".strip())
    return None


def _several_peaks(result: Result) -> str:
    peaked = [row for row in result.parameters if gap.has_several_peaks(row)]
    if not peaked:
        return ""
    row = max(peaked, key=gap.excess)
    low, high = show(row.peak_low, row.sd), show(row.peak_high, row.sd)
    return f"The posterior of {row.name} has more than one peak (near {low} and {high}), so do not quote its mean."


def _if_they_agree(result: Result) -> Advice:
    if not compared_rows(result):
        return Advice("credible", "Only the posterior says how uncertain the estimates are.")
    sentences = ["No check of the model failed. Both fits assume that the rows are independent, which is not checked."]
    if alone := sum(row.ci_low is None and bool(row.sd) and row.r_hat is not None for row in result.parameters):
        sentences.append(f"Only the posterior gives an interval for {count(alone, 'parameter')}.")
    return Advice("either", " ".join([*sentences, _several_peaks(result)]).strip())


def _if_they_differ(result: Result) -> Advice:
    request = result.request
    worst = compared_rows(result)[0]
    cause = gap.main_cause(worst)
    if peaked := _several_peaks(result):
        if worst.ci_method in EXACT:
            return Advice("confidence", f"They are exact for this model. {peaked}")
        return Advice("neither", f"{peaked} No one interval sums it up: show the posterior's density instead.")
    if cause == "prior" and (request.prior or request.smoothing != 1):
        reason = "The confidence interval uses these data alone, and the credible interval adds your prior."
        return Advice("both", f"{reason} Lead with the posterior only if you would defend that prior.")
    if gap.is_set_by_pseudo_counts(worst):
        reason = "There are so few rows that the prior's pseudo-counts largely decide the credible intervals."
        return Advice("confidence", f"{reason} Merge rare levels, or lower --smoothing.")
    if worst.ci_method in EXACT:
        return Advice(
            "confidence", "They are exact for this model. Prefer the posterior only if you believe its prior."
        )
    if cause == "prior":
        reason = "These data are too weak to outweigh the default prior. With such weak data, the confidence interval"
        return Advice("both", f"{reason} is only a rough approximation. State the prior too.")
    if cause == "averaging" and request.priors == "flat" and (worst.prior == "Flat" or not request.prior):
        firth = ", with Firth's estimate" if worst.firth is not None else ""
        reason = "With a flat prior, nothing limits the posterior's long tail."
        return Advice("confidence", f"{reason} Use the confidence intervals{firth}, or fit again with a proper prior.")
    if result.sample_size < FEW_ROWS * result.frequentist.free_parameters:
        return Advice(
            "both",
            "With so few rows for each parameter, either interval may mislead. A coverage study can show which is "
            "better.",
        )
    reason = "The confidence intervals rest on a large-sample approximation, which a coverage study can test."
    return Advice("credible", f"{reason} State the prior with the posterior.")
