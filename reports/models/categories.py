"""What the models of categorical columns alone share."""

from typing import Self

import numpy as np

from reports.core.request import Request
from reports.inputs import Kind
from reports.models.adapter import Adapter
from reports.models.origin import Origin


class Categories(Adapter):
    """The data are one matrix of level codes, with NaN for a missing answer if the model sums those out."""

    @classmethod
    def wanted(cls, request: Request) -> list[tuple[str, Kind]]:
        return [(name, "category") for name in (*request.columns, request.given) if name]

    @classmethod
    def from_origin(cls, request: Request, origin: Origin) -> Self:
        columns, (X,) = origin.arrays()
        return cls(request, columns, (X if np.isnan(X).any() else X.astype(int),), origin.rows.weights)
