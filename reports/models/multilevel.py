"""Adapter for linear regression with a random intercept."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from mle_reference import multilevel
from mle_reference.hypotheses.coefficients import Coefficients, covariance_root
from mle_reference.profiles import random_intercept
from mle_reference.uncertainty.interval import Interval
from ppl_models.summaries import group_effects, group_predictions
from reports.checks import rows as checked_rows
from reports.checks.groups import GroupedDesign, group_statistics, whole_groups
from reports.checks.statistic import Statistic
from reports.core.errors import InputError
from reports.core.parameters import Block, Values
from reports.core.request import Request
from reports.core.results import SolverSummary
from reports.inputs import Column, Rows
from reports.models import multilevel_groups
from reports.models.decisions import limits
from reports.models.design_capabilities import PooledMeans, PoolsGroups
from reports.models.fits import Estimate, Extras, Fits, Remedy
from reports.models.origin import Data, Origin
from reports.models.regression import Regression

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet

LEAST_CHECKED_GROUPS = 40
LEAST_SIMULATED_GROUPS = 6  # a smaller study has smaller groups, once it is down to this many


class Model(Regression, PoolsGroups):
    """`data` are X, y, each row's group and, with --se, its standard error.

    `columns` are those of X, then the groups', and then the response.
    """

    response_kind = "continuous"
    scored_role = "se"
    priors_can_identify = False
    derivation = (
        (
            "Each group j adds a hidden effect to its rows. With --se, each row's own standard error stands for σ.",
            r"y_{ij} = x_{ij}^\top \beta + u_j + \varepsilon_{ij}, \quad u_j \sim N(0, \tau^2), \quad "
            r"\varepsilon_{ij} \sim N(0, \sigma^2)",
        ),
        (
            "Integrate the hidden effect out. The group's mean residual is then independent of the deviations "
            "from that mean, and",
            r"\bar{r}_j \sim N(0, v_j), \quad v_j = \tau^2 + \sigma^2 / n_j",
        ),
        (
            "Given τ/σ, weighted least squares finds β and σ. The best τ is where this slope of the "
            "log-likelihood is zero, or τ = 0 if the slope is already negative at 0:",
            r"\frac{\partial \ell}{\partial \tau^2} = \frac{1}{2} \sum_j \frac{\bar{r}_j^2 - v_j}{v_j^2}",
        ),
        (
            "Each group's effect is then its mean residual, shrunk towards 0. The posterior averages this over τ:",
            r"\hat{u}_j = \frac{\tau^2}{v_j} \bar{r}_j",
        ),
    )

    @classmethod
    def from_origin(cls, request: Request, origin: Origin) -> Self:
        (*coefficients, response), (X, y) = origin.arrays()
        group = origin.role("group")
        assert group is not None  # a formula without one was refused
        se = origin.role("se")
        data = (X, y, group[1]) if se is None else (X, y, group[1], se[1])
        return cls(request, (*coefficients, group[0], response), data, origin.rows.weights)

    def check(self, rows: Rows) -> None:
        if levels := self.response.levels:
            raise InputError(
                f"The response {self.response.name!r} holds categories such as {levels[0]!r}, and multilevel needs "
                f"numbers; for two categories, use logistic with --cluster {self.group_column.name}."
            )
        multilevel_groups.require_two_groups(self.group_column, self.data[2], rows)
        if self.request.se is not None:
            se = rows.column(self.request.se)
            multilevel_groups.require_positive(se, rows)
            rows = replace(rows, columns=tuple(column for column in rows.columns if column != se))  # they may be equal
        super().check(rows)

    @property
    def group_column(self) -> Column:
        return self.columns[-2]

    @property
    def coefficient_names(self) -> list[str]:
        return self.names[:-2]

    @property
    def subject(self) -> str:
        se = self.request.se
        return super().subject if se is None else f"{super().subject}, with standard errors {se}"

    def blocks(self) -> list[Block]:
        spreads = ["tau", "sigma"] if self.request.se is None else ["tau"]
        return [*super().blocks(), *(Block(name, "scale") for name in spreads)]

    def params(self, values: Values) -> multilevel.Params:
        return multilevel.Params(values["beta"], values["tau"], values.get("sigma", 1.0))

    # Both fits

    @cached_property
    def _fit(self) -> multilevel.Fit:
        X, y, group, *se = self.data
        return multilevel.fit(X, y, group, next(iter(se), None), self.weights)

    @cached_property
    def _group_means(self) -> group_effects.GroupMeans:
        """What the Bayesian side needs to find the effects."""
        X, y, group, *se = self.data
        counts = np.ones(len(y)) if self.weights is None else self.weights
        return group_effects.group_means(X, y, group, counts / se[0] ** 2 if se else counts)

    def estimate(self) -> Estimate:
        fit = self._fit
        intervals = multilevel.intervals(fit, self.request.level)
        return Estimate(
            values=self.layout.shaped(fit.params._asdict()),
            intervals=intervals,
            log_likelihood=fit.log_likelihood,
            findings=multilevel_groups.findings(fit, intervals["tau"], self.group_column, self.request),
            solver=SolverSummary(solver="profile"),
            p_values={"beta": multilevel.p_values(fit)},
            alternatives={"reml": self.layout.shaped(fit.reml._asdict())},
        )

    def covariance(self, mle: Values) -> np.ndarray:
        return multilevel.covariance_of(self._fit._replace(params=self.params(mle)))

    def intervals(self, mle: Values, level: float) -> dict[str, Interval]:
        return multilevel.intervals(self._fit, level)

    def coefficients(self, fits: Fits, centre: Values) -> Coefficients:
        """They are REML's, as the intervals are."""
        uncertainty = self._fit.uncertainty
        root = uncertainty.inverse_root @ covariance_root(uncertainty.inflation)
        return Coefficients(
            self._fit.reml.beta, root, lambda functions: uncertainty.error(functions).df, "kenward-roger"
        )

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        return multilevel_groups.effects(self._fit, self._group_means, draws, self.group_column, self.request)

    def pooled_means(self, fits: Fits) -> PooledMeans:
        centre = np.average(self.data[0], axis=0, weights=self.weights)
        return multilevel_groups.pooled_means(
            self._fit, self._group_means, fits.draws, centre, self.group_column, self.request
        )

    @property
    def robust_stand_in(self) -> str | None:
        if self.request.se is not None:
            return None
        return f"For the coefficients alone, linear with --cluster {self.group_column.name} has robust intervals."

    # Rows that depend on each other

    @property
    def dependent_groups(self) -> np.ndarray:
        return self.data[2]

    def log_likelihood(self, values: Values, data: Data) -> np.ndarray:
        """Each row's log density as one more row of its group, given the fitted rows."""
        return multilevel.conditional_log_likelihood(self.params(values), self._fit.groups, *data)

    def left_out_log_likelihood(self, values: Values, data: Data) -> np.ndarray:
        return multilevel.conditional_log_likelihood(self.params(values), self._fit.groups, *data, left_out=True)

    def total_log_likelihood(self, values: Values) -> np.ndarray:
        X, y, group, *se = self.data
        by_group = multilevel.log_likelihood(self.params(values), X, y, group, next(iter(se), None), self.weights)
        return by_group.sum(axis=-1)

    @property
    def loo_note(self) -> str:
        name = self.group_column.name
        if len(self._fit.groups.y) == self.size:
            return f"Each {name} has one row, so LOO leaves out a whole group, and scores the prediction of a new one."
        return (
            f"LOO leaves out one row at a time, so it scores the prediction of another row of the same {name}, and "
            "not of a new one. Its standard error is over groups, and its count of parameters leaves out their "
            "effects. AIC and BIC use the likelihood of whole groups."
        )

    def simulate(self, values: Values, like: Data, rng: np.random.Generator) -> Data:
        X, _, group, *se = like
        return X, multilevel.simulate(self.params(values), X, group, rng, *se), group, *se

    def resampled(self, n: int, rng: np.random.Generator) -> Data:
        if n == self.size:
            return super().resampled(n, rng)
        return self._in_whole_groups(n, min(LEAST_SIMULATED_GROUPS, n // 2), rng)

    def rows_to_check(self, rng: np.random.Generator) -> Data:
        if self.size <= checked_rows.MOST_ROWS:
            return super().rows_to_check(rng)
        return self._in_whole_groups(checked_rows.MOST_ROWS, LEAST_CHECKED_GROUPS, rng)

    def _in_whole_groups(self, n: int, least_groups: int, rng: np.random.Generator) -> Data:
        X, y, group, *se = self.data
        rows, codes = whole_groups(group, self.weights, n, least_groups, rng)
        return X[rows], y[rows], codes, *(errors[rows] for errors in se)

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        X, _, group, *se = sets[0]
        noise = se[0] if se else np.full(len(X), values["sigma"])
        codes = np.unique(group, return_inverse=True)[1]
        grouped = GroupedDesign(self._fitted_design(X, values, noise**2), self.group_column.name, codes, values["tau"])
        residuals = np.array([data[1] for data in sets]) - self.mean(X, values)
        return group_statistics(self.response.name, residuals, grouped)

    # Predictions and the picture

    def mean(self, X: np.ndarray, values: Values) -> np.ndarray:
        return self.linear_predictor(X, values)

    def mean_interval(self, X: np.ndarray, fits: Fits) -> np.ndarray:
        return np.array(multilevel.mean_interval(self._fit, X, self.request.level))

    def _predict_known(self, X: np.ndarray, fits: Fits, remedy: Remedy | None) -> dict[str, np.ndarray]:
        """The last column of X is each row's group, or −1 for a new one."""
        X, group = X[:, :-1], X[:, -1].astype(int)
        level = self.request.level
        mean, low, high = multilevel.prediction_interval(self._fit, X, group, level)
        effect = multilevel.group_effects(self._fit, group)
        columns = {"mle_mean": mean, "mle_low": low, "mle_high": high, "mle_effect": effect}
        _, *ends = multilevel.prediction_interval(self._fit, X, group, level, with_noise=False)
        columns |= limits("mle_mean", np.array(ends))
        if fits.draws:
            predicted = group_predictions.predict(self._group_means, X, group, fits.draws, level)
            columns |= {f"posterior_{name}": column for name, column in predicted._asdict().items()}
        return columns

    def likelihood_profiles(self, fits: Fits, wanted: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        profile, layout = self._fit.profile, self.layout
        given_ratio = random_intercept.plausible_fits(profile)
        spreads = {"tau": random_intercept.tau, "sigma": random_intercept.sigma}
        found = {name: spreads[name](profile, given_ratio, wanted[name]) for name in spreads if name in wanted}
        by_position = {layout.elements[name][1]: values for name, values in wanted.items() if name not in spreads}
        of_coefficients = random_intercept.coefficients(profile, given_ratio, by_position)
        return found | {layout.names[j]: one for j, one in of_coefficients.items()}

    @property
    def predicts_noise(self) -> bool:
        return self.request.se is None

    def held_out(self, X: np.ndarray, y: np.ndarray, of_role: np.ndarray | None) -> Data:
        data = X[:, :-1], y, X[:, -1].astype(int)
        return data if of_role is None else (*data, of_role)

    def is_possible(self, data: Data) -> np.ndarray:
        return super().is_possible(data) if self.request.se is None else data[3] > 0

    def log_predictive(self, draws: Values, data: Data) -> np.ndarray:
        if self.request.se is not None:
            return super().log_predictive(draws, data)
        X, y, group = data
        logs = group_predictions.log_density(self._group_means, X, y, group, draws)
        rest = np.isnan(logs)
        logs[rest] = super().log_predictive(draws, (X[rest], y[rest], group[rest]))
        return logs

    def draw(self, sheet: "Sheet", fits: Fits, origin: Origin) -> None:
        from reports.models import multilevel_picture

        group = self.group_column
        names = group.name, self.response.name
        multilevel_picture.draw_groups(sheet, self._fit, self._group_means, fits.draws, group.levels or (), *names)
        if origin.predictors:
            super().draw(sheet, fits, origin)
            sheet.sentences.append("That last row is for all groups together.")
