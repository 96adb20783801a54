"""What each method of a coverage study answers in one replicate.

An answer is an array with a column for each parameter, and NaN for what does not exist. Its first row is the estimate.
If the method has intervals, their two ends follow.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import ndtri

from mle_reference.numerics.errors import NoEstimate
from reports.analysis.bayesian import Bayesian
from reports.core.parameters import Values, mean_of
from reports.models.adapter import Adapter
from reports.models.capabilities import HasComponents
from reports.models.design_capabilities import HasSandwich
from reports.models.fits import Estimate
from reports.studies import replicate_fits

ESTIMATE, LOW, HIGH = range(3)  # the rows of an answer


class Scoring(NamedTuple):
    """A replicate's model and truth, and how a mixture's components are paired with the true ones."""

    model: Adapter
    truth: Values
    by_size: bool  # True pairs them in order of size, and False by the rows that they hold


def answers(scoring: Scoring, estimate: Estimate | None, fit: Bayesian | None) -> dict[str, np.ndarray]:
    """Return each method's answer by its name; the "truth"; and under "gap" |posterior mean − MLE| in posterior sds."""
    maximum = replicate_fits.maximum(estimate)
    mle, se = _confidence_intervals(scoring, maximum)
    posterior, sd = _credible_intervals(scoring, fit)
    found = {
        "truth": _true_values(scoring),
        "mle": mle,
        "reported": mle if maximum else _without_maximum(scoring, estimate),
        "wald": _wald(mle[ESTIMATE], se, scoring.model.request.level),
        "map": _flattened(scoring, fit.map if fit else None),
        "posterior": posterior,
        "gap": np.abs(posterior[ESTIMATE] - mle[ESTIMATE]) / sd,
    }
    for name in replicate_fits.ALTERNATIVES:
        found[name] = _flattened(scoring, estimate.alternatives.get(name) if estimate else None)
    return found


def robust_answer(model: HasSandwich, estimate: Estimate | None, clusters: np.ndarray | None) -> np.ndarray:
    """Return the MLE of the coefficients, with the sandwich's intervals."""
    answer = np.full((3, len(model.layout.names)), np.nan)
    if maximum := replicate_fits.maximum(estimate):
        answer[ESTIMATE] = model.layout.flatten({"beta": maximum.values["beta"]})
        with suppress(NoEstimate):
            interval = model.sandwich(maximum.values, clusters).interval(model.request.level)
            answer[LOW] = model.layout.flatten({"beta": interval.low})
            answer[HIGH] = model.layout.flatten({"beta": interval.high})
    return answer


def _true_values(scoring: Scoring) -> np.ndarray:
    return _flattened(scoring, scoring.truth)[0] if scoring.by_size else scoring.model.layout.flatten(scoring.truth)


def _confidence_intervals(scoring: Scoring, estimate: Estimate | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the answer that `fit` prints for this estimate, and the standard errors."""
    intervals = estimate.intervals if estimate else {}
    low = {name: interval.low for name, interval in intervals.items()}
    high = {name: interval.high for name, interval in intervals.items()}
    se = {name: interval.se for name, interval in intervals.items()}
    flat = _flattened(scoring, estimate.values if estimate else None, low, high, se)
    return flat[:-1], flat[-1]


def _without_maximum(scoring: Scoring, estimate: Estimate | None) -> np.ndarray:
    """Return the answer that `fit` prints when there is no MLE: the model's fallback, or what stays finite."""
    fallback = replicate_fits.alternative_values(estimate, scoring.model.fallback)
    if estimate and fallback:
        estimate = replace(estimate, values=fallback)
    answer, _ = _confidence_intervals(scoring, estimate)
    return answer


def _wald(mle: np.ndarray, se: np.ndarray, level: float) -> np.ndarray:
    """Return the answer MLE ± z standard errors."""
    on_boundary = np.isnan(se) & np.isin(mle, (0, 1))  # a fit gives no error there, and Wald's √(p(1 − p)/n) is 0
    half_width = -ndtri((1 - level) / 2) * np.where(on_boundary, 0, se)
    return np.array([mle, mle - half_width, mle + half_width])


def _credible_intervals(scoring: Scoring, fit: Bayesian | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior means with their equal-tailed intervals, and the posterior standard deviations.

    With few draws, the usual quantiles make intervals slightly too short. The truth falls below the k-th of N exact
    draws with probability k/(N + 1), so the quantiles here follow that rule, which NumPy calls "weibull".
    """
    draws = replicate_fits.converged_draws(fit) or {}
    if scoring.by_size:
        draws = replicate_fits.in_order_of_size(scoring.model, draws)
    tail = (1 - scoring.model.request.level) / 2
    low: Values = {}
    high: Values = {}
    for name, values in draws.items():
        low[name], high[name] = np.quantile(values, [tail, 1 - tail], axis=0, method="weibull")
    sd = {name: values.std(axis=0) for name, values in draws.items()}
    flat = _flattened(scoring, mean_of(draws), low, high, sd)
    return flat[:-1], flat[-1]


def _flattened(scoring: Scoring, estimate: Values | None, *others: Values) -> np.ndarray:
    """Return a row of numbers for the estimate, and one for each of the others. All are NaN if there is no estimate."""
    model = scoring.model
    if not estimate:
        return np.full((1 + len(others), len(model.layout.names)), np.nan)
    parts = [estimate, *others]
    if isinstance(model, HasComponents):
        by_size = model.group_sizes(estimate).argsort()
        order = by_size if scoring.by_size else _matching_order(model, scoring.truth, estimate)
        parts = [{name: values[order] for name, values in part.items()} for part in parts]
    return np.array([model.layout.flatten(part) for part in parts])


def _matching_order(model: HasComponents, truth: Values, estimate: Values) -> np.ndarray:
    """Return, for each true component, the estimated one that holds its rows."""
    X = model.data[0]
    shared_rows = model.class_probabilities(X, truth).T @ model.class_probabilities(X, estimate)
    _, order = linear_sum_assignment(np.nan_to_num(shared_rows), maximize=True)
    return order
