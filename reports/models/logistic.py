"""Adapter for logistic regression."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit, ndtri

from mle_reference import logistic
from reports.analysis.summary import derived
from reports.core.errors import InputError
from reports.core.numbers import count
from reports.core.parameters import Values, thinned
from reports.inputs import Column
from reports.inputs.expressions import find_level
from reports.models.adapter import Data, Estimate, Extras, Finding
from reports.models.decisions import decisions
from reports.models.regression import Regression, in_blocks

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet

PREDICTIVE_DRAWS = 4000


class Model(Regression):
    classifies = True
    derivation = (
        ("The log odds of the event are linear in the predictors:", r"p_i = \frac{1}{1 + \exp(-x_i^\top \beta)}"),
        (
            "Each row adds the log probability of what happened:",
            r"\ell = \sum_{y_i = 1} \log p_i + \sum_{y_i = 0} \log (1 - p_i)",
        ),
        (
            "Its gradient has no closed-form root. With W = diag(p(1 − p)), Newton's method repeats",
            r"\beta \leftarrow \beta + (X^\top W X)^{-1} X^\top (y - p)",
        ),
    )

    @cached_property
    def _coded(self) -> tuple[Column, np.ndarray]:
        """The response with its event as the second level, and its codes."""
        name, column = self.design.response, self.design.response_column
        values, codes = np.unique(self.design.response_values(self.rows), return_inverse=True)
        levels = column.levels if column and column.levels else tuple(f"{value:.15g}" for value in values)
        if len(levels) != 2:
            found = f"only one class, {levels[0]!r}" if len(levels) == 1 else f"{len(levels)} different values"
            raise InputError(f"The response {name!r} has {found}, and logistic needs exactly two classes.")
        if self.request.event is not None and find_level(Column(name, levels), self.request.event) == 0:
            return Column(name, levels[::-1]), 1 - codes
        return Column(name, levels), codes

    @property
    def classes(self) -> tuple[str, ...]:
        return self._coded[0].levels or ()

    @property
    def event(self) -> str:
        return f"P({self.design.response} = {self.classes[1]})"

    def response(self) -> np.ndarray:
        return self._coded[1]

    @property
    def subject(self) -> str:
        return f"{super().subject}, for {self.event}"

    def outcomes(self, data: Data) -> dict[Column, np.ndarray]:
        return {self._coded[0]: data[1]}

    def estimate(self) -> Estimate:
        (X, y), weights = self.data, self.weights
        with self.naming_collinear_columns():
            fit = logistic.fit(X, y, weights)
        solver: dict[str, Any] = {"solver": "newton"} | _progress(fit)
        state = {"covariance": fit.covariance, "losses": fit.losses}
        if self.request.solver != "newton":
            chosen = logistic.fit(X, y, weights, self.request.solver, seed=self.request.seed)
            solver, state["solver_losses"] = {"solver": self.request.solver} | _progress(chosen), chosen.losses
        wrong = (logistic.predict(fit, X) >= 0.5) != y
        return Estimate(
            values=fit.params._asdict(),
            intervals=logistic.intervals(fit, X, y, weights, self.request.level),
            log_likelihood=fit.log_likelihood,
            exists=fit.separation is None,
            findings=[self._separation(fit)] if fit.separation else [],
            solver=solver | {"training_errors": int(wrong.sum() if weights is None else weights @ wrong)},
            fields={
                "firth": logistic.firth(X, y, weights)._asdict(),
                "p_value": {"beta": logistic.p_values(fit, X, y, weights)},
            },
            state=state,
        )

    def _separation(self, fit: Any) -> Finding:
        found = fit.separation
        names = ", ".join(f"beta[{self.design.names[j]}]" for j in np.flatnonzero(found.infinite))
        size = round(found.rows.sum() if self.weights is None else self.weights @ found.rows)
        noun = "row" if self.weights is None else "observation"
        some = f"Quasi-complete separation: {count(size, noun)} {'is' if size == 1 else 'are'}"
        kind = "Complete separation: every row is" if found.complete else some
        return Finding(
            "separation",
            f"{kind} predicted perfectly, so there is no finite estimate of {names}. "
            "The intervals are Firth's penalised profile intervals.",
        )

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        beta, (_, low, high, _) = estimate.values["beta"], estimate.intervals["beta"]
        with np.errstate(over="ignore"):
            ratios = [
                derived(
                    f"odds ratio[{name}]",
                    np.exp([beta[j], low[j], high[j]]),
                    None if draws is None else np.exp(draws["beta"][:, j]),
                    self.request.level,
                )
                for j, name in enumerate(self.design.names)
                if name != "Intercept"
            ]
        return Extras(derived=ratios, sections={"event": self.event})

    def class_probabilities(self, X: np.ndarray, values: Values) -> np.ndarray:
        if np.isnan(values["beta"]).any():  # the limit under separation is not a matter of coefficients alone
            p = logistic.predict(logistic.fit(self.data[0], self.data[1], self.weights), X)
        else:
            p = logistic.probability(self.params(values), X)
        return np.column_stack([1 - p, p])

    def predictive_probabilities(self, X: np.ndarray, draws: Values) -> np.ndarray:
        beta = thinned(draws, PREDICTIVE_DRAWS)["beta"].T.copy()
        p = np.concatenate([expit(block @ beta).mean(axis=1) for block in in_blocks(X)])
        return np.column_stack([1 - p, p])

    def predict_known(
        self, X: np.ndarray, values: Values, state: Values, draws: Values | None
    ) -> dict[str, np.ndarray]:
        columns = decisions("mle", self.classes, self.class_probabilities(X, values))
        return columns | (
            decisions("posterior", self.classes, self.predictive_probabilities(X, draws)) if draws else {}
        )

    def mean(self, linear_predictor: np.ndarray) -> np.ndarray:
        return expit(linear_predictor)

    def mean_band(self, X: np.ndarray, values: Values, state: Values) -> np.ndarray:
        """Wald's limits for the log odds. Under separation there is only the limit of the probability."""
        if np.isnan(values["beta"]).any():
            return np.outer([1, np.nan, np.nan], self.class_probabilities(X, values)[:, 1])
        se = np.sqrt(((X @ state["covariance"]) * X).sum(axis=1).clip(min=0))
        return expit(X @ values["beta"] + np.outer([0, -1, 1], ndtri((1 + self.request.level) / 2) * se))

    def draw(self, sheet: "Sheet") -> None:
        from reports.figures import curves

        curves.draw(sheet, self, self.event)


def _progress(fit: logistic.Fit) -> dict[str, Any]:
    return {name: getattr(fit, name) for name in ("converged", "iterations", "gradient_norm", "distance")}
