"""Reading cells as numbers, with whatever marks and units their column uses throughout."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reports.inputs.decimal_marks import Doubt, choose_mark, could_be_thousands
from reports.inputs.missing import MISSING_NUMBER
from reports.inputs.table import Cells

NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
FIGURE = r"^[+−-]?(\d+([.,'’ \xa0]\d+)*|[.,]\d+)\.?([eE][+-]?\d+)?$"  # a number with any marks
UNIT = re.compile(r"\(.*\)|\[.*\]|[%°$€£].?|[mkcµ][gmls]|[mkcµ]?[gmL]/\w+")
SYMBOL = r"%|[A-Z]{0,3}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN|CZK|kr\.?|Fr\.|Rs\.?|zł|Kč|Ft|円|元"
AMOUNT = (
    rf"^(?P<open>\(?)(?P<sign>[+-]?)(?P<before>{SYMBOL})?\pZ*(?P<late_open>\(?)(?P<late_sign>[+-]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,'’\pZ]*\d)?)\pZ*(?P<after>{SYMBOL})?(?P<close>\)?)$"
)
FIRST_ROWS = 200  # a look at these chooses the quickest way to read a column


class Numbers(NamedTuple):
    values: np.ndarray  # NaN where a cell is missing or stray
    stray: np.ndarray  # the positions of cells that are neither numbers nor missing
    unit: str = ""  # "%", a currency, or "days" for dates
    thousands: str = ""  # the separator, if a comma or a point was taken for one
    doubt: Doubt = None


def is_figure(text: str) -> bool:
    return re.match(FIGURE, text) is not None


def read_numbers(cells: Cells) -> Numbers:
    """The cells as numbers. Nothing is refused here, so it serves for any column."""
    if pa.types.is_temporal(cells.data.type):
        return Numbers(np.full(len(cells.data), np.nan), np.flatnonzero(cells.data.is_valid().to_numpy()))
    if not cells.is_text:
        return _all_read(_floats(cells.data))
    if (values := _cast(cells.data)) is not None and not could_be_thousands(cells.data, "."):
        return _all_read(values)
    if len(cells.data) <= FIRST_ROWS or len(cells.data[:FIRST_ROWS].unique()) > FIRST_ROWS // 2:
        return _read_text(cells.data, cells)
    encoded = pc.dictionary_encode(cells.data, null_encoding="encode").combine_chunks()
    return for_each_row(_read_text(pa.chunked_array([encoded.dictionary]), cells), encoded.indices.to_numpy())


def _all_read(values: np.ndarray) -> Numbers:
    return Numbers(values, np.empty(0, np.int64))


def for_each_row(distinct: Numbers, codes: np.ndarray) -> Numbers:
    """The numbers of a column, from those of its distinct cells."""
    is_stray = np.zeros(len(distinct.values), bool)
    is_stray[distinct.stray] = True
    doubt = distinct.doubt and (int(np.argmax(codes == distinct.doubt[0])), distinct.doubt[1])
    return distinct._replace(values=distinct.values[codes], stray=np.flatnonzero(is_stray[codes]), doubt=doubt)


def _floats(data: pa.ChunkedArray) -> np.ndarray:
    """The values as floats, copied so that they are not tied to the user's frame."""
    values = np.empty(len(data))
    for start in range(0, len(data), 1 << 18):
        block = data[start : start + (1 << 18)]
        if block.type == pa.float32():  # as the decimal that it prints as: widening 0.2 gives more than 0.2
            block = block.cast(pa.string())
        values[start : start + len(block)] = block.cast(pa.float64(), safe=False).to_numpy()
    return values


def _cast(text: pa.ChunkedArray) -> np.ndarray | None:
    """The values, if every cell is a plain number."""
    try:
        text[:FIRST_ROWS].cast(pa.float64())  # a column of words fails here, at once
        return _floats(text)
    except pa.ArrowInvalid:
        return None


def _holds(text: pa.ChunkedArray, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(text, mark)).as_py())


def _read_text(text: pa.ChunkedArray, cells: Cells) -> Numbers:
    text = pc.utf8_trim_whitespace(text)
    text = pc.if_else(pc.is_in(text, pa.array(MISSING_NUMBER)), None, text)
    if (values := _cast(text)) is not None and not could_be_thousands(text, "."):
        return _all_read(values)
    written = text.is_valid().to_numpy()
    if not pc.any(pc.match_substring_regex(text, r"(?i)\d|inf")).as_py():
        return Numbers(np.full(len(text), np.nan), np.flatnonzero(written))
    text, unit = _without_unit(pc.replace_substring(text, "−", "-"))
    readings = {mark: _with_decimal_mark(text, mark) for mark in ".,"}
    mark, doubt = choose_mark(text, readings, cells.convention, is_money=unit not in ("", "%"))
    values = readings[mark]
    separator = "," if mark == "." else "."
    thousands = separator if _holds(text.filter(~np.isnan(values)), separator) else ""
    return Numbers(values, np.flatnonzero(written & np.isnan(values)), unit, thousands, doubt)


def _without_unit(text: pa.ChunkedArray) -> tuple[pa.ChunkedArray, str]:
    """The cells without the percent sign or currency that most of them have, and that unit.

    Any other cell but a zero becomes unreadable. An amount in brackets is negative, as accountants write it.
    """
    first = text.drop_null()[:FIRST_ROWS]
    if 2 * pc.sum(pc.match_substring_regex(first, SYMBOL), min_count=0).as_py() < len(first):
        return text, ""
    parts = pc.extract_regex(text, AMOUNT)

    def joined(*names: str) -> pa.ChunkedArray:
        return pc.binary_join_element_wise(*(pc.struct_field(parts, name) for name in names), "")

    units = joined("before", "after")
    counted = [count for count in pc.value_counts(units).to_pylist() if count["values"]]
    if not counted:
        return text, ""
    unit = max(counted, key=lambda count: count["counts"])["values"]
    signs = pc.replace_substring(joined("sign", "late_sign", "open", "late_open", "close"), "()", "-")
    bare = pc.binary_join_element_wise(signs, joined("digits"), "")
    readable = pc.or_kleene(pc.equal(units, unit), pc.equal(text, "0")).fill_null(False)
    return pc.if_else(readable, bare, None), unit


def _with_decimal_mark(text: pa.ChunkedArray, mark: str) -> np.ndarray:
    """The values if `mark` is the decimal mark, and NaN for the cells that cannot be read so."""
    separator = "," if mark == "." else "."
    if not _holds(text, separator) and (values := _cast(pc.replace_substring(text, mark, "."))) is not None:
        return values
    between = rf"[{separator}'’\pZ]"
    in_threes = rf"[1-9]\d{{0,2}}({between}\d{{3}})+"
    in_lakhs = rf"[1-9]\d?({between}\d\d)+{between}\d{{3}}"
    grouped = pc.match_substring_regex(text, rf"^[+-]?({in_threes}|{in_lakhs})([{mark}]\d+)?$")
    plain = pc.if_else(pc.match_substring(text, separator), None, text)
    if pc.any(grouped).as_py():
        plain = pc.if_else(grouped, pc.replace_substring_regex(text, between, ""), plain)
    plain = pc.replace_substring(plain, mark, ".")
    values = _cast(plain)
    return _floats(pc.if_else(pc.match_substring_regex(plain, NUMBER), plain, None)) if values is None else values
