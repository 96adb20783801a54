"""Adapter for linear regression."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import stdtrit

from mle_reference import linear
from reports.core.errors import InputError
from reports.core.parameters import Block, Values
from reports.models.adapter import Estimate, Finding
from reports.models.predictive_interval import predictive_reach
from reports.models.regression import Regression

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet


class Model(Regression):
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
            "The MLE of the variance divides by n, where standard errors and intervals use n − p:",
            r"\hat{\sigma}^2 = \frac{\| y - X \hat{\beta} \|^2}{n}",
        ),
    )

    def check(self) -> None:
        column = self.design.response_column
        if column and column.levels:
            raise InputError(
                f"The response {column.name!r} holds categories such as {column.levels[0]!r}, and linear needs "
                "numbers; use logistic for two categories, or a classifier."
            )
        super().check()

    def blocks(self) -> list[Block]:
        return [*super().blocks(), Block("sigma")]

    def estimate(self) -> Estimate:
        with self.naming_collinear_columns():
            fit = linear.fit(self.data[0], self.data[1], self.weights)
        exact = f"The predictors give {self.design.response!r} exactly, so sigma is 0 and nothing is left uncertain."
        return Estimate(
            values=fit.params._asdict(),
            intervals=linear.intervals(fit, self.request.level),
            log_likelihood=np.nan if fit.perfect else -self.size / 2 * (1 + np.log(2 * np.pi * fit.params.sigma**2)),
            findings=[Finding("perfect-fit", exact)] * fit.perfect,
            solver={"solver": "qr"},
            fields={"p_value": {"beta": linear.p_values(fit)}},
            state={"covariance": fit.covariance, "root": fit.root, "spread": np.array([fit.df, fit.residual_sd])},
        )

    def predict_known(
        self, X: np.ndarray, values: Values, state: Values, draws: Values | None
    ) -> dict[str, np.ndarray]:
        fit = linear.Fit(self.params(values), state["root"], *state["spread"])
        plug_in = linear.prediction_interval(fit, X, self.request.level)
        columns = dict(zip(("mle_mean", "mle_low", "mle_high"), plug_in, strict=True))
        if draws is None:
            return columns
        mean, reach = X @ draws["beta"].mean(axis=0), predictive_reach(X, draws, self.request.level)
        return columns | {"posterior_mean": mean, "posterior_low": mean + reach[0], "posterior_high": mean + reach[1]}

    def mean_band(self, X: np.ndarray, values: Values, state: Values) -> np.ndarray:
        (df, residual_sd), leverage = state["spread"], np.square(solve_triangular(state["root"], X.T, trans="T")).sum(0)
        reach = stdtrit(df, (1 + self.request.level) / 2) * residual_sd * np.sqrt(leverage)
        return X @ values["beta"] + np.outer([0, -1, 1], reach)

    def draw(self, sheet: "Sheet") -> None:
        from reports.figures import curves

        curves.draw(sheet, self, self.design.response)
