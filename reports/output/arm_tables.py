"""The arms of an experiment, and conditional rates, as tables for the terminal and the page."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from reports.core import numbers
from reports.core.answer_records import Arm, ArmsSummary, Contrast, Rate, Versus
from reports.core.numbers import MISSING, percent, probability
from reports.core.results import DerivedRow, Result
from reports.core.wording import listed
from reports.output.fields import Field, evidence_of_effect


class Block(NamedTuple):
    """One table, with each school's columns apart."""

    title: str
    rows: Sequence[Any]
    name: Field
    frequentist: list[Field]
    bayesian: list[Field]
    notes: list[str]


class Compared(NamedTuple):
    """An arm that is not the control."""

    name: str
    versus: Versus


def blocks(result: Result) -> list[Block]:
    """The arms and their comparisons, if the run has arms; and then any other conditional rates."""
    found = []
    if result.arms:
        arms, control = result.arms.arms, result.arms.control
        compared = [Compared(arm.rate.level, arm.versus) for arm in arms if arm.versus]
        found = [
            _of_arms(result.arms, result),
            *_of_differences(compared, control, result),
            _of_ratios(compared, control, result),
        ]
    return found + [_of_rates(list(rows), result) for _, rows in groupby(result.rates, lambda rate: rate.given)]


# Rates


def scale_of(rate: Rate) -> float:
    return (rate.ci_high - rate.ci_low) / 4


def _rate_columns[R](rate: Callable[[R], Rate], level: float) -> tuple[list[Field[R]], list[Field[R]]]:
    def field(header: str, cell: Callable[[Rate], str], style: str = "") -> Field[R]:
        return Field(header, lambda row: cell(rate(row)), style)

    frequentist = [
        field("count", lambda one: f"{one.events:,}"),
        field("out of", lambda one: f"{one.size:,}"),
        field("rate", lambda one: numbers.show(one.mle, scale_of(one)), "mle"),
        field(
            f"{percent(level)} confidence", lambda one: numbers.interval(one.ci_low, one.ci_high, scale_of(one)), "mle"
        ),
    ]
    bayesian = [
        field("posterior mean", lambda one: numbers.show(one.mean, scale_of(one)), "posterior"),
        field(
            f"{percent(level)} credible",
            lambda one: numbers.interval(one.cri_low, one.cri_high, scale_of(one)),
            "posterior",
        ),
    ]
    return frequentist, bayesian


def _of_rates(rows: list[Rate], result: Result) -> Block:
    name = Field[Rate]("conditional rate", lambda one: f"P({one.outcome} | {one.given} = {one.level})")
    columns = _rate_columns(lambda one: one, result.request.level)
    return Block(f"Rates at each level of {rows[0].given}", rows, name, *columns, [])


def _rate_of(arm: Arm) -> Rate:
    return arm.rate


def _of_arms(summary: ArmsSummary, result: Result) -> Block:
    arms = summary.arms
    frequentist, bayesian = _rate_columns(_rate_of, result.request.level)
    lower = result.request.lower_is_better
    notes = ["The confidence intervals are Wilson's."]
    priors = list(dict.fromkeys(arm.prior for arm in arms if arm.prior))
    if len(priors) > 1:
        bayesian.insert(0, Field[Arm]("prior", lambda arm: arm.prior or MISSING, "prior"))
    if len(priors) == 1:
        notes.append(f"Each arm's rate has the prior {priors[0]}.")
    if priors:
        best = f"The best arm has the {'lowest' if lower else 'highest'} true rate"
        notes.append(f"{best}." if lower else f"{best}; if the event is a bad one, give --lower-is-better.")
        notes.append("The expected loss is how far an arm's rate is from the best arm's, averaged over the posterior.")
    bayesian.append(Field[Arm]("P(best)", lambda arm: probability(arm.probability_best), "posterior"))
    bayesian.append(Field[Arm]("expected loss", loss_of, "posterior"))
    name = Field[Arm](arms[0].rate.given, lambda arm: arm.rate.level)
    return Block(f"{summary.rate} in each arm", arms, name, frequentist, bayesian, notes)


def loss_of(arm: Arm) -> str:
    """To two digits, but no finer than a thousandth of the rate's own last digit."""
    if arm.expected_loss is None:
        return MISSING
    least = 10.0 ** (math.floor(math.log10(scale_of(arm.rate))) - 3)
    if arm.expected_loss < least:
        return f"< {numbers.show(least, 10.5 * least)}"
    return numbers.show(arm.expected_loss, arm.expected_loss)


# Against the control


def as_row(contrast: Contrast, is_ratio: bool = False) -> DerivedRow:
    """The contrast as a derived row, whose numbers have rules for their digits."""
    ends = contrast.ci_low, contrast.ci_high
    return DerivedRow("", contrast.mle, *ends, contrast.median, contrast.cri_low, contrast.cri_high, is_ratio=is_ratio)


def interval_of(contrast: Contrast, kind: str, is_ratio: bool = False) -> str:
    """One of the intervals "ci", "adjusted" and "cri". A ratio's has no upper end if the control has no events."""
    low, high = getattr(contrast, f"{kind}_low"), getattr(contrast, f"{kind}_high")
    text = numbers.interval_in(as_row(contrast, is_ratio), low, high)
    return text if low is None or high is not None else f"{text.removesuffix(MISSING)}∞"


