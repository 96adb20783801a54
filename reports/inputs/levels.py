"""Reading cells as the levels of a category."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reports.core.errors import InputError
from reports.inputs.names import fold, listing, show
from reports.inputs.numbers import NUMBER, UNIT, read_numbers
from reports.inputs.table import Cells

MAX_LEVELS = 1_000
FAILED = r"#(DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC|BLOCKED|UNKNOWN|FIELD|CONNECT|BUSY|PYTHON|ERROR)!|#NAME\?|-?inf"
PADDING = r'(?s)^[\s\pZ]*(?:"([^"]*)"|(.*?))[\s\pZ\x00]*$'  # spaces, and the quotes that a leading space leaves on


class Labels(NamedTuple):
    codes: np.ndarray  # for each row, a position in `texts`, or -1 where the cell is missing
    texts: pa.Array
    numbers: np.ndarray | None  # the value of each text, if the column holds only numbers

    def label(self, code: int) -> str:
        """How a level prints: as typed, but 1 for 1.0."""
        text = self.texts[code].as_py()
        if self.numbers is None or text.isdigit():
            return unicodedata.normalize("NFC", text)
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


def read_labels(cells: Cells, keep_na: bool, known: tuple[str, ...] = ()) -> Labels:
    """The cells as labels. A `known` level is never taken for a missing value."""
    encoded = pc.dictionary_encode(cells.data).combine_chunks()
    texts = pc.replace_substring_regex(encoded.dictionary.cast(pa.string()), PADDING, r"\1\2")
    if pa.types.is_boolean(cells.data.type):
        texts = pc.utf8_capitalize(texts)
    values, stray = read_numbers(Cells(cells.name, pa.chunked_array([texts]), cells.lines, cells.decimal))
    numeric = not len(stray) and (cells.data.type != pa.string() or not np.isnan(values).all())
    absent = ["", "#N/A"] if keep_na else ["", "#N/A", "NA"]
    missing = np.isnan(values) if numeric else np.array(pc.is_in(texts, pa.array(absent)))
    missing = missing & ~np.array(pc.is_in(texts, pa.array(known, pa.string())))
    recode = np.append(np.where(missing, -1, np.arange(len(texts))), -1)
    return Labels(recode[encoded.indices.fill_null(-1).to_numpy()], texts, values if numeric else None)


def encode_levels(cells: Cells, labels: Labels, kept: np.ndarray, size: float) -> tuple[tuple[str, ...], np.ndarray]:
    """The sorted levels of the kept rows, which stand for `size` observations, and each row's code."""
    codes = labels.codes[kept]
    present = np.flatnonzero(np.bincount(codes)).tolist()
    if len(present) > 10 * MAX_LEVELS:  # too many to be spellings of fewer
        _refuse_non_category(cells.name, [labels.label(code) for code in present[:3]], len(present), size, False)
    spelt = {code: labels.label(code) for code in present}
    levels = sorted(set(spelt.values()), key=_order)
    measured = labels.numbers is not None and bool(np.any(labels.numbers[present] != labels.numbers[present].round()))
    _refuse_non_category(cells.name, levels, len(levels), size, measured)
    recode, rank = np.zeros(len(labels.texts), np.int64), {level: k for k, level in enumerate(levels)}
    recode[present] = [rank[label] for label in spelt.values()]
    codes = recode[codes]
    _refuse_bad_levels(cells, levels, codes, kept)
    return tuple(levels), codes


def _order(level: str) -> tuple[bool, float, str, str]:
    """Numbers by value, then text without regard to case."""
    value = float(level) if is_number(level) else None
    return value is None, value or 0.0, fold(level), level


def _refuse_non_category(name: str, examples: list[str], levels: int, size: float, measured: bool) -> None:
    holds = f"Column {show(name)} has {levels:,} different values in {size:,.0f} rows ({listing(examples[:3])}, ...)"
    if measured and (levels > 20 or levels > max(9, size / 2)):
        raise InputError(f"{holds}, so it is a measurement, not a category; use it as a number or group its values.")
    if levels > max(9, 0.8 * size):
        raise InputError(f"{holds}, so it is an identifier or a measurement, not a category; leave it out or group it.")
    if levels > MAX_LEVELS:
        raise InputError(f"{holds}, and the limit for a category is {MAX_LEVELS:,}; group the rare ones.")


def _only_first(mask: np.ndarray) -> bool:
    return bool(len(mask) > 1 and mask[0] and not mask[1:].any())


def _refuse_bad_levels(cells: Cells, levels: list[str], codes: np.ndarray, kept: np.ndarray) -> None:
    """Refuse a spreadsheet's error, a unit, and the rarer of two spellings of one level."""
    seen: dict[str, str] = {}
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        level = levels[code]
        usual = seen.setdefault(level_key(level), level)
        if usual != level:
            cause = f"is also spelt {show(usual)}; use one spelling, or clearly different names if they are two levels"
        elif UNIT.fullmatch(level) and all(map(is_number, {*levels} - {level})) and _only_first(codes == code):
            cause = "is a unit above numbers; delete the row"
        elif re.fullmatch(FAILED, level):
            cause = "is the result of a failed calculation; correct it or leave the cell empty"
        else:
            continue
        raise cells.fault(kept[np.argmax(codes == code)], cause)
