"""From a judged run and some questions to their answers."""

import dataclasses
from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from mle_reference.numerics.one_thread import one_thread
from reports.analysis.advice import advice_of
from reports.analysis.run import Run
from reports.core.answer_records import Answer
from reports.core.results import Finding
from reports.models.capabilities import HasArms
from reports.questions import of_arms, of_columns, of_groups, of_parameters
from reports.questions.expressions import Expression
from reports.questions.of_terms import TermTests
from reports.questions.paradox import conflict_in
from reports.questions.parsing import AtLevels, OfGroups, Question, Terms, parse_all
from reports.questions.regression_summary import summary_of
from reports.questions.sides import Sides

SHORT_BOOTSTRAP = 0.75  # of the robust confidence interval's width


def answered(run: Run) -> Run:
    """The run, with the answers to its request's questions, and a regression's summary."""
    result, sides = run.result, sides_of(run)
    with np.errstate(all="ignore"), one_thread():
        summary = summary_of(sides[0])
    answers = _answers(result.request.ask, sides)
    findings = _with_conflict(result.findings, conflict_in(answers, result))
    return dataclasses.replace(run, result=replace(result, answers=answers, regression=summary, findings=findings))


def answers_to(texts: Iterable[str], run: Run) -> list[Answer]:
    """The rows that answer these questions, in order. Raises InputError for one that cannot be asked."""
    return _answers(texts, sides_of(run))


def sides_of(run: Run) -> list[Sides]:
    """The uncertainty that the answers use, and any that they show beside it.

    If the advice is `robust`, that is the robust covariance. But if only the formula is at fault, no covariance mends
    what the answers mean, and they are given both ways, as the coefficients are.
    """
    if advice_of(run.result).quote != "robust":
        return [Sides(run)]
    robust = Sides(run, is_robust=True)
    return [Sides(run), robust] if run.result.robust and run.result.robust.only_for_formula else [robust]


def _answers(texts: Iterable[str], sides: list[Sides]) -> list[Answer]:
    run = sides[0].run
    answers: list[Answer] = []
    with np.errstate(all="ignore"), one_thread():
        for question in parse_all(texts, run.model, run.origin):
            first, *robust = (_answer(question, one) for one in sides)
            answers += map(_beside, first, *robust) if robust else first
    if sides[0].is_robust:
        answers = [_if_one_unit_decides(answer, sides[0]) or answer for answer in answers]
    return [_with_doubt_of_bootstrap(answer) for answer in answers] if sides[0].uses_bootstrap else answers


def _if_one_unit_decides(answer: Answer, sides: Sides) -> Answer | None:
    """An estimate that has no robust variance, with the reason. Reweighting cannot show its error either."""
    if answer.mle is None or answer.se is not None or answer.ci_low is not None:
        return None
    if sides.uses_bootstrap:
        answer = replace(answer, median=None, cri_low=None, cri_high=None, probability=None)
    return replace(answer, notes=["A single row or cluster decides this, so it has no robust interval."])


def _with_doubt_of_bootstrap(answer: Answer) -> Answer:
    """The answer, with a note if the bootstrap's interval is much shorter than the sandwich's."""
    ends = np.array([answer.ci_low, answer.ci_high, answer.cri_low, answer.cri_high], dtype=float)
    confidence, credible = ends[1::2] - ends[::2]
    if "robust" not in (answer.method or "") or not credible < SHORT_BOOTSTRAP * confidence:
        return answer
    note = (
        "The bootstrap is too sure where few rows or clusters decide an answer, as here; quote the confidence interval."
    )
    return replace(answer, notes=[*answer.notes, note])


def _answer(question: Question, sides: Sides) -> list[Answer]:
    if isinstance(question, Expression):
        return [of_parameters.answer(question, sides)]
    if isinstance(sides.run.model, HasArms):
        if isinstance(question, AtLevels):
            return of_arms.at_levels(question, sides)
        return of_arms.terms(question.text, sides)
    if isinstance(question, Terms):
        return TermTests(sides).answers(question.text)
    if isinstance(question, OfGroups):
        return of_groups.answers(question, sides)
    return of_columns.answers(question, sides)


def _beside(usual: Answer, robust: Answer) -> Answer:
    """The usual answer, with the robust one's numbers in fields of their own."""
    if (robust.se, robust.p_value) == (usual.se, usual.p_value):  # it is not about the coefficients
        return usual
    note = "The formula does not fit, so quote the robust numbers, as advised."
    return replace(
        usual,
        robust_se=robust.se,
        robust_low=robust.ci_low,
        robust_high=robust.ci_high,
        robust_p_value=robust.p_value,
        robust_p_adjusted=robust.p_adjusted,
        notes=[note, *usual.notes],
    )


def _with_conflict(findings: list[Finding], conflict: Finding | None) -> list[Finding]:
    """The findings, with one at most of the conflict's code."""
    if conflict is None:
        return findings
    messages = [finding.message for finding in [*findings, conflict] if finding.code == conflict.code]
    others = [finding for finding in findings if finding.code != conflict.code]
    return [*others, Finding(conflict.code, " ".join(messages))]
