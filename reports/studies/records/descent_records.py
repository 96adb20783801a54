"""The records of an optimizers study of Newton's method, gradient descent and SGD."""

from typing import Annotated

from msgspec import UNSET, UnsetType

from reports.core.json_numbers import Count, Number
from reports.studies.records.common import NOT_EMPTY, Positive, Record, Results

type ByEpoch = Annotated[list[Number | None], NOT_EMPTY]  # begins with the start, before the first epoch


class DescentRow(Record, frozen=True, kw_only=True):
    """What one solver at one learning rate needs to come close to the maximum, as medians over the replicates."""

    n: Positive
    method: str
    algorithm: str | UnsetType = UNSET  # such as "plain SGD"; unset in release 0.1.0, which whitened the columns
    learning_rate: Number | None  # None for Newton's method and the adaptive solvers
    reached: Number | None  # the share of the replicates in which it came close
    epochs: Number | None  # None, like `updates`, if the median replicate never came close
    updates: Number | None
    shortfall: Number | None  # of the log-likelihood below its maximum, after the last epoch
    failures: Count
    replicates: Positive


class DescentCurve(Record, frozen=True):
    """The medians over the replicates after each epoch."""

    n: Positive
    method: str
    learning_rate: Number | None
    shortfall: ByEpoch
    updates: ByEpoch
    seconds: ByEpoch
    algorithm: str | UnsetType = UNSET  # as in a row


class DescentResults(Results, frozen=True):
    rows: Annotated[list[DescentRow], NOT_EMPTY]
    curves: list[DescentCurve]
    close: Number  # the shortfall under which a solver has reached the maximum
