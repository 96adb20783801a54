"""A regression's mean response on both sides, averaged over its rows after one predictor is changed in all of them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mle_reference.hypotheses.averages import Averages, spread_sample
from mle_reference.numerics.arrays import row_weights
from reports.questions.sides import Sides

MOST_TERMS = 2e7  # draws × settings × rows, past which the draws see a sample of the rows
LEAST_SAMPLE = 100
STEP = 1e-3  # in the linear predictor, for a slope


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
        x = self.rows.values[self.name]
        found, is_smooth = self._differences(precision * np.clip(np.abs(x), 1e-3 * x.std(), x.std()))
        if is_smooth.all():
            return found, True
        finer, is_smooth_there = self._differences(precision * np.abs(x))  # as log x needs, at a tiny x
        return np.where(is_smooth_there & ~is_smooth, finer, found), bool((is_smooth | is_smooth_there).all())

    def _differences(self, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each column's slope over this change in each row's predictor, and whether it is the same on both sides."""
        x, fitted = self.rows.values[self.name], self._unchanged
        forward, backward = ((self._columns_at(to) - fitted) / (to - x)[:, None] for to in (x + change, x - change))
        is_smooth = np.abs(forward - backward) <= 0.01 * np.abs(forward)
        # At a step or at the end of a spline, the gentler side is the slope.
        gentler = np.where(np.isnan(backward) | (np.abs(forward) < np.abs(backward)), forward, backward)
        return np.where(is_smooth, (forward + backward) / 2, gentler), is_smooth

    @cached_property
    def _row_slopes(self) -> np.ndarray | None:
        """The changing columns' derivatives; None if the predictor enters only by steps, or as √x does at 0."""
        derivatives, is_smooth = self._derivatives(1e-5)
        if not derivatives.any():
            return None
        if not is_smooth:
            fine, coarse = (np.abs(one).mean(axis=0) for one in (derivatives, self._derivatives(1e-4)[0]))
            if not np.allclose(fine, coarse, rtol=0.01, atol=0):
                return None
        return derivatives

    def _either_side(self) -> tuple[list[np.ndarray], float]:
        """The changing columns, a small step below and above each row's predictor; and the distance between those."""
        derivatives, step = self._row_slopes, self.rows.values[self.name].std()
        assert derivatives is not None
        if self.model.link != "identity":
            step = STEP / max(np.abs(derivatives @ self.beta[:, self.columns].T).max(), 1 / step)
        return [self._unchanged + sign * step * derivatives for sign in (-1, 1)], 2 * step

    def slope(self) -> Means | None:
        """The average derivative; None if there is none."""
        if self._row_slopes is None:
            return None
        sides, distance = self._either_side()
        sample = self._sample(2)
        ends = _joined([self._with_columns(columns, sample) for columns in sides])
        return ends.differences(np.array([1]), np.array([0]), over=distance)

    def slope_as_function(self) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
        """The function from β to the average slope and its gradient, for a model with one linear predictor."""
        sides, distance = self._either_side()
        averages = []
        for columns in sides:
            self.X[:, self.columns] = columns
            averages.append(Averages(self.model.link, self.X.copy(), np.zeros((1, self.X.shape[1])), self.shares))

        def slope_at(beta: np.ndarray) -> tuple[float, np.ndarray]:
            (below, of_below), (above, of_above) = (one.at(beta[None]) for one in averages)
            return (above - below).item() / distance, (of_above - of_below).ravel() / distance

        return slope_at

    def slope_of_predictor(self) -> tuple[np.ndarray, bool]:
        """The a for which aᵀβ is the linear predictor's average slope; and whether every row's slope has its sign."""
        derivatives = self._row_slopes
        assert derivatives is not None
        average = self.shares @ derivatives
        multiples = derivatives @ average / (average @ average)
        is_parallel = np.allclose(derivatives, np.outer(multiples, average), rtol=1e-6, atol=0)
        function = np.zeros(self.X.shape[1])
        function[self.columns] = average
        return function, bool(is_parallel and multiples.min() >= 0)

    def shifts_from_first(self, values: np.ndarray) -> np.ndarray | None:
        """What each level adds to the design's rows, as (level, p); None unless that is the same in every row."""
        first = self._columns_at(np.full(len(self.X), values[0]))
        shifts = np.zeros((len(values), self.X.shape[1]))
        for shift, value in zip(shifts[1:], values[1:], strict=True):
            added = self._columns_at(np.full(len(self.X), value)) - first
            if not (added == added[0]).all():
                return None
            shift[self.columns] = added[0]
        return shifts


def _joined(parts: list[Means]) -> Means:
    estimates, gradients, draws = zip(*parts, strict=True)
    return Means(
        np.concatenate(estimates), np.concatenate(gradients), None if draws[0] is None else np.concatenate(draws)
    )
