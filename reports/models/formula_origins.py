"""The origins of models that take a formula, with or without a term for groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mle_reference.numerics.errors import Collinear, NoEstimate
from mle_reference.random_effects.variance_ratio import NoNoise, NoReplication, TooFewGroups
from reports.core.errors import InputError
from reports.inputs import Column, Design, Rows
from reports.models.origin import Data, Origin


@dataclass(frozen=True, eq=False)
class FormulaOrigin(Origin):
    """A formula makes a design matrix and a response from the columns."""

    design: Design

    @property
    def predictors(self) -> list[Column]:
        return [self.rows.column(name) for name in self.design.predictor_columns]

    def matrix(self, rows: Rows) -> np.ndarray:
        return self.design.matrix(rows)

    @property
    def response_columns(self) -> list[Column]:
        return [self.rows.column(name) for name in dict.fromkeys(self.design.formula.response.columns)]

    def response(self, rows: Rows) -> tuple[np.ndarray, tuple[str, ...] | None]:
        column = self.design.response_column
        return self.design.response_values(rows), column.levels if column else None

    def arrays(self) -> tuple[tuple[Column, ...], Data]:
        design = self.design
        response = Column(design.response, design.response_column.levels if design.response_column else None)
        terms = (Column(name, variables=design.variables(j)) for j, name in enumerate(design.names))
        return (*terms, response), (design.matrix(self.rows), design.response_values(self.rows))

    def why_undefined(self, rows: Rows) -> np.ndarray:
        return self.design.why_undefined(rows)

    def encoding(self) -> Any:
        return self.design.to_json()

    def refusal(self, error: NoEstimate) -> InputError:
        if not isinstance(error, Collinear):
            return super().refusal(error)
        names = self.design.names
        others = ", ".join(repr(names[j]) for j in error.others)
        cause = f"an exact combination of {others}" if others else "zero in every row"
        advice = self.design.removal(error.column)
        return InputError(
            f"Predictor {names[error.column]!r} is {cause}, so its coefficient cannot be told apart; {advice}."
            + self.rows.loss
        )


@dataclass(frozen=True, eq=False)
class GroupedOrigin(FormulaOrigin):
    """The formula has a term (1 | g), and g has the role "group"."""

    @property
    def needed_to_predict(self) -> list[Column]:
        return list(dict.fromkeys([*self.predictors, self.rows.column(self.roles["group"])]))

    def matrix_to_predict(self, rows: Rows) -> np.ndarray:
        """The design, and then each row's group. One that is missing, or that the fit never saw, is −1."""
        return np.column_stack([self.matrix(rows), np.nan_to_num(rows.values[self.roles["group"]], nan=-1)])

    def remarks(self, rows: Rows) -> np.ndarray:
        remarks = super().remarks(rows)
        group = self.roles["group"]
        lacks_more = np.any([np.isnan(rows.values[column.name]) for column in self.predictors], axis=0)
        new = np.flatnonzero(np.isnan(rows.values[group]) & ~lacks_more)
        is_defined = ~np.isnan(self.matrix(rows.take(new))).any(axis=1)
        remarks[new] = np.where(is_defined, "it is predicted for a new group", self.why_undefined(rows.take(new)))
        return remarks

    def refusal(self, error: NoEstimate) -> InputError:
        group, response = repr(self.roles["group"]), repr(self.design.response)
        if isinstance(error, TooFewGroups):
            message = (
                f"The predictors can fit the mean of every group of {group}, which leaves no spread between groups to "
                "estimate; drop a predictor that is constant within the groups, or use linear without the group term."
            )
        elif isinstance(error, NoReplication):
            message = (
                f"The groups of {group} have too few rows each to tell noise from differences between groups; give "
                "each row's standard error with --se, or use linear without the group term."
            )
        elif isinstance(error, NoNoise):
            message = (
                f"Within each group of {group}, {response} is constant or follows the predictors exactly, so sigma "
                "would be 0; keep one row for each group, and use linear."
            )
        else:
            return super().refusal(error)
        return InputError(message + self.rows.loss)
