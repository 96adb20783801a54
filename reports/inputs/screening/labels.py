"""Rows of words: a survey's labels or units below the header, notes below the data, and the header printed again."""

import re

import numpy as np
import pyarrow.compute as pc

from reports.inputs.numbers import UNIT
from reports.inputs.screening.profiles import ENOUGH, Profile, Sheet, Suspects

MOST_LABEL_ROWS = 5
MOST_NOTES = 200
DOUBTFUL = 3.0  # digits
FOOTNOTE = re.compile(
    r"(?i)```|# |\* |©|-{3,}$|(source|notes?|exported|generated|printed)\b.*[: ]\s*\S|\(\d+ rows?( affected)?\)"
)


def find_repeated_headers(sheet: Sheet) -> Suspects | None:
    """The rows that repeat the header, as in files that were joined end to end."""
    named = [column for column in sheet.columns if column.cells.name]
    if len(named) == 1 and not named[0].is_numeric:  # a column called "heads" may hold heads
        return None
    if not all(len(column.numbers.stray) for column in named):
        return None
    repeats = np.ones(len(sheet), bool)
    for column in named:
        is_name = np.array(pc.equal(pc.utf8_ltrim(column.labels, "\ufeff"), column.cells.name), bool)
        if not is_name.any():
            return None
        repeats &= column.rows_labelled(is_name)
    if not repeats.any() or repeats.all():
        return None
    return sheet.suspects(np.flatnonzero(repeats), "the header again", is_certain=True)


def find_labels(sheet: Sheet) -> Suspects | None:
    """The opening rows in which no cell is like those below it."""
    evidence: list[float] = []
    for row in range(min(MOST_LABEL_ROWS, len(sheet) - 2)):
        if not _is_all_words(sheet, row):
            break
        oddness = [column.label_oddness(row) for column in sheet.columns]
        blank = max(column.blank_oddness(row) for column in sheet.columns)
        units = sum(column.is_numeric and bool(UNIT.fullmatch(column.label(row))) for column in sheet.columns)
        if sum(digits > 0.5 for digits in [*oddness, blank]) < 2 and not units:
            break
        evidence.append(sum(oddness) + blank + 2.5 * units)
    for needed in (ENOUGH, DOUBTFUL):
        if rows := [row for row, digits in enumerate(evidence) if digits >= needed]:
            return sheet.suspects(range(rows[-1] + 1), "labels or units", is_certain=needed == ENOUGH)
    return None


def find_notes(sheet: Sheet) -> Suspects | None:
    """The closing rows that hold only remarks, from the first that stands apart or reads like one."""
    start = len(sheet)
    while start > max(len(sheet) - MOST_NOTES, 2) and _could_be_note(sheet, start - 1):
        start -= 1
    for row in range(start, len(sheet)):
        filled = [column for column in sheet.columns if column.label(row)]
        if not filled:
            continue
        blank = 2.0 if len(filled) < len(sheet.columns) else 0.0
        gap = 2.5 if sheet.gap_oddness(row) > 0.3 else 0.0
        looks = max(column.label_oddness(row) for column in filled) + blank + gap
        if looks + _remark_weight(filled[0], row, start) >= ENOUGH:
            return sheet.suspects(range(row, len(sheet)), "notes below the table", is_certain=True)
    return None


def _is_all_words(sheet: Sheet, row: int) -> bool:
    return not any(column.is_ordinary(row) for column in sheet.columns)


def _could_be_note(sheet: Sheet, row: int) -> bool:
    filled = [column for column in sheet.columns if not column.is_blank[row]]
    if len(filled) == 1 and (label := filled[0].label(row)):
        is_sentence = len(label.split()) > 2 and len(sheet.columns) > 1  # notes may outnumber the rows of data
        return is_sentence or bool(FOOTNOTE.match(label)) or not filled[0].is_ordinary(row)
    return _is_all_words(sheet, row)


def _remark_weight(column: Profile, row: int, body_end: int) -> float:
    """The digits for a cell that reads like a remark, where the first cells of its column do not."""
    text = column.label(row)
    above = [column.label(other) for other in range(min(body_end, 50))]
    if FOOTNOTE.match(text) and not any(map(FOOTNOTE.match, above)):
        return ENOUGH
    has_colon = re.search("[:：]", text) and not any(re.search("[:：]", label) for label in above)
    is_longer = len(text.split()) > max(len(label.split()) for label in above) + 1
    return 3.0 if has_colon or is_longer else 0.0
