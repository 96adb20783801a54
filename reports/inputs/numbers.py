"""Reading cells as numbers, and saying why when one is not."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reports.core.errors import InputError
from reports.inputs.table import Cells, DecimalMark

_MISSING = ["", ".", "..", "-", "--", "–", "—", "?", "NA", "N/A", "N.A.", "#N/A", "<NA>", "NaN", "null", "none"]
MISSING = frozenset(
    spell(word) for word in [*_MISSING, "missing", r"\N"] for spell in (str, str.lower, str.upper, str.title)
)

NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
FIGURE = r"^[+−-]?(\d+([.,'’ \xa0]\d+)*|[.,]\d+)\.?([eE][+-]?\d+)?$"  # a number with any marks
DECORATED = r"^[(<>≤≥~=' $€£¥+−-]*[.,]?\d[\d.,'’ \xa0" + "\u202f" + r"]*([eE][+-]?\d+)?[ %$€£¥)*-]*$"  # $5, 12%, <0.1
WITH_UNIT = r"^[+-]?\d[\d.,]* ?[^\d]{1,8}$"
UNIT = re.compile(r"\(.*\)|\[.*\]|[%°$€£].?|[mkcµ][gmls]|[mkcµ]?[gmL]/\w+")
GROUPED = r"^[+−-]?[1-9]\d{0,2}(%s\d{3})+$"  # could be thousands, with this mark
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(r?uary|ch|il|e|y|ust|ember|ober)?\.?"
DATE = (
    "(?i)^("
    + "|".join(
        [
            r"\d{4}[-/.]\d\d?[-/.]\d\d?\b",
            r"\d{4}-\d\d-\d\dT",
            r"\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})\b",
            r"(19|20)\d\d-[01]\d$",
            r"(-?\d+ days?,? .?)?\d\d?:\d\d",
            rf"\d\d?[ .-]+{MONTH}([ ,-]+\d+)?$",
            rf"{MONTH}[ -]\d+(,? \d+)?$",
        ]
    )
    + ")"
)


class Numbers(NamedTuple):
    values: np.ndarray  # NaN where a cell is missing or stray
    stray: np.ndarray  # the positions of cells that are neither numbers nor missing


def is_figure(text: str) -> bool:
    return re.match(FIGURE, text) is not None


def decimal_mark(sample: list[str], delimiter: str) -> DecimalMark:
    """The mark used by the sample's numbers that cannot be thousands, such as 1,5 and 0.125."""
    if delimiter == ",":
        return "."
    text = pc.utf8_trim_whitespace(pa.array(sample, pa.string()))
    commas, points = (_count(text, rf"^-?\d*{mark}\d+$") - _count(text, GROUPED % mark) for mark in ("[,]", "[.]"))
    if commas > max(points, 0):
        return ","
    return ";" if delimiter == ";" and points <= 0 else "."


def read_numbers(cells: Cells) -> Numbers:
    no_strays = np.empty(0, np.int64)
    if cells.data.type != pa.string():
        return Numbers(_floats(cells.data), no_strays)
    if cells.decimal == "." and (values := _cast(cells.data)) is not None:
        return Numbers(values, no_strays)
    text = pc.utf8_trim_whitespace(cells.data)
    text = pc.if_else(pc.is_in(text, pa.array(MISSING)), None, text)
    if cells.decimal == "." and (values := _cast(text)) is not None:
        return Numbers(values, no_strays)
    text = _with_decimal_points(pc.replace_substring(text, "−", "-"), cells.decimal)
    if (values := _cast(text)) is not None:
        return Numbers(values, no_strays)
    valid = pc.match_substring_regex(text, NUMBER)
    values = _floats(pc.if_else(valid, text, None))
    return Numbers(values, np.flatnonzero(~valid.fill_null(True).to_numpy()))


def _floats(data: pa.ChunkedArray) -> np.ndarray:
    """The values as floats, copied so that they are not tied to the user's frame."""
    return data.cast(pa.float64(), safe=False).to_numpy().copy()


def _cast(text: pa.ChunkedArray) -> np.ndarray | None:
    try:
        text[:100].cast(pa.float64())  # a column of words fails here, at once
        return _floats(text)
    except pa.ArrowInvalid:
        return None


def _count(text: pa.ChunkedArray, pattern: str) -> int:
    return pc.sum(pc.match_substring_regex(text, pattern)).as_py() or 0


def _with_decimal_points(text: pa.ChunkedArray, decimal: DecimalMark) -> pa.ChunkedArray:
    """Rewrite decimal commas. A mark that may separate thousands is left unreadable, rather than guessed at."""
    commas, points = (pc.sum(pc.match_substring(text, mark)).as_py() or 0 for mark in ",.")
    if commas > points:
        if decimal == "." and _count(text, GROUPED % ",") == commas - _count(text, r",\d{3}\."):
            return text
        return pc.replace_substring(pc.replace_substring(text, ".", "_") if points else text, ",", ".")
    doubtful = decimal == "," or (decimal == ";" and points < pc.count(text).as_py())
    if doubtful and points and _count(text, GROUPED % r"\.") == points:
        return pc.replace_substring(text, ".", "_")
    return text


def is_meant_as_numbers(cells: Cells, numbers: Numbers) -> bool:
    """Whether a column with stray cells is mostly numbers or dates all the same, by rows or by distinct values."""
    good = numbers.values[~np.isnan(numbers.values)]
    strays = pc.value_counts(pc.utf8_trim_whitespace(cells.data.take(numbers.stray)))
    words, repeats = strays.field("values"), strays.field("counts").to_numpy()
    patterns = [DECORATED, DATE, WITH_UNIT] if len(words) > 12 else [DECORATED, DATE]  # 1st, 2nd, 3rd are levels
    alike = np.any([np.array(pc.match_substring_regex(words, pattern)) for pattern in patterns], axis=0)
    by_rows = len(good) + repeats[alike].sum() >= repeats[~alike].sum()
    return bool(by_rows or len(np.unique(good)) + alike.sum() > (~alike).sum())


def stray_fault(cells: Cells, numbers: Numbers, way_out: str = "") -> InputError:
    position = numbers.stray[0]
    text = cells.data[position].as_py().strip()
    if re.match(DATE, text):
        cause = "is a date or time; convert the column to a number in a unit you choose, such as days since the start"
    elif is_figure(text):
        cause = "has a thousands separator or an unclear decimal mark; save the column as plain numbers, like 1234.5"
    elif position == 0 and len(numbers.stray) == 1 and len(cells.data) > 1:
        cause = "is not a number; correct it, or delete the row if it holds units"
    else:
        cause = "is not a number; correct it or leave the cell empty"
    return cells.fault(position, cause + way_out)
