"""Answers and a regression's summary, as the tables and sentences that the terminal and the page share."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from reports.core import numbers
from reports.core.answer_records import Answer, RegressionSummary, TermRow
from reports.core.numbers import MISSING, fixed, percent, show
from reports.core.results import Result
from reports.core.wording import listed
from reports.output.fields import Field, evidence_of_effect, posterior_probability
from reports.questions.parsing import BEFORE_A_SETTING

MOST_LEVELS = 12  # named, of one predictor
ABOUT_RANGES = (
    "For a claim with < or >, the p-value tests the opposite of the claim, so a small one supports the claim. "
    "For a claim with =, the p-value is two-sided, and a small one is evidence against the claim."
)
TYPE_II = "Each term is tested with all the others in the model, except any interactions that contain it (Type II)."
METHODS = {
    "t": "exact t",
    "F": "exact F",
    "welch": "Welch's t",
    "gamma": "exact gamma",
    "chi-square": "exact chi-square",
    "profile": "profile likelihood",
    "fieller": "Fieller's method for a ratio",
    "pitman-morgan": "Pitman and Morgan's exact test of paired variances",
    "exact conditional": "Fisher's exact test, by doubling the smaller tail, and the interval that it gives",
    "score": "the score test, and the interval that it gives",
    "fisher-z": "Fisher's z",
    "kenward-roger": "Kenward and Roger's t, centred on the REML estimate",
    "Wald": "Wald's test, because fitting again without each term would be slow (ask 'terms' for the likelihood ratio)",
    "kenward-roger F": "F, with Kenward and Roger's covariance and Satterthwaite's degrees of freedom",
    "robust": "t, with the robust covariance",
    "robust F": "F, with the robust covariance",
}


class Block(NamedTuple):
    """The rows of one question that has several, or those of neighbouring questions that have one each."""

    question: str | None
    rows: list[Answer]
    name: Field[Answer]
    frequentist: list[Field[Answer]]
    bayesian: list[Field[Answer]]
    title: str
    meaning: str  # what the rows are
    notes: list[str]  # how they were found


def blocks(answers: Sequence[Answer], result: Result) -> list[Block]:
    found = []
    for question, group in groupby(answers, lambda row: row.question if _kind(row.question) else None):
        rows = list(group)
        name = Field[Answer](question or "question", _name)
        title, meaning = _title_and_meaning(question, rows, result)
        found.append(Block(question, rows, name, *_columns(rows, result), title, meaning, _notes(rows)))
    return found


def _name(row: Answer) -> str:
    return row.label or ("average slope" if _kind(row.question) else row.question)


def _kind(question: str) -> str | None:
    word = question.partition("(")[0].strip().lower()
    return word if word in ("means", "effect", "terms") else None


def _scale(row: Answer) -> float | None:
    """About the standard error, which decides how many digits the row shows."""
    ends = [(row.ci_low, row.ci_high), (row.cri_low, row.cri_high)]
    scales = [(high - low) / 4 for low, high in ends if low is not None and high is not None]
    return min(filter(None, [row.se, *scales]), default=None)


def _number(header: str, value: Callable[[Answer], float | None], style: str) -> Field[Answer]:
    return Field(header, lambda row: show(value(row), _scale(row)), style)


def _interval(header: str, ends: Callable[[Answer], tuple[float | None, float | None]], style: str) -> Field[Answer]:
    return Field(header, lambda row: numbers.interval(*ends(row), _scale(row)), style)


def _p_value[R](header: str, value: Callable[[R], float | None]) -> Field[R]:
    return Field(header, lambda row: numbers.p_value(value(row)), "mle")


def _columns(rows: list[Answer], result: Result) -> tuple[list[Field[Answer]], list[Field[Answer]]]:
    level = percent(result.request.level)
    is_robust = all(row.method and row.method.startswith("robust") for row in rows)
    frequentist: list[Field[Answer]] = [
        _number("estimate", lambda row: row.mle, "mle"),
        _number("Firth", lambda row: row.firth, "mle"),
        _number("SE", lambda row: row.se, "mle"),
        _interval(f"{level} {'robust' if is_robust else 'confidence'}", lambda row: (row.ci_low, row.ci_high), "mle"),
        Field("test", _statistic, "mle"),
        _p_value("p-value", lambda row: row.p_value),
        _p_value("adjusted p", lambda row: row.p_adjusted),
        _interval(f"{level} robust", lambda row: (row.robust_low, row.robust_high), "mle"),
        _p_value("robust p", lambda row: row.robust_p_value),
        _p_value("robust adjusted p", lambda row: row.robust_p_adjusted),
    ]
    if len({row.method for row in rows}) > 1:
        frequentist.append(Field("method", lambda row: (row.method or MISSING).replace("fieller", "Fieller"), "mle"))
    if all(row.p_adjusted == row.p_value for row in rows):
        frequentist = [field for field in frequentist if "adjusted" not in field.header]
    header = "P(above 0 | data)" if _kind(rows[0].question) else "P(true | data)"
    is_bootstrap = is_robust and not result.request.prior  # the bootstrap would ignore a prior, so it is not used then
    median, interval = ("bootstrap median", "Bayesian bootstrap") if is_bootstrap else ("posterior median", "credible")
    bayesian = [
        _number(median, lambda row: row.median, "posterior"),
        _interval(f"{level} {interval}", lambda row: (row.cri_low, row.cri_high), "posterior"),
        Field[Answer](header, lambda row: posterior_probability(row.probability, result), "posterior"),
        Field("Bayes factor", _bayes_factor, "posterior"),
    ]
    return frequentist, bayesian


def _statistic(row: Answer | TermRow) -> str:
    if row.statistic is None:
        return MISSING
    if row.df_error is None:
        return f"χ²({row.df}) = {row.statistic:.2f}"
    return f"F({row.df}, {round(row.df_error, 1):.12g}) = {row.statistic:.2f}"


def _bayes_factor(row: Answer) -> str:
    """As odds, with what they are for. A term's hypothesis is that it has no effect."""
    if row.log_bayes_factor is None:
        return MISSING
    if row.label:
        return evidence_of_effect(row.log_bayes_factor)
    return numbers.evidence(row.log_bayes_factor, "against it", "for it")


