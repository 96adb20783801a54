"""`means` and `effect`: the mean response when every row has one predictor set to a value, and its differences."""

import itertools
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace as with_fields

from mle_reference.hypotheses import pivots, tukey
from mle_reference.hypotheses.averages import Averages, spread_sample
from mle_reference.hypotheses.pivots import Pivot, Student
from mle_reference.numerics.arrays import row_weights
from mle_reference.numerics.design import row_lengths
from reports.core.answer_records import Answer
from reports.core.json_numbers import finite
from reports.models.capabilities import Classifies
from reports.questions.parsing import AtLevels, Slope
from reports.questions.sides import Sides

MOST_TERMS = 2e7  # draws × settings × rows, past which the draws see a sample of the rows
LEAST_SAMPLE = 100
STEP = 1e-3  # in the linear predictor, for a slope
NOT_ESTIMABLE = "A mean that needs a combination of levels with no rows cannot be estimated."


class Means(NamedTuple):
    """Averages of the response, or differences of them. The first axis is the setting, and the second the outcome."""

    estimates: np.ndarray
    gradients: np.ndarray  # in β, along a third axis
    draws: np.ndarray | None  # along a third axis

    def differences(self, later: np.ndarray, earlier: np.ndarray, over: float = 1.0) -> "Means":
        estimates, gradients = ((part[later] - part[earlier]) / over for part in self[:2])
        draws = None if self.draws is None else (self.draws[later] - self.draws[earlier]) / over
        return Means(estimates, gradients, draws)


