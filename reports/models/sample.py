"""What the models of one numeric column share."""

from typing import TYPE_CHECKING, Self

import numpy as np

from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.core.request import Request
from reports.inputs import Kind
from reports.models.adapter import Adapter
from reports.models.fits import Fits
from reports.models.origin import Origin

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet


class SingleColumn(Adapter):
    """The data are one vector."""

    @classmethod
    def wanted(cls, request: Request) -> list[tuple[str, Kind]]:
        if len(request.columns) != 1:
            raise InputError(f"{request.model} takes one column, not {len(request.columns)}; mvnormal takes several.")
        return super().wanted(request)

    @classmethod
    def from_origin(cls, request: Request, origin: Origin) -> Self:
        columns, (X,) = origin.arrays()
        return cls(request, columns, (X[:, 0],), origin.rows.weights)

    @property
    def robust_stand_in(self) -> str | None:
        name = self.names[0] if self.names[0].isidentifier() else f"`{self.names[0]}`"
        return f"If you need only the mean, linear with --formula '{name} ~ 1' needs no such assumption."

    def draw(self, sheet: "Sheet", fits: Fits, origin: Origin) -> None:
        from reports.figures import density

        def densities(draws: Values, grid: np.ndarray) -> np.ndarray:
            return np.exp(self.log_likelihood(draws, (grid,)))[:, None]

        density.draw(sheet, self.names[0], self.data[0], densities, discrete=self.discrete)