def _title_and_meaning(question: str | None, rows: list[Answer], result: Result) -> tuple[str, str]:
    if question is None:
        has_range = any(row.tested is None and row.p_value is not None for row in rows)
        return "Functions of the parameters", ABOUT_RANGES if has_range else ""
    if _kind(question) == "terms":
        return "Does each term matter?", TYPE_II
    column, *settings = (part.strip() for part in BEFORE_A_SETTING.split(question.partition("(")[2].removesuffix(")")))
    at = f" at {', '.join(settings)}" if settings else ""
    exposure = result.request.exposure
    mean = result.event or (f"the rate (events per unit of {exposure})" if exposure else "the mean response")
    if _kind(question) == "means":
        return (
            f"Means by {column}{at}",
            f"Each is {mean}{at}, averaged over the rows as if all had that level and their other predictors were "
            "unchanged.",
        )
    title = f"The effect of {column}{at}"
    if " - " not in rows[0].label:
        return title, f"The change in {mean} for each unit of {column}{at}, averaged over the rows."
    meaning = f"The difference in {mean} between levels of {column}{at}, averaged over the rows."
    if any(row.p_adjusted != row.p_value for row in rows):
        meaning += " The adjusted p allows for comparing every pair (Tukey); the intervals are for one pair at a time."
    return title, meaning


def _notes(rows: list[Answer]) -> list[str]:
    """Each distinct remark once. One that holds for only some of the rows says which."""
    remarks: dict[str, list[str]] = {}
    has_one_method = len({row.method for row in rows}) == 1
    for row in rows:
        method = [f"Frequentist method: {_method(row.method)}."] if row.method and has_one_method else []
        prior = [f"The Bayes factor uses {row.prior}."] if row.prior else []
        for remark in [*row.notes, *method, *prior]:
            remarks.setdefault(remark, []).append(row.label or row.question)
    return [text if len(of) == len(rows) else f"{listed(of, 3)}: {text}" for text, of in remarks.items()]


def _method(method: str) -> str:
    spelt = method.replace("newcombe", "Newcombe's interval").replace("koopman", "Koopman's interval")
    return METHODS.get(method) or spelt.replace("delta", "delta method")


# A regression's summary

TERM_FIELDS: list[Field[TermRow]] = [
    Field("term", lambda row: row.term),
    Field("test", _statistic, "mle"),
    _p_value("p-value", lambda row: row.p_value),
]


def unasked_terms(result: Result) -> list[TermRow]:
    """The table of terms, unless an answer has it already."""
    if result.regression is None or any(_kind(row.question) == "terms" for row in result.answers):
        return []
    return result.regression.terms


def about_terms(result: Result) -> str:
    methods = dict.fromkeys(row.method for row in unasked_terms(result))
    sentences = [
        TYPE_II,
        f"Method: {'; '.join(map(_method, methods))}.",
    ]
    if result.advice and result.advice.quote in ("robust", "neither") and "robust F" not in methods:
        sentences.append("These tests assume the model, as the usual intervals do.")
    return " ".join(sentences)


def summary_sentences(result: Result) -> list[str]:
    """How much the regression explains, and how large its groups are."""
    summary = result.regression
    if summary is None:
        return []
    noun = "Rows" if result.rows.observations == result.rows.used else "Observations"
    if result.request.trials:
        noun = "Rows of totals"
    sentences = [_explained(summary)]
    for name, sizes in list(summary.groups.items())[:MOST_LEVELS]:
        each = ", ".join(f"{level}: {size:,}" for level, size in sizes.items())
        if len(sizes) > MOST_LEVELS:
            each = f"from {min(sizes.values()):,} to {max(sizes.values()):,} in each of {len(sizes):,} levels"
        sentences.append(f"{noun} by {name} ({each}).")
    return [sentence for sentence in sentences if sentence]


def _explained(summary: RegressionSummary) -> str:
    if summary.deviance is not None and summary.null_deviance is not None:
        return f"Deviance {summary.deviance:,.1f}, against {summary.null_deviance:,.1f} for an intercept alone."
    if summary.r_squared is None:
        return ""
    if summary.adjusted_r_squared is None:
        return f"R² = {fixed(summary.r_squared, '.3f')}, for the predictors without the groups' effects."
    return f"R² = {fixed(summary.r_squared, '.3f')} (adjusted, {fixed(summary.adjusted_r_squared, '.3f')})."
