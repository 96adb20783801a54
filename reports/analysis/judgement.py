"""From a fitted run to a judged one: what is found against the fit, the remedies, and the advice."""

import dataclasses

from msgspec.structs import replace

from reports.analysis import remedies
from reports.analysis.advice import Evidence, advise
from reports.analysis.conflict import conflict_finding
from reports.analysis.influence import Influence, find_influence
from reports.analysis.influence_finding import influence_finding
from reports.analysis.misfit import ModelChecks, check_model
from reports.analysis.optima import optima_finding
from reports.analysis.run import Run
from reports.core.json_numbers import finite
from reports.core.numbers import count
from reports.core.parameters import Values
from reports.core.results import Finding, Result

MOST_SYMPTOMS = 2
MOST_LINES = 1000


def checks_of(run: Run) -> ModelChecks:
    """The checks of the run's model against data simulated from it."""
    return check_model(run.model, run.mle if run.has_finite_maximum else None, run.draws)


def judged(run: Run, checks: ModelChecks, mode: Values | None = None) -> Run:
    """The run, with its remaining findings, its robust intervals if they are called for, and its advice."""
    request = run.model.request
    asked = bool(request.robust or request.cluster or checks.failed)
    sandwich = remedies.sandwich_of(run) if asked or checks.suspected or remedies.is_cheap(run) else None
    influence = find_influence(run, sandwich.distances if sandwich and not request.cluster else None)
    if influence and not sandwich:
        sandwich = remedies.sandwich_of(run)
    doubt = remedies.doubt_about(run, sandwich, checks) if sandwich else None

    result = run.result
    if sandwich and (asked or doubt or influence):
        result = remedies.with_remedies(run, sandwich, _blames_only_formula(run, checks) and not influence)
    if influence:
        result = _with_influence(result, influence)
    misfit = _misfit_finding(checks, request.cluster)
    findings = [influence and influence_finding(run, influence), misfit, optima_finding(run, mode), _conflict(result)]
    result = replace(
        result, findings=[*result.findings, *filter(None, findings)], misfit=misfit.message if misfit else None
    )
    advice = advise(result, Evidence(checks.failed, doubt, influence, run.model.robust_stand_in))
    return dataclasses.replace(run, result=replace(result, advice=advice))


def _blames_only_formula(run: Run, checks: ModelChecks) -> bool:
    """Whether a check of the mean failed, and nothing else, not even a hint or a request, calls for a sandwich."""
    request = run.model.request
    is_mean_alone = bool(checks.failed) and all(check.undermines == "mean" for check in checks.suspected)
    return is_mean_alone and not (request.robust or request.cluster)


def _with_influence(result: Result, influence: Influence) -> Result:
    pairs = zip(result.parameters, influence.without.estimates, strict=True)
    parameters = [replace(row, mle_without=finite(value)) for row, value in pairs]
    return replace(result, parameters=parameters, influential_rows=influence.lines[:MOST_LINES])


def _misfit_finding(checks: ModelChecks, cluster: str | None) -> Finding | None:
    if not checks.failed:
        return None
    symptoms = "; ".join(f"{check.subject} {check.symptom}" for check in checks.failed[:MOST_SYMPTOMS])
    compared = f"Compared with data simulated from it, {symptoms}."
    if others := checks.failed[MOST_SYMPTOMS:]:
        compared += f" The report lists {count(len(others), 'more symptom')}."
    if cluster:
        caveat = "These checks take the rows as independent, so with clusters they fail too easily."
        return Finding("misfit", f"The model may not fit. {compared} {caveat}")
    return Finding("misfit", f"The model does not fit. {compared}")


def _conflict(result: Result) -> Finding | None:
    """The first conflict in the unasked tests: of the whole table, and of each arm against the control."""
    tests = []
    if test := result.independence:
        tests.append(("independence", test.p_value, test.log_bayes_factor))
    if result.arms:
        for arm in result.arms.arms:
            if versus := arm.versus:
                null = f"“{arm.rate.level} has the control's rate”"
                tests.append((null, versus.p_adjusted, versus.log_bayes_factor))
    return next(filter(None, (conflict_finding(*one, result.request.level) for one in tests)), None)
