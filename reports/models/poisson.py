"""Adapter for Poisson regression."""

import numpy as np

from mle_reference import poisson
from mle_reference.regression.limits import Separation
from ppl_models.summaries import bayesian_bootstrap, count_interval
from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.inputs import Rows
from reports.models.capabilities import TOO_LARGE, CountsEvents
from reports.models.faults import refuse_any
from reports.models.fits import Fits
from reports.models.regression import with_gaps
from reports.models.totals import Totals, is_not_count


class Model(Totals, CountsEvents):
    response_kind = "rate"
    size_option = "exposure"
    scale_name = "log rate"
    ratio_name = "rate ratio"
    bootstrap_family = staticmethod(bayesian_bootstrap.poisson)
    derivation = (
        (
            "The log of the rate is linear in the predictors. In an exposure t, the mean count is",
            r"\mu_i = t_i \exp(x_i^\top \beta)",
        ),
        ("Each row adds the log of a Poisson probability:", r"\ell = \sum_i y_i \log \mu_i - \mu_i - \log y_i!"),
        (
            "Its gradient has no closed-form root. With W = diag(μ), Newton's method repeats",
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
        return f"The predictors set apart {rows} {which} no events, where the best rate is exactly 0"

    def _variance(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def mean(self, X: np.ndarray, values: Values) -> np.ndarray:
        return poisson.mean(self.params(values), X)

    def mean_interval(self, X: np.ndarray, fits: Fits) -> np.ndarray:
        return np.array(poisson.rate_interval(self._newton_fit, X, self.request.level))

    def _predict_known(self, X: np.ndarray, fits: Fits) -> dict[str, np.ndarray]:
        if self.request.exposure is None:
            return self._counts(X, np.ones(len(X)), fits)
        columns = {"mle_rate": poisson.predict(self._newton_fit, X)}
        if fits.draws:
            columns["posterior_rate"] = count_interval.mean_rate(X, fits.draws["beta"])
        return columns

    def predict_counts(self, X: np.ndarray, exposure: np.ndarray, fits: Fits) -> dict[str, np.ndarray]:
        known = ~np.isnan(X).any(axis=1) & (exposure >= 0)
        return with_gaps(self._counts(X[known], exposure[known], fits), known)

    def _counts(self, X: np.ndarray, exposure: np.ndarray, fits: Fits) -> dict[str, np.ndarray]:
        level = self.request.level
        mean, low, high = poisson.prediction_interval(self._newton_fit, X, exposure, level)
        columns = {"mle_mean": mean, "mle_low": low, "mle_high": high}
        if fits.draws:
            mean, low, high = count_interval.predictive_interval(X, exposure, fits.draws["beta"], level)
            columns |= {"posterior_mean": mean, "posterior_low": low, "posterior_high": high}
        return columns

    def why_no_plug_in(self, X: np.ndarray, mle: Values) -> np.ndarray | str:
        if not np.isnan(mle["beta"]).any():
            return TOO_LARGE
        is_zero = poisson.predict(self._newton_fit, np.nan_to_num(X)) == 0
        no_interval = "such rows had no events, so the MLE's rate is 0, with no interval"
        return np.where(is_zero, no_interval, "some rows had no events, and the MLE's rate has no finite limit here")
