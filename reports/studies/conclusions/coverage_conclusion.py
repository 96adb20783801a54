"""The conclusion of a coverage study: which school to prefer at the user's size, and why."""

import math
from collections.abc import Sequence

from reports.core.results import ALTERNATIVE_LABELS, Alternative
from reports.studies.conclusions.coverage_summary import seldom_fails
from reports.studies.monte_carlo import margin_of_difference
from reports.studies.records.coverage_records import MeanGap, MethodSummary

# The methods that have intervals, and what a sentence calls those.
INTERVALS = {
    "mle": "The MLE's intervals",
    "reported": "The confidence intervals that a fit reports, with or without an MLE,",
    "robust": "The coefficients' robust intervals",
    "posterior": "The credible intervals",
    "wald": "Wald's intervals",
}
NOTABLE_RATIO = 1.05  # of two RMSEs
LARGEST_USEFUL_MCSE = 0.02  # of a coverage; above it, finding no fault says little


def conclusion(
    summaries: list[MethodSummary],
    gaps: list[MeanGap],
    n: int,
    level: float,
    fallback: Alternative | None,
    coefficients: Sequence[MethodSummary] = (),
) -> list[str]:
    """Return the advice for size n, then the evidence at that size, then what differs at other sizes.

    `fallback` is the estimator that a fit reports when there is no MLE, if the model has one. `coefficients` sums up
    the coefficients alone, if their robust intervals were measured; the advice is then about them.
    """
    by_method = {row.method: row for row in summaries if row.n == n}
    if at_size := {row.method: row for row in coefficients if row.n == n}:
        advice = _robust_advice(at_size) or f"for the coefficients, {_advice(at_size, level, fallback)}"
        judged = [method for method in at_size if method != "wald"]
        if any((by_method[method].short or 0) > (at_size[method].short or 0) for method in judged):
            advice += " The other parameters' intervals cover too seldom, and there are no robust ones for them."
    else:
        advice = _advice(by_method, level, fallback)
    sentences = [f"At n = {n:,}, {advice}"]
    for method in INTERVALS:
        if _worth_a_sentence(method, by_method):
            sentences.append(_describe_intervals(by_method[method], level))
    ratio = by_method["posterior"].rmse_ratio
    if ratio is not None:
        sentences.append(f"The posterior mean's RMSE is {ratio:.2f} times the MLE's (the median over the parameters).")
    sentences += _describe_other_sizes([row for row in summaries if row.n != n])
    return sentences + _describe_gaps(gaps)


def _worth_a_sentence(method: str, by_method: dict[str, MethodSummary]) -> bool:
    if method == "reported":
        return method in by_method and by_method["mle"].failures > 0
    if method in ("wald", "robust"):
        return method in by_method and by_method[method].lowest is not None
    return True


def _robust_advice(by_method: dict[str, MethodSummary]) -> str | None:
    """Return what to quote if both usual intervals fall short, from one size's summaries of the coefficients alone."""
    robust, posterior = by_method["robust"], by_method["posterior"]
    usual = by_method.get("reported", by_method["mle"])
    if not (usual.short and posterior.short and seldom_fails(robust) and robust.mean_coverage is not None):
        return None
    figures = (
        f"cover {robust.mean_coverage:.1%} on average, where the usual confidence intervals cover "
        f"{usual.mean_coverage:.1%} and the credible ones {posterior.mean_coverage:.1%}."
    )
    if not robust.short:
        return f"quote the robust intervals for the coefficients: they {figures}"
    return f"no interval for the coefficients is reliable: even the robust ones fall short. They {figures}"


def _advice(by_method: dict[str, MethodSummary], level: float, fallback: Alternative | None) -> str:
    """Return which school to prefer. The frequentist one is judged by what a fit reports, with or without an MLE."""
    frequentist = by_method.get("reported", by_method["mle"])
    posterior = by_method["posterior"]
    if seldom_fails(by_method["mle"]) or not seldom_fails(frequentist):
        return _choice(frequentist, posterior, "MLE", level)
    reported = f"{ALTERNATIVE_LABELS[fallback]}'s method" if fallback else "the estimates that stay finite"
    choice = _choice(frequentist, posterior, "fallback", level)
    return f"the MLE is often missing, and a fit falls back on {reported}; {choice}"


