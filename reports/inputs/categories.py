"""A category's levels and their order, and the checks that a column is a category at all."""

import re

import numpy as np

from reports.core.errors import InputError
from reports.inputs.levels import Labels, LevelIndex, is_number, level_key
from reports.inputs.names import fold, listing, show
from reports.inputs.numbers import UNIT
from reports.inputs.table import Cells

MAX_LEVELS = 1_000
IDENTIFIER_SHARE = 0.8  # a column with more levels than this share of the observations is no category
FAILED = r"#(DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC|BLOCKED|UNKNOWN|FIELD|CONNECT|BUSY|PYTHON|ERROR)!|#NAME\?|-?inf"


def encode_levels(
    cells: Cells, labels: Labels, complete: np.ndarray, size: float, are_groups: bool = False
) -> tuple[tuple[str, ...], np.ndarray]:
    """The levels in their order, and the code of each of the `complete` rows, which stand for `size` observations.

    If the levels `are_groups`, there may be any number of them.
    """
    codes = labels.codes[complete]
    present = np.flatnonzero(np.bincount(codes)).tolist()
    if len(present) > 10 * MAX_LEVELS and not are_groups:  # too many to be spellings of fewer
        _refuse_non_category(cells, labels, present, len(present), size)
    levels = cells.levels or _levels_seen(cells, labels, present)
    if not are_groups and (not cells.levels or len(levels) > MAX_LEVELS):
        _refuse_non_category(cells, labels, present, len(levels), np.inf if cells.levels else size)
    index = LevelIndex(levels)
    recode = np.zeros(len(labels.texts), np.int64)
    for code in present:
        position = index.find_label(labels, code) if cells.levels else index.exact[labels.label(code)]
        if position is None:
            cause = f"is not one of the levels {listing(levels)}; correct it, or add it to --levels or --missing"
            raise cells.fault(complete[np.argmax(codes == code)], cause)
        recode[code] = position
    if not cells.levels:
        _refuse_merged_numbers(cells, labels, present, complete)
        _refuse_bad_levels(cells, levels, recode[codes], complete)
    return levels, recode[codes]


def _levels_seen(cells: Cells, labels: Labels, present: list[int]) -> tuple[str, ...]:
    levels = sorted({labels.label(code) for code in present}, key=sort_key)
    coded = [label for _, label in sorted(cells.value_labels.items()) if label in levels]
    return tuple(dict.fromkeys([*coded, *levels]))


def sort_key(level: str) -> tuple[bool, float, str, str]:
    """A key that puts numbers first, by value, and then text without regard to case."""
    value = float(level) if is_number(level) else None
    return value is None, value or 0.0, fold(level), level


def _refuse_non_category(cells: Cells, labels: Labels, present: list[int], levels: int, size: float) -> None:
    examples = listing([labels.label(code) for code in present[:3]])
    holds = f"Column {show(cells.name)} has {levels:,} different values ({examples}, ...)"
    is_fractional = labels.numbers is not None and bool(
        np.any(labels.numbers[present] > np.floor(labels.numbers[present]))
    )
    is_identifier = levels > max(9, IDENTIFIER_SHARE * size)
    if is_identifier and labels.are_codes and cells.declared == "text":
        raise InputError(f"{holds} typed as text; convert it if they are numbers, or leave it out if they are codes.")
    if is_fractional and not labels.as_typed and (levels > 20 or levels > max(9, size / 2)):
        raise InputError(f"{holds}, so it is a measurement, not a category; use it as a number or group its values.")
    if is_identifier:
        raise InputError(
            f"{holds} in {size:,.0f} rows, so it is an identifier or a measurement, not a category; "
            "leave it out or group it."
        )
    if levels > MAX_LEVELS:
        raise InputError(f"{holds}, and the limit for a category is {MAX_LEVELS:,}; group the rare ones.")


def _refuse_merged_numbers(cells: Cells, labels: Labels, present: list[int], complete: np.ndarray) -> None:
    """Refuse 1.1 beside 1.10, which may be two codes. Only a whole number has two safe spellings: 2 and 2.0."""
    spellings: dict[str, str] = {}
    for code in present:
        text = labels.text(code)
        usual = spellings.setdefault(labels.label(code), text)
        if re.sub(r"[.,]0+$", "", usual) != re.sub(r"[.,]0+$", "", text):
            raise cells.fault(
                complete[np.argmax(labels.codes[complete] == code)],
                f"is the same number as {show(usual)}; spell them alike, or list the levels with --levels",
            )


def _only_first(mask: np.ndarray) -> bool:
    return bool(len(mask) > 1 and mask[0] and not mask[1:].any())


def _refuse_bad_levels(cells: Cells, levels: tuple[str, ...], codes: np.ndarray, complete: np.ndarray) -> None:
    """Refuse a spreadsheet's error, a unit, and the rarer of two spellings of one level."""
    seen: dict[str, str] = {}
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        level = levels[code]
        is_typed_code = cells.declared is not None and is_number(level)
        usual = level if is_typed_code else seen.setdefault(level_key(level), level)
        if usual != level:
            cause = (
                f"is also spelt {show(usual)}; list the true levels with --levels, to say whether these are one or two"
            )
        elif UNIT.fullmatch(level) and all(map(is_number, {*levels} - {level})) and _only_first(codes == code):
            cause = "is a unit above numbers; delete the row"
        elif re.fullmatch(FAILED, level):
            cause = "is the result of a failed calculation; correct it or leave the cell empty"
        else:
            continue
        raise cells.fault(complete[np.argmax(codes == code)], cause)
