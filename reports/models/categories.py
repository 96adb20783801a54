"""What the models of categorical columns alone share."""

from typing import Self

import numpy as np

from reports.core.parameters import Layout, Values
from reports.core.request import Request
from reports.core.results import Finding
from reports.core.wording import listed
from reports.inputs import Kind
from reports.models.adapter import Adapter
from reports.models.origin import Origin

MOST_CELLS = 5000  # of a table of probabilities


class Categories(Adapter):
    """The data are one matrix of level codes, with NaN for a missing answer if the model sums those out."""

    @classmethod
    def wanted(cls, request: Request) -> list[tuple[str, Kind]]:
        return [(name, "category") for name in (*request.columns, request.given) if name]

    @classmethod
    def from_origin(cls, request: Request, origin: Origin) -> Self:
        columns, (X,) = origin.arrays()
        return cls(request, columns, (X if np.isnan(X).any() else X.astype(int),), origin.rows.weights)


def empty_cell_findings(layout: Layout, mle: Values) -> list[Finding]:
    """The finding that some cells of the table `p` have no rows, if any has none."""
    if not (empty := layout.zeros_in("p", mle)):
        return []
    message = f"No row falls in {listed(empty)}, so the MLE gives that a probability of 0. The posterior does not."
    return [Finding("zero-count", message)]
