"""Adapter for waiting times."""

from collections.abc import Iterator

import numpy as np

from reports.checks.columns import waiting_times
from reports.checks.statistic import Statistic
from reports.core.errors import InputError
from reports.core.parameters import Block, Values
from reports.inputs import Rows
from reports.models.closed_form_profiles import ClosedFormProfiles
from reports.models.faults import refuse_any
from reports.models.origin import Data
from reports.models.sample import SingleColumn


class Model(SingleColumn, ClosedFormProfiles):
    derivation = (
        ("Independent waiting times give the log-likelihood", r"\ell(\lambda) = n \log \lambda - \lambda \sum_i x_i"),
        ("It is concave, and its slope is zero at one over the mean:", r"\hat{\lambda} = \frac{n}{\sum_i x_i}"),
        (
            "The next quantity is a pivot: it has the same distribution whatever the rate is. That gives an "
            "exact interval:",
            r"\lambda \sum_i x_i \sim \mathrm{Gamma}(n, 1)",
        ),
    )

    def check(self, rows: Rows) -> None:
        if self.request.event is not None:
            raise InputError("--event names a level of the column that says which waits ended; name that in --status.")
        self._refuse_negative(rows)
        super().check(rows)

    def _refuse_negative(self, rows: Rows) -> None:
        x = self.data[0]
        cause = "an exponential variable cannot be negative; correct the value or choose another model"
        refuse_any(x < 0, self.names[0], x, rows, cause)

    def blocks(self) -> list[Block]:
        return [Block("rate", "rate")]

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        return waiting_times(self.names[0], np.array([data[0] for data in sets]))
