"""The records of an optimizers study of EM's starts."""

from typing import Annotated

from reports.core.results import Count, Number
from reports.studies.records.common import NOT_EMPTY, Positive, Record, Results


class StartsRow(Record, frozen=True):
    """The chance that so many starts find the best maximum. The other means are over all of a replicate's starts."""

    n: Positive
    method: str
    starts: Positive
    chance_of_best: Number | None
    chance_of_best_mcse: Number | None
    discarded: Number | None  # the share of the starts
    discarded_mcse: Number | None
    optima: Number | None  # the number of distinct maxima
    optima_mcse: Number | None
    iterations: Number | None  # of the median start
    iterations_mcse: Number | None
    failures: Count
    replicates: Positive


class StartPaths(Record, frozen=True):
    """The log-likelihood after each iteration from each start, in the first replicate that has a maximum."""

    n: Positive
    best: Number | None  # the highest log-likelihood known
    paths: list[list[Number | None]]  # (start, iteration), with None after a start's last iteration


class StartsResults(Results, frozen=True):
    rows: Annotated[list[StartsRow], NOT_EMPTY]
    climbs: list[StartPaths]
