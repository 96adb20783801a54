"""Adapter for logistic regression with --trials."""

import numpy as np
from scipy.special import expit

from mle_reference import binomial, logistic
from mle_reference.numerics.arrays import row_weights
from mle_reference.regression import plain_descent
from ppl_models.summaries import class_probabilities, families
from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.inputs import Rows
from reports.models.capabilities import CountsSuccesses, DescentPath
from reports.models.decisions import limits
from reports.models.fits import Estimate, Extras, Fits, Remedy, stretched
from reports.models.log_odds import LogOdds
from reports.models.totals import Totals, check_successes


class Model(Totals, LogOdds, CountsSuccesses):
    response_kind = "proportion"
    size_option = "trials"
    scale_name = "log odds"
    bootstrap_family = staticmethod(families.binomial)
    derivation = (
        ("The log odds of a success are linear in the predictors:", r"p_i = \frac{1}{1 + \exp(-x_i^\top \beta)}"),
        (
            "Each row adds the log probability of its y successes in m trials:",
            r"\ell = \sum_i \log \binom{m_i}{y_i} + y_i \log p_i + (m_i - y_i) \log (1 - p_i)",
        ),
        (
            "No formula gives the β at which the gradient is zero. With W = diag(mp(1 − p)), Newton's method repeats",
            r"\beta \leftarrow \beta + (X^\top W X)^{-1} X^\top (y - m p)",
        ),
    )

    def _check_counts(self, rows: Rows) -> None:
        _, y, trials = self.data
        check_successes(self.response, y, trials, rows, self.request)
        name, of_trials = self.response.name, rows.column(str(self.request.trials)).name
        if not y.any() or (y == trials).all():
            found = f"equals {of_trials!r}" if y.any() else "is 0"
            raise InputError(f"Column {name!r} {found} in every row used, and logistic needs both outcomes.{rows.loss}")

    @property
    def mean_name(self) -> str:
        return f"{self.response.name} / {self.request.trials}"

    @property
    def subject(self) -> str:
        return f"{super().subject}, out of {self.request.trials}"

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        return Extras(
            self._solver_statements(estimate),
            event=f"the proportion of {self.response.name} out of {self.request.trials}",
        )

    def descend(self, solver: str, learning_rate: float | None, epochs: int, seed: int) -> DescentPath:
        X, y, trials = self.data
        weights = self.weights
        fit = binomial.fit(
            X, y, trials, weights=weights, solver=solver, learning_rate=learning_rate, epochs=epochs, seed=seed
        )
        all_trials = trials.sum() if weights is None else weights @ trials
        return DescentPath(fit.log_likelihood + all_trials * (fit.losses[-1] - fit.losses), fit.updates, fit.seconds)

    def safe_learning_rate(self) -> float:
        X, _, trials = self.data
        return plain_descent.safe_rate(X, trials * row_weights(self.weights, len(X)))

    def _variance(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def _can_be_overdispersed(self, sizes: np.ndarray) -> bool:
        """A single trial's variance follows from its mean."""
        return bool((sizes > 1).any())

    def _predict_known(self, X: np.ndarray, fits: Fits, remedy: Remedy | None) -> dict[str, np.ndarray]:
        columns = {"mle_p": logistic.predict(self._newton_fit, X)}
        if remedy and remedy.kind == "firth":
            columns["firth_p"] = expit(X @ remedy.coefficients.estimate)
        columns |= limits("mle_p", expit(self._confidence_limits(X, fits, remedy)))
        if fits.draws:
            log_odds = self._posterior_log_odds(X, fits.draws)
            columns["posterior_p"] = class_probabilities.logistic(log_odds)[1]
            ends = expit(self._credible_limits(X, log_odds, remedy))
            columns |= limits("posterior_p", stretched(ends, columns["posterior_p"], remedy))
        return columns
