"""`means` and `effect`: the mean response when every row has one predictor set to a value, and its differences."""

import itertools
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy import special

from mle_reference.hypotheses import pivots, tukey
from mle_reference.hypotheses.ellipsoid import Ellipsoid
from mle_reference.hypotheses.mean_differences import LinkedMeans, agreeing_with_tests
from mle_reference.hypotheses.pivots import Pivot, Student
from mle_reference.numerics.design import row_lengths
from mle_reference.uncertainty.interval import t_quantile
from reports.core.answer_records import Answer
from reports.core.json_numbers import finite
from reports.models.capabilities import Classifies
from reports.questions.averager import Averager, Means
from reports.questions.parsing import AtLevels, Slope
from reports.questions.sides import Sides

MOST_SEARCHED = 500_000  # numbers in a design, up to which a slope's interval is searched for
NOT_ESTIMABLE = "A mean that needs a combination of levels with no rows cannot be estimated."
NO_SLOPE = "There is no average slope: the formula uses it only in steps, or its slope is infinite in some row."


class Inference(NamedTuple):
    """The frequentist side's intervals and tests, for each setting and outcome."""

    limits: np.ndarray  # (2, row)
    statistics: np.ndarray  # t, of the hypothesis that it is 0
    df: np.ndarray
    method: str


def answers(question: AtLevels | Slope, sides: Sides) -> list[Answer]:
    averager = Averager(sides, question.column.name, question.held)
    if isinstance(question, Slope):
        return _of_slope(question.text, averager)
    means = averager.at_levels(question.values)
    if question.compares:
        return _of_pairs(question, means, averager)
    inference = _by_delta_method(means, sides.regression.link, sides)
    return _rows(question.text, list(question.labels), means, inference, sides, compared=0)


def _of_slope(text: str, averager: Averager) -> list[Answer]:
    sides, slope = averager.sides, averager.slope()
    if slope is None:
        return [Answer(question=text, notes=[NO_SLOPE])]
    inference = _by_delta_method(slope, "identity", sides)
    if sides.regression.link in ("log", "logit") and np.isfinite(inference.statistics).all():
        function, has_its_sign = averager.slope_of_predictor()
        if averager.X.size <= MOST_SEARCHED:
            inference = _over_ellipsoid(inference, slope, averager, function, has_its_sign)
        if has_its_sign and _can_test_coefficients(sides, 1):
            inference = _with_tests_of_coefficients(inference, slope, function[None], sides)
    return _rows(text, [""], slope, inference, sides, compared=1)


def _over_ellipsoid(
    by_delta: Inference, slope: Means, averager: Averager, function: np.ndarray, has_its_sign: bool
) -> Inference:
    """A slope's range over the coefficients' confidence ellipsoid, and the test of whether that reaches 0."""
    sides, estimate = averager.sides, slope.estimates.item()
    coefficients = sides.coefficients
    ellipsoid = Ellipsoid(averager.slope_as_function(), coefficients.estimate, coefficients.root)
    guesses = np.array([guess for guess in (slope.gradients.ravel(), function) if guess.any()])
    radius = float(t_quantile(by_delta.df[0], sides.level))
    (low, at_low), (high, at_high) = (ellipsoid.extreme(sign, radius, guesses) for sign in (-1, 1))
    if has_its_sign:
        statistic = coefficients.student(function).statistic(0)
    else:
        distance = ellipsoid.distance_to_zero(at_low if estimate > 0 else at_high)
        statistic = np.sign(estimate) * distance
    method = _named("range over the confidence ellipsoid", sides)
    return Inference(np.array([[low], [high]]), np.array([statistic]), by_delta.df, method)


def _of_pairs(question: AtLevels, means: Means, averager: Averager) -> list[Answer]:
    sides = averager.sides
    pairs = np.array(list(itertools.combinations(range(len(question.labels)), 2)))
    labels = [f"{question.labels[b]} - {question.labels[a]}" for a, b in pairs]
    earlier, later = pairs.T
    differences = means.differences(later, earlier)
    if sides.regression.link == "identity":
        inference = _by_delta_method(differences, "identity", sides)
    else:
        inference = _on_link_scale(means, pairs, sides)
    if (
        _can_test_coefficients(sides, len(pairs))
        and (shifts := averager.shifts_from_first(question.values)) is not None
    ):
        inference = _with_tests_of_coefficients(inference, differences, shifts[later] - shifts[earlier], sides)
    compared = int(np.isfinite(means.estimates[:, 0]).sum())
    return _rows(question.text, labels, differences, inference, sides, compared)


def _standard_errors(means: Means, sides: Sides) -> np.ndarray:
    return row_lengths(sides.coefficients.roots_of(means.gradients.reshape(means.estimates.size, -1)))


