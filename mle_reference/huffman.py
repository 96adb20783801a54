"""Huffman's prefix code: the shortest on average among codes that give each symbol a whole number of bits.

In some best code the two rarest symbols differ only in their last bit. So merge them into one symbol, and repeat.
The mean length L satisfies H ≤ L ≤ H + 1, where H is the entropy. Bits are strings of "0" and "1".
"""

import heapq
import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any


def code[S: Hashable](frequencies: Mapping[S, float] | Iterable[float]) -> dict[S, str]:
    """A code word for each symbol that can occur, from counts or probabilities: a mapping, or a list for 0, 1, …

    A lone symbol gets one bit, so that the length of a message can be told from its bits.
    """
    table: dict[Any, float] = dict(frequencies.items() if hasattr(frequencies, "items") else enumerate(frequencies))
    if not all(0 <= f < math.inf for f in table.values()) or not any(table.values()):
        raise ValueError("frequencies must be finite, none negative and not all zero")
    words = {symbol: "" for symbol, f in table.items() if f > 0}
    heap = [(float(table[symbol]), order, [symbol]) for order, symbol in enumerate(words)]
    heapq.heapify(heap)
    while len(heap) > 1:
        rarest, order, zeros = heapq.heappop(heap)
        next_rarest, _, ones = heapq.heappop(heap)
        for bit, symbols in ("0", zeros), ("1", ones):
            for symbol in symbols:
                words[symbol] = bit + words[symbol]
        heapq.heappush(heap, (rarest + next_rarest, order, zeros + ones))
    return {symbol: word or "0" for symbol, word in words.items()}


def encode[S: Hashable](symbols: Iterable[S], code: Mapping[S, str]) -> str:
    """The symbols' code words, one after another."""
    try:
        return "".join([code[symbol] for symbol in symbols])
    except KeyError as error:
        raise ValueError(f"the symbol {error} has no code word") from None


def decode[S: Hashable](bits: str, code: Mapping[S, str]) -> list[S]:
    """The symbols that the bits stand for. No word begins another, so the first word that matches is the right one."""
    meaning = {word: symbol for symbol, word in code.items()}
    longest = max(map(len, meaning), default=0)
    symbols = []
    word = ""
    for bit in bits:
        word += bit
        if word in meaning:
            symbols.append(meaning[word])
            word = ""
        elif len(word) >= longest:
            break
    if word:
        raise ValueError(f"after {len(symbols)} symbols, the bits {word!r} are not a code word")
    return symbols
