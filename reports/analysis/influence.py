"""Do a few rows decide the answer? The model is fitted again without each set of rows that stands apart.

Leaving out any unusual row moves the estimates somewhat, so a set is named only if it moves one by a standard error or
more, and also does one of these:

- It holds a usual code for a missing value, such as -99, or a predictor far beyond all the others.
- It was chosen by its predictors alone, and moves a coefficient by more than chance would. If the model is right, that
  shift has a smaller variance than the estimate without the rows has (Hausman), so a t-test errs on the safe side.
- It was chosen by its outcome, and lowers the likelihood by more than the worst such set would by chance.

A row of totals is named even if it moves nothing, because it makes the standard errors far too small.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from mle_reference.numerics.errors import NoEstimate
from reports.analysis.run import Run
from reports.analysis.summary import frequentist_columns
from reports.analysis.suspects import Suspects, find_suspects
from reports.core.wording import listed
from reports.models.adapter import Adapter
from reports.models.capabilities import HasGroups

MATERIAL = 1  # standard error
SHIFT_ALARM = 0.01
SURPRISE_ALARM = 0.002
TOTAL = 0.1  # the relative distance from the sum of the other rows, which may have been edited since
MISSING_CODE = re.compile(r"-9+|99+|-(88+|77+)|888+")
MOST_REFITS = 6
TRIAL_ROWS = 5000  # a table several times as long is first tried on a sample of this many
MOST_NAMED = 10


class Fit(NamedTuple):
    """What is compared of two fits. The arrays follow the layout's names."""

    estimates: np.ndarray
    se: np.ndarray
    log_likelihood: float  # NaN if there is no maximum, or the fit is perfect
    size: int
    overdispersion: float = 1.0  # of counts; `se` allows for it


@dataclass(frozen=True)
class Influence:
    lines: list[int]  # the rows, as the user sees them
    clues: list[str]  # the values that stand apart: "age = -99"
    missing_code: float | None
    has_total: bool
    without: Fit

    @property
    def named_rows(self) -> str:
        return f"{'row' if len(self.lines) == 1 else 'rows'} {listed([str(n) for n in self.lines], MOST_NAMED)}"

    @property
    def pronoun(self) -> str:
        return "it" if len(self.lines) == 1 else "them"


def find_influence(run: Run, shifts: np.ndarray | None) -> Influence | None:
    """The rows that decide an estimate, and the fit without them; None if no few rows do."""
    model, result = run.model, run.result
    could_mend = result.frequentist.searches  # a far row can be what makes every start of EM collapse
    if not run.has_finite_maximum and not could_mend:
        return None
    if all(column.levels for column in run.origin.rows.columns):
        return None
    estimates, se = np.array([(row.mle, row.se) for row in result.parameters], dtype=float).T
    log_likelihood = result.frequentist.log_likelihood
    fit = Fit(estimates, se, np.nan if log_likelihood is None else log_likelihood, model.size)
    kept = np.ones(len(run.origin.rows), bool)
    named: list[Suspects] = []
    with np.errstate(all="ignore"):
        for suspects in _distinct(find_suspects(run, shifts))[:MOST_REFITS]:
            if not kept[suspects.rows].any() or _are_a_group(run, suspects.rows):
                continue
            rest = kept.copy()
            rest[suspects.rows] = False
            is_slip = _missing_code(run, suspects) is not None or (suspects.is_isolated and not suspects.by_outcome)
            is_total = _is_total(run, suspects.rows)
            if not (is_total or _may_decide(model, kept, rest, suspects.by_outcome, is_slip)):
                continue
            without = _refit(model, np.flatnonzero(rest))
            if without and (is_total or _decides(model, fit, without, suspects.by_outcome, is_slip)):
                fit, kept = without, rest
                named.append(suspects)
    if not named:
        return None
    codes = [code for suspects in named if (code := _missing_code(run, suspects)) is not None]
    has_total = any(_is_total(run, suspects.rows) for suspects in named)
    lines = run.origin.rows.lines[~kept].tolist()
    return Influence(lines, _clues(run, named), codes[0] if codes else None, has_total, fit)


def _distinct(found: list[Suspects]) -> list[Suspects]:
    """The first of each set that several screens found in the same way."""
    first: dict[tuple[bytes, bool], Suspects] = {}
    for suspects in found:
        first.setdefault((suspects.rows.tobytes(), suspects.by_outcome), suspects)
    return list(first.values())


def _are_a_group(run: Run, rows: np.ndarray) -> bool:
    """Whether these are most of a small, distant class or component, which the model is there to describe."""
    model = run.model
    if not isinstance(model, HasGroups) or not run.has_finite_maximum:
        return False
    X = model.data[0][rows]
    if len(np.unique(X, axis=0)) < 3:
        return False
    weights = np.ones(len(rows)) if model.weights is None else model.weights[rows]
    return bool((weights @ model.class_probabilities(X, run.mle) > 0.8 * model.group_sizes(run.mle)).any())


