"""The columns of the tables of estimates, which the terminal and the page share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from reports.core.numbers import MISSING, evidence, interval_in, p_value, percent, probability, show_in
from reports.core.results import ALTERNATIVE_LABELS, Candidate, DerivedRow, ParameterRow, Result, Row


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
    return Field(header, lambda row: show_in(row, value(row)), style)


def intervals(level: float) -> tuple[Field[Row], Field[Row]]:
    """The confidence interval and the credible interval."""
    return (
        Field(f"{percent(level)} confidence", lambda row: interval_in(row, row.ci_low, row.ci_high), "mle"),
        Field(f"{percent(level)} credible", lambda row: interval_in(row, row.cri_low, row.cri_high), "posterior"),
    )


def robust_intervals(level: float) -> tuple[Field[Row], Field[Row]]:
    """The sandwich's interval and the Bayesian bootstrap's."""
    return (
        Field(f"{percent(level)} robust", lambda row: interval_in(row, row.robust_low, row.robust_high), "mle"),
        Field(
            f"{percent(level)} Bayesian bootstrap",
            lambda row: interval_in(row, row.bootstrap_low, row.bootstrap_high),
            "posterior",
        ),
    )


def posterior_probability(value: float | None, result: Result) -> str:
    """A share of the posterior's draws, to no finer a step than one of them."""
    sampler = result.bayesian
    draws = (sampler.chains or 1) * (sampler.draws or 1) if sampler else 1
    return probability(value, max(0.001, 1 / draws))


def evidence_of_effect(log_factor: float | None) -> str:
    """A Bayes factor against there being no effect, as odds with what they are for."""
    return MISSING if log_factor is None else evidence(log_factor, "for an effect", "for no effect")


def above_zero(result: Result) -> Field[Row]:
    return Field("P(above 0 | data)", lambda row: posterior_probability(row.prob_positive, result), "posterior")


def robust_rows(result: Result) -> list[Row]:
    """The coefficients that have a robust interval, and the ratios that follow from them."""
    rows: list[Row] = [*result.parameters, *result.derived]
    return [row for row in rows if row.robust_low is not None]


def _of_parameter(header: str, value: Callable[[ParameterRow], float | None]) -> Field[Row]:
    """A frequentist's number that a derived quantity lacks."""
    return number(header, lambda row: value(row) if isinstance(row, ParameterRow) else None, "mle")


MLE: Field[Row] = number("MLE", lambda row: row.mle, "mle")
ALTERNATIVES: list[Field[ParameterRow]] = [
    number(label, partial(ParameterRow.alternative, name=key), "mle") for key, label in ALTERNATIVE_LABELS.items()
]
FIRTH_RATIO: Field[DerivedRow] = number(ALTERNATIVE_LABELS["firth"], lambda row: row.firth, "mle")
WITHOUT: Field[ParameterRow] = number("without those rows", lambda row: row.mle_without, "mle")
SE: Field[Row] = _of_parameter("SE", lambda row: row.se)
ROBUST_SE: Field[Row] = _of_parameter("robust SE", lambda row: row.robust_se)
P_VALUE: Field[ParameterRow] = Field("p-value", lambda row: p_value(row.p_value), "mle")
MAP: Field[ParameterRow] = number("MAP", lambda row: row.map, "posterior")
MEAN: Field[ParameterRow] = number("posterior mean", lambda row: row.mean, "posterior")
SD: Field[ParameterRow] = number("sd", lambda row: row.sd, "posterior")
MEDIAN: Field[DerivedRow] = number("posterior median", lambda row: row.median, "posterior")


def candidates(result: Result) -> list[Field[Candidate]]:
    """The columns of the table of the numbers of components that BIC chose among."""

    def cell(value: float | None, form: str) -> str:
        return MISSING if value is None else format(value, form)

    def note(one: Candidate) -> str:
        return one.excluded or ("chosen" if one.components == result.request.components_chosen else "")

    return [
        Field("components", lambda one: str(one.components)),
        Field("log-likelihood", lambda one: cell(one.log_likelihood, ",.2f")),
        Field("parameters", lambda one: cell(one.free_parameters, ",")),
        Field("BIC", lambda one: cell(one.bic, ",.1f")),
        Field("note", note),
    ]
