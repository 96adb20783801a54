"""The hypotheses that can be followed in a table of probabilities."""

import numpy as np

from reports.models.capabilities import CountsCells
from reports.questions import evidence
from reports.questions.arrival import of_proportions
from reports.questions.arrival.followed import Followed
from reports.questions.arrival.of_proportions import OfProportions
from reports.questions.arrival.stream import Stream
from reports.questions.expressions import Expression
from reports.questions.proportions import Proportion, proportions_in, proportions_in_ratio
from reports.questions.sides import Sides
from reports.questions.trees import Tree


def in_table(question: Expression, sides: Sides) -> Followed | None:
    model, core = sides.run.model, question.peeled.core
    assert isinstance(model, CountsCells)
    if (found := _kind_of_proportions(core, sides)) is None:
        return None
    kind, proportions = found

    def count(cells: frozenset[str]) -> np.ndarray:
        return model.observations_in([model.layout.elements[name][1] for name in cells])

    sizes = np.array([count(one.cells) for one in proportions], dtype=float)
    successes = np.array([count(one.successes) for one in proportions])
    alpha = evidence.beta_priors(proportions, sides)
    has_prior = sides.run.draws is not None and bool(np.isfinite(alpha).all())
    value = None if question.equals is None else question.peeled.to_core(question.equals)
    tests_equality = value == (1 if kind is of_proportions.Ratio else 0)
    has_factor = value is not None and (tests_equality or kind not in (of_proportions.Lead, of_proportions.Ratio))
    hypothesis = kind(
        alpha=alpha, tests_equality=tests_equality, has_posterior=has_prior, has_bayes_factor=has_prior and has_factor
    )
    return Followed(question, hypothesis, Stream(sizes, successes / np.maximum(sizes, 1)))


def _kind_of_proportions(core: Tree, sides: Sides) -> tuple[type[OfProportions], list[Proportion]] | None:
    """What the quantity is, and the proportion of each arm."""
    match proportions := proportions_in(core, sides):
        case [_]:
            return of_proportions.OneProportion, proportions
        case [first, second] if first.successes == second.failures:
            return of_proportions.Lead, [first]
        case [first, second] if first.cells != second.cells:
            return of_proportions.Difference, proportions
    if proportions := proportions_in_ratio(core, sides):
        return of_proportions.Ratio, proportions
    return None
