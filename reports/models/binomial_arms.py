"""Adapter for `categorical` with --target and --trials: the rate of success in each arm, from rows of totals."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from mle_reference import binomial_arms
from reports.checks.arms import dispersion_within_arms
from reports.checks.statistic import Statistic
from reports.core.parameters import Values
from reports.core.request import Request
from reports.inputs import Column, Kind, Rows
from reports.models import arms
from reports.models.by_arm import ByArm
from reports.models.capabilities import CountsSuccesses
from reports.models.decisions import limits
from reports.models.fits import Fits, Remedy
from reports.models.origin import Data, Origin
from reports.models.totals import check_successes, whole_if_rounded

OUTCOMES = ("no", "yes")  # of one trial


class Model(ByArm, CountsSuccesses):
    """The data are the arms, the successes and the trials."""

    derivation = (
        (
            "Each row adds the log probability of its y successes in m trials, at the rate of its arm a:",
            r"\ell = \sum_i \log \binom{m_i}{y_i} + y_i \log p_a + (m_i - y_i) \log (1 - p_a)",
        ),
        ("The arms share no parameter, so each rate is its arm's k successes in n trials:", r"\hat{p} = \frac{k}{n}"),
        arms.Model.derivation[-1],
    )

    @classmethod
    def wanted(cls, request: Request) -> list[tuple[str, Kind]]:
        """An arm may have just one row, as a group may. So many rows with different levels are no identifier."""
        arm_columns: list[tuple[str, Kind]] = [(name, "group") for name in request.columns]
        return [*arm_columns, (str(request.target), "either")]

    @classmethod
    def from_origin(cls, request: Request, origin: Origin) -> Self:
        columns, (X, y) = origin.arrays()
        trials = origin.role("trials")
        assert trials is not None
        return cls(request, columns, (X.astype(int), whole_if_rounded(y), trials[1]), origin.rows.weights)

    @property
    def outcome(self) -> Column:
        return Column(self.names[1], OUTCOMES)

    @property
    def event(self) -> int:
        return 1

    def check(self, rows: Rows) -> None:
        _, successes, trials = self.data
        check_successes(self.columns[1], successes, trials, rows, self.request)
        super().check(rows)

    @property
    def subject(self) -> str:
        return f"{self.names[1]} out of {self.request.trials}, by {self.names[0]}"

    @property
    def rate_name(self) -> str:
        return f"{self.names[1]} / {self.request.trials}"

    @property
    def structure(self) -> tuple[Any, ...]:
        return (self.levels,)

    def observations_in(self, cells: list[int]) -> np.ndarray:
        X, y, trials = self.data
        failures_cell = 2 * X[:, 0]
        return np.isin(failures_cell, cells) * (trials - y) + np.isin(failures_cell + 1, cells) * y

    def simulate(self, values: Values, like: Data, rng: np.random.Generator) -> Data:
        X, _, trials = like
        return X, binomial_arms.simulate(self.params(values), X, rng, trials), trials

    @property
    def is_saturated(self) -> bool:
        """Only several totals of one arm, such as one for each day, can vary more than the model allows."""
        return self.size <= len(self.arms) or not (self.data[2] > 1).any()

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        X, _, trials = sets[0]
        yield dispersion_within_arms(self.names[1], X[:, 0], np.array([data[1] for data in sets]), trials)

    @property
    def robust_stand_in(self) -> str:
        return "Fit logistic with --trials instead: its robust intervals allow for rates that vary within an arm."

    def predict(self, X: np.ndarray, fits: Fits, remedy: Remedy | None) -> dict[str, np.ndarray]:
        confidence, credible = self.limits_of_arms(X, fits)[:, :, 1]
        columns = {"mle_p": self.of_arms(X, fits.mle["p"][:, 1])} | limits("mle_p", confidence)
        if fits.draws:
            columns["posterior_p"] = self.of_arms(X, fits.draws["p"][..., 1].mean(axis=0))
            columns |= limits("posterior_p", credible)
        return columns
