"""Adapter for a normal sample."""

from collections.abc import Iterator

from reports.checks.columns import by_group, shape
from reports.checks.statistic import Statistic
from reports.core.parameters import Block, Values
from reports.models.closed_form_profiles import ClosedFormProfiles
from reports.models.origin import Data
from reports.models.sample import SingleColumn


class Model(SingleColumn, ClosedFormProfiles):
    derivation = (
        ("Up to a constant, the log-likelihood is", r"\ell = -n \log \sigma - \frac{\sum_i (x_i - \mu)^2}{2 \sigma^2}"),
        (
            "Both of its derivatives are zero at the mean and the mean squared deviation:",
            r"\hat{\mu} = \bar{x}, \quad \hat{\sigma}^2 = \frac{1}{n} \sum_i (x_i - \bar{x})^2",
        ),
        (
            "Student's t gives the exact interval for the mean:",
            r"\frac{\hat{\mu} - \mu}{\hat{\sigma} / \sqrt{n - 1}} \sim t_{n-1}",
        ),
        ("Chi-square gives the one for sigma:", r"n \hat{\sigma}^2 / \sigma^2 \sim \chi^2_{n-1}"),
    )

    def blocks(self) -> list[Block]:
        return [Block("mu", "location"), Block("sigma", "scale")]

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        ((column, x),) = self.outcomes_by_set(sets).items()
        return shape(column.name, by_group(x))
