"""Adapter for `categorical` with --target: an outcome's probabilities in each arm."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from mle_reference import arms
from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.core.request import Request
from reports.inputs import Column, Kind, Rows
from reports.inputs.expressions import find_level
from reports.models.by_arm import ByArm
from reports.models.capabilities import Classifies
from reports.models.decisions import class_limits, decisions
from reports.models.fits import Fits, Remedy
from reports.models.origin import Data, Origin


class Model(ByArm, Classifies):
    derivation = (
        ("Only the count of each outcome j in each arm a matters:", r"\ell(p) = \sum_a \sum_j n_{aj} \log p_{aj}"),
        ("The arms share no parameter, so each has its own shares:", r"\hat{p}_{aj} = \frac{n_{aj}}{n_a}"),
        (
            "With k events in n rows, a Beta(α, β) prior on an arm's rate gives the posterior",
            r"p \mid \mathrm{data} \sim \mathrm{Beta}(\alpha + k, \beta + n - k)",
        ),
    )

    @classmethod
    def wanted(cls, request: Request) -> list[tuple[str, Kind]]:
        return [(name, "category") for name in (*request.columns, str(request.target))]

    @classmethod
    def from_origin(cls, request: Request, origin: Origin) -> Self:
        columns, (X, y) = origin.arrays()
        return cls(request, columns, (X.astype(int), y), origin.rows.weights)

    @property
    def outcome(self) -> Column:
        return self.columns[1]

    @cached_property
    def event(self) -> int:
        return len(self.classes) - 1 if self.request.event is None else find_level(self.outcome, self.request.event)

    def check(self, rows: Rows) -> None:
        name = self.outcome.name
        if len(self.classes) < 2:
            raise InputError(
                f"Column {name!r} is {self.classes[0]!r} in every row used; name the outcome that never occurred too, "
                f"as in --levels '{name}=no,yes'.{rows.loss}"
            )
        if self._looks_like_totals(rows):
            raise InputError(
                f"Column {name!r} holds numbers such as {self.classes[-1]}, which look like counts of successes and "
                f"not outcomes; give their totals with --trials {self.request.counts or 'COLUMN'}, or name the column "
                "in --categorical if it holds classes."
            )
        super().check(rows)

    def _looks_like_totals(self, rows: Rows) -> bool:
        """Whether the outcomes are whole numbers, not consecutive codes, of which most occur in only one row."""
        declared = [*self.request.categorical, *(text.partition("=")[0] for text in self.request.levels)]
        if self.outcome.name in declared or not all(level.isdecimal() for level in self.classes):
            return False
        values = np.array(self.classes, dtype=float)
        are_codes = values.min() <= 1 and np.ptp(values) == len(values) - 1
        return not are_codes and 2 * len(values) > len(rows)

    @property
    def subject(self) -> str:
        return f"{self.names[1]} by {self.names[0]}"

    @property
    def structure(self) -> tuple[Any, ...]:
        return self.levels, self.event

    @property
    def is_saturated(self) -> bool:
        return True

    def observations_in(self, cells: list[int]) -> np.ndarray:
        X, y = self.data
        return np.isin(X[:, 0] * self.levels[1] + y, cells)

    def simulate(self, values: Values, like: Data, rng: np.random.Generator) -> Data:
        return like[0], arms.simulate(self.params(values), like[0], rng)

    def class_probabilities(self, X: np.ndarray, values: Values) -> np.ndarray:
        return self.of_arms(X, values["p"])

    def predictive_probabilities(self, X: np.ndarray, draws: Values) -> np.ndarray:
        return self.of_arms(X, draws["p"].mean(axis=0))

    def predict(self, X: np.ndarray, fits: Fits, remedy: Remedy | None) -> dict[str, np.ndarray]:
        confidence, credible = self.limits_of_arms(X, fits)
        columns = decisions("mle", self.classes, self.class_probabilities(X, fits.mle))
        columns |= class_limits("mle", self.classes, confidence)
        if fits.draws:
            columns |= decisions("posterior", self.classes, self.predictive_probabilities(X, fits.draws))
            columns |= class_limits("posterior", self.classes, credible)
        return columns
