"""A run's sensitivities to its priors, and the one finding on all that they move."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from ppl_models.summaries.pseudo_counts import log_pseudo_likelihood
from reports.analysis.bayesian import Bayesian
from reports.analysis.run import Run
from reports.analysis.sensitivity import is_prior_sensitive, sensitivity_columns
from reports.core.json_numbers import finite
from reports.core.parameters import Layout
from reports.core.results import Finding, ParameterRow
from reports.core.wording import listed
from reports.models.adapter import Adapter

CODE = "prior-sensitive"


def with_sensitivity(run: Run, bayesian: Bayesian) -> Run:
    """The run, with each parameter's sensitivities. A finding that it has on derived quantities is added to."""
    if run.chains is None:
        return run
    layout, result = run.model.layout, run.result
    draws = layout.flatten(run.chains, leading=2).reshape(-1, len(layout.names))
    log_likelihood = run.sample_stats["total_log_likelihood"].ravel()
    columns = sensitivity_columns(draws, _scaled_prior_terms(layout, bayesian, draws), log_likelihood)
    parameters = [
        replace(row, **{field: finite(column[j]) for field, column in columns.items()})
        for j, row in enumerate(result.parameters)
    ]
    sentences = _sentences(run.model, bayesian, parameters)
    sentences += [finding.message for finding in result.findings if finding.code == CODE]
    findings = [finding for finding in result.findings if finding.code != CODE]
    if sentences:
        findings.append(Finding(CODE, " ".join(sentences)))
    return dataclasses.replace(run, result=replace(result, parameters=parameters, findings=findings))


def _scaled_prior_terms(layout: Layout, bayesian: Bayesian, draws: np.ndarray) -> np.ndarray:
    """What power-scaling varies, as (draw, parameter): a probability's pseudo-counts, and otherwise the log prior."""
    terms = np.tile(bayesian.sample_stats["log_prior"].reshape(-1, 1), draws.shape[1])
    if pseudo_counts := bayesian.raw.pseudo_counts:
        own = layout.flatten({name: counts.own for name, counts in pseudo_counts.items()})
        others = layout.flatten({name: counts.others for name, counts in pseudo_counts.items()})
        has_them = ~np.isnan(own)
        terms[:, has_them] = log_pseudo_likelihood(draws[:, has_them], own[has_them], others[has_them])
    return terms


def _sentences(model: Adapter, bayesian: Bayesian, parameters: list[ParameterRow]) -> list[str]:
    """What the priors move. Flat and Jeffreys' priors have no strength to vary but pseudo-counts."""
    request = model.request
    sensitive = sorted(filter(is_prior_sensitive, parameters), key=lambda row: -(row.prior_sensitivity or 0))
    has_counts = {row.name: model.layout.block_of(row.name).name in bayesian.raw.pseudo_counts for row in sensitive}
    probabilities = [name for name in has_counts if has_counts[name]]
    others = [name for name in has_counts if not has_counts[name]]
    sentences = []
    if others and (request.priors == "default" or request.prior):
        sentences.append(f"Strengthening or weakening the prior moves the posterior of {listed(others)}.")
    if probabilities:
        sentences.append(f"The prior's pseudo-counts have a large effect on the posterior of {listed(probabilities)}.")
    return sentences
