"""The records of an optimizers study of EM's starts."""

import math
from typing import Annotated, Literal

from msgspec import UNSET, UnsetType

from reports.core.json_numbers import Count, Number
from reports.studies.records.common import NOT_EMPTY, Positive, Record, Results

type Method = Literal["plain-em", "accelerated-em", "em"]
type Ending = Literal["best", "poorer", "unfinished", "discarded"]
type Numbers = list[Number | None]

ENDINGS: tuple[Ending, ...] = ("best", "poorer", "unfinished", "discarded")


class StartsRow(Record, frozen=True):
    """The chance that `starts` starts find the best maximum. The other means are over all of a replicate's starts."""

    n: Positive
    method: Method  # release 0.1.0 ran only accelerated EM, and called it "em"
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
    method: Method | UnsetType = UNSET  # these two are not in a study of release 0.1.0
    endings: list[Ending] | UnsetType = UNSET  # of each start


class Maximum(Record, frozen=True):
    """The components at one local maximum of the likelihood."""

    below_best: Number  # in log-likelihood
    starts: Count  # that ended here
    weights: Numbers
    means: list[Numbers]  # (component, label)
    covariances: list[list[Numbers]] | None  # (component, label, label); None for levels


class Maxima(Record, frozen=True):
    """Some of the maxima that plain EM ends on, on the real rows, and a histogram of those rows to draw them over."""

    n: Positive
    starts: Positive
    found: Positive  # the number of distinct maxima, of which `shown` has the best and the most often reached
    labels: Annotated[list[str], NOT_EMPTY]  # one or two numeric columns, or the levels of categorical ones
    edges: list[list[Number]]  # of the bins along each numeric column
    counts: list[Number]  # in those bins, flattened
    shown: Annotated[list[Maximum], NOT_EMPTY]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.edges and len(self.counts) != math.prod(len(edges) - 1 for edges in self.edges):
            raise ValueError("there must be a count for each bin")


class StartsResults(Results, frozen=True):
    rows: Annotated[list[StartsRow], NOT_EMPTY]
    climbs: list[StartPaths]
    maxima: Maxima | UnsetType = UNSET  # unset if the real rows have no maximum, and in release 0.1.0
