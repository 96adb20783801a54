"""Adapter for linear regression."""

from collections.abc import Iterator

import numpy as np

from mle_reference import linear
from mle_reference.hypotheses.coefficients import Coefficients
from mle_reference.numerics.design import invert_triangular
from ppl_models.summaries import families, normal_density
from ppl_models.summaries.linear_predictor import LinearPredictor
from ppl_models.summaries.predictive_interval import predictive_interval
from reports.checks.regression import normal_statistics
from reports.checks.statistic import Statistic
from reports.core.errors import InputError
from reports.core.parameters import Block, Values
from reports.core.results import Finding, SolverSummary
from reports.inputs import Rows
from reports.models.closed_form_profiles import ClosedFormProfiles
from reports.models.decisions import limits
from reports.models.design_capabilities import HasSandwich
from reports.models.fits import Estimate, Fits, Remedy, stretched
from reports.models.origin import Data
from reports.models.regression import Regression


class Model(Regression, HasSandwich, ClosedFormProfiles):
    response_kind = "continuous"
    bootstrap_family = staticmethod(families.normal)
    derivation = (
        (
            "With normal errors, the log-likelihood is, up to a constant,",
            r"\ell = -n \log \sigma - \frac{\| y - X \beta \|^2}{2 \sigma^2}",
        ),
        (
            "So the coefficients minimise the sum of squares. Factorising X = QR leaves a triangular system:",
            r"R \hat{\beta} = Q^\top y",
        ),
        (
            "The MLE of the variance divides by n. Standard errors and intervals divide by n − p instead, for "
            "p coefficients:",
            r"\hat{\sigma}^2 = \frac{\| y - X \hat{\beta} \|^2}{n}",
        ),
    )

    def check(self, rows: Rows) -> None:
        if levels := self.response.levels:
            raise InputError(
                f"The response {self.response.name!r} holds categories such as {levels[0]!r}, and linear needs "
                "numbers; use logistic for two categories, or a classifier."
            )
        super().check(rows)

    def blocks(self) -> list[Block]:
        return [*super().blocks(), Block("sigma", "scale")]

    def estimate(self) -> Estimate:
        X, y = self.data
        if self.is_unidentified:
            return self._no_estimate("qr")
        fit = linear.fit(X, y, self.weights)
        findings = []
        if fit.perfect:
            message = (
                f"The predictors give {self.response.name!r} exactly, so sigma is 0 and nothing is left uncertain."
            )
            findings.append(Finding("perfect-fit", message))
        return Estimate(
            values=fit.params._asdict(),
            intervals=linear.intervals(fit, level=self.request.level),
            log_likelihood=np.nan if fit.perfect else fit.log_likelihood,
            findings=findings,
            solver=SolverSummary(solver="qr"),
            p_values={"beta": linear.p_values(fit)},
            state={"covariance": fit.covariance, "root": fit.root, "spread": np.array([fit.df, fit.residual_sd])},
        )

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        X = sets[0][0]
        residuals = np.array([data[1] for data in sets]) - self.mean(X, values)
        return normal_statistics(self.response.name, residuals, self._fitted_design(X, values, np.ones(len(X))))

    def _rows_behind_error(self, name: str) -> tuple[int, int]:
        return self.size, self.size - len(self.coefficient_names)

    def _saved_fit(self, fits: Fits) -> linear.Fit:
        """The solver's record again, from the arrays that `estimate` gave to be saved."""
        if self.is_unidentified:
            return linear.Fit(self.params(fits.mle), np.eye(len(self.coefficient_names)), np.nan, np.nan)
        df, residual_sd = fits.state["spread"]
        return linear.Fit(self.params(fits.mle), fits.state["root"], df, residual_sd)

    def coefficients(self, fits: Fits, centre: Values) -> Coefficients:
        fit = self._saved_fit(fits)
        return Coefficients(fit.params.beta, fit.residual_sd * invert_triangular(fit.root), fit.df, "t")

    def mean(self, X: np.ndarray, values: Values) -> np.ndarray:
        return self.linear_predictor(X, values)

    @property
    def decides_between(self) -> tuple[str, ...]:
        """Least squares on a response of 0 and 1 is a classifier, which chooses the nearer of the two."""
        y = self.data[1]
        return ("0", "1") if ((y == 0) | (y == 1)).all() else ()

    def decision_scores(self, X: np.ndarray, draws: Values) -> np.ndarray:
        fitted = self.mean(X, draws)
        return np.stack([1 - fitted, fitted], axis=1)

    def mean_interval(self, X: np.ndarray, fits: Fits) -> np.ndarray:
        return np.array(linear.mean_interval(self._saved_fit(fits), X, self.request.level))

    def _predict_known(self, X: np.ndarray, fits: Fits, remedy: Remedy | None) -> dict[str, np.ndarray]:
        level = self.request.level
        mean, low, high = linear.prediction_interval(self._saved_fit(fits), X, level)
        columns = {"mle_mean": mean, "mle_low": low, "mle_high": high}
        columns |= limits("mle_mean", self._confidence_limits(X, fits, remedy))
        if fits.draws:
            beta = fits.draws["beta"]
            mean, low, high = predictive_interval(X, beta, fits.draws["sigma"], level)
            columns |= {"posterior_mean": mean, "posterior_low": low, "posterior_high": high}
            ends = self._credible_limits(X, LinearPredictor(X, beta), remedy)
            columns |= limits("posterior_mean", stretched(ends, mean, remedy))
        return columns

    def log_predictive(self, draws: Values, data: Data) -> np.ndarray:
        X, y = data
        logs = normal_density.of_linear(X, y, draws["beta"], draws["sigma"])
        rest = np.isnan(logs)
        logs[rest] = super().log_predictive(draws, (X[rest], y[rest]))
        return logs
