"""The records of a coding study."""

from typing import Annotated, Literal

from reports.core.json_numbers import Count, Number
from reports.studies.records.common import NOT_EMPTY, Positive, Record, Results

type Coder = Literal["huffman", "mle", "posterior"]

CODERS: tuple[Coder, ...] = ("huffman", "mle", "posterior")


class CodingRow(Record, frozen=True):
    """The mean length of the message that sends n rows of one column by one code."""

    n: Positive
    column: str
    method: Coder
    bits: Number  # the whole message
    bits_mcse: Number | None
    model_bits: Count  # the part of it that sends the counts
    entropy_bits: Number  # n times the entropy of the column's own proportions
    marginal_bits: Number  # −log₂ of the marginal likelihood
    restored: bool  # whether every message was decoded back to its column
    replicates: Positive


class CodingResults(Results, frozen=True):
    rows: Annotated[list[CodingRow], NOT_EMPTY]
