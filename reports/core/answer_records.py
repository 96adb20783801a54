"""The parts of result.json that answer questions: tests, a regression's terms, and comparisons of arms.

None stands for a number that does not exist. docs/run-folder.md says what each field means.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from reports.core.json_numbers import Count, Number, Size


class Independence(Struct, frozen=True):
    """Both schools' tests of independence in a table of counts."""

    g: Number | None
    df: Count
    p_value: Number | None
    log_bayes_factor: Number | None
    p_method: Literal["chi-square", "exact", "simulated"] | None = None  # None in a run of release 0.1.0


class Answer(Struct, frozen=True, kw_only=True):
    """Both sides' answer to a question, or to one part of it, such as one pair of levels."""

    question: str
    label: str = ""
    mle: Number | None = None
    se: Size | None = None
    ci_low: Number | None = None
    ci_high: Number | None = None
    p_value: Number | None = None
    p_adjusted: Number | None = None
    median: Number | None = None
    cri_low: Number | None = None
    cri_high: Number | None = None
    probability: Number | None = None
    log_bayes_factor: Number | None = None  # for the alternative
    prior: str | None = None  # the one behind the Bayes factor
    method: str | None = None  # of the confidence interval and the p-value
    notes: list[str] = []
    firth: Number | None = None
    tested: Number | None = None  # the value in a hypothesis EXPR = value
    statistic: Number | None = None  # these three are as in TermRow
    df: Count | None = None
    df_error: Size | None = None
    robust_se: Size | None = None  # these five only stand beside numbers that are not robust themselves
    robust_low: Number | None = None
    robust_high: Number | None = None
    robust_p_value: Number | None = None
    robust_p_adjusted: Number | None = None
    log_bayes_factor_by_width: list[Number | None] = []  # of the prior, from an eighth to eight times as wide
    mcse_log_bayes_factor: Size | None = None


class TermRow(Struct, frozen=True):
    """The Type II test of a term. The statistic is an F if there is a `df_error`, and otherwise a chi-square."""

    term: str
    method: str
    statistic: Number | None
    df: Count
    df_error: Size | None
    p_value: Number | None


class RegressionSummary(Struct, frozen=True):
    terms: list[TermRow]
    groups: dict[str, dict[str, Count]]  # the observations at each level of each predictor that has levels
    r_squared: Number | None = None
    adjusted_r_squared: Number | None = None
    deviance: Number | None = None
    null_deviance: Number | None = None


class Rate(Struct, frozen=True, kw_only=True):
    """How often an outcome occurs among the observations that have one level of the column `given`."""

    given: str
    level: str
    outcome: str
    events: Count
    size: Count
    mle: Number
    ci_low: Number
    ci_high: Number
    mean: Number | None
    cri_low: Number | None
    cri_high: Number | None


class Contrast(Struct, frozen=True):
    """The difference or the ratio of two rates. The adjusted intervals of all the arms hold together."""

    mle: Number | None
    ci_low: Number | None
    ci_high: Number | None
    adjusted_low: Number | None = None
    adjusted_high: Number | None = None
    median: Number | None = None
    cri_low: Number | None = None
    cri_high: Number | None = None


class Versus(Struct, frozen=True, kw_only=True):
    """An arm against the control."""

    difference: Contrast
    ratio: Contrast
    p_value: Number
    p_adjusted: Number
    p_method: Literal["score", "exact"]
    probability_better: Number | None = None
    log_bayes_factor: Number | None = None  # for a difference


class Arm(Struct, frozen=True, kw_only=True):
    rate: Rate  # of the event
    versus: Versus | None  # None for the control
    prior: str | None = None
    probability_best: Number | None = None
    expected_loss: Number | None = None


class ArmsSummary(Struct, frozen=True):
    rate: str  # what the arms are compared on, in words
    control: str
    arms: Annotated[list[Arm], Meta(min_length=2)]
