"""The columns of the tables of estimates, which the terminal and the page share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from reports.core.numbers import interval, percent, scale_of, show
from reports.core.results import ALTERNATIVE_LABELS, DerivedRow, ParameterRow, Row


@dataclass(frozen=True)
class Field[R]:
    """A column of a table whose rows are of type R."""

    header: str
    cell: Callable[[R], str]
    style: str = ""  # a class of the page's style sheet

    def headed(self, header: str) -> Self:
        return replace(self, header=header)


def name(header: str) -> Field[Row]:
    return Field(header, lambda row: row.name)


def number[R: Row](header: str, value: Callable[[R], float | None], style: str) -> Field[R]:
    """A number in the parameter's own unit, to as many digits as the rest of its row."""
    return Field(header, lambda row: show(value(row), scale_of(row)), style)


def intervals(level: float) -> tuple[Field[Row], Field[Row]]:
    """The confidence interval and the credible interval."""
    return (
        Field(f"{percent(level)} confidence", lambda row: interval(row.ci_low, row.ci_high, scale_of(row)), "mle"),
        Field(
            f"{percent(level)} credible", lambda row: interval(row.cri_low, row.cri_high, scale_of(row)), "posterior"
        ),
    )


MLE: Field[Row] = number("MLE", lambda row: row.mle, "mle")
ALTERNATIVES: list[Field[ParameterRow]] = [
    number(label, partial(ParameterRow.alternative, name=key), "mle") for key, label in ALTERNATIVE_LABELS.items()
]
SE: Field[ParameterRow] = number("SE", lambda row: row.se, "mle")
MAP: Field[ParameterRow] = number("MAP", lambda row: row.map, "posterior")
MEAN: Field[ParameterRow] = number("posterior mean", lambda row: row.mean, "posterior")
SD: Field[ParameterRow] = number("sd", lambda row: row.sd, "posterior")
MEDIAN: Field[DerivedRow] = number("posterior median", lambda row: row.median, "posterior")
