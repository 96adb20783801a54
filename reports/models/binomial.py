"""Adapter for logistic regression with --trials."""

import numpy as np
from scipy.special import expit

from mle_reference import binomial, logistic
from mle_reference.numerics.arrays import row_weights
from mle_reference.regression import plain_descent
from ppl_models.summaries import bayesian_bootstrap, class_probabilities
from reports.core.errors import InputError
from reports.core.parameters import Values, thinned
from reports.inputs import Rows
from reports.models.capabilities import Descends, DescentPath
from reports.models.faults import refuse_any
from reports.models.fits import Estimate, Extras, Fits
from reports.models.logistic import PREDICTIVE_DRAWS
from reports.models.totals import Totals, is_not_count


class Model(Totals, Descends):
    response_kind = "proportion"
    size_option = "trials"
    scale_name = "log odds"
    ratio_name = "odds ratio"
    bootstrap_family = staticmethod(bayesian_bootstrap.binomial)
    derivation = (
        ("The log odds of a success are linear in the predictors:", r"p_i = \frac{1}{1 + \exp(-x_i^\top \beta)}"),
        (
            "Each row adds the log probability of its y successes in m trials:",
            r"\ell = \sum_i \log \binom{m_i}{y_i} + y_i \log p_i + (m_i - y_i) \log (1 - p_i)",
        ),
        (
            "Its gradient has no closed-form root. With W = diag(mp(1 − p)), Newton's method repeats",
            r"\beta \leftarrow \beta + (X^\top W X)^{-1} X^\top (y - m p)",
        ),
    )

    def _check_counts(self, rows: Rows) -> None:
        _, y, trials = self.data
        name, of_trials = self.response.name, rows.column(str(self.request.trials)).name
        if levels := self.response.levels:
            raise InputError(
                f"The response {name!r} holds categories such as {levels[0]!r}, and with --trials it must count "
                f"successes; if each row stands for {of_trials!r} rows with that outcome, use --counts instead."
            )
        if self.request.event is not None:
            raise InputError(f"With --trials, the event is whatever {name!r} counts; leave out --event.")
        cause = "a number of trials is a whole number from 1 to 10^15; correct it, or delete the row"
        refuse_any(is_not_count(trials) | (trials == 0), of_trials, trials, rows, cause)
        refuse_any(y < 0, name, y, rows, "a count cannot be negative; correct it, or give it to --missing")
        cause = "with --trials the response counts successes; give that whole number, and not a rate"
        refuse_any(is_not_count(y), name, y, rows, cause)
        cause = f"{of_trials!r} has only {trials[np.argmax(y > trials)]:.15g} trials there, successes included"
        refuse_any(y > trials, name, y, rows, cause)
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
            self._solver_statements(estimate), event=f"P(one of {self.request.trials} is among {self.response.name})"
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

    def mean(self, X: np.ndarray, values: Values) -> np.ndarray:
        return expit(self.linear_predictor(X, values))

    def mean_interval(self, X: np.ndarray, fits: Fits) -> np.ndarray:
        """Under separation there is only the limit of the probability, with no interval."""
        if np.isnan(fits.mle["beta"]).any():
            return np.outer([1, np.nan, np.nan], logistic.predict(self._newton_fit, X))
        return np.array(logistic.mean_interval(self.params(fits.mle), fits.state["covariance"], X, self.request.level))

    def _predict_known(self, X: np.ndarray, fits: Fits) -> dict[str, np.ndarray]:
        columns = {"mle_p": logistic.predict(self._newton_fit, X)}
        if fits.draws:
            columns["posterior_p"] = class_probabilities.logistic(X, thinned(fits.draws, PREDICTIVE_DRAWS)["beta"])
        return columns
