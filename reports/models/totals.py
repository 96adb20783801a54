"""What the regressions of counts share. Each row has a size: the exposure, or the trials, that its count is out of."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Self

import numpy as np

from reports.checks.regression import dispersion_statistics, mean_statistics
from reports.checks.statistic import Statistic
from reports.core.counts import weighted_sum
from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.core.request import Request
from reports.inputs import Column, Rows
from reports.models.faults import refuse_any, refuse_constant
from reports.models.generalised import Generalised
from reports.models.origin import Data, Origin

LARGEST_COUNT = 1e15  # whole numbers are exact in floating point up to here


class Totals(Generalised):
    """The data are a design, the counts and the sizes. The model's `mean` is that of a count over its size."""

    size_option: str  # the option that names the column of sizes
    scale_name: str  # what the linear predictor is
    spare_rows = 0  # the mean decides the variance, so a row for each coefficient is enough

    @classmethod
    def from_origin(cls, request: Request, origin: Origin) -> Self:
        columns, (X, y) = origin.arrays()
        _, sizes = origin.role(cls.size_option) or (None, np.ones(len(y)))
        return cls(request, columns, (X, whole_if_rounded(y), sizes), origin.rows.weights)

    def size_column(self, rows: Rows) -> Column | None:
        name = getattr(self.request, self.size_option)
        return None if name is None else rows.column(name)

    def check(self, rows: Rows) -> None:
        if (size := self.size_column(rows)) and size.name == self.response.name:
            raise InputError(f"--{self.size_option} names the response, {size.name!r}; give it a column of its own.")
        self._check_counts(rows)
        super().check(rows)

    @abstractmethod
    def _check_counts(self, rows: Rows) -> None:
        """Raise InputError for a count or a size that cannot be."""

    def _check_variation(self, rows: Rows) -> None:
        """Only the predictors must vary. Equal counts, and equal sizes, are as informative as any others."""
        names = {name for term in self.columns[:-1] for name in term.variables}
        refuse_constant([c for c in rows.columns if c.name in names or c.levels], rows, self.request)

    @property
    def discrete(self) -> bool:
        return True

    @property
    def is_saturated(self) -> bool:
        return self.size <= self.free_parameters

    @property
    def averaging_weights(self) -> np.ndarray:
        """A row counts by its size, so that splitting it in two changes nothing."""
        sizes = self.data[2]
        return sizes if self.weights is None else sizes * self.weights

    @property
    def saturated_log_likelihood(self) -> float:
        return weighted_sum(self._solver.saturated_log_likelihood(*self.data[1:]), self.weights)

    def simulate(self, values: Values, like: Data, rng: np.random.Generator) -> Data:
        X, _, sizes = like
        return X, self._solver.simulate(self.params(values), X, rng, sizes), sizes

    def held_out(self, X: np.ndarray, y: np.ndarray, of_role: np.ndarray | None) -> Data:
        return X, whole_if_rounded(y), np.ones(len(y)) if of_role is None else of_role

    def is_possible(self, data: Data) -> np.ndarray:
        _, y, sizes = data
        return ~is_not_count(y) & (sizes > 0)

    @abstractmethod
    def _variance(self, mean: np.ndarray) -> np.ndarray:
        """The variance of a count of size 1 with this mean."""

    def _can_be_overdispersed(self, sizes: np.ndarray) -> bool:
        return True

    def overdispersion(self, values: Values) -> float:
        """Pearson's chi-square over its degrees of freedom."""
        X, y, sizes = self.data
        if self.is_saturated or not self._can_be_overdispersed(sizes):
            return 1.0
        mean = self.mean(X, values)
        squares = (y - sizes * mean) ** 2 / np.maximum(sizes * self._variance(mean), 1e-12)
        return max(weighted_sum(squares, self.weights) / (self.size - self.free_parameters), 1.0)

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        X, _, sizes = sets[0]
        mean = self.mean(X, values)
        residuals = np.array([data[1] for data in sets]) - sizes * mean
        design = self._fitted_design(X, values, sizes * self._variance(mean))
        yield from mean_statistics(self.response.name, residuals, design, self.scale_name)
        if self._can_be_overdispersed(sizes):
            yield from dispersion_statistics(self.response.name, residuals, design)


def check_successes(response: Column, y: np.ndarray, trials: np.ndarray, rows: Rows, request: Request) -> None:
    """Raise InputError unless the response y counts successes out of the trials."""
    name, of_trials = response.name, rows.column(str(request.trials)).name
    if levels := response.levels:
        raise InputError(
            f"The response {name!r} holds categories such as {levels[0]!r}, and with --trials it must count "
            f"successes; if each row stands for {of_trials!r} rows with that outcome, use --counts instead."
        )
    if request.event is not None:
        raise InputError(f"With --trials, the event is whatever {name!r} counts; leave out --event.")
    cause = "a number of trials is a whole number from 1 to 10^15; correct it, or delete the row"
    refuse_any(is_not_count(trials) | (trials == 0), of_trials, trials, rows, cause)
    refuse_any(y < 0, name, y, rows, "a count cannot be negative; correct it, or give it to --missing")
    cause = "with --trials the response counts successes; give that whole number, and not a rate"
    refuse_any(is_not_count(y), name, y, rows, cause)
    cause = f"{of_trials!r} has only {trials[np.argmax(y > trials)]:.15g} trials there, successes included"
    refuse_any(y > trials, name, y, rows, cause)


def whole_if_rounded(y: np.ndarray) -> np.ndarray:
    """The numbers, with those that miss a whole one only by the rounding of arithmetic set to it."""
    whole = np.round(y)
    return np.where(np.abs(y - whole) <= 1e-13 * np.abs(y), whole, y).astype(float)


def is_not_count(x: np.ndarray) -> np.ndarray:
    return (x < 0) | (x > LARGEST_COUNT) | (x != np.floor(x))