def _missing_code(run: Run, suspects: Suspects) -> float | None:
    if suspects.column is None:
        return None
    values = np.unique(run.origin.rows.values[suspects.column][suspects.rows])
    return float(values[0]) if all(MISSING_CODE.fullmatch(f"{value:.15g}") for value in values) else None


def _is_total(run: Run, rows: np.ndarray) -> bool:
    """Whether this is one row that is about the sum of the others, in each of at least two numeric columns."""
    table = run.origin.rows
    numbers = [table.values[column.name] for column in table.columns if column.levels is None]
    if len(rows) > 1 or len(numbers) < 2:
        return False
    own = np.array([x[rows[0]] for x in numbers])
    others = np.array([x.sum() for x in numbers]) - own
    return bool((np.abs(own - others) <= TOTAL * np.abs(others)).all())


def _refit(model: Adapter, rows: np.ndarray, times: np.ndarray | None = None) -> Fit | None:
    """The fit to these rows, each counted so many `times` over; None if they have no estimate."""
    weights = None if model.weights is None else model.weights[rows]
    if times is not None:
        weights = times if weights is None else weights * times
    reduced = model.with_data(tuple(part[rows] for part in model.data), weights)
    try:
        estimate = reduced.estimate()
    except NoEstimate:
        return None
    if not estimate.exists:
        return None
    columns = frequentist_columns(model.layout, estimate)
    overdispersion = reduced.overdispersion(estimate.values)
    se = columns["se"] * np.sqrt(overdispersion)
    return Fit(columns["mle"], se, estimate.log_likelihood, reduced.size, overdispersion)


def _may_decide(model: Adapter, kept: np.ndarray, rest: np.ndarray, by_outcome: bool, is_slip: bool) -> bool:
    """False if a trial spares a long table its refit. A sample, weighted to stand for the rest, is fitted both ways."""
    step = np.count_nonzero(rest) // TRIAL_ROWS
    if step < 4 or model.dependent_groups is not None:  # a sample of rows would break up the groups
        return True
    sample = np.random.default_rng(0).choice(np.flatnonzero(rest), np.count_nonzero(rest) // step, replace=False)
    suspects = np.flatnonzero(kept & ~rest)
    times = np.concatenate([np.full(len(sample), float(step)), np.ones(len(suspects))])
    with_them = _refit(model, np.concatenate([sample, suspects]), times)
    without = _refit(model, sample, times[: len(sample)])
    return not (with_them and without) or _decides(model, with_them, without, by_outcome, is_slip)


def _decides(model: Adapter, fit: Fit, without: Fit, by_outcome: bool, is_slip: bool) -> bool:
    """Whether the rows that part two fits meet the conditions at the top of this file."""
    if np.isnan(fit.estimates).all():
        return True
    outcomes = len(model.outcomes(tuple(part[:1] for part in model.data)))
    df = without.size - model.free_parameters / outcomes
    if df < 2:
        return False
    shifts = _shifts(fit, without)
    if shifts.max() < MATERIAL:
        return False
    if is_slip:
        return True
    if by_outcome:
        return _is_surprising(fit, without, outcomes, df)
    coefficients = np.array([model.layout.block_of(name).kind == "coefficient" for name in model.layout.names])
    return bool((shifts[coefficients] > -special.stdtrit(df, SHIFT_ALARM / 2)).any())


def _shifts(fit: Fit, without: Fit) -> np.ndarray:
    """How far each estimate moves, in the standard errors of the fit without the rows; 0 where that is unknown."""
    return np.nan_to_num(np.abs(fit.estimates - without.estimates) / without.se)


def _is_surprising(fit: Fit, without: Fit, outcomes: int, df: float) -> bool:
    """A likelihood-ratio test that k rows come from the others' model, allowing for all the ways to choose k of n.

    Twice the log-likelihood that they cost, beyond what k typical rows would, is about chi-square less its mean. One
    more degree of freedom for each row allows for tails as long as the exponential's.
    """
    if np.isnan(without.log_likelihood):  # the others fit perfectly
        return True
    n, k = fit.size, fit.size - without.size
    cost = without.log_likelihood * n / without.size - fit.log_likelihood
    statistic = 2 * cost / without.overdispersion + k * outcomes
    p_value = special.chdtrc(k * (outcomes + 1), max(statistic * df / n, 0))  # df/n corrects for a small sample
    log_choices = -np.log(n + 1) - special.betaln(n - k + 1, k + 1)
    return bool(np.log(p_value) + log_choices < np.log(SURPRISE_ALARM))


def _clues(run: Run, named: list[Suspects]) -> list[str]:
    rows_by_column = {suspects.column: suspects.rows for suspects in named if suspects.column}  # a later set is larger
    clues = []
    for column, rows in rows_by_column.items():
        values = np.unique(run.origin.rows.values[column][rows])
        clues.append(f"{column} = {listed([_as_typed(value) for value in values], 3)}")
    return clues


def _as_typed(value: float) -> str:
    """A whole number in full, so that it can be searched for in the file; any other to seven digits."""
    return f"{value:.15g}" if value % 1 == 0 else f"{value:.7g}"
