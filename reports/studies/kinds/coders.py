"""Three whole messages for a column of n symbols from k levels. The receiver knows n, k and the prior, and no more.

Huffman's code and the arithmetic code under the MLE are built from the counts, so the counts go first. There are
C(n + k − 1, k − 1) ways to split n among k levels, and the header is this split's number among them.
The Bayesian code has no header: both ends predict each symbol from those before it.
"""

import math
from bisect import bisect_right
from itertools import accumulate, pairwise
from typing import NamedTuple

from mle_reference import arithmetic_coding, huffman
from reports.studies.records.coding_records import Coder


class Agreed(NamedTuple):
    """What the sender and the receiver both know before the message."""

    n: int
    levels: int
    alpha: float  # of the symmetric Dirichlet prior

    @property
    def header_bits(self) -> int:
        """The length of the header that sends the counts."""
        splits = math.comb(self.n + self.levels - 1, self.levels - 1)
        return (splits - 1).bit_length()


def write_counts(counts: list[int], agreed: Agreed) -> str:
    """Return the header: this split's number, in binary.

    Write the counts as n stars, divided by k − 1 bars. Bars at places b₁ < b₂ < … have the number Σ C(bᵢ, i).
    """
    number = sum(math.comb(stars + i - 1, i) for i, stars in enumerate(accumulate(counts[:-1]), 1))
    return f"{number:0{agreed.header_bits}b}"


def read_counts(header: str, agreed: Agreed) -> list[int]:
    """Return the counts that a header sends. From the last bar down, bᵢ is the greatest with C(bᵢ, i) ≤ the rest."""
    number = int(header, 2)
    bars = [agreed.n + agreed.levels - 1]  # a bar just past the end of the row
    for i in range(agreed.levels - 1, 0, -1):
        bars.append(bisect_right(range(bars[-1]), number, key=lambda place: math.comb(place, i)) - 1)
        number -= math.comb(bars[-1], i)
    return [right - left - 1 for left, right in pairwise([-1, *reversed(bars)])]


def compress(coder: Coder, symbols: list[int], counts: list[int], agreed: Agreed) -> str:
    """Return the whole message, as a string of 0 and 1."""
    if coder == "posterior":
        return arithmetic_coding.encode(symbols, arithmetic_coding.Adaptive(agreed.levels, agreed.alpha))
    if coder == "huffman":
        return write_counts(counts, agreed) + huffman.encode(symbols, huffman.code(counts))
    return write_counts(counts, agreed) + arithmetic_coding.encode(symbols, arithmetic_coding.Fixed(counts))


def restore(coder: Coder, bits: str, agreed: Agreed) -> list[int]:
    """Return the symbols that a message sends."""
    if coder == "posterior":
        return arithmetic_coding.decode(bits, agreed.n, arithmetic_coding.Adaptive(agreed.levels, agreed.alpha))
    counts = read_counts(bits[: agreed.header_bits], agreed)
    body = bits[agreed.header_bits :]
    if coder == "huffman":
        return huffman.decode(body, huffman.code(counts))  # type: ignore[arg-type]
    return arithmetic_coding.decode(body, agreed.n, arithmetic_coding.Fixed(counts))
