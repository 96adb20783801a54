"""Adapter for logistic regression."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.special import expit

from mle_reference import logistic
from mle_reference.numerics.arrays import row_weights
from mle_reference.regression import plain_descent
from ppl_models.summaries import class_probabilities, families
from reports.checks.regression import mean_statistics
from reports.checks.statistic import Statistic
from reports.core.counts import weighted_sum
from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.core.request import Request
from reports.inputs import Column
from reports.inputs.expressions import find_level
from reports.inputs.names import listing
from reports.models.capabilities import Classifies, DescentPath
from reports.models.decisions import class_limits, decisions
from reports.models.faults import refuse_totals
from reports.models.fits import Estimate, Extras, Fits, Remedy, stretched
from reports.models.log_odds import LogOdds
from reports.models.origin import Data, Origin


class Model(LogOdds, Classifies):
    """The response has two levels, and the second is the event."""

    response_kind = "binary"
    bootstrap_family = staticmethod(families.bernoulli)
    derivation = (
        ("The log odds of the event are linear in the predictors:", r"p_i = \frac{1}{1 + \exp(-x_i^\top \beta)}"),
        (
            "Each row adds the log probability of what happened:",
            r"\ell = \sum_{y_i = 1} \log p_i + \sum_{y_i = 0} \log (1 - p_i)",
        ),
        (
            "No formula gives the β at which the gradient is zero. With W = diag(p(1 − p)), Newton's method repeats",
            r"\beta \leftarrow \beta + (X^\top W X)^{-1} X^\top (y - p)",
        ),
    )

    @classmethod
    def from_origin(cls, request: Request, origin: Origin) -> Self:
        (*coefficients, response), (X, y) = origin.arrays()
        refuse_totals(response, X, y, origin.rows, request.counts)
        values, codes = np.unique(y, return_inverse=True)
        levels = response.levels or tuple(f"{value:.15g}" for value in values)
        if len(levels) == 1:
            raise InputError(
                f"The response {response.name!r} has only one class, {levels[0]!r}, and logistic needs exactly two "
                f"classes.{origin.rows.loss}"
            )
        if len(levels) > 2:
            way_out = "use softmax" if response.levels else "add --trials if it counts successes, or use softmax"
            raise InputError(
                f"The response {response.name!r} has {len(levels):,} different values ({listing(levels)}), and "
                f"logistic needs exactly two classes; {way_out} for more classes."
            )
        if request.event is not None and find_level(Column(response.name, levels), request.event) == 0:
            levels = levels[::-1]
            codes = 1 - codes
        return cls(request, (*coefficients, Column(response.name, levels)), (X, codes), origin.rows.weights)

    @property
    def mean_name(self) -> str:
        return f"P({self.response.name} = {self.classes[1]})"

    @property
    def subject(self) -> str:
        return f"{super().subject}, for {self.mean_name}"

    def _training_errors(self, fit: logistic.Fit) -> int:
        X, y = self.data
        return int(weighted_sum((logistic.predict(fit, X) >= 0.5) != y, self.weights))

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        X = sets[0][0]
        p = self.mean(X, values)
        residuals = np.array([data[1] for data in sets]) - p
        return mean_statistics(self.response.name, residuals, self._fitted_design(X, values, p * (1 - p)), "log odds")

    def descend(self, solver: str, learning_rate: float | None, epochs: int, seed: int) -> DescentPath:
        X, y = self.data
        fit = logistic.fit(X, y, self.weights, solver, learning_rate=learning_rate, epochs=epochs, seed=seed)
        return DescentPath(-self.size * fit.losses, fit.updates, fit.seconds)

    def safe_learning_rate(self) -> float:
        X, _ = self.data
        return plain_descent.safe_rate(X, row_weights(self.weights, len(X)))

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        return Extras(self._solver_statements(estimate), event=self.mean_name)

    def class_probabilities(self, X: np.ndarray, values: Values) -> np.ndarray:
        if np.isnan(values["beta"]).any():  # the limit under separation is not a matter of coefficients alone
            p = logistic.predict(self._newton_fit, X)
            return np.column_stack([1 - p, p])
        return expit(np.outer(self.linear_predictor(X, values), [-1, 1]))

    def predictive_probabilities(self, X: np.ndarray, draws: Values) -> np.ndarray:
        return class_probabilities.logistic(self._posterior_log_odds(X, draws)).T

    def _predict_known(self, X: np.ndarray, fits: Fits, remedy: Remedy | None) -> dict[str, np.ndarray]:
        """Only the event's probability has limits, since the other's are 1 minus those."""
        event = self.classes[1:]
        columns = decisions("mle", self.classes, self.class_probabilities(X, fits.mle))
        if remedy and remedy.kind == "firth":
            columns[f"firth_p[{event[0]}]"] = expit(X @ remedy.coefficients.estimate)
        columns |= class_limits("mle", event, expit(self._confidence_limits(X, fits, remedy))[:, None])
        if fits.draws:
            log_odds = self._posterior_log_odds(X, fits.draws)
            probabilities = class_probabilities.logistic(log_odds)
            columns |= decisions("posterior", self.classes, probabilities.T)
            ends = stretched(expit(self._credible_limits(X, log_odds, remedy)), probabilities[1], remedy)
            columns |= class_limits("posterior", event, ends[:, None])
        return columns
