"""What the regressions share: a formula, its design matrix, and coefficients."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

import numpy as np

from mle_reference.numerics.errors import Collinear
from reports.core.errors import InputError
from reports.core.parameters import Block, Values
from reports.core.request import Request
from reports.inputs import Column, Design, Formula, Rows, Table, select
from reports.models.adapter import TOO_LARGE, Adapter, Data

ROWS_AT_ONCE = 32  # new rows to predict together, each against every draw


class Regression(Adapter):
    def __init__(self, request: Request, rows: Rows, design: Design) -> None:
        super().__init__(request, rows)
        self.design = design

    @classmethod
    def read(cls, table: Table, request: Request) -> Self:
        counts = [request.counts] if request.counts else []
        formula = Formula.parse(str(request.formula), table, request.categorical, exclude=counts)
        rows = select(table, formula.wanted, counts=request.counts, keep_na=request.keep_na)
        return cls(request, rows, Design.learn(formula, rows))

    @classmethod
    def restore(cls, request: Request, rows: Rows, encoding: Any) -> Self:
        return cls(request, rows, Design.from_json(encoding, rows.columns))

    def encoding(self) -> Any:
        return self.design.to_json()

    def check(self) -> None:
        p = len(self.design.names)
        if self.size <= p:
            raise InputError(
                f"Too few rows: {self.design.response!r} has {self.size} complete, and {p} coefficients need at "
                f"least {p + 1}; add rows or drop terms."
            )
        if not p:
            raise InputError("The formula has no terms; add a predictor or an intercept.")
        super().check()
        if np.ptp(self.data[1]) == 0:
            raise InputError(f"The response {self.design.response!r} is the same in every row used.")

    @cached_property
    def data(self) -> Data:
        return self.design.matrix(self.rows), self.response()

    def response(self) -> np.ndarray:
        return self.design.response_values(self.rows)

    def blocks(self) -> list[Block]:
        return [Block("beta", {"coefficient": self.design.names})]

    @property
    def subject(self) -> str:
        return self.design.formula.text

    def outcomes(self, data: Data) -> dict[Column, np.ndarray]:
        return {Column(self.design.response): data[1]}

    def simulate(self, values: Values, like: Data, rng: np.random.Generator) -> Data:
        return like[0], self.solver.simulate(self.params(values), like[0], rng)

    @contextmanager
    def naming_collinear_columns(self) -> Iterator[None]:
        try:
            yield
        except Collinear as error:
            name, others = self.design.names[error.column], [repr(self.design.names[j]) for j in error.others]
            cause = f"an exact combination of {', '.join(others)}" if others else "zero in every row"
            advice = self.design.removal(error.column)
            raise InputError(
                f"Predictor {name!r} is {cause}, so its coefficient cannot be told apart; {advice}."
            ) from None

    @property
    def predictors(self) -> list[Column]:
        return [self.rows.column(name) for name in self.design.predictor_columns]

    def predict(self, new: Rows, values: Values, state: Values, draws: Values | None) -> dict[str, np.ndarray]:
        X = self.design.matrix(new)
        known = ~np.isnan(X).any(axis=1)
        columns = self.predict_known(X[known], values, state, draws)
        whole = {name: np.full(len(X), np.nan if c.dtype.kind == "f" else None) for name, c in columns.items()}
        for name, column in columns.items():
            whole[name][known] = column
        return whole

    def why_no_plug_in(self, new: Rows, values: Values) -> np.ndarray | str:
        undefined = np.isnan(self.design.matrix(new)).any(axis=1)
        no_limit = "the classes are separated, and the MLE's probability has no unique limit here"
        otherwise = no_limit if np.isnan(values["beta"]).any() else TOO_LARGE
        return np.where(undefined, "a term of the formula has no finite value for this row", otherwise)

    @abstractmethod
    def predict_known(
        self, X: np.ndarray, values: Values, state: Values, draws: Values | None
    ) -> dict[str, np.ndarray]:
        """The same for rows of the design that have no NaN."""

    def mean(self, linear_predictor: np.ndarray) -> np.ndarray:
        return linear_predictor

    @abstractmethod
    def mean_band(self, X: np.ndarray, values: Values, state: Values) -> np.ndarray:
        """The MLE of the mean at each row, and its confidence limits, as (3, row)."""


def in_blocks(X: np.ndarray) -> list[np.ndarray]:
    return np.array_split(X, len(X) // ROWS_AT_ONCE + 1)