def _by_delta_method(means: Means, link: str, sides: Sides) -> Inference:
    """The delta method on the scale of this link, so that an interval stays within the mean's range."""
    estimates, se = means.estimates.ravel(), _standard_errors(means, sides)
    df = sides.coefficients.degrees(np.nan_to_num(means.gradients.reshape(len(se), -1)))
    found = [_pivot(*numbers, link) for numbers in zip(estimates, se, df, strict=True)]
    limits = np.transpose([pivot.interval(sides.level) for pivot in found])
    is_exact = sides.regression.link == "identity"
    method = sides.coefficients.method if is_exact else _named(found[0].method, sides)
    return Inference(limits, estimates / np.where(se > 0, se, np.nan), df, method)


def _pivot(estimate: float, se: float, df: float, link: str) -> Pivot:
    if link == "identity":
        return Student(estimate, se, df, "delta")
    return (pivots.on_log_scale if link == "log" else pivots.on_logit_scale)(estimate, se, df)


def _named(method: str, sides: Sides) -> str:
    return f"robust {method}" if sides.is_robust else method


def _on_link_scale(means: Means, pairs: np.ndarray, sides: Sides) -> Inference:
    """For the difference within each pair of settings, which `pairs` gives as (pair, 2)."""
    link, coefficients, size = sides.regression.link, sides.coefficients, means.gradients.shape[-1]
    linked = LinkedMeans.of(
        link, means.estimates[pairs.T].reshape(2, -1), means.gradients[pairs.T].reshape(2, -1, size)
    )
    roots = np.array([coefficients.roots_of(gradients) for gradients in linked.gradients])
    df = coefficients.degrees(np.nan_to_num(linked.gradients_of_difference))
    method = _named(f"delta, {'log' if link == 'log' else 'logit'} scale", sides)
    return Inference(linked.limits(roots, t_quantile(df, sides.level)), linked.statistics(roots), df, method)


def _can_test_coefficients(sides: Sides, tests: int) -> bool:
    """Whether there is a likelihood to profile, and time for it. Under separation one test is worth any wait."""
    model = sides.regression
    if sides.coefficients.find_surface is None or model.link == "softmax":
        return False
    return model.can_profile(tests) or (sides.uses_firth and tests == 1)


def _with_tests_of_coefficients(inference: Inference, effects: Means, functions: np.ndarray, sides: Sides) -> Inference:
    """The inference with the likelihood-ratio test of each aᵀβ = 0, for effects that have the sign of aᵀβ."""
    coefficients = sides.coefficients

    def relative_limits(some: np.ndarray) -> np.ndarray:
        return coefficients.profile_limits(functions[some], sides.level) / (functions[some] @ coefficients.estimate)

    statistics = coefficients.profile_statistics(functions)
    limits = agreeing_with_tests(inference.limits, effects.estimates.ravel(), statistics, sides.level, relative_limits)
    return Inference(limits, statistics, inference.df, f"{inference.method}, with the likelihood-ratio test")


def _rows(
    text: str, labels: list[str], means: Means, inference: Inference, sides: Sides, compared: int
) -> list[Answer]:
    """An answer for each setting and outcome. They are differences among so many `compared` means, unless that is 0."""
    model = sides.regression
    if isinstance(model, Classifies) and model.link == "softmax":
        labels = [f"{label}: {outcome}" if label else outcome for label in labels for outcome in model.classes]
    estimates, se = means.estimates.ravel(), _standard_errors(means, sides)
    (lows, highs), statistics, df, method = inference
    p_values = 2 * special.stdtr(df, -np.abs(statistics))
    adjusted = tukey.adjusted_p_values(statistics, df, compared) if compared > 1 else np.full(len(se), np.nan)
    rows = []
    for j, label in enumerate(labels):
        draws = None if means.draws is None or np.isnan(estimates[j]) else means.draws.reshape(len(labels), -1)[j]
        row = Answer(
            question=text,
            label=label,
            mle=None if sides.uses_firth or sides.is_unidentified else finite(estimates[j]),
            firth=finite(estimates[j]) if sides.uses_firth else None,
            se=finite(se[j]),
            ci_low=finite(lows[j]),
            ci_high=finite(highs[j]),
            method=None if sides.is_unidentified else method,
            **sides.posterior_fields(draws),
            notes=[NOT_ESTIMABLE] if np.isnan(estimates[j]) else sides.notes,
        )
        if compared:
            positive = None if draws is None else float(np.mean(draws > 0))
            row = replace(row, p_value=finite(p_values[j]), p_adjusted=finite(adjusted[j]), probability=positive)
        rows.append(row)
    return rows
