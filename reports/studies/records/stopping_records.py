"""The records of a stopping study."""

from typing import Annotated, Literal

from reports.core.json_numbers import Number
from reports.studies.records.common import NOT_EMPTY, Positive, Record, Results, Share

type Rule = Literal["p-at-end", "p-any-look", "pocock", "posterior", "bayes-factor", "bayes-factor-or-null"]

RULES: tuple[Rule, ...] = ("p-at-end", "p-any-look", "pocock", "posterior", "bayes-factor", "bayes-factor-or-null")


class StoppingRow(Record, frozen=True):
    """How one rule does, if it may stop at any look up to n observations."""

    n: Positive
    method: Rule
    false_alarms: Share  # how often it claims an effect when there is none
    false_alarms_mcse: Number | None
    power: Share  # how often it claims one when there is
    power_mcse: Number | None
    size_if_null: Number  # the mean number of observations that it uses
    size_if_null_mcse: Number | None
    size_if_effect: Number
    size_if_effect_mcse: Number | None
    replicates: Positive


class StoppingCurve(Record, frozen=True):
    """The share of the replicates in which one rule has claimed an effect, by each look."""

    n: Positive
    method: Rule
    looks: list[Positive]  # the number of observations at each
    false_alarms: list[Share]
    power: list[Share]


class StoppingResults(Results, frozen=True):
    rows: Annotated[list[StoppingRow], NOT_EMPTY]
    curves: Annotated[list[StoppingCurve], NOT_EMPTY]
    pocock_level: Share  # that a p-value must be under at a look, for the rule "pocock"
