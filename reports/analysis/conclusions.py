"""From both fits to their result: the numbers, the findings and the verdict."""

from typing import Any

from msgspec.structs import asdict

from reports.analysis import verdict
from reports.analysis.bayesian import Bayesian
from reports.analysis.sensitivity import is_prior_sensitive
from reports.analysis.summary import parameter_rows
from reports.core.parameters import Values, pooled
from reports.core.request import Request, SavedRequest
from reports.core.results import (
    FORMAT,
    BayesianSummary,
    Finding,
    FrequentistSummary,
    ParameterRow,
    Result,
    RowCounts,
    finite,
)
from reports.core.versions import versions
from reports.core.wording import listed
from reports.inputs import Rows
from reports.models.adapter import Adapter, information_criteria
from reports.models.fits import Estimate


def conclude(
    model: Adapter, rows: Rows, estimate: Estimate, bayesian: Bayesian | None, scales: Values | None
) -> Result:
    """`bayesian` and the priors' `scales` are None if only the MLE was asked for."""
    request = model.request
    parameters = parameter_rows(model, estimate, bayesian)
    findings = [*_reading_findings(rows), *_dropped_findings(rows), *estimate.findings]
    if bayesian:
        findings += [*_posterior_findings(bayesian), *_sensitivity_findings(request, parameters)]
    extras = model.extras(estimate, pooled(bayesian.draws) if bayesian else None, scales)
    return Result(
        format=FORMAT,
        model=request.model,
        subject=model.subject,
        request=SavedRequest(request.model, request.data_name, request.sha256, **request.all_options()),
        rows=RowCounts(int(rows.read), len(rows), model.size, rows.dropped, rows.digest()),
        verdict=verdict.decide(estimate.exists, findings, parameters) if bayesian else None,
        parameters=parameters,
        derived=extras.derived,
        statements=extras.statements,
        frequentist=_frequentist_summary(model, estimate),
        bayesian=_bayesian_summary(bayesian) if bayesian else None,
        event=extras.event,
        independence=extras.independence,
        findings=findings,
        versions=versions(),
    )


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


def _posterior_findings(bayesian: Bayesian) -> list[Finding]:
    posterior = bayesian.raw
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
    return findings


def _sensitivity_findings(request: Request, parameters: list[ParameterRow]) -> list[Finding]:
    """Flat and Jeffreys' priors have no strength to vary, so they give no finding."""
    sensitive = sorted(filter(is_prior_sensitive, parameters), key=lambda row: -(row.prior_sensitivity or 0))
    if not sensitive or (request.priors != "default" and not request.prior):
        return []
    names = listed([row.name for row in sensitive])
    return [Finding("prior-sensitive", f"Strengthening or weakening the prior moves the posterior of {names}.")]
