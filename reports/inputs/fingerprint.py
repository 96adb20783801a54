"""A fingerprint of a table's observations: Σ weight × hash(row) mod 2⁶⁴.

It is a sum, so it does not change if the rows are reordered, or if equal rows are replaced by one with a count.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from reports.inputs.levels import level_key, level_value

HASHED_AT_ONCE = 16_384  # rows of one column, to stay in the processor's cache

type ValuesAndLevels = tuple[np.ndarray, Sequence[str] | None]  # numbers and None, or codes and their levels


def fingerprint(columns: Sequence[ValuesAndLevels], weights: np.ndarray | None, length: int) -> str:
    """Sixteen hexadecimal digits, for columns of `length` rows."""
    hashes = row_hashes(columns, length)
    counts = np.ones(length, np.uint64) if weights is None else weights.astype(np.uint64)
    return hashlib.sha256(f"{hashes @ counts} {counts.sum()}".encode()).hexdigest()[:16]


def row_hashes(columns: Sequence[ValuesAndLevels], length: int) -> np.ndarray:
    """A 64-bit hash of each row."""
    hashes = np.zeros(length, np.uint64)
    for values, levels in columns:
        if levels is not None:
            values = np.append(_level_numbers(levels), np.nan)[np.nan_to_num(values, nan=-1).astype(int)]
        for start in range(0, length, HASHED_AT_ONCE):
            rows = slice(start, start + HASHED_AT_ONCE)
            numbers = values[rows] + 0.0  # adding zero turns -0.0 into 0.0
            numbers[np.isnan(numbers)] = np.nan  # a NaN has many patterns of bits
            hashes[rows] += numbers.view(np.uint64)
            _splitmix64(hashes[rows])
    return hashes


def _level_numbers(levels: Sequence[str]) -> np.ndarray:
    """The numbers that are hashed for the levels. Those that differ only in spelling, such as Aa and aa, stay apart."""
    numbers = np.array([_level_number(level) for level in levels])
    keys = Counter(map(level_key, levels))
    for position, level in enumerate(levels):
        if keys[level_key(level)] > 1:
            numbers[position] = _text_number(level)
    return numbers


def _text_number(text: str) -> float:
    return float(int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8]))


def _level_number(level: str) -> float:
    """The number that is hashed for a level. For a numeric code it is its value, so `x` and `C(x)` hash alike."""
    value = level_value(level)
    if value is not None and abs(value) < 2**53:
        return value
    return _text_number(level_key(level))


def _splitmix64(bits: np.ndarray) -> None:
    """One step of SplitMix64, in place: every bit of the input affects every bit of the output."""
    bits += np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(multiplier)
    bits ^= bits >> np.uint64(31)
