"""Each school's remedy for a wrong model, as numbers of the result: the sandwich and the Bayesian bootstrap."""

import numpy as np
from msgspec.structs import replace

from mle_reference.hypotheses.coefficients import Coefficients
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.one_thread import one_thread
from mle_reference.uncertainty.sandwich import Sandwich, widening_p_values
from reports.analysis.misfit import ModelChecks
from reports.analysis.run import Run
from reports.core.json_numbers import finite
from reports.core.parameters import credible_interval, mean_of
from reports.core.results import DerivedRow, ParameterRow, Result, RobustSummary
from reports.models.design_capabilities import HasDesign, HasSandwich

WIDER = 1.15  # if the true standard error is this many times the usual one, a 95% interval covers 91%
ALARM = 0.05  # over all the coefficients
CHEAP = 1e9  # rows × coefficients², up to which the sandwich is found before it is known to be needed


def sandwich_of(run: Run) -> Sandwich | None:
    """The run's sandwich; None if its model has none, or there is no estimate."""
    if not isinstance(run.model, HasSandwich) or not run.has_finite_maximum:
        return None
    try:
        return run.model.sandwich(run.mle, run.origin.clusters)
    except NoEstimate:
        return None


def robust_coefficients(run: Run) -> Coefficients | None:
    """The coefficients with the sandwich's covariance; None if the run has no sandwich."""
    if not (sandwich := sandwich_of(run)):
        return None
    return Coefficients.robust(sandwich, is_clustered=run.origin.clusters is not None)


def usual_coefficients(run: Run) -> Coefficients:
    """A regression's coefficients with their covariance under the model. They are Firth's if there is no MLE."""
    assert isinstance(run.model, HasDesign)
    if not run.uses_firth:
        return run.model.coefficients(run, run.mle)
    firth = np.array([row.firth for row in run.result.parameters], dtype=float)
    return run.model.coefficients(run, run.model.layout.unflatten(firth))


def can_use_bootstrap(run: Run) -> bool:
    """Whether the Bayesian bootstrap can stand in for the run's posterior. It would ignore a prior of the user's."""
    return run.draws is not None and not run.result.request.prior


def is_cheap(run: Run) -> bool:
    return len(run.origin.rows) * np.size(run.mle.get("beta", ())) ** 2 <= CHEAP


def doubt_about(run: Run, sandwich: Sandwich, checks: ModelChecks) -> str | None:
    """Why the usual standard errors look too small, as a clause; None if they do not.

    A check fails only on strong evidence, and misses much that makes an interval too short. Quoting a robust interval
    needlessly costs little, so a hint is enough. Failing that, the sandwich is tested itself: it sees every row, where
    the checks see a sample of a long table.
    """
    model, coefficients = run.model, sandwich.estimate.size
    assert isinstance(model, HasSandwich)
    by_leverage = np.sqrt(model.size / (model.size - coefficients))  # HC3 is about this much wider in any case
    wider = sandwich.widening > WIDER * by_leverage
    if model.request.cluster or not wider.any():
        return None
    if hints := [check for check in checks.suspected if check.undermines != "shape"]:
        return f"there are signs that {hints[0].subject} {hints[0].symptom}"
    p_values = widening_p_values(sandwich, scale_is_estimated=model.response_kind == "continuous")
    if (p_values[wider] < ALARM / coefficients).any():
        return "the rows with most influence on some coefficient vary more than the model expects"
    return None


def bootstrap_draws(run: Run) -> np.ndarray:
    """The Bayesian bootstrap's draws of `beta`, for a run that has a sandwich and a posterior."""
    assert isinstance(run.model, HasSandwich)
    assert run.draws
    *_, rng = np.random.default_rng(run.model.request.seed).spawn(3)  # the checks and the page have the first two
    with one_thread():
        return run.model.bootstrap(mean_of(run.draws), run.origin.clusters, rng)


def with_remedies(run: Run, sandwich: Sandwich, only_for_formula: bool) -> Result:
    """The run's result, with the robust intervals and, if it has a posterior, the Bayesian bootstrap's."""
    model, result, level = run.model, run.result, run.model.request.level
    assert isinstance(model, HasSandwich)
    interval = sandwich.interval(level)
    columns = {"robust_se": interval.se, "robust_low": interval.low, "robust_high": interval.high}
    draws = None
    if run.draws:
        draws = bootstrap_draws(run)
        ends = credible_interval(draws, level)
        columns["bootstrap_low"], columns["bootstrap_high"] = np.where(np.isnan(interval.se), np.nan, ends)

    parameters = list(result.parameters)
    for position, j in enumerate(model.layout.positions_of("beta")):
        parameters[j] = replace(parameters[j], **{name: finite(x.flat[position]) for name, x in columns.items()})
    by_name = {row.name: row for row in parameters}
    derived = [_exponentiated(row, by_name[row.coefficient]) if row.coefficient else row for row in result.derived]
    clusters = None if run.origin.clusters is None else round(sandwich.df) + 1
    summary = RobustSummary(sandwich.df, clusters, None if draws is None else len(draws), only_for_formula)
    return replace(result, parameters=parameters, derived=derived, robust=summary)


def _exponentiated(ratio: DerivedRow, coefficient: ParameterRow) -> DerivedRow:
    ends = ("robust_low", "robust_high", "bootstrap_low", "bootstrap_high")
    with np.errstate(over="ignore"):
        values = np.exp(np.array([getattr(coefficient, end) for end in ends], dtype=float))
    return replace(ratio, **dict(zip(ends, map(finite, values), strict=True)))
