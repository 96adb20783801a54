"""The parts of the page that question the fit: does the model suit the data, and does the prior matter?"""

import math
from typing import Any

import numpy as np

from reports.analysis import misfit
from reports.analysis.replicates import Replicates, replicate, spaced, with_groups
from reports.analysis.verdict import Row
from reports.comparison import Comparison
from reports.core.parameters import Values
from reports.figures import check_figures, parameter_figures
from reports.figures.canvas import POSTERIOR, PRIOR
from reports.figures.panels import Panel
from reports.figures.parameter_figures import Draws
from reports.inputs import Column
from reports.models.adapter import Data
from reports.output import tables

MOST_PANELS = 12
PRIOR_PANELS = 3
PRIOR_SETS = 100
LEAST_FOR_DENSITY = 20  # rows; fewer are drawn as a distribution function


def fitted_replicates(comparison: Comparison, real: Data, rng: np.random.Generator) -> Replicates | None:
    """From the posterior, or failing that from the MLE. None if neither describes a distribution."""
    model = comparison.model
    draws, mle = (_as_sampled(model, values) for values in (comparison.draws or {}, comparison.mle))
    if draws:
        centre = {name: values.mean(axis=0) for name, values in draws.items()}
        return with_groups(replicate(model, real, spaced(draws, misfit.SETS), rng), model, centre)
    if comparison.result["frequentist"]["aic"] is None:
        return None
    return with_groups(replicate(model, real, [mle] * misfit.SETS, rng), model, mle)


def _as_sampled(model: Any, values: Values) -> Values:
    """Class probabilities that the user gave describe new rows. These rows are checked with their own."""
    given = model.fixed.keys() & values.keys()
    return values | {name: np.broadcast_to(model.class_sizes / model.size, values[name].shape) for name in given}


def fit_section(comparison: Comparison, real: Data, rng: np.random.Generator) -> dict[str, Any]:
    model, replicates = comparison.model, fitted_replicates(comparison, real, rng)
    checks = misfit.check_fit(replicates) if replicates else []
    shown = _worst_columns(replicates, checks) if replicates else {}
    panels: list[Panel] = []
    if comparison.draws:
        panels += check_figures.predictive(shown, POSTERIOR, "kde" if len(real[0]) >= LEAST_FOR_DENSITY else "ecdf")
    if replicates and replicates.predictors is not None and not model.classifies:
        panels += [check_figures.residuals(column.name, sets, replicates.predictors) for column, sets in shown.items()]
    calibrated = model.classifies and _as_sampled(model, comparison.draws or {})
    aic = comparison.result["frequentist"]["aic"]
    failed = sorted((c for c in checks if c.failed), key=lambda c: c.aspect in ("shape", "distribution"))
    return {
        "checks": checks,
        "failed": failed,
        "statement": _statement(failed, comparison.verdict) if failed else None,
        "table": tables.checks(checks),
        "given": bool(model.fixed),
        "sets": misfit.SETS,
        "alarm": misfit.ALARM,
        "rows": len(real[0]),
        "columns": len(model.outcomes(real)),
        "checked": len(replicates.outcomes) if replicates else 0,
        "shown": list(shown),
        "panels": panels,
        "calibration": check_figures.calibration(model, real, calibrated, POSTERIOR, rng) if calibrated else [],
        "undrawn_classes": len(list(model.outcomes(real))[-1].levels or ()) > check_figures.MOST_CLASSES,
        "loo": comparison.loo,
        "aic_bits": None if aic is None else aic / (2 * math.log(2) * model.size),
    }


def _statement(failed: list[misfit.Check], verdict: str | None) -> str:
    first = "Both schools agree, on a model that does not fit." if verdict == "agree" else "The model does not fit."
    symptoms = "; ".join(f"{check.subject} {check.symptom}" for check in failed[:2])
    return f"{first} Compared with data simulated from it, {symptoms}."


def _worst_columns(replicates: Replicates, checks: list[misfit.Check]) -> dict[Column, np.ndarray]:
    """In the table's order. If not all can be shown, those that failed a check have the first claim."""
    failed = " ".join(["", *(check.subject for check in checks if check.failed), ""])
    chosen = sorted(replicates.outcomes, key=lambda column: f" {column.name} " not in failed)[:MOST_PANELS]
    return {column: sets for column, sets in replicates.outcomes.items() if column in chosen}


def prior_section(
    comparison: Comparison, draws: Draws, real: Data, columns: list[Column], rng: np.random.Generator
) -> dict[str, Any]:
    from reports.analysis.sensitivity import THRESHOLD

    def sensitive(row: Row) -> bool:
        return (row.get("prior_sensitivity") or 0) > THRESHOLD

    rows, prior = comparison.result["parameters"], comparison.prior_draws
    measured = [row for row in rows if row.get("prior_sensitivity") is not None and row["name"] in draws]
    measured.sort(key=lambda row: -row["prior_sensitivity"])
    section: dict[str, Any] = {
        "table": tables.priors(rows, sensitive),
        "threshold": THRESHOLD,
        "measured": measured,
        "unmeasured": len(draws) - len(measured),
        "conflict": [row["name"] for row in measured if sensitive(row) and row["likelihood_sensitivity"] > THRESHOLD],
        "weak_data": [row["name"] for row in measured if sensitive(row) and row["likelihood_sensitivity"] <= THRESHOLD],
        "proper": prior is not None,
        "panels": [],
        "predictive": [],
    }
    if prior and measured:
        layout = comparison.model.layout
        flat = dict(zip(layout.names, layout.flatten(prior, leading=1).T, strict=True))
        chosen = {row["name"]: flat[row["name"]][None] for row in measured[:PRIOR_PANELS]}
        finite = {name: values for name, values in chosen.items() if np.isfinite(values).all()}
        section["panels"] = parameter_figures.prior_against_posterior(finite, draws) if finite else []
        section["predictive"] = _prior_predictive(comparison, prior, real, columns, rng)
    return section


def _prior_predictive(
    comparison: Comparison, prior: Values, real: Data, columns: list[Column], rng: np.random.Generator
) -> list[Panel]:
    """A very vague prior can give values that no float holds, and then there is nothing to draw."""
    count = PRIOR_SETS if any(column.levels for column in columns) else check_figures.CURVES
    try:
        outcomes = replicate(comparison.model, real, spaced(prior, count), rng).outcomes
    except (ValueError, np.linalg.LinAlgError):
        return []
    finite = {column: outcomes[column] for column in columns if np.isfinite(outcomes[column]).all()}
    return check_figures.predictive(finite, PRIOR, "ecdf")
