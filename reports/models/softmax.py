"""Adapter for softmax regression."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.special import logit

from mle_reference import softmax
from mle_reference.hypotheses.coefficients import Coefficients
from mle_reference.regression.limits import Separation
from mle_reference.regression.solvers import Fit
from ppl_models.summaries import class_probabilities, families
from ppl_models.summaries.row_blocks import by_blocks
from reports.checks.design import FittedDesign
from reports.checks.regression import mean_statistics
from reports.checks.statistic import Statistic
from reports.core.choosing import largest
from reports.core.counts import weighted_sum
from reports.core.errors import InputError
from reports.core.parameters import Block, Values, thinned
from reports.core.request import Request
from reports.inputs import Column, Rows
from reports.models.adapter import PREDICTIVE_DRAWS
from reports.models.capabilities import Classifies
from reports.models.decisions import class_limits, decisions
from reports.models.faults import refuse_any, refuse_totals
from reports.models.fits import Fits, Remedy, stretched
from reports.models.generalised import Generalised
from reports.models.origin import Data, Origin
from reports.models.regression import uses_unknown

MOST_CHECKED = 8  # classes
MOST_COEFFICIENTS = 1000


class Model(Generalised, Classifies):
    """The first class is the reference, and has no coefficients."""

    response_kind = "classes"
    ratio_name = "odds ratio"
    bootstrap_family = staticmethod(families.categorical)
    derivation = (
        (
            "The log odds of each class against the first are linear in the predictors. With β = 0 for that class,",
            r"p_{ik} = \frac{\exp(x_i^\top \beta_k)}{\sum_j \exp(x_i^\top \beta_j)}",
        ),
        (
            "Each row adds the log probability of its own class. Let y be 1 for that class, and 0 for the "
            "others. The gradient is",
            r"g_k = \frac{\partial \ell}{\partial \beta_k} = \sum_i (y_{ik} - p_{ik}) x_i",
        ),
        (
            "No formula gives the β at which it is zero. Newton's method repeats β ← β + H⁻¹g, where H has the blocks",
            r"H_{kj} = \sum_i p_{ik} (\delta_{kj} - p_{ij}) x_i x_i^\top",
        ),
    )

    @classmethod
    def from_origin(cls, request: Request, origin: Origin) -> Self:
        (*coefficients, response), (X, y) = origin.arrays()
        refuse_totals(response, X, y, origin.rows, request.counts)
        cause = "softmax needs classes; use linear for a number, or name the column in --categorical"
        refuse_any(y != np.floor(y), response.name, y, origin.rows, cause)
        values, codes = np.unique(y, return_inverse=True)
        levels = response.levels or tuple(f"{value:.15g}" for value in values)
        return cls(request, (*coefficients, Column(response.name, levels)), (X, codes), origin.rows.weights)

    def check(self, rows: Rows) -> None:
        name, classes = self.response.name, len(self.classes)
        if classes < 2:
            raise InputError(
                f"The response {name!r} has only one class, {self.classes[0]!r}, and softmax needs two.{rows.loss}"
            )
        coefficients = (classes - 1) * len(self.coefficient_names)
        if coefficients > MOST_COEFFICIENTS:
            raise InputError(
                f"The {classes:,} classes of {name!r} would need {coefficients:,} coefficients, and softmax's limit is "
                f"{MOST_COEFFICIENTS:,}; merge classes or drop terms, or use linear or poisson if it holds numbers."
            )
        if classes > max(2, self.size / 2):
            raise InputError(
                f"The response {name!r} has {classes:,} classes in {self.size:,} rows, too many to tell apart; "
                f"merge classes, or use linear or poisson if it holds numbers.{rows.loss}"
            )
        super().check(rows)

    @property
    def subject(self) -> str:
        return f"{super().subject}, for the odds of each class against {self.classes[0]}"

    def blocks(self) -> list[Block]:
        return [Block("beta", "coefficient", {"class": self.classes[1:], "coefficient": self.coefficient_names})]

    @property
    def structure(self) -> tuple[Any, ...]:
        return (len(self.classes),)

    def _fit_by_newton(self) -> Fit:
        X, y = self.data
        return softmax.fit(X, y, self.weights, classes=len(self.classes))

    def _training_errors(self, fit: Fit) -> int:
        X, y = self.data
        return int(weighted_sum(softmax.predict(fit, X).argmax(axis=1) != y, self.weights))

    def _what_is_separated(self, separation: Separation) -> str:
        if separation.complete:
            return super()._what_is_separated(separation)
        rows, _ = self._separated_rows(separation)
        return f"Quasi-complete separation: in {rows} the predictors rule out some class altogether"

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        """Each of the commonest classes, against the rest. Of two classes, one tells all."""
        X = sets[0][0]
        labels = np.array([data[1] for data in sets])
        probabilities = self.mean(X, values)
        commonest = largest(self.class_sizes, MOST_CHECKED)
        for k in commonest if len(self.classes) > 2 else [1]:
            p = probabilities[:, k].clip(1e-12, 1 - 1e-12)
            design = FittedDesign(X, self.columns[:-1], logit(p), p * (1 - p))
            yield from mean_statistics(
                f"{self.response.name} = {self.classes[k]}", (labels == k) - p, design, "log odds"
            )

    def class_probabilities(self, X: np.ndarray, values: Values) -> np.ndarray:
        if np.isnan(values["beta"]).any():  # the limit under separation is not a matter of coefficients alone
            return softmax.predict(self._newton_fit, X)
        return self.mean(X, values)

    def predictive_probabilities(self, X: np.ndarray, draws: Values) -> np.ndarray:
        return class_probabilities.softmax(X, thinned(draws, PREDICTIVE_DRAWS)["beta"], self.request.level)[0].T

    def _predict_known(self, X: np.ndarray, fits: Fits, remedy: Remedy | None) -> dict[str, np.ndarray]:
        classes, level = self.classes, self.request.level
        columns = decisions("mle", classes, self.class_probabilities(X, fits.mle))
        is_unknown = uses_unknown(X, remedy) if remedy else False
        wald = self._wald_intervals(X, remedy.coefficients if remedy else self.coefficients(fits, fits.mle))
        if remedy and remedy.kind == "firth":
            columns |= {f"firth_p[{name}]": p for name, p in zip(classes, wald[0], strict=True)}
        columns |= class_limits("mle", classes, np.where(is_unknown, np.nan, wald[1:]))
        if fits.draws:
            found = class_probabilities.softmax(X, thinned(fits.draws, PREDICTIVE_DRAWS)["beta"], level)
            columns |= decisions("posterior", classes, found[0].T)
            ends = found[1:]
            if remedy and remedy.bootstrap is not None:
                ends = class_probabilities.softmax(X, remedy.bootstrap[:PREDICTIVE_DRAWS], level)[1:]
                ends = np.where(is_unknown, np.nan, stretched(ends, found[0], remedy))
            columns |= class_limits("posterior", classes, ends)
        return columns

    def _wald_intervals(self, X: np.ndarray, coefficients: Coefficients) -> np.ndarray:
        """Each probability and its limits as (3, class, row), taking any unknown variance as 0."""
        params = self.params({"beta": coefficients.estimate.reshape(-1, X.shape[1])})
        root = np.nan_to_num(coefficients.root)
        covariance = root @ root.T

        def of_block(block: np.ndarray) -> np.ndarray:
            df = _least_degrees(coefficients, block)
            return softmax.mean_interval(params, covariance, block, self.request.level, df).mT

        return by_blocks(of_block, X, width=4 * len(root))

    def mean(self, X: np.ndarray, values: Values) -> np.ndarray:
        return softmax.probabilities(self.params(values), X)

    def mean_interval(self, X: np.ndarray, fits: Fits) -> np.ndarray:
        """Under separation there are only the limits of the probabilities, with no interval."""
        if np.isnan(fits.mle["beta"]).any():
            return np.multiply.outer([1, np.nan, np.nan], self.class_probabilities(X, fits.mle))
        return softmax.mean_interval(self.params(fits.mle), fits.state["covariance"], X, self.request.level)


def _least_degrees(coefficients: Coefficients, X: np.ndarray) -> np.ndarray | float:
    """For each row, the fewest degrees of freedom that any of its linear predictors has."""
    if not callable(coefficients.df):
        return coefficients.df
    predictors = np.eye(len(coefficients.estimate) // X.shape[1])
    return np.min([coefficients.df(np.kron(one, X)) for one in predictors], axis=0)
