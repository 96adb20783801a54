"""Reading cells as the levels of a category."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reports.core.errors import InputError
from reports.inputs.missing import MISSING_TEXT
from reports.inputs.names import fold, show
from reports.inputs.numbers import NUMBER, read_numbers
from reports.inputs.table import Cells, Table

PADDING = r'(?s)^[\s\pZ]*(?:"([^"]*)"|(.*?))[\s\pZ\x00]*$'  # spaces, and the quotes that a leading space leaves on


class Labels(NamedTuple):
    codes: np.ndarray  # for each row, a position in `texts`, or -1 where the cell is missing
    texts: pa.Array
    numbers: np.ndarray | None  # the value of each text, if the column holds only numbers
    as_typed: bool = False  # whether the texts were declared to be text, so that 1.10 is not 1.1

    @property
    def are_codes(self) -> bool:
        return self.numbers is not None

    def text(self, code: int) -> str:
        return unicodedata.normalize("NFC", self.texts[code].as_py())

    def label(self, code: int) -> str:
        """How a level prints: as typed, but 1 for 1.0."""
        text = self.text(code)
        if self.numbers is None or self.as_typed or text.isdigit() or np.isnan(self.numbers[code]):
            return text
        return number_label(self.numbers[code])


def number_label(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def is_number(level: str) -> bool:
    return re.match(NUMBER, level, re.ASCII) is not None


def level_value(level: str) -> float | None:
    """The number that a level stands for, if any. False and True are 0 and 1."""
    return float(level) if is_number(level) else {"false": 0.0, "true": 1.0}.get(level.lower())


def level_key(level: str) -> str:
    """A key that is the same for all the ways to spell one level."""
    if level.isascii() and level.isdigit():  # long codes differ beyond a float's precision
        return level.lstrip("0") or "0"
    return number_label(float(level)) if is_number(level) else fold(level).removesuffix(".")


class LevelIndex:
    """Finds the level that a text means: the same text, or else the only level that is another spelling of it."""

    def __init__(self, levels: Sequence[str]) -> None:
        self.exact = {level: position for position, level in enumerate(levels)}
        self.by_key: dict[str, list[int]] = {}
        for position, level in enumerate(levels):
            self.by_key.setdefault(self._key(level), []).append(position)

    def find(self, text: str) -> int | None:
        alike = self.by_key.get(self._key(text), [])
        return self.exact.get(text, alike[0] if len(alike) == 1 else None)

    def find_label(self, labels: Labels, code: int) -> int | None:
        position = self.find(labels.text(code))
        return self.find(labels.label(code)) if position is None else position

    @staticmethod
    def _key(text: str) -> str:
        key = level_key(text)
        return {"false": "0", "true": "1"}.get(key, key)


def declared_levels(table: Table) -> dict[str, tuple[str, ...]]:
    """The levels that --levels gives, by the table's spelling of each column."""
    declared: dict[str, tuple[str, ...]] = {}
    for text in table.reading.levels:
        named = [name for name in table.names if text.startswith(f"{name}=")]  # a name may hold "="
        name = max(named, key=len) if named else text.partition("=")[0]
        levels: list[str] = []
        with suppress(csv.Error):
            levels = next(csv.reader([text[len(name) + 1 :]], skipinitialspace=True), [])
        levels = [unicodedata.normalize("NFC", level.strip()) for level in levels]
        if not levels or "" in levels or len(set(levels)) < len(levels):
            raise InputError(
                f"--levels {show(text)} must name a column and its different levels, as in 'dose=low,high'."
            )
        if declared.setdefault(table.resolve(name), tuple(levels)) != tuple(levels):
            raise InputError(f"--levels names column {show(name)} twice; give all its levels at once.")
    return declared


def read_labels(cells: Cells, keep_na: bool, known: tuple[str, ...] = ()) -> Labels:
    """The cells as labels. A level that is `known` or declared is never taken for a missing value."""
    encoded = pc.dictionary_encode(cells.data).combine_chunks()
    texts = label_texts(encoded.dictionary)
    source = pa.chunked_array([texts if cells.is_text or cells.data.type == pa.bool_() else encoded.dictionary])
    numbers = read_numbers(replace(cells, data=source))
    is_plain = not len(numbers.stray) and not numbers.unit and not numbers.doubt
    numeric = is_plain and not (cells.is_text and np.isnan(numbers.values).all())
    absent = MISSING_TEXT - {"NA"} if keep_na else MISSING_TEXT
    missing = np.isnan(numbers.values) if numeric else np.array(pc.is_in(texts, pa.array(absent)))
    missing = missing & ~np.array(pc.is_in(texts, pa.array([*known, *(cells.levels or ())], pa.string())))
    codes = np.append(np.where(missing, -1, np.arange(len(texts))), -1)[encoded.indices.fill_null(-1).to_numpy()]
    if cells.value_labels:
        return _with_value_labels(Labels(codes, texts, numbers.values), cells, known or cells.levels or ())
    as_typed = cells.is_text and cells.declared is not None and not pc.any(pc.ends_with(texts, ".0")).as_py()
    return Labels(codes, texts, numbers.values if numeric else None, as_typed)


def label_texts(values: pa.Array) -> pa.Array:
    """The values as the text of labels."""
    texts = pc.replace_substring_regex(values.cast(pa.string()), PADDING, r"\1\2")
    if pa.types.is_timestamp(values.type):
        return pc.replace_substring_regex(texts, r"( 00:00:00)?(\.0+)?$", "")
    return pc.utf8_capitalize(texts) if pa.types.is_boolean(values.type) else texts


def _with_value_labels(labels: Labels, cells: Cells, levels: tuple[str, ...]) -> Labels:
    """The labels of Stata or SPSS in place of their codes, unless the levels that are wanted are the codes."""
    if levels and all(map(is_number, levels)):
        return labels
    values = [] if labels.numbers is None else labels.numbers.tolist()
    texts = [cells.value_labels.get(value, number_label(value)) for value in values]
    return Labels(labels.codes, pa.array(texts, pa.string()), None)


def refuse_two_spellings(cells: Cells, values: np.ndarray, most: int) -> None:
    """Refuse codes such as 1.1 and 1.10, which are one number. They are told from measurements by being few."""
    if len(np.unique(values[:1000])) > min(most, len(values) / 2) or not np.any(values > np.floor(values)):
        return
    codes = pc.dictionary_encode(pc.utf8_trim_whitespace(cells.data).fill_null("")).combine_chunks().indices
    seen: dict[float, int] = {}
    for position in np.sort(np.unique(codes, return_index=True)[1]):
        value = values[position]
        if value > np.floor(value) and (first := seen.setdefault(value, position)) != position:
            raise cells.fault(
                position,
                f"is the same number as {show(cells.text(first))}; spell them alike, or if they are different codes, "
                "list the levels with --levels",
            )
