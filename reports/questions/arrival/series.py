"""Both schools' answers to a hypothesis after each of many numbers of rows, in the file's order."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from reports.analysis.run import Run
from reports.core.answer_records import Answer
from reports.core.errors import InputError
from reports.models.capabilities import HasArms
from reports.questions.answers import answers_to, sides_of
from reports.questions.arrival.followed import Followed, NotFollowed
from reports.questions.arrival.recognition import SCOPE, recognised, usual_question
from reports.questions.arrival.stream import Totals
from reports.questions.expressions import Expression
from reports.questions.of_parameters import p_value_of
from reports.questions.parsing import Terms, parse_all

MOST_LOOKS = 200
FEWEST_LOOKS = 3
SECONDS = 0.3  # that the looks may take together, by the hypothesis' own guess
FIRST_IN_ARM = 3  # observations, at the first look
BAYESIAN = ("median", "cri_low", "cri_high", "probability", "log_bayes_factor")


class Series(NamedTuple):
    """`table` has a row for each look, under the names of an answer's fields. A column that does not apply is NaN."""

    question: Expression
    table: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def looks_at_every_row(self) -> bool:
        return bool((np.diff(self.table["rows"]) == 1).all())


class Declined(NamedTuple):
    """A hypothesis whose rows cannot be followed, with a clause that says why."""

    question: str
    reason: str


def series_in_report(run: Run, most: int = 1) -> list[Series | Declined]:
    """Those of the run's own questions. Two arms of an A/B test are compared unasked, so they are followed too."""
    if found := series_of(run.result.request.ask, run, most):
        return found
    if isinstance(run.model, HasArms) and len(run.model.counts) == 2:
        return series_of([str(run.model.usual_hypothesis)], run)
    return []


def series_of(texts: Iterable[str], run: Run, most: int = 1) -> list[Series | Declined]:
    """An entry for each of the first few questions that are hypotheses about a proportion, a mean or two arms."""
    sides = sides_of(run)[0]
    found: list[Series | Declined] = []
    with np.errstate(all="ignore"):
        for question in sorted(parse_all(texts, run.model, run.origin), key=lambda one: isinstance(one, Terms)):
            if len(found) == most or (found and isinstance(question, Terms)):  # which would repeat one of them
                break
            try:
                if followed := recognised(question, sides):
                    found.append(_series(followed, run))
            except NotFollowed as reason:
                found.append(Declined(question.text, str(reason)))
    return found


def as_frame(question: str | None, run: Run) -> pd.DataFrame:
    """One question's table; by default, that of the run's first hypothesis. Raises InputError if there is none."""
    found = series_in_report(run) if question is None else series_of([str(question)], run)
    if not found:
        usual = usual_question(sides_of(run)[0])
        example = f" Try {usual!r}." if usual and series_of([usual], run) else ""
        raise InputError(f"Evidence as rows arrive needs {SCOPE}.{example}")
    if isinstance(found[0], Declined):
        raise InputError(f"{found[0].question!r} cannot be followed as rows arrive, because {found[0].reason}.")
    return found[0].table


def _series(followed: Followed, run: Run) -> Series:
    question, hypothesis, stream = followed
    if run.model.weights is not None:
        raise NotFollowed("--counts gives totals, and not the order in which the observations came")
    if np.count_nonzero(stream.sizes, axis=1).max() == 1:
        raise NotFollowed("one row holds all of an arm's observations, and not the order in which they came")
    if stream.is_sorted_by_arm:
        raise NotFollowed("the rows are sorted by arm, so the file's order is not the order in which they came")
    if stream.is_sorted_by_outcome:
        raise NotFollowed("the rows are sorted by their outcome, so the file's order is not the one in which they came")
    looks = _looks(followed)
    totals = stream.totals(looks)
    columns = {"rows": looks, "n": totals.n.sum(axis=0).round().astype(int)}
    columns |= _frequentist(followed, totals, run.result.request.level)
    columns |= _bayesian(followed, totals, run.result.request.level)
    table = pd.DataFrame(columns)
    _end_on_the_draws(table, _answer(question.text, run))
    return Series(question, table, hypothesis.notes)


def _looks(followed: Followed) -> np.ndarray:
    """The numbers of rows to look after: every one if they are few, and otherwise ones that grow by a steady factor."""
    sizes = followed.stream.sizes
    has_enough = (sizes.cumsum(axis=1) >= FIRST_IN_ARM).all(axis=0)
    first, last = has_enough.argmax() + 1, sizes.shape[1]
    if np.count_nonzero(has_enough) < FEWEST_LOOKS:
        raise NotFollowed("there are too few rows")
    most = min(MOST_LOOKS, int(SECONDS / followed.hypothesis.seconds_per_look))
    if last - first < most:
        return np.arange(first, last + 1)
    return np.unique(np.geomspace(first, last, most).round().astype(int))


def _frequentist(followed: Followed, totals: Totals, level: float) -> dict[str, np.ndarray]:
    question, hypothesis, _ = followed
    pivot = hypothesis.pivot(totals)
    low, high = question.peeled.sorted_from_core(pivot.interval(level))
    estimate = question.peeled.from_core(hypothesis.estimate(totals))
    return {"estimate": estimate, "ci_low": low, "ci_high": high, "p_value": p_value_of(question, pivot)}


def _bayesian(followed: Followed, totals: Totals, level: float) -> dict[str, np.ndarray]:
    question, hypothesis, _ = followed
    columns = dict.fromkeys(BAYESIAN, np.full(totals.n.shape[1], np.nan))
    if hypothesis.has_posterior:
        posterior = hypothesis.posterior(totals)
        quantiles = map(posterior.quantile, [(1 - level) / 2, 0.5, (1 + level) / 2])
        columns["cri_low"], columns["median"], columns["cri_high"] = question.peeled.sorted_from_core(quantiles)
        if question.within:
            low, high = core_limits(question)
            columns["probability"] = posterior.below(high) - posterior.below(low)
    if hypothesis.has_bayes_factor and question.equals is not None:
        columns["log_bayes_factor"] = hypothesis.log_bayes_factor(totals, question.peeled.to_core(question.equals))
    return columns


def core_limits(question: Expression) -> list[float]:
    """The range that a hypothesis claims, as the lower and the upper limit of its core."""
    peeled, sign = question.peeled, 1 if question.peeled.is_increasing else -1
    return sorted(peeled.to_core(end) if np.isfinite(end) else sign * end for end in question.within or ())


def _answer(text: str, run: Run) -> Answer:
    return (
        next((answer for answer in run.result.answers if answer.question == text), None) or answers_to([text], run)[0]
    )


def _end_on_the_draws(table: pd.DataFrame, answer: Answer) -> None:
    """Put the report's own Bayesian numbers in the last row. Those from draws differ by their Monte Carlo error."""
    for field in BAYESIAN:
        if (reported := getattr(answer, field)) is not None and table[field].notna().any():
            table.loc[len(table) - 1, field] = reported
