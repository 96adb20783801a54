"""A question that can be followed as rows arrive."""

from typing import NamedTuple

from reports.questions.arrival.hypothesis import Hypothesis
from reports.questions.arrival.stream import Stream
from reports.questions.expressions import Expression
from reports.questions.trees import Peeled, Tree


class Followed(NamedTuple):
    """A question that can be answered again after any number of rows."""

    question: Expression  # for `effect` and `terms`, that the difference is 0
    hypothesis: Hypothesis
    stream: Stream


class NotFollowed(Exception):
    """The question is of the right kind, but this run cannot be followed. The message is a clause that says why."""


def no_difference(text: str, difference: Tree) -> Expression:
    """The hypothesis that `effect` or `terms` tests, for two arms."""
    return Expression(text, difference, Peeled(difference, ()), equals=0.0)