class Averager:
    """Averages over the fitted rows, with one predictor changed, and any others `held` at a value."""

    def __init__(self, sides: Sides, name: str, held: dict[str, float]) -> None:
        model, origin = sides.regression, sides.formula_origin
        self.sides, self.model, self.design, self.name = sides, model, origin.design, name
        self.rows = origin.rows.holding(held)
        self.columns = sorted({j for changed in (name, *held) for j in self.design.columns_using(changed)})
        self.X = model.data[0].copy()  # those columns of it are overwritten
        weights = row_weights(model.averaging_weights, len(self.X))
        self.shares = weights / weights.sum()
        centre = sides.coefficients.estimate
        if sides.is_unidentified and sides.coefficient_draws is not None:
            centre = sides.coefficient_draws.mean(axis=0)
        self.beta = centre.reshape(-1, self.X.shape[1])

    def _columns_at(self, values: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """The design's columns that change, if the predictor had these values in these rows, or by default in all."""
        some = self.rows if rows is None else self.rows.take(rows)
        return self.design.matrix(replace(some, values=some.values | {self.name: values}), self.columns)

    def _sample(self, settings: int) -> np.ndarray | None:
        """The rows that the draws are averaged over; None for all."""
        draws = self.sides.coefficient_draws
        if draws is None or self.model.link == "identity":
            return None
        size = max(int(MOST_TERMS / (len(draws) * settings * len(self.beta))), LEAST_SAMPLE)
        if len(self.X) <= size:
            return None
        others = np.where(np.isin(np.arange(self.X.shape[1]), self.columns), 0, self.beta[0])
        return spread_sample(self.model.data[0] @ others, self.shares, size)

    def _means(self, shifts: np.ndarray, sample: np.ndarray | None) -> Means:
        averages = Averages(self.model.link, self.X, shifts, self.shares)
        draws = self.sides.coefficient_draws
        if draws is not None:
            draws = np.moveaxis(averages.at_each(draws.reshape(-1, *self.beta.shape), sample), 0, -1)
        return Means(*averages.at(self.beta), draws)

    def _with_columns(self, columns: np.ndarray, sample: np.ndarray | None) -> Means:
        self.X[:, self.columns] = columns
        return self._means(np.zeros((1, self.X.shape[1])), sample)

    def at_levels(self, values: np.ndarray) -> Means:
        sample = self._sample(len(values))
        if any(self.design.variables(j) != (self.name,) for j in self.columns):
            return _joined([self._with_columns(self._columns_at(np.full(len(self.X), v)), sample) for v in values])
        shifts = np.zeros((len(values), self.X.shape[1]))  # with no interaction, a level adds the same to every row
        shifts[:, self.columns] = self._columns_at(values, np.zeros(len(values), dtype=int))
        self.X[:, self.columns] = 0
        return self._means(shifts, sample)

    @cached_property
    def _unchanged(self) -> np.ndarray:
        """Those columns, with the predictor as it is in each row."""
        return self._columns_at(self.rows.values[self.name])

    def _derivatives(self, precision: float) -> tuple[np.ndarray, bool]:
        """Those of the design's columns in the predictor, by differences; and whether they are smooth in every row."""
        x, fitted = self.rows.values[self.name], self._unchanged
        change = precision * np.clip(np.abs(x), 1e-3 * x.std(), x.std())
        forward, backward = ((self._columns_at(to) - fitted) / (to - x)[:, None] for to in (x + change, x - change))
        is_smooth = np.abs(forward - backward) <= 0.01 * np.abs(forward)
        # At a step or at the end of a spline, the gentler side is the slope.
        gentler = np.where(np.isnan(backward) | (np.abs(forward) < np.abs(backward)), forward, backward)
        return np.where(is_smooth, (forward + backward) / 2, gentler), bool(is_smooth.all())

    def slope(self) -> Means | None:
        """The average derivative; None if the predictor enters only by steps, or it is infinite, as of √x at 0."""
        x, fitted = self.rows.values[self.name], self._unchanged
        derivatives, is_smooth = self._derivatives(1e-5)
        if not derivatives.any():
            return None
        if not is_smooth:
            fine, coarse = (np.abs(one).mean(axis=0) for one in (derivatives, self._derivatives(1e-4)[0]))
            if not np.allclose(fine, coarse, rtol=0.01, atol=0):
                return None
        step = x.std()
        if self.model.link != "identity":
            step = STEP / max(np.abs(derivatives @ self.beta[:, self.columns].T).max(), 1 / x.std())
        sample = self._sample(2)
        ends = _joined([self._with_columns(fitted + sign * step * derivatives, sample) for sign in (-1, 1)])
        return ends.differences(np.array([1]), np.array([0]), over=2 * step)


def _joined(parts: list[Means]) -> Means:
    estimates, gradients, draws = zip(*parts, strict=True)
    return Means(
        np.concatenate(estimates), np.concatenate(gradients), None if draws[0] is None else np.concatenate(draws)
    )


def answers(question: AtLevels | Slope, sides: Sides) -> list[Answer]:
    averager = Averager(sides, question.column.name, question.held)
    if isinstance(question, Slope):
        if slope := averager.slope():
            rows = _rows(question.text, [""], slope, sides, compared=1)
            return [_with_test_of_coefficient(rows[0], averager)] if sides.uses_firth and len(rows) == 1 else rows
        note = "There is no average slope: the formula uses it only in steps, or its slope is infinite in some row."
        return [Answer(question=question.text, notes=[note])]
    means = averager.at_levels(question.values)
    if not question.compares:
        return _rows(question.text, list(question.labels), means, sides, compared=0)
    pairs = list(itertools.combinations(range(len(question.labels)), 2))
    labels = [f"{question.labels[b]} - {question.labels[a]}" for a, b in pairs]
    earlier, later = np.array(pairs).T
    compared = int(np.isfinite(means.estimates[:, 0]).sum())
    return _rows(question.text, labels, means.differences(later, earlier), sides, compared)


def _with_test_of_coefficient(slope: Answer, averager: Averager) -> Answer:
    """The slope, with the test of its one coefficient if it has that one's sign.

    Under separation the delta method can fail to reject even a plain effect, and the coefficient's profile does not.
    """
    sides, x = averager.sides, averager.rows.values[averager.name]
    if len(averager.columns) > 1 or averager.design.variables(averager.columns[0]) != (averager.name,):
        return slope
    rises = np.diff(averager.model.data[0][np.argsort(x), averager.columns[0]])
    if (rises.min() < 0 < rises.max()) or slope.firth is None or slope.ci_low is None or slope.ci_high is None:
        return slope
    function = np.eye(len(sides.coefficients.estimate))[averager.columns[0]]
    p_value = finite(sides.coefficients.pivot(function, 0.0).p_value(0))
    low, high = slope.ci_low, slope.ci_high
    if p_value is not None and p_value < 1 - sides.level:  # which settles the sign
        low, high = (max(low, 0.0), high) if slope.firth > 0 else (low, min(high, 0.0))
    return with_fields(slope, p_value=p_value, ci_low=low, ci_high=high, method="delta, with the coefficient's test")


def _rows(text: str, labels: list[str], means: Means, sides: Sides, compared: int) -> list[Answer]:
    """An answer for each setting and outcome. They are differences among so many `compared` means, unless that is 0."""
    model, coefficients = sides.regression, sides.coefficients
    if isinstance(model, Classifies) and model.link == "softmax":
        labels = [f"{label}: {outcome}" if label else outcome for label in labels for outcome in model.classes]
    estimates, gradients = means.estimates.ravel(), means.gradients.reshape(len(labels), -1)
    se, df = row_lengths(coefficients.roots_of(gradients)), coefficients.degrees(np.nan_to_num(gradients))
    adjusted = (
        tukey.adjusted_p_values(estimates / np.where(se > 0, se, np.nan), df, compared)
        if compared > 1
        else np.full(len(se), np.nan)
    )
    rows = []
    for j, label in enumerate(labels):
        pivot = _pivot(estimates[j], se[j], df[j], "identity" if compared else model.link, sides)
        low, high = map(finite, pivot.interval(sides.level))
        draws = None if means.draws is None or np.isnan(estimates[j]) else means.draws.reshape(len(labels), -1)[j]
        row = Answer(
            question=text,
            label=label,
            mle=None if sides.uses_firth or sides.is_unidentified else finite(estimates[j]),
            firth=finite(estimates[j]) if sides.uses_firth else None,
            se=finite(se[j]),
            ci_low=low,
            ci_high=high,
            method=None if sides.is_unidentified else pivot.method,
            **sides.posterior_fields(draws),
            notes=[NOT_ESTIMABLE] if np.isnan(estimates[j]) else sides.notes,
        )
        if compared:
            positive = None if draws is None else float(np.mean(draws > 0))
            row = with_fields(
                row, p_value=finite(pivot.p_value(0)), p_adjusted=finite(adjusted[j]), probability=positive
            )
        rows.append(row)
    return rows


def _pivot(estimate: float, se: float, df: float, link: str, sides: Sides) -> Pivot:
    """The delta method, on a scale where the interval stays within the mean's range. It is exact for a linear model."""
    model, method = sides.regression, sides.coefficients.method
    if link == "identity":
        pivot: Pivot = Student(estimate, se, df, method if model.link == "identity" else "delta")
    else:
        pivot = (pivots.on_log_scale if link == "log" else pivots.on_logit_scale)(estimate, se, df)
    if sides.is_robust and model.link != "identity":
        pivot.method = f"robust {pivot.method}"
    return pivot
