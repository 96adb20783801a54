"""Adapter for logistic regression."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from mle_reference import logistic
from mle_reference.regression.limits import Separation
from ppl_models.summaries import bayesian_bootstrap, class_probabilities
from reports.checks.regression import mean_statistics
from reports.checks.statistic import Statistic
from reports.core.counts import weighted_sum
from reports.core.errors import InputError
from reports.core.numbers import count
from reports.core.parameters import Values, thinned
from reports.core.request import Request
from reports.core.results import Finding, SolverSummary, finite
from reports.inputs import Column
from reports.inputs.expressions import find_level
from reports.inputs.names import listing
from reports.models.adapter import SolverPath
from reports.models.capabilities import Classifies, Descends, DescentPath, HasSandwich
from reports.models.decisions import decisions
from reports.models.fits import Estimate, Extras, Fits
from reports.models.origin import Data, Origin
from reports.models.regression import Regression

PREDICTIVE_DRAWS = 4000


class Model(Regression, Classifies, Descends, HasSandwich):
    """The response has two levels, and the second is the event."""

    response_kind = "binary"
    bootstrap_family = staticmethod(bayesian_bootstrap.bernoulli)
    ratio_name = "odds ratio"
    fallback = "firth"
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

    @classmethod
    def from_origin(cls, request: Request, origin: Origin) -> Self:
        (*coefficients, response), (X, y) = origin.arrays()
        values, codes = np.unique(y, return_inverse=True)
        levels = response.levels or tuple(f"{value:.15g}" for value in values)
        if len(levels) != 2:
            found = f"{len(levels):,} different values ({listing(levels)})"
            loss = ""
            if len(levels) == 1:
                found, loss = f"only one class, {levels[0]!r}", origin.rows.loss
            raise InputError(
                f"The response {response.name!r} has {found}, and logistic needs exactly two classes.{loss}"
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

    @cached_property
    def _newton_fit(self) -> logistic.Fit:
        X, y = self.data
        return logistic.fit(X, y, self.weights)

    def estimate(self) -> Estimate:
        X, y = self.data
        weights, request = self.weights, self.request
        fit = chosen = self._newton_fit
        state = {"covariance": fit.covariance, "losses": fit.losses}
        if request.solver != "newton":
            chosen = logistic.fit(X, y, weights, request.solver, seed=request.seed)
            state["solver_losses"] = chosen.losses
        wrong = (logistic.predict(fit, X) >= 0.5) != y
        return Estimate(
            values=fit.params._asdict(),
            intervals=logistic.intervals(fit, X, y, weights=weights, level=request.level),
            log_likelihood=fit.log_likelihood,
            exists=fit.separation is None,
            findings=[self._separation_finding(fit.separation)] if fit.separation else [],
            solver=SolverSummary(
                solver=request.solver,
                converged=bool(chosen.converged),
                iterations=int(chosen.iterations),
                gradient_norm=finite(chosen.gradient_norm),
                distance=finite(chosen.distance),
            ),
            training_errors=int(weighted_sum(wrong, weights)),
            alternatives={"firth": logistic.firth(X, y, weights)._asdict()},
            p_values={"beta": logistic.p_values(fit, X, y, weights)},
            state=state,
        )

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        X = sets[0][0]
        p = self.mean(X, values)
        residuals = np.array([data[1] for data in sets]) - p
        return mean_statistics(self.response.name, residuals, self._fitted_design(X, values, p * (1 - p)), "log odds")

    def descend(self, solver: str, learning_rate: float | None, epochs: int, seed: int) -> DescentPath:
        X, y = self.data
        fit = logistic.fit(X, y, self.weights, solver, learning_rate=learning_rate, epochs=epochs, seed=seed)
        return DescentPath(-self.size * fit.losses, fit.updates, fit.seconds)

    def _separation_finding(self, separation: Separation) -> Finding:
        names = ", ".join(f"beta[{self.coefficient_names[j]}]" for j in np.flatnonzero(separation.infinite))
        if separation.complete:
            which = "Complete separation: every row is"
        else:
            size = round(weighted_sum(separation.rows, self.weights))
            noun = "row" if self.weights is None else "observation"
            which = f"Quasi-complete separation: {count(size, noun)} {'is' if size == 1 else 'are'}"
        return Finding(
            "separation",
            f"{which} predicted perfectly, so there is no finite estimate of {names}. "
            "The intervals are Firth's penalised profile intervals.",
        )

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        return Extras(event=self.mean_name)

    def solver_paths(self, fits: Fits) -> list[SolverPath]:
        losses = {"newton": fits.state["losses"]}
        if "solver_losses" in fits.state:
            losses[fits.result.frequentist.solver] = fits.state["solver_losses"]
        best = np.concatenate(list(losses.values())).min(initial=np.inf)
        return [SolverPath(f"Excess loss: {name}", "epoch", path - best) for name, path in losses.items()]

    def class_probabilities(self, X: np.ndarray, values: Values) -> np.ndarray:
        if np.isnan(values["beta"]).any():  # the limit under separation is not a matter of coefficients alone
            p = logistic.predict(self._newton_fit, X)
        else:
            p = logistic.probability(self.params(values), X)
        return np.column_stack([1 - p, p])

    def predictive_probabilities(self, X: np.ndarray, draws: Values) -> np.ndarray:
        p = class_probabilities.logistic(X, thinned(draws, PREDICTIVE_DRAWS)["beta"])
        return np.column_stack([1 - p, p])

    def _predict_known(self, X: np.ndarray, fits: Fits) -> dict[str, np.ndarray]:
        columns = decisions("mle", self.classes, self.class_probabilities(X, fits.mle))
        if fits.draws:
            columns |= decisions("posterior", self.classes, self.predictive_probabilities(X, fits.draws))
        return columns

    def mean(self, X: np.ndarray, values: Values) -> np.ndarray:
        return expit(self.linear_predictor(X, values))

    def mean_interval(self, X: np.ndarray, fits: Fits) -> np.ndarray:
        """Under separation there is only the limit of the probability, with no interval."""
        if np.isnan(fits.mle["beta"]).any():
            return np.outer([1, np.nan, np.nan], self.class_probabilities(X, fits.mle)[:, 1])
        return np.array(logistic.mean_interval(self.params(fits.mle), fits.state["covariance"], X, self.request.level))
