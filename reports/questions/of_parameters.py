"""The answer to an expression, or to a hypothesis about one."""

import math

import numpy as np

from mle_reference.hypotheses.pivots import Fieller, Numbers, Pivot, Reciprocal
from reports.core.answer_records import Answer
from reports.core.json_numbers import finite
from reports.questions import trees
from reports.questions.choice_of_pivot import pivot_of, rows_if_few, standard_error
from reports.questions.evidence import Evidence
from reports.questions.expressions import Expression, simplest_hypothesis
from reports.questions.of_point import evidence_against
from reports.questions.sides import Sides


def answer(question: Expression, sides: Sides) -> Answer:
    text, tree, peeled, equals, within = question
    names = trees.names_in(tree)
    pivot = pivot_of(peeled.core, sides)
    low, high = map(finite, peeled.sorted_from_core(pivot.interval(sides.level)))
    drawn = sides.draws_of(names)
    draws = None if drawn is None else trees.evaluate(tree, drawn)
    notes = _notes(names, pivot, (low, high), draws, sides)
    if draws is not None and np.isnan(draws).any():
        draws = None
    if simpler := simplest_hypothesis(question, sides.run.model.layout):
        p_value, evidence = _tests(simpler, pivot_of(simpler.peeled.core, sides), sides)
        inner = " and ".join(trees.names_in(simpler.tree))
        notes.append(
            f"The method named is the interval's. The tests are of the same hypothesis about {inner} directly."
        )
    else:
        p_value, evidence = _tests(question, pivot, sides)
    return Answer(
        question=text,
        mle=finite(trees.evaluate(tree, sides.mle)),
        firth=finite(trees.evaluate(tree, sides.centre)) if sides.uses_firth else None,
        se=finite(standard_error(tree, sides) or None),
        ci_low=low,
        ci_high=high,
        p_value=p_value,
        method=None if low is None and p_value is None else pivot.method,
        **sides.posterior_fields(draws),
        probability=None if draws is None or not within else float(np.mean((within[0] < draws) & (draws < within[1]))),
        tested=equals,
        **evidence.fields(),
        notes=[*notes, *evidence.notes],
    )


def _tests(question: Expression, pivot: Pivot, sides: Sides) -> tuple[float | None, Evidence]:
    """The p-value of a hypothesis and, if it names one value, the Bayes factor against that."""
    p_value, peeled = finite(p_value_of(question, pivot)), question.peeled
    if question.equals is None:
        return p_value, Evidence()
    return p_value, evidence_against(peeled.core, peeled.to_core(question.equals), pivot, sides)


def p_value_of(question: Expression, pivot: Pivot) -> Numbers:
    """Two-sided for a value. A range must be supported at each of its ends, so the larger p-value counts."""
    peeled = question.peeled
    if question.equals is not None:
        return pivot.p_value(peeled.to_core(question.equals))
    if question.within is None:
        return None
    p_values = []
    for end, is_lower_end in zip(question.within, (True, False), strict=True):
        if math.isfinite(end):
            for_less, for_greater = pivot.tails(peeled.to_core(end))
            p_values.append(for_greater if is_lower_end == peeled.is_increasing else for_less)
    return np.max(p_values, axis=0)


def _notes(names: list[str], pivot: Pivot, ends: tuple, draws: np.ndarray | None, sides: Sides) -> list[str]:
    notes = []
    if sides.are_coefficients(names):
        notes += sides.notes
    elif sides.is_robust:
        notes.append("Only the coefficients have a robust covariance, so this answer assumes the model.")
    if pivot.method.startswith("delta") and (rows := rows_if_few(names, sides)):
        notes.append(f"With only {rows:g} rows, the delta method is rough, and its interval may be too short.")
    is_ratio = isinstance(pivot, Reciprocal) or (isinstance(pivot, Fieller) and np.isfinite(pivot.root).all())
    if None in ends and is_ratio:
        notes.append("The denominator may be zero, so no finite confidence interval exists.")
    elif ends == (None, None):
        notes.append("There is no confidence interval: the estimate does not exist, or lies on the edge of its range.")
    if draws is not None and (undefined := np.isnan(draws).mean()):
        notes.append(f"It has no value in {undefined:.1%} of the posterior's draws, so it has no posterior.")
    return notes
