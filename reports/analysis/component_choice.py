"""The number of a mixture's components, chosen from a range by BIC."""

from dataclasses import replace
from typing import NamedTuple

from mle_reference.numerics.errors import NoEstimate
from ppl_models.engine.sampling import Progress
from reports.core.errors import InputError
from reports.core.json_numbers import finite
from reports.core.numbers import count
from reports.core.results import Candidate
from reports.inputs import Rows
from reports.models.adapter import Adapter, information_criteria
from reports.models.fits import Estimate

CLOSE = 2.0  # a smaller difference in BIC is hardly any evidence


class Choice(NamedTuple):
    model: Adapter
    estimate: Estimate
    candidates: list[Candidate]  # empty if there was nothing to choose


def chosen_fit(model: Adapter, rows: Rows, progress: Progress) -> Choice:
    """The model with its estimate. If a range of components was asked for, it is the one of lowest BIC.

    A number that has no BIC cannot win. If none has one, the smallest is fitted, and its findings say why.
    """
    numbers = model.request.component_range
    if len(numbers) < 2:
        return Choice(model, model.estimate(), [])
    fits, candidates = {}, []
    for k in numbers:
        progress(f"Maximising the likelihood with {count(k, 'component')}", numbers.index(k) / len(numbers))
        try:
            trial = type(model)(replace(model.request, components_chosen=k), model.columns, model.data, model.weights)
            trial.check(rows)
            fits[k] = trial, trial.estimate()
        except (InputError, NoEstimate):
            if k == numbers[0]:
                raise
            candidates.append(Candidate(k, None, None, None, "too-large"))
        else:
            candidates.append(_candidate(k, *fits[k]))
    ranked = _ranked(candidates)
    return Choice(*fits[ranked[0].components if ranked else numbers[0]], candidates)


def _candidate(components: int, model: Adapter, estimate: Estimate) -> Candidate:
    log_likelihood = finite(estimate.log_likelihood)
    if not estimate.exists:
        return Candidate(components, log_likelihood, model.free_parameters, None, estimate.findings[0].code)
    _, bic = information_criteria(model, estimate.log_likelihood)
    return Candidate(components, log_likelihood, model.free_parameters, bic, None)


def _ranked(candidates: list[Candidate]) -> list[Candidate]:
    """Those that have a BIC, the lowest first."""
    return sorted((one for one in candidates if one.bic is not None), key=lambda one: one.bic or 0.0)


def statement(candidates: list[Candidate]) -> str:
    """What was chosen, and how firmly."""
    span = f"from {candidates[0].components} to {candidates[-1].components}"
    if not (ranked := _ranked(candidates)):
        return f"No number of components {span} has a BIC, so the smallest is shown."
    best, *others = ranked
    sentences = [f"Of the numbers {span}, BIC is lowest with {count(best.components, 'component')}."]
    if others and (others[0].bic or 0.0) - (best.bic or 0.0) < CLOSE:
        sentences.append(f"With {others[0].components} it is less than {CLOSE:g} higher, so the data support either.")
    if best is candidates[-1]:
        sentences.append("That is the most that was tried, and more may fit better.")
    return " ".join([*sentences, "Both sides' intervals take the number as known."])