def _contrast_columns(kind: str, level: float) -> tuple[list[Field[Compared]], list[Field[Compared]]]:
    """The columns of the "difference" or of the "ratio"."""
    is_ratio = kind == "ratio"

    def number(header: str, name: str, style: str) -> Field[Compared]:
        def cell(row: Compared) -> str:
            contrast = getattr(row.versus, kind)
            return numbers.show_in(as_row(contrast, is_ratio), getattr(contrast, name))

        return Field(header, cell, style)

    def interval(header: str, name: str, style: str) -> Field[Compared]:
        return Field(
            f"{percent(level)} {header}", lambda row: interval_of(getattr(row.versus, kind), name, is_ratio), style
        )

    return (
        [number(kind, "mle", "mle"), interval("confidence", "ci", "mle"), interval("adjusted", "adjusted", "mle")],
        [number("posterior median", "median", "posterior"), interval("credible", "cri", "posterior")],
    )


def _of_differences(rows: list[Compared], control: str, result: Result) -> list[Block]:
    """The differences and their tests. With several arms, the adjusted columns make that too wide for one table."""
    name = Field[Compared]("arms", lambda row: f"{row.name} − {control}")
    frequentist, bayesian = _contrast_columns("difference", result.request.level)
    notes = ["The confidence intervals are Newcombe's."]
    tests = _of_tests(rows, name, result)
    if len(rows) == 1:
        frequentist += tests.frequentist
        bayesian += tests.bayesian
        return [Block("The difference from the control", rows, name, frequentist, bayesian, notes + tests.notes)]
    notes.append(
        f"The adjusted intervals are wider, so that the confidence level holds for all {len(rows):,} at once "
        "(Bonferroni)."
    )
    return [Block("Differences from the control", rows, name, frequentist, bayesian, notes), tests]


def _of_tests(rows: list[Compared], name: Field[Compared], result: Result) -> Block:
    frequentist = [Field[Compared]("p-value", lambda row: numbers.p_value(row.versus.p_value), "mle")]
    notes = [_about_the_test(rows)]
    if len(rows) > 1:
        frequentist.append(Field("adjusted p", lambda row: numbers.p_value(row.versus.p_adjusted), "mle"))
        notes.append(f"The adjusted p allows for {len(rows):,} comparisons (Holm).")
    if unclear := [row.name for row in rows if _disagrees(row.versus, result.request.level)]:
        notes.append(
            f"For {listed(unclear)} the test and an interval differ on whether there is an effect. The intervals are "
            "approximate, so go by the test."
        )
    bayesian = [
        Field[Compared]("P(better)", lambda row: probability(row.versus.probability_better), "posterior"),
        Field[Compared]("Bayes factor", lambda row: evidence_of_effect(row.versus.log_bayes_factor), "posterior"),
    ]
    return Block(
        "Does each arm differ from the control?",
        rows,
        name,
        frequentist,
        bayesian,
        notes + _about_the_posterior(rows, result),
    )


def _about_the_posterior(rows: list[Compared], result: Result) -> list[str]:
    """Notes on the Bayesian columns of the tests."""
    notes = []
    if any(row.versus.log_bayes_factor is not None for row in rows):
        notes.append(
            "The Bayes factor uses the arms' priors. Wide priors expect a large difference, so a small difference "
            "can count as evidence for no effect, even if its p-value is small."
        )
    elif result.bayesian:
        notes.append("There is no Bayes factor, because these priors give equal rates an infinite density.")
    if any(row.probability is not None for row in result.answers):
        notes.append(
            "P(better) is computed by integration, and the answers to your questions from random draws, so their "
            "last digits can differ."
        )
    return notes


def _of_ratios(rows: list[Compared], control: str, result: Result) -> Block:
    notes = ["The confidence intervals are Koopman's score intervals."]
    if rows[0].versus.ratio.mle is None:
        notes.append(
            "The control has no events, so the data put no upper limit on a ratio. Any limit comes from the prior."
        )
    name = Field[Compared]("arms", lambda row: f"{row.name} / {control}")
    return Block("Ratios to the control", rows, name, *_contrast_columns("ratio", result.request.level), notes)


def _about_the_test(rows: list[Compared]) -> str:
    exact = [row.name for row in rows if row.versus.p_method == "exact"]
    if len(exact) == len(rows):
        return "The test is Fisher's exact one, two-sided, as the counts are small."
    score = "The test is the two-sided score test (Pearson's chi-square)"
    return f"{score}, but Fisher's exact test for {listed(exact)}, whose counts are small." if exact else f"{score}."


def _disagrees(versus: Versus, level: float) -> bool:
    """Whether an interval excludes "no effect" and the test does not reject it, or the reverse."""
    for contrast, no_effect in ((versus.difference, 0), (versus.ratio, 1)):
        high = math.inf if contrast.ci_high is None else contrast.ci_high
        if ((contrast.ci_low or 0) <= no_effect <= high) == (versus.p_value < 1 - level):
            return True
    return False
