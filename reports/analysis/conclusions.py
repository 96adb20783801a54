"""From both fits to their result: the numbers, the findings and the verdict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from reports.analysis import component_choice, pseudo_counts, verdict
from reports.analysis.bayesian import Bayesian, with_half_the_pseudo_counts
from reports.analysis.ratios import ratio_rows
from reports.analysis.summary import parameter_rows
from reports.core.json_numbers import finite
from reports.core.numbers import count
from reports.core.parameters import Values, pooled
from reports.core.request import SavedRequest
from reports.core.results import FORMAT, BayesianSummary, Candidate, Finding, FrequentistSummary, Result, RowCounts
from reports.core.versions import versions
from reports.core.wording import listed
from reports.inputs import Rows
from reports.models.adapter import Adapter, information_criteria
from reports.models.fits import Estimate, Extras
from reports.models.origin import Origin

if TYPE_CHECKING:
    from ppl_models.problem import Problem


def conclude(
    model: Adapter,
    origin: Origin,
    estimate: Estimate,
    bayesian: Bayesian | None,
    problem: "Problem | None",
    candidates: Sequence[Candidate] = (),
) -> Result:
    """The result of both fits, but for the sensitivities. Without `bayesian` and its `problem`, it is of the MLE."""
    request, rows = model.request, origin.rows
    parameters = parameter_rows(model, estimate, bayesian)
    findings = [*_reading_findings(rows), *_dropped_findings(rows), *_gap_findings(rows), *estimate.findings]
    extras, on_pseudo_counts = _extras(model, estimate, pooled(bayesian.draws) if bayesian else None, problem)
    if bayesian:
        findings += _posterior_findings(bayesian)
        findings += _pseudo_count_findings(on_pseudo_counts)
    return Result(
        format=FORMAT,
        model=request.model,
        subject=model.subject,
        request=SavedRequest(
            request.model,
            request.data_name,
            request.sha256,
            components_chosen=request.components_chosen,
            **request.all_options(),
        ),
        rows=RowCounts(int(rows.read), len(rows), model.size, rows.dropped, rows.digest()),
        verdict=verdict.decide(estimate.exists, findings, parameters) if bayesian else None,
        parameters=parameters,
        derived=[*ratio_rows(model, origin, parameters, pooled(bayesian.draws) if bayesian else None), *extras.derived],
        statements=[component_choice.statement(list(candidates)), *extras.statements]
        if candidates
        else extras.statements,
        candidates=list(candidates),
        frequentist=_frequentist_summary(model, estimate),
        bayesian=_bayesian_summary(bayesian) if bayesian else None,
        event=extras.event,
        independence=extras.independence,
        arms=extras.arms,
        rates=extras.rates,
        findings=findings,
        versions=versions(),
    )


def _extras(
    model: Adapter, estimate: Estimate, draws: Values | None, problem: "Problem | None"
) -> tuple[Extras, list[str]]:
    """What the model reports besides its parameters, and sentences on any of that which the pseudo-counts move."""
    extras = model.extras(estimate, draws, problem.scales if problem else None)
    redrawn = with_half_the_pseudo_counts(model, problem, draws) if extras.derived and problem and draws else None
    if redrawn is None:
        return extras, []
    with_half = model.extras(estimate, redrawn, None).derived
    screened, sentences = pseudo_counts.screen(extras.derived, with_half, model.request.level)
    return replace(extras, derived=screened), sentences


def _frequentist_summary(model: Adapter, estimate: Estimate) -> FrequentistSummary:
    aic, bic = information_criteria(model, estimate.log_likelihood) if estimate.exists else (None, None)
    return FrequentistSummary(
        **asdict(estimate.solver),
        exists=estimate.exists,
        log_likelihood=finite(estimate.log_likelihood),
        free_parameters=model.free_parameters,
        aic=finite(aic),
        bic=finite(bic),
        training_errors=estimate.training_errors,
    )


def _bayesian_summary(bayesian: Bayesian) -> BayesianSummary:
    posterior = bayesian.raw
    map_gradient = finite(posterior.map_gradient)
    if posterior.sample is None:
        return BayesianSummary(None, None, None, None, map_gradient=map_gradient, other_modes=posterior.other_modes)
    chains = posterior.sample.chains
    details: dict[str, Any] = {
        name: value if isinstance(value, int) else finite(value) for name, value in chains.details.items()
    }
    return BayesianSummary(
        sampler=chains.sampler,
        chains=chains.diverging.shape[0],
        draws=chains.diverging.shape[1],
        divergences=int(chains.diverging.sum()),
        **details,
        attempts=posterior.sample.attempts,
        map_gradient=map_gradient,
        other_modes=posterior.other_modes,
    )


def _reading_findings(rows: Rows) -> list[Finding]:
    """What was skipped or not read at face value, with one finding for each code."""
    codes = dict.fromkeys(note.code for note in rows.notes)
    return [Finding(code, " ".join(note.message for note in rows.notes if note.code == code)) for code in codes]


def _dropped_findings(rows: Rows) -> list[Finding]:
    if not rows.dropped:
        return []
    causes = ", ".join(f"{name!r}: {count:,}" for name, count in rows.dropped.items())
    message = f"Both sides use {len(rows):,} of the {rows.read:,} rows; the others have missing values ({causes})."
    return [Finding("rows-dropped", message)]


def _gap_findings(rows: Rows) -> list[Finding]:
    if not rows.gaps:
        return []
    causes = listed([f"{name!r}: {count:,}" for name, count in rows.gaps.items()], 8)
    message = (
        f"Both sides keep the rows with missing values ({causes}), and use the values that those rows do have. "
        "That is right unless the reason why a value is missing is something unobserved, such as the value "
        "itself."
    )
    return [Finding("summed-out", message)]


def _posterior_findings(bayesian: Bayesian) -> list[Finding]:
    posterior = bayesian.raw
    findings = []
    if posterior.improper:
        message = f"The posterior is improper, because {posterior.improper}. It was not sampled."
        findings.append(Finding("improper-posterior", message))
    elif posterior.map is None:
        findings.append(
            Finding("no-map", "The posterior density has no maximum that could be verified, so there is no MAP.")
        )
    if posterior.sample and (problems := posterior.sample.diagnostics.problems):
        tries = len(posterior.sample.attempts) + 1
        message = f"After {count(tries, 'attempt')} at sampling, {' and '.join(problems)}."
        if posterior.sample.chains.sampler == "gibbs":
            message += (
                " The data may be too few to tell so many components apart: try fewer --components, or more --draws."
            )
        findings.append(Finding("unconverged", message))
    if posterior.sample and posterior.other_modes:
        message = (
            f"The posterior has at least {len(posterior.other_modes) + 1} distinct modes; the next is lower by "
            f"{posterior.other_modes[0]:.3g} in log density. Each mode gets a share of the draws in proportion "
            "to its probability."
        )
        findings.append(Finding("several-modes", message))
    return findings


def _pseudo_count_findings(sentences: list[str]) -> list[Finding]:
    """The finding on derived quantities that the pseudo-counts move, if there are any."""
    remedy = "Merge rare levels, or give fewer pseudo-counts with --smoothing."
    return [Finding("prior-sensitive", " ".join([*sentences, remedy]))] if sentences else []
