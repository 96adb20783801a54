"""`means` and `effect` for the groups of a multilevel model, which are shrunk towards each other."""

import numpy as np
from msgspec.structs import replace

from mle_reference.hypotheses.pivots import Student
from reports.core.answer_records import Answer
from reports.core.json_numbers import finite
from reports.models.design_capabilities import PooledMeans, PoolsGroups
from reports.questions.parsing import OfGroups
from reports.questions.sides import Sides

SHRUNK = "The groups are shrunk towards each other."
TAU_AS_KNOWN = "The confidence intervals take the MLE of tau as known, so with few groups they are too narrow."
NO_SPREAD = "The MLE of tau is 0, so the estimates make all groups equal, and have no confidence interval."


def answers(question: OfGroups, sides: Sides) -> list[Answer]:
    """A row for each group or, if the question compares them, for each pair."""
    model = sides.run.model
    assert isinstance(model, PoolsGroups)
    means = model.pooled_means(sides.run)
    labels = question.labels
    if not question.compares:
        return [_row(question, label, means, j, sides) for j, label in enumerate(labels)]
    earlier, later = np.triu_indices(len(labels), k=1)
    differences = PooledMeans(
        estimates=means.estimates[later] - means.estimates[earlier],
        shared_errors=means.shared_errors[later] - means.shared_errors[earlier],
        own_variances=means.own_variances[later] + means.own_variances[earlier],
        draws=None if means.draws is None else means.draws[later] - means.draws[earlier],
    )
    pairs = [f"{labels[b]} - {labels[a]}" for a, b in zip(earlier, later, strict=True)]
    return [_row(question, label, differences, j, sides) for j, label in enumerate(pairs)]


def _row(question: OfGroups, label: str, means: PooledMeans, j: int, sides: Sides) -> Answer:
    se = np.sqrt(np.sum(means.shared_errors[j] ** 2) + means.own_variances[j])
    low, high = map(finite, Student(means.estimates[j], se, np.inf, "plug-in").interval(sides.level))
    draws = None if means.draws is None else means.draws[j]
    row = Answer(
        question=question.text,
        label=label,
        mle=finite(means.estimates[j]),
        se=finite(se),
        ci_low=low,
        ci_high=high,
        method=None if low is None else "plug-in",
        **sides.posterior_fields(draws),
        notes=[SHRUNK, NO_SPREAD if low is None else TAU_AS_KNOWN],
    )
    if question.compares and draws is not None:
        return replace(row, probability=float(np.mean(draws > 0)))
    return row
