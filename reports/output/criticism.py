"""The parts of the page that question the fit: does the model suit the data, and does the prior matter?"""

from typing import Any

import numpy as np

from reports.analysis import sensitivity
from reports.analysis.bayesian import has_earlier_priors
from reports.analysis.loo import bits_per_row
from reports.analysis.misfit import ModelChecks
from reports.analysis.replicates import replicate, spaced
from reports.analysis.run import Run
from reports.checks.design import orthonormal
from reports.checks.statistic import MILDEST_FIRST
from reports.checks.verdicts import ALARM
from reports.core.parameters import Values, thinned
from reports.figures import check_figures
from reports.figures.canvas import POSTERIOR, PRIOR
from reports.figures.panels import Panel
from reports.figures.parameter_figures import Draws
from reports.inputs import Column
from reports.models.capabilities import Classifies
from reports.models.design_capabilities import HasDesign
from reports.output import tables

MOST_PANELS = 12
SETS_FOR_SHARES = 100
CALIBRATION_DRAWS = 100
LEAST_FOR_DENSITY = 20  # rows; fewer are drawn as a distribution function


def fit_section(run: Run, checks: ModelChecks, rng: np.random.Generator) -> dict[str, Any]:
    """What the template needs to say whether the model fits."""
    model = run.model
    aic = run.result.frequentist.aic
    return {
        "checks": checks.checks,
        "failed": checks.failed,
        "hints": checks.suspected,
        "aspects": list(dict.fromkeys(check.aspect for check in checks.checks)),
        "undermines": max((check.undermines for check in checks.failed), key=MILDEST_FIRST.index, default=None),
        "source": checks.source,
        "table": tables.checks(checks.checks),
        "has_gaps": bool(run.origin.rows.gaps),
        "given": bool(model.fixed),
        "sets": checks.sets,
        "alarm": ALARM,
        "rows": len(checks.real[0]),
        "columns": len(model.outcomes(checks.real)),
        "by_leverage": isinstance(model, HasDesign),
        "in_groups": model.dependent_groups is not None,
        "loo_note": model.loo_note,
        "shown": _shown_outcomes(run, checks),
        "panels": _predictive_panels(run, checks, rng) + _residual_panels(run, checks),
        "calibration": _calibration_panels(run, checks, rng),
        "undrawn_classes": len(model.columns[-1].levels or ()) > check_figures.MOST_CLASSES,
        "aic_bits": None if aic is None else bits_per_row(aic, model.size),
    }


def _shown_outcomes(run: Run, checks: ModelChecks) -> list[Column]:
    """The outcomes to draw, in the table's order. If not all can be, those with the most extreme checks are."""
    subjects = [f" {check.subject} " for check in checks.checks]

    def first_mention(column: Column) -> int:
        return next((i for i, subject in enumerate(subjects) if f" {column.name} " in subject), len(subjects))

    columns = list(run.model.outcomes(checks.real))
    chosen = sorted(columns, key=first_mention)[:MOST_PANELS]
    return [column for column in columns if column in chosen]


def _simulated(run: Run, draws: Values, checks: ModelChecks, rng: np.random.Generator) -> dict[Column, np.ndarray]:
    """The outcomes to draw as arrays (set, row): the real data, and then sets simulated from some of the draws."""
    columns = _shown_outcomes(run, checks)
    count = SETS_FOR_SHARES if any(column.levels for column in columns) else check_figures.CURVES
    outcomes = run.model.outcomes_by_set(replicate(run.model, checks.real, spaced(draws, count), rng))
    return {column: outcomes[column] for column in columns}


def _predictive_panels(run: Run, checks: ModelChecks, rng: np.random.Generator) -> list[Panel]:
    """The real data against sets from the posterior."""
    if not run.draws:
        return []
    kind = "kde" if len(checks.real[0]) >= LEAST_FOR_DENSITY and not run.model.discrete else "ecdf"
    return check_figures.predictive(_simulated(run, run.model.as_sampled(run.draws), checks, rng), POSTERIOR, kind)


def _residual_panels(run: Run, checks: ModelChecks) -> list[Panel]:
    """The least-squares residuals of a continuous response."""
    model = run.model
    if not (isinstance(model, HasDesign) and model.response_kind == "continuous" and checks.source):
        return []
    X, y = checks.real[:2]
    basis, _ = orthonormal(X)
    if basis.shape[1] == len(y):  # the coefficients can fit every row, and leave none
        return []
    fitted = basis @ (y @ basis)
    return [check_figures.residuals(model.names[-1], fitted, y - fitted)]


def _calibration_panels(run: Run, checks: ModelChecks, rng: np.random.Generator) -> list[Panel]:
    model = run.model
    if not (isinstance(model, Classifies) and run.draws):
        return []
    X, y = checks.real
    p = model.predictive_probabilities(X, thinned(model.as_sampled(run.draws), CALIBRATION_DRAWS))
    return check_figures.calibration(model.columns[-1], y, np.nan_to_num(p), POSTERIOR, rng)


def prior_section(
    run: Run, prior: Values | None, draws: Draws, checks: ModelChecks, rng: np.random.Generator
) -> dict[str, Any]:
    """What the template needs to say whether the prior matters."""
    rows = run.result.parameters
    measured = [row for row in rows if row.prior_sensitivity is not None and row.name in draws]
    measured.sort(key=lambda row: -(row.prior_sensitivity or 0))
    sensitive = list(filter(sensitivity.is_prior_sensitive, measured))
    return {
        "table": tables.priors(rows),
        "threshold": sensitivity.THRESHOLD,
        "measured": measured,
        "unmeasured": len(draws) - len(measured),
        "conflict": [row.name for row in sensitive if sensitivity.is_likelihood_sensitive(row)],
        "weak_data": [row.name for row in sensitive if not sensitivity.is_likelihood_sensitive(row)],
        "proper": prior is not None,
        "earlier": prior is None and has_earlier_priors(run),
        "predictive": _prior_predictive_panels(run, prior, checks, rng) if prior and measured else [],
    }


def _prior_predictive_panels(run: Run, prior: Values, checks: ModelChecks, rng: np.random.Generator) -> list[Panel]:
    """The real data against sets from the prior. A very vague one gives values that no float holds, and no panel."""
    try:
        outcomes = _simulated(run, prior, checks, rng)
    except (ValueError, np.linalg.LinAlgError):
        return []
    finite = {column: sets for column, sets in outcomes.items() if np.isfinite(sets).all()}
    return check_figures.predictive(finite, PRIOR, "ecdf")
