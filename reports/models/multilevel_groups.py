"""What a multilevel model says of its groups: why it refuses them, what it finds, and each one's effect."""

import numpy as np

from mle_reference import multilevel
from mle_reference.uncertainty.interval import Interval
from ppl_models.summaries import group_effects
from reports.core.choosing import largest
from reports.core.errors import InputError
from reports.core.numbers import percent, show
from reports.core.parameters import Values, thinned
from reports.core.request import Request
from reports.core.results import GROUP_EFFECT, Finding
from reports.inputs import Column, Rows
from reports.models.design_capabilities import PooledMeans
from reports.models.fits import Extras, derived

MOST_LISTED = 1000
MOST_DRAWS = 8000
FEW_GROUPS = 10  # beyond those that the coefficients use up


def require_two_groups(column: Column, codes: np.ndarray, rows: Rows) -> None:
    if codes.min() == codes.max():
        only = (column.levels or ())[codes[0]]
        raise InputError(
            f"Column {column.name!r} has only one group ({only!r}, from row {rows.lines[0]} on), and a spread between "
            f"groups needs at least two; use linear, without the group term.{rows.loss}"
        )


def require_positive(se: Column, rows: Rows) -> None:
    values = rows.values[se.name]
    if (values <= 0).any():
        first = np.argmax(values <= 0)
        raise InputError(
            f"Row {rows.lines[first]}, column {se.name!r}: {values[first]:.15g} is not a standard error, which must be "
            "above 0; correct it or leave the cell empty."
        )


def findings(fit: multilevel.Fit, of_tau: Interval, group: Column, request: Request) -> list[Finding]:
    """That the MLE of tau is 0, if it is, and why that parts the two schools."""
    if fit.params.tau > 0:
        return []
    reml = f"REML's is {show(fit.reml.tau, fit.reml.tau)}" if fit.reml.tau else "so is REML's"
    high = float(of_tau.high)
    message = (
        f"The MLE of tau is 0 (a singular fit), and {reml}: the groups of {group.name!r} differ about as much "
        "as noise alone would explain. That does not show that they are alike, since the "
        f"{percent(request.level)} interval of tau reaches {show(high, high)}. Taking tau as 0 gives every "
        "group the same effect. A posterior instead averages over all the values of tau that the data allow."
    )
    return [Finding("boundary", message)]


def effects(
    fit: multilevel.Fit, means: group_effects.GroupMeans, draws: Values | None, group: Column, request: Request
) -> Extras:
    """A derived row for each group's effect or, if they are very many, for those of the best-measured groups."""
    labels = group.levels or ()
    listed = largest(means.precision, MOST_LISTED)
    no_predictors = np.zeros((len(listed), len(fit.params.beta)))
    estimates, *ends = multilevel.plug_in_interval(fit, no_predictors, listed, request.level)
    intervals = np.transpose(ends) if fit.params.tau else np.full((len(listed), 2), np.nan)
    drawn = None
    if draws:
        rng = np.random.default_rng([request.seed, len(labels)])
        drawn = group_effects.draw_effects(means.select(listed), thinned(draws, MOST_DRAWS), rng)
    rows = [
        derived(
            f"{GROUP_EFFECT}[{labels[code]}]",
            estimates[j],
            intervals[j],
            draws=None if drawn is None else drawn[j],
            level=request.level,
            signed=True,
        )
        for j, code in enumerate(listed)
    ]
    statement = f"group[…] is how far a group of {group.name!r} lies above what the coefficients predict."
    if fit.params.tau:
        statement += " Its confidence interval takes the MLE of tau as known, so with few groups it is too narrow."
    if len(listed) < len(labels):
        statement += (
            f" Of the {len(labels):,} groups, the {len(listed):,} with most data are listed; predict gives any."
        )
    statements = [statement]
    if fit.profile.degrees.between < FEW_GROUPS:
        statements.append(
            f"With only {len(labels)} groups, the MLE of tau and its confidence interval tend to lie too low."
        )
    return Extras(statements=statements, derived=rows)


def pooled_means(
    fit: multilevel.Fit,
    means: group_effects.GroupMeans,
    draws: Values | None,
    centre: np.ndarray,
    group: Column,
    request: Request,
) -> PooledMeans:
    """Both sides' mean response in each group, at the predictors `centre`."""
    codes = np.arange(len(group.levels or ()))
    estimates, shared_errors, variances = multilevel.plug_in_errors(fit, np.tile(centre, (len(codes), 1)), codes)
    drawn = None
    if draws:
        some = thinned(draws, MOST_DRAWS)
        rng = np.random.default_rng([request.seed, len(codes)])
        drawn = some["beta"] @ centre + group_effects.draw_effects(means.select(codes), some, rng)
    return PooledMeans(estimates, shared_errors, variances if fit.params.tau else np.full(len(codes), np.nan), drawn)
