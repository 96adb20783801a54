"""Adapter for Poisson regression."""

import numpy as np

from mle_reference import poisson
from mle_reference.regression import overdispersion
from mle_reference.regression.limits import Separation
from ppl_models.summaries import count_interval, families
from ppl_models.summaries.linear_predictor import LinearPredictor
from ppl_models.summaries.row_blocks import by_blocks
from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.inputs import Rows
from reports.models.capabilities import CountsEvents
from reports.models.decisions import limits
from reports.models.faults import refuse_any
from reports.models.fits import Fits, Remedy, stretched
from reports.models.origin import Data
from reports.models.regression import with_gaps
from reports.models.totals import Totals, is_not_count


class Model(Totals, CountsEvents):
    response_kind = "rate"
    size_option = scored_role = "exposure"
    scale_name = "log rate"
    ratio_name = "rate ratio"
    bootstrap_family = staticmethod(families.poisson)
    derivation = (
        (
            "The log of the rate is linear in the predictors. Over an exposure t, such as a length of time, "
            "the mean count is",
            r"\mu_i = t_i \exp(x_i^\top \beta)",
        ),
        ("Each row adds the log of a Poisson probability:", r"\ell = \sum_i y_i \log \mu_i - \mu_i - \log y_i!"),
        (
            "No formula gives the β at which the gradient is zero. With W = diag(μ), Newton's method repeats",
            r"\beta \leftarrow \beta + (X^\top W X)^{-1} X^\top (y - \mu)",
        ),
    )

    def _check_counts(self, rows: Rows) -> None:
        _, y, exposure = self.data
        name = self.response.name
        if levels := self.response.levels:
            raise InputError(
                f"The response {name!r} holds categories such as {levels[0]!r}, and poisson needs counts; "
                "use logistic for two categories, or softmax for more."
            )
        refuse_any(y < 0, name, y, rows, "a count cannot be negative; correct it, or give it to --missing")
        cause = "a count is a whole number up to 10^15; for a rate, give its count, and its denominator as --exposure"
        refuse_any(is_not_count(y), name, y, rows, cause)
        if column := self.size_column(rows):
            cause = "an exposure must be above 0; correct it, or delete the row"
            refuse_any(exposure <= 0, column.name, exposure, rows, cause)
        if not y.any():
            raise InputError(
                f"Column {name!r} is 0 in every row used, and poisson needs at least one event.{rows.loss}"
            )

    @property
    def mean_name(self) -> str:
        exposure = self.request.exposure
        return self.response.name if exposure is None else f"{self.response.name} per unit of {exposure}"

    @property
    def subject(self) -> str:
        exposure = self.request.exposure
        return super().subject if exposure is None else f"{super().subject}, per unit of {exposure}"

    def _what_is_separated(self, separation: Separation) -> str:
        rows, is_one = self._separated_rows(separation)
        which = "that has" if is_one else "that have"
        return f"The predictors pick out {rows} {which} no events. The best-fitting rate there is exactly 0"

    def _variance(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def mean(self, X: np.ndarray, values: Values) -> np.ndarray:
        return poisson.mean(self.params(values), X)

    def mean_interval(self, X: np.ndarray, fits: Fits) -> np.ndarray:
        return np.array(poisson.rate_interval(self._newton_fit, X, self.request.level))

    def _predict_known(self, X: np.ndarray, fits: Fits, remedy: Remedy | None) -> dict[str, np.ndarray]:
        return self._predict(X, None if self.request.exposure else np.ones(len(X)), fits, remedy)

    def predict_counts(
        self, X: np.ndarray, exposure: np.ndarray, fits: Fits, remedy: Remedy | None
    ) -> dict[str, np.ndarray]:
        known = ~np.isnan(X).any(axis=1)
        return with_gaps(self._predict(X[known], np.where(exposure >= 0, exposure, np.nan)[known], fits, remedy), known)

    def _predict(
        self, X: np.ndarray, exposure: np.ndarray | None, fits: Fits, remedy: Remedy | None
    ) -> dict[str, np.ndarray]:
        """The columns of rates if the run has an exposure, and those of counts if these rows have one."""
        rates = {"mle": poisson.predict(self._newton_fit, X)}
        if remedy and remedy.kind == "firth":
            rates["firth"] = np.exp(X @ remedy.coefficients.estimate)
        rate_limits = {"mle": np.exp(self._confidence_limits(X, fits, remedy))}
        count_limits = {} if exposure is None else {"mle": self._plug_in_limits(X, exposure, fits)}
        if fits.draws:
            log_rate = LinearPredictor(X, fits.draws["beta"])
            moments = count_interval.rate_moments(log_rate)
            rates["posterior"] = moments[0]
            rate_limits["posterior"] = stretched(np.exp(self._credible_limits(X, log_rate, remedy)), moments[0], remedy)
            if exposure is not None:
                count_limits["posterior"] = self._posterior_limits(log_rate, exposure, moments, fits)
        columns = {}
        for side, rate in rates.items():
            if self.request.exposure:
                columns[f"{side}_rate"] = rate
                if side in rate_limits:
                    columns |= limits(f"{side}_rate", rate_limits[side])
            if exposure is not None:
                columns[f"{side}_mean"] = rate * exposure
                if side in rate_limits:
                    columns |= limits(side, count_limits[side]) | limits(f"{side}_mean", rate_limits[side] * exposure)
        return columns

    def _plug_in_limits(self, X: np.ndarray, exposure: np.ndarray, fits: Fits) -> np.ndarray:
        """The ends (2, row) of the interval for a new count."""
        fit, level = self._newton_fit, self.request.level
        excess = self._overdispersion_about(poisson.predict(fit, self.data[0]), fits)

        def of_block(X: np.ndarray, exposure: np.ndarray) -> np.ndarray:
            return np.array(poisson.prediction_interval(fit, X, exposure, level, excess)[1:])

        return by_blocks(of_block, X, exposure, width=64)

    def _posterior_limits(
        self, log_rate: LinearPredictor, exposure: np.ndarray, moments: np.ndarray, fits: Fits
    ) -> np.ndarray:
        """The same from the posterior, which measures any overdispersion about its own means."""
        assert fits.draws
        beta, level = fits.draws["beta"], self.request.level
        excess = self._overdispersion_about(np.exp(self.data[0] @ beta.mean(axis=0)), fits)
        if excess is None:
            return count_interval.predictive_limits(log_rate, exposure, moments, level)
        mean = moments[0] * exposure
        relative_variance = (1 + excess.ratio * moments[1]) * (1 + excess.extra_variance(mean)) - 1
        return count_interval.gamma_mixture_limits(mean, relative_variance, level)

    def _overdispersion_about(self, rates: np.ndarray, fits: Fits) -> overdispersion.Overdispersion | None:
        """That of the fitted counts about these rates. It is None if the fit found nothing against the model."""
        if not (fits.result.misfit or fits.result.robust):
            return None
        _, y, exposure = self.data
        return overdispersion.estimate(y, rates * exposure, self.free_parameters, self.weights)

    def prediction_notes(self, fits: Fits) -> list[str]:
        excess = self._overdispersion_about(poisson.predict(self._newton_fit, self.data[0]), fits)
        if excess is None:
            return []
        return [
            f"The fitted counts have {excess.ratio:.3g} times a Poisson's variance, and the intervals for a new count "
            "allow for that."
        ]

    def plug_in_log_likelihood(self, mle: Values, data: Data) -> np.ndarray:
        X, y, exposure = data
        return poisson.log_probability(y, poisson.predict(self._newton_fit, X) * exposure)

    def log_predictive(self, draws: Values, data: Data) -> np.ndarray:
        X, y, exposure = data
        return count_interval.log_predictive(LinearPredictor(X, draws["beta"]), y, exposure)

    def why_no_plug_in(self, X: np.ndarray, mle: Values) -> np.ndarray | str:
        if self.is_unidentified or not np.isnan(mle["beta"]).any():
            return super().why_no_plug_in(X, mle)
        is_zero = poisson.predict(self._newton_fit, np.nan_to_num(X)) == 0
        no_interval = "such rows had no events, so the MLE's rate is 0, with no interval for a new count"
        return np.where(is_zero, no_interval, "some rows had no events, and the MLE's rate has no finite limit here")
