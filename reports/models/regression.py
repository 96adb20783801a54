"""What the regressions share: a design matrix, a response, and one coefficient for each column."""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import row_weights
from mle_reference.numerics.errors import Collinear, NoEstimate
from ppl_models.summaries.linear_predictor import LinearPredictor
from ppl_models.summaries.row_blocks import by_blocks
from reports.checks import rows as checked_rows
from reports.checks.design import FittedDesign
from reports.core.errors import InputError
from reports.core.parameters import Block, Values
from reports.core.results import Finding, SolverSummary
from reports.core.wording import listed
from reports.inputs import Column, Rows
from reports.models.capabilities import TOO_LARGE
from reports.models.design_capabilities import HasDesign
from reports.models.fits import Estimate, Fits, Remedy
from reports.models.origin import Data, Origin

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet

RIDGE = "For a Bayesian answer alone, give the slopes a prior, such as --prior 'beta=Normal(0, 1)'."


class Regression(HasDesign):
    priors_can_identify = True  # whether its twin takes collinear columns, if their coefficients have proper priors

    @property
    def response(self) -> Column:
        return self.columns[-1]

    @property
    def subject(self) -> str:
        return self.request.formula or f"{self.response.name} on {', '.join(self.coefficient_names)}"

    @property
    def mean_name(self) -> str:
        """What the model's mean is the mean of, as a picture's axis names it."""
        return self.response.name

    def check(self, rows: Rows) -> None:
        p = len(self.coefficient_names)
        if self.size < p + self.spare_rows and not self._may_rest_on_priors:
            raise InputError(self.too_few_rows(rows))
        if not p:
            raise InputError("The formula has no terms; add a predictor or an intercept.")
        if self.request.cluster and np.ptp(rows.values[rows.column(self.request.cluster).name]) == 0:
            raise InputError(f"Every row used has the same {self.request.cluster!r}, and --cluster needs two or more.")
        self._check_variation(rows)

    def too_few_rows(self, rows: Rows) -> str:
        p = len(self.coefficient_names)
        way_out = f" {RIDGE}" if self.priors_can_identify and self.size > 2 else ""
        return (
            f"Too few rows: {self.response.name!r} has {self.size} complete, and {p} coefficients need at "
            f"least {p + self.spare_rows}; add rows or drop terms.{way_out}{rows.loss}"
        )

    def refusal(self, error: NoEstimate, origin: Origin) -> InputError:
        refusal = origin.refusal(error)
        return (
            InputError(f"{refusal} {RIDGE}") if self.priors_can_identify and isinstance(error, Collinear) else refusal
        )

    # Rows that leave the coefficients undecided

    @property
    def _may_rest_on_priors(self) -> bool:
        return self.priors_can_identify and bool(self.request.prior)

    @cached_property
    def is_unidentified(self) -> bool:
        """Whether the user gave priors, and the rows are too few or the columns collinear, so that there is no MLE."""
        if not self._may_rest_on_priors:
            return False
        p = len(self.coefficient_names)
        return self.size < p + self.spare_rows or self.dependence_among(np.arange(p)) is not None

    def dependence_among(self, columns: np.ndarray) -> Collinear | None:
        """The first of these columns of the design that is a combination of the earlier ones, if there is one."""
        X = self.data[0]
        if not len(columns):
            return None
        chosen = X if len(columns) == X.shape[1] else X[:, columns]
        found = design.first_dependence(design.factorise(chosen, row_weights(self.weights, len(X))))
        return found and Collinear(int(columns[found.column]), tuple(columns[list(found.others)].tolist()))

    def _no_estimate(self, solver: str) -> Estimate:
        """The frequentist side of an unidentified regression: NaN for every parameter, and the reason."""
        names = self.coefficient_names
        if self.size < len(names) + self.spare_rows:
            cause = (
                f"There are {len(names):,} coefficients and only {self.size:,} rows, so the rows can be fitted exactly"
            )
        else:
            dependence = self.dependence_among(np.arange(len(names)))
            assert dependence is not None
            others = listed([repr(names[j]) for j in dependence.others], 6)
            what = f"an exact combination of {others}" if others else "zero in every row"
            cause = f"Predictor {names[dependence.column]!r} is {what}, so many coefficients fit equally well"
        message = f"{cause}. Maximum likelihood has no answer, and only the prior decides what the rows leave open."
        return Estimate(
            values=self.layout.unflatten(np.full(len(self.layout.names), np.nan)),
            intervals={},
            log_likelihood=np.nan,
            exists=False,
            findings=[Finding("unidentified", message)],
            solver=SolverSummary(solver=solver, converged=False),
        )

    def _check_variation(self, rows: Rows) -> None:
        """Raise InputError for a column or a response that is the same in every row."""
        super().check(rows)
        if np.ptp(self.data[1]) == 0:
            raise InputError(f"The response {self.response.name!r} is the same in every row used.{rows.loss}")

    def blocks(self) -> list[Block]:
        return [Block("beta", "coefficient", {"coefficient": self.coefficient_names})]

    def outcomes(self, data: Data) -> dict[Column, np.ndarray]:
        return {self.response: data[1]}

    def linear_predictor(self, X: np.ndarray, values: Values) -> np.ndarray:
        return values["beta"] @ X.T

    def rows_to_check(self, rng: np.random.Generator) -> Data:
        rows = checked_rows.by_leverage(self.data[0], self.size, self.weights, rng)
        return checked_rows.in_standard_order(self.data, rows)

    def _fitted_design(self, X: np.ndarray, values: Values, variance: np.ndarray) -> FittedDesign:
        return FittedDesign(X, self.columns[: X.shape[1]], self.linear_predictor(X, values), variance)

    def predict(self, X: np.ndarray, fits: Fits, remedy: Remedy | None) -> dict[str, np.ndarray]:
        known = ~np.isnan(X).any(axis=1)
        if known.all():
            return self._predict_known(X, fits, remedy)
        return with_gaps(self._predict_known(X[known], fits, remedy), known)

    @abstractmethod
    def _predict_known(self, X: np.ndarray, fits: Fits, remedy: Remedy | None) -> dict[str, np.ndarray]:
        """As `predict`, for rows that have no NaN."""

    def _confidence_limits(self, X: np.ndarray, fits: Fits, remedy: Remedy | None) -> np.ndarray:
        """Those of each row's linear predictor, as (2, row)."""
        coefficients = remedy.coefficients if remedy else self.coefficients(fits, fits.mle)
        if remedy and remedy.kind == "firth" and self.can_profile(len(X)):
            return coefficients.profile_limits(X, self.request.level)
        return by_blocks(lambda block: coefficients.student_limits(block, self.request.level), X, width=4 * X.shape[1])

    def _credible_limits(self, X: np.ndarray, posterior: LinearPredictor, remedy: Remedy | None) -> np.ndarray:
        """The same from its `posterior`, or from the Bayesian bootstrap if that stands in for it."""
        if remedy is None or remedy.bootstrap is None:
            return posterior.limits(self.request.level)
        ends = LinearPredictor(X, remedy.bootstrap).limits(self.request.level)
        return np.where(uses_unknown(X, remedy), np.nan, ends)

    def why_no_plug_in(self, X: np.ndarray, mle: Values) -> np.ndarray | str:
        if self.is_unidentified:
            return "the data do not determine the coefficients, so there is no MLE"
        no_limit = "the classes are separated, and the MLE's probability has no unique limit here"
        return no_limit if np.isnan(mle["beta"]).any() else TOO_LARGE

    def _can_picture(self, origin: Origin) -> list[Column]:
        return origin.predictors

    def draw(self, sheet: "Sheet", fits: Fits, origin: Origin) -> None:
        from reports.models import regression_picture

        regression_picture.draw(sheet, self, fits, origin, self.mean_name)


def uses_unknown(X: np.ndarray, remedy: Remedy) -> np.ndarray:
    """For each row, whether a linear predictor has no robust variance, as that of a level seen once has none."""
    sandwich = remedy.coefficients.sandwich
    if sandwich is None or not len(sandwich.lost):
        return np.zeros(len(X), bool)
    predictors = np.eye(sandwich.estimate.size // X.shape[1])
    return np.any([sandwich.is_unknown(np.kron(one, X)) for one in predictors], axis=0)


def with_gaps(predicted: dict[str, np.ndarray], known: np.ndarray) -> dict[str, np.ndarray]:
    """Columns of predictions for the `known` rows, with NaN or None put in for the others."""
    columns = {}
    for name, values in predicted.items():
        columns[name] = np.full(len(known), np.nan if values.dtype.kind == "f" else None)
        columns[name][known] = values
    return columns
