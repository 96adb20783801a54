"""Adapter for waiting times."""

import numpy as np

from reports.errors import InputError
from reports.models.sample import SingleColumn
from reports.parameters import Block


class Model(SingleColumn):
    def check(self) -> None:
        (x,), (name,) = self.data, self.names
        if x.min() < 0:
            row = np.flatnonzero(x < 0)[0]
            raise InputError(
                f"Column {name!r} holds {x[row]:g} in row {self.rows.lines[row]}, but an exponential variable cannot "
                "be negative; correct the value or choose another model."
            )
        super().check()

    def blocks(self) -> list[Block]:
        return [Block("rate")]
