"""When an answer's p-value and its Bayes factor point opposite ways, in the user's numbers."""

from collections.abc import Sequence

from ppl_models.summaries.bayes_factors import WIDTHS
from reports.analysis.conflict import conflict_finding
from reports.core.answer_records import Answer
from reports.core.numbers import evidence, show
from reports.core.results import Finding, Result
from reports.core.wording import listed


def conflict_in(answers: Sequence[Answer], result: Result) -> Finding | None:
    """The finding `tests-conflict`, which explains the first such answer and names the others."""
    level = result.request.level
    conflicts = [
        (answer, finding)
        for answer in answers
        if (finding := conflict_finding(_null(answer), answer.p_value, answer.log_bayes_factor, level))
    ]
    if not conflicts:
        return None
    (first, finding), *others = conflicts
    sentences = [finding.message]
    if not result.request.trials:  # where rows are totals, their number is not the sample's size
        sentences.append(f"There are {result.rows.observations:,} observations.")
    sentences += _in_numbers(first)
    if others:
        sentences.append(f"The tests also conflict over {listed([_null(answer) for answer, _ in others])}.")
    return Finding(finding.code, " ".join(sentences))


def _null(answer: Answer) -> str:
    return f"“{answer.label} has no effect”" if answer.label else f"“{answer.question}”"


def _in_numbers(answer: Answer) -> list[str]:
    sentences = []
    if answer.mle is not None and answer.tested is not None and answer.se:
        gap = abs(answer.mle - answer.tested)
        sentences.append(
            f"The estimate, {show(answer.mle, answer.se)}, is {gap / answer.se:.1f} standard errors from "
            f"{answer.tested:g}, a distance of {gap:.2g}."
        )
    sentences.append(f"The Bayes factor uses {answer.prior}.")
    narrowest = next(iter(answer.log_bayes_factor_by_width), None)  # a test of arms has no other widths
    if narrowest is not None:
        odds = evidence(narrowest, "against the hypothesis", "for the hypothesis")
        sentences.append(f"With a prior 1/{1 / WIDTHS[0]:g} as wide, it would be {odds}.")
    return sentences