def _choice(frequentist: MethodSummary, posterior: MethodSummary, frequentist_name: str, level: float) -> str:
    frequentist_fault = _fault(frequentist, frequentist_name)
    posterior_fault = _fault(posterior, "posterior")
    if frequentist_fault and posterior_fault:
        return "neither school is reliable: each has intervals that cover too seldom, or often has no answer."
    if frequentist_fault:
        return f"prefer the posterior: {frequentist_fault}."
    if posterior_fault:
        return f"prefer the {frequentist_name}: {posterior_fault}."
    mcse = math.sqrt(level * (1 - level) / frequentist.replicates)
    if mcse > LARGEST_USEFUL_MCSE:
        return f"there are too few replicates to choose a school: they measure coverage only to ±{mcse:.0%}."
    if posterior.rmse_ratio is None:
        return "both schools' intervals cover as promised."
    if posterior.rmse_ratio < 1 / NOTABLE_RATIO:
        return "both schools' intervals cover as promised, and the posterior mean is closer to the truth."
    if posterior.rmse_ratio > NOTABLE_RATIO:
        return "both schools' intervals cover as promised, and the MLE is closer to the truth."
    return "both schools' intervals cover as promised, and either will do."


def _fault(row: MethodSummary, name: str) -> str | None:
    if not seldom_fails(row):
        return f"the {name} often has no answer"
    if row.short:
        return f"the {name}'s intervals cover too seldom"
    return None


def _describe_intervals(row: MethodSummary, level: float) -> str:
    if row.lowest is None or row.lowest_trials is None:
        return _describe_failures(row)
    text = f"{INTERVALS[row.method]} cover {row.mean_coverage:.1%} on average"
    if row.short:
        hits = round(row.lowest * row.lowest_trials)
        text += (
            f", and fall short of {100 * level:.4g}% for {row.short} of the parameters; the lowest is "
            f"{row.lowest_for}, covered in {hits:,} of {row.lowest_trials:,} replicates"
        )
    if row.failures and row.method not in ("wald", "robust"):  # their failures are the MLE's
        return f"{text}. {_describe_failures(row)}"
    return f"{text}."


def _describe_failures(row: MethodSummary) -> str:
    lacking = {"posterior": "no converged posterior", "reported": "some parameter with no estimate"}
    count = f"{row.failures:,} of {row.replicates:,} replicates"
    return f"At n = {row.n:,}, {count} have {lacking.get(row.method, 'no MLE')}."


def _describe_other_sizes(summaries: list[MethodSummary]) -> list[str]:
    sentences = []
    for method, subject in INTERVALS.items():
        sizes = [f"{row.n:,}" for row in summaries if row.method == method and row.short]
        if sizes:
            sentences.append(f"{subject} fall short at n = {' and '.join(sizes)}.")
    for row in summaries:
        if row.method in ("mle", "posterior") and not seldom_fails(row):
            sentences.append(_describe_failures(row))
    return sentences


def _describe_gaps(gaps: list[MeanGap]) -> list[str]:
    """Return a sentence on the gap at the least and the greatest size, if two sizes have one."""
    known = [(row.n, row.gap, row.gap_mcse) for row in gaps if row.gap is not None]
    if len(known) < 2:
        return []
    first_n, first_gap, first_mcse = known[0]
    last_n, last_gap, last_mcse = known[-1]
    verb = "goes"
    noise = margin_of_difference(first_mcse, last_mcse)
    if noise is not None and abs(last_gap - first_gap) > noise:
        verb = "shrinks" if last_gap < first_gap else "grows"
    return [
        f"The gap between the MLE and the posterior mean {verb} from {first_gap:.2f} posterior standard deviations "
        f"at n = {first_n:,} to {last_gap:.2f} at n = {last_n:,}."
    ]
