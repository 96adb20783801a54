"""Which of the point and the comma is a column's decimal mark. The other can only separate thousands.

The mark that reads more of the cells wins. Where both read them all, as with 1.003 or 1,003, the file's other columns
decide, and then the usual practice for its separator. What is still unclear is a doubt, which becomes a message if
the column is used.
"""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reports.inputs.table import Convention

type Doubt = tuple[int, str] | None  # the position of a cell that can be read in two ways, and what to say of it

THOUSANDS = r"^\s*[+-]?[1-9]\d{0,2}[%s]\d{3}\s*$"
LAST_MARK = re.compile(r"[^\w.,]{0,3}(?P<whole>[\d.,' ]*)(?P<mark>[.,])(?P<fraction>\d+)[^\w.,]{0,3}")
WAY_OUT = "say which mark is the decimal one with --decimal point or --decimal comma"


def mark_shown(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that can have no other, such as 0.125 or 1,5."""
    for cell in cells:
        if (parts := LAST_MARK.fullmatch(cell.strip())) and parts["mark"] not in parts["whole"]:
            could_be_groups = len(parts["fraction"]) == 3 and re.fullmatch(r"[1-9]\d{0,2}", parts["whole"].strip())
            if not could_be_groups:
                return parts["mark"]
    return None


def could_be_thousands(text: pa.ChunkedArray, mark: str) -> bool:
    """Whether the mark occurs, and only where a thousands separator could stand."""
    for part in (text[:200], text):
        marked = part.filter(pc.match_substring(part, mark))
        if not pc.all(pc.match_substring_regex(marked, THOUSANDS % mark), min_count=0).as_py():
            return False
    return len(marked) > 0


def choose_mark(
    text: pa.ChunkedArray, readings: dict[str, np.ndarray], convention: Convention, is_money: bool
) -> tuple[str, Doubt]:
    """The decimal mark, and any doubt about it. `readings` has the values under each mark, NaN where it fails."""
    with_point, with_comma = readings["."], readings[","]
    advantage = np.count_nonzero(np.isnan(with_comma)) - np.count_nonzero(np.isnan(with_point))
    if advantage < 0:
        return ",", None if convention.given == "," else _doubt_of_commas(text, convention)
    differing = np.flatnonzero(np.abs(with_point - with_comma) > 0)
    if advantage > 0 or not len(differing):
        return ".", None
    if convention.given:
        return convention.given, None
    first = int(differing[0])
    mark, other = (",", ".") if "," in text[first].as_py() else (".", ",")
    unmarked = np.abs(with_point[with_point == with_comma])
    is_decimal = _is_decimal(mark, np.abs(readings[mark][differing]), unmarked[unmarked > 0], convention, is_money)
    if is_decimal is None:
        return mark, (first, f"may be {readings[mark][first]:g} or {readings[other][first]:.0f}; {WAY_OUT}")
    return mark if is_decimal else other, None


def _is_decimal(
    mark: str, decimals: np.ndarray, unmarked: np.ndarray, convention: Convention, is_money: bool
) -> bool | None:
    """Whether a mark that always has three digits after it is decimal. None if that is unclear."""
    shown, delimiter = convention.shown, convention.delimiter
    beside_hundreds = bool(len(unmarked)) and unmarked.max() >= max(100, 10 * np.median(decimals))  # 1.003 beside 915
    if shown not in (None, mark):
        return False
    if shown == mark:
        return None if beside_hundreds and len(np.unique(decimals)) > 1 else True
    if mark == ".":
        is_unclear = beside_hundreds or delimiter == ";" or (delimiter != "," and len(unmarked) > 0)
        return None if is_unclear else True
    if delimiter == ";":
        return None if beside_hundreds else True
    return False if delimiter == "," or is_money or beside_hundreds else None


def _doubt_of_commas(text: pa.ChunkedArray, convention: Convention) -> Doubt:
    """A doubt about cells such as 1,3, which may be lists of ticked options."""
    has_comma = pc.match_substring(text, ",")
    first = pc.index(has_comma, True).as_py()
    if first < 0 or convention.shown == ",":
        return None
    way_out = "if it is a number, give --decimal comma, and if it is a list, name the column in --categorical"
    if "." in (convention.shown, convention.given):
        return first, f"has a comma, in a table with decimal points; {way_out}"
    cells = text.filter(has_comma).unique()[:100].to_pylist()
    rising_digits = all(re.fullmatch(r"[1-9],[1-9]", cell) and cell[0] < cell[2] for cell in cells)
    if rising_digits and len(cells) > 2 and len({cell[2] for cell in cells}) > 1:
        return first, f"may be a number or a list of ticked options; {way_out}"
    return None
