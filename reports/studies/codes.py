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

CODERS = ("huffman", "mle", "posterior")


class Shared(NamedTuple):
    n: int
    levels: int
    alpha: float

    @property
    def header_bits(self) -> int:
        return (math.comb(self.n + self.levels - 1, self.levels - 1) - 1).bit_length()


def write_counts(counts: list[int], shared: Shared) -> str:
    """Lay n stars and k − 1 bars in a row. Bars at places b₁ < b₂ < … have the number Σ C(bᵢ, i)."""
    number = sum(math.comb(stars + i - 1, i) for i, stars in enumerate(accumulate(counts[:-1]), 1))
    return f"{number:0{shared.header_bits}b}"


def read_counts(header: str, shared: Shared) -> list[int]:
    number, bars = int(header, 2), [shared.n + shared.levels - 1]
    for i in range(shared.levels - 1, 0, -1):
        bars.append(bisect_right(range(bars[-1]), number, key=lambda place: math.comb(place, i)) - 1)
        number -= math.comb(bars[-1], i)
    return [right - left - 1 for left, right in pairwise([-1, *reversed(bars)])]


def compress(coder: str, symbols: list[int], counts: list[int], shared: Shared) -> str:
    if coder == "posterior":
        return arithmetic_coding.encode(symbols, arithmetic_coding.Adaptive(shared.levels, shared.alpha))
    if coder == "huffman":
        return write_counts(counts, shared) + huffman.encode(symbols, huffman.code(counts))
    return write_counts(counts, shared) + arithmetic_coding.encode(symbols, arithmetic_coding.Fixed(counts))


def restore(coder: str, bits: str, shared: Shared) -> list[int]:
    if coder == "posterior":
        return arithmetic_coding.decode(bits, shared.n, arithmetic_coding.Adaptive(shared.levels, shared.alpha))
    counts, body = read_counts(bits[: shared.header_bits], shared), bits[shared.header_bits :]
    if coder == "huffman":
        return huffman.decode(body, huffman.code(counts))  # type: ignore[arg-type]
    return arithmetic_coding.decode(body, shared.n, arithmetic_coding.Fixed(counts))
