"""The records of a classifiers study."""

from typing import Annotated

from msgspec import UNSET, UnsetType

from reports.core.json_numbers import Count, Number
from reports.studies.records.common import NOT_EMPTY, Positive, Record, Results


class ClassifierRow(Record, frozen=True):
    """The held-out scores of one classifier and method, trained on n rows."""

    n: Positive
    classifier: str
    method: str
    error_rate: Number | None
    error_rate_mcse: Number | None
    bits: Number | None  # the mean of −log₂ P(class); None if it is infinite, or if every replicate failed
    bits_mcse: Number | None
    infinite: Count  # replicates in which some held-out row's class had probability zero
    failures: Count
    replicates: Positive
    # Its bits less those of the best rule at this size, over the replicates in which both have an answer.
    extra_bits: Number | UnsetType | None = UNSET
    extra_bits_mcse: Number | UnsetType | None = UNSET


class ClassifierResults(Results, frozen=True):
    rows: Annotated[list[ClassifierRow], NOT_EMPTY]
