"""What the models of one numeric column share."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.core.request import Request
from reports.inputs import Kind
from reports.models.adapter import Adapter, Data

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet


class SingleColumn(Adapter):
    @classmethod
    def wanted(cls, request: Request) -> list[tuple[str, Kind]]:
        if len(request.columns) != 1:
            raise InputError(f"{request.model} takes one column, not {len(request.columns)}; mvnormal takes several.")
        return super().wanted(request)

    @cached_property
    def data(self) -> Data:
        return (self.rows.values[self.names[0]],)

    def draw(self, sheet: "Sheet") -> None:
        from reports.figures import density

        def curves(draws: Values, grid: np.ndarray) -> np.ndarray:
            return np.exp(self.log_likelihoods(draws, (grid,)))[:, None]

        density.draw(sheet, self.names[0], self.data[0], curves)
