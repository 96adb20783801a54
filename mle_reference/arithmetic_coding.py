"""Arithmetic coding: a message of probability P in at most -log₂ P + 2 bits.

Start with the interval [0, 1). Each symbol narrows it to that symbol's share, so it ends with width P, and the code is
a short binary fraction inside it. Only a window of the interval's digits is kept, as integers of fixed size: a leading
bit is sent when it leaves the window, and a later carry is added to the bits already sent.

Under `Adaptive`, P is the product of the sequential Bayesian predictions, which is the marginal likelihood.
Symbols are integers from 0, and bits are strings of "0" and "1".
"""

import math
import operator
from collections.abc import Iterable
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple


class Fixed(NamedTuple):
    """The same distribution for every symbol."""

    probabilities: Iterable[float]  # or counts


class Adaptive(NamedTuple):
    """A Dirichlet(α) prior's predictive: after n symbols, one seen c times has probability (c + α)/(n + size α)."""

    size: int
    alpha: float = 1.0


type Model = Fixed | Adaptive

BYTES = Adaptive(256, 0.5)
SPARE_BITS = 96  # beyond the model's own: 64 for the counts, and enough more that rounding costs nothing


class _Shares:
    """A model's probabilities as exact integer shares of a total, since every float is a ratio of integers."""

    def __init__(self, model: Model) -> None:
        if isinstance(model, Adaptive):
            if not (model.size >= 1 and 0 < model.alpha < math.inf):
                raise ValueError("an adaptive model needs at least one symbol and a finite alpha above 0")
            prior, self.increment = float(model.alpha).as_integer_ratio()
            self.shares = [prior] * model.size
        else:
            given = [float(p) for p in model.probabilities]
            if not all(0 <= p < math.inf for p in given) or not any(given):
                raise ValueError("probabilities must be finite, none negative and not all zero")
            scale = max(Fraction(p).denominator for p in given)
            self.shares = [int(Fraction(p) * scale) for p in given]
            self.increment = 0
        self.total = sum(self.shares)
        self.precision = (self.total + self.increment).bit_length() + SPARE_BITS
        # A Fenwick tree: node i sums the i & -i shares that end with symbol i - 1, so each operation takes log time.
        sums = [0, *accumulate(self.shares)]
        self.tree = [sums[i] - sums[i & (i - 1)] for i in range(len(sums))]

    def span(self, symbol: int) -> tuple[int, int]:
        """Where the symbol's share starts and stops."""
        if not (0 <= symbol < len(self.shares) and self.shares[symbol]):
            raise ValueError(f"the symbol {symbol} has no probability under the model")
        start = 0
        node = symbol
        while node:
            start += self.tree[node]
            node &= node - 1
        return start, start + self.shares[symbol]

    def find(self, place: int) -> int:
        """The symbol whose share holds `place`."""
        symbol = 0
        stride = 1 << len(self.shares).bit_length()
        while stride := stride >> 1:
            if symbol + stride < len(self.tree) and self.tree[symbol + stride] <= place:
                symbol += stride
                place -= self.tree[symbol]
        return symbol

    def learn(self, symbol: int) -> None:
        """Count one more of this symbol, which changes nothing in a fixed model."""
        self.shares[symbol] += self.increment
        self.total += self.increment
        node = symbol + 1
        while self.increment and node < len(self.tree):
            self.tree[node] += self.increment
            node += node & -node


def _narrow(width: int, shares: _Shares, symbol: int) -> tuple[int, int, int]:
    """The symbol's part of an interval: its offset, its width, and the doublings that make it fill the window again."""
    start, stop = shares.span(symbol)
    offset = width * start // shares.total
    width = width * stop // shares.total - offset
    shares.learn(symbol)
    return offset, width, max(0, shares.precision - width.bit_length())


def encode(symbols: Iterable[int], model: Model) -> str:
    """The code of a message. It does not hold the number of symbols, which `decode` must be told."""
    shares = _Shares(model)
    window = shares.precision
    sent = bytearray()
    low, width = 0, 1 << window
    for symbol in symbols:
        offset, width, shift = _narrow(width, shares, operator.index(symbol))
        low = _send(sent, low + offset, shift, window)
        width <<= shift
    unit = 1 << (width.bit_length() - 1)  # a multiple of this lies in the interval
    _send(sent, -(-low // unit) * unit, window - unit.bit_length() + 1, window)
    return sent.decode()


def _send(sent: bytearray, low: int, count: int, window: int) -> int:
    """What is left of `low` once `count` bits move from the window to `sent`. Any carry is added to `sent` first."""
    if low >> window:
        last_zero = sent.rindex(b"0")
        sent[last_zero:] = b"1".ljust(len(sent) - last_zero, b"0")
        low -= 1 << window
    if count:
        sent += f"{low >> (window - count):0{count}b}".encode()
    return (low << count) & ((1 << window) - 1)


def decode(bits: str, count: int, model: Model) -> list[int]:
    """The first `count` symbols. The decoder narrows the same intervals, and tracks the code's place in them."""
    if bits.strip("01") or count < 0:
        raise ValueError("bits must be a string of 0 and 1, and count must not be negative")
    shares = _Shares(model)
    read = shares.precision  # the number of bits taken so far
    width = 1 << shares.precision
    symbols = []
    place = int(bits[:read].ljust(read, "0"), 2)
    for _ in range(count):
        symbols.append(shares.find(((place + 1) * shares.total - 1) // width))
        offset, width, shift = _narrow(width, shares, symbols[-1])
        place = (place - offset) << shift | int(bits[read : read + shift].ljust(shift, "0") or "0", 2)
        read += shift
        width <<= shift
        if read - shares.precision > len(bits):
            raise ValueError(f"the bits run out before {count} symbols")
    return symbols


def ideal_bits(symbols: Iterable[int], model: Model) -> float:
    """-log₂ P of the message under the model."""
    shares = _Shares(model)
    costs = []
    for symbol in symbols:
        start, stop = shares.span(symbol)
        costs.append(math.log2(shares.total) - math.log2(stop - start))
        shares.learn(symbol)
    return math.fsum(costs)


def compress(data: bytes, model: Model = BYTES) -> bytes:
    """The data's length n, as n + 1 in binary after a zero for each digit but one (Elias' γ code), then its code."""
    length = f"{len(data) + 1:b}"
    bits = "0" * (len(length) - 1) + length + encode(data, model)
    size = math.ceil(len(bits) / 8)
    return int(bits.ljust(8 * size, "0"), 2).to_bytes(size)


def decompress(packed: bytes, model: Model = BYTES) -> bytes:
    """The data that `compress` was given, with the same model."""
    bits = f"{int.from_bytes(packed):0{8 * len(packed)}b}"
    header = 2 * bits.find("1") + 1
    if not 0 < header <= len(bits):
        raise ValueError("these bytes were not written by compress")
    return bytes(decode(bits[header:], int(bits[:header], 2) - 1, model))
