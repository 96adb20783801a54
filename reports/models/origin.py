"""Where a model's arrays came from: the rows of the user's table, and the way from such rows to a matrix."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mle_reference.numerics.errors import NoEstimate
from reports.core.errors import InputError
from reports.inputs import Column, Rows
from reports.models.roles import Roles

type Data = tuple[np.ndarray, ...]  # as the twins' `log_likelihood` takes them


@dataclass(frozen=True, eq=False)
class Origin(ABC):
    rows: Rows
    roles: Roles = field(default_factory=dict, kw_only=True)

    def role(self, option: str) -> tuple[Column, np.ndarray] | None:
        """The column that an option such as "exposure" names, with each row's value; None if it was not given."""
        name = self.roles.get(option)
        return None if name is None else (self.rows.column(name), self.rows.values[name])

    @property
    def clusters(self) -> np.ndarray | None:
        """For each row, a number that the rows of its cluster share; None without --cluster."""
        name = self.roles.get("cluster")
        return None if name is None else self.rows.values[name]

    @property
    @abstractmethod
    def predictors(self) -> list[Column]:
        """The columns of the table that the matrix is made from."""

    @abstractmethod
    def matrix(self, rows: Rows) -> np.ndarray:
        """The model's matrix for these rows, fitted or new. NaN marks what is missing."""

    @abstractmethod
    def arrays(self) -> tuple[tuple[Column, ...], Data]:
        """The matrix of the fitted rows and their response, if there is one, after a label for each column of them."""

    @property
    def needed_to_predict(self) -> list[Column]:
        """The columns that new rows must have."""
        return self.predictors

    def matrix_to_predict(self, rows: Rows) -> np.ndarray:
        """New rows as the model's `predict` takes them."""
        return self.matrix(rows)

    @property
    @abstractmethod
    def response_columns(self) -> list[Column]:
        """The columns of the table that the response is made from; none if the model has no response."""

    @abstractmethod
    def response(self, rows: Rows) -> tuple[np.ndarray, tuple[str, ...] | None]:
        """The response of these rows, fitted or new, and the levels that it is the code of, if any."""

    def remarks(self, rows: Rows) -> np.ndarray:
        """For each new row, what was done about a cell that could not be used, or else ""."""
        return np.full(len(rows), "", object)

    def why_undefined(self, rows: Rows) -> np.ndarray:
        """For each new row that has all its predictors, why it has no row in the matrix, or else ""."""
        return np.full(len(rows), "", object)

    def encoding(self) -> Any:
        """What `read_origin.restore_origin` needs besides the rows, as JSON."""
        return None

    def refusal(self, error: NoEstimate) -> InputError:
        """Why these rows cannot be fitted, in the user's terms."""
        return InputError(f"These rows have no estimate: {error}")
