"""What a used column holds: numbers, dates or labels. What is none of these, or could be two, is refused."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reports.core.errors import InputError
from reports.inputs.dates import DAYS, MONTH, date_label, read_dates
from reports.inputs.levels import Labels, read_labels, refuse_two_spellings
from reports.inputs.names import show
from reports.inputs.numbers import SYMBOL, Numbers, is_figure
from reports.inputs.table import Cells, Note

# A "group" is a category that gets no parameter for each level, so it may have any number, down to one row in each.
# A "feature" is as "either", except that a column of 0 and 1 is a category.
type Kind = Literal["number", "category", "either", "group", "feature"]

DECORATED = rf"^([(<>≤≥~='\pZ+−-]|{SYMBOL})*[.,]?\d[\d.,'’\pZ]*([eE][+-]?\d+)?([\pZ)*-]|{SYMBOL})*$"  # $5, <0.1
WITH_UNIT = r"^[+-]?\d[\d.,]* ?[^\d]{1,8}$"
TIME = rf"(?i)^((-?\d+ days?,? .?)?\d\d?:\d\d|\d\d?[ .-]+{MONTH}$|{MONTH}[ -]\d\d?$)"  # or a date that lacks a part
BAND = r"^([<>≤≥]=? ?\d[\d.,]*|\d[\d.,]* ?([-–] ?\d[\d.,]*|\+))$"  # <25, 25-29, 65+
MOST_CODES = 20  # a column with more distinct fractions than this holds measurements


def read_column(cells: Cells, numbers: Numbers, kind: Kind, keep_na: bool) -> Numbers | Labels:
    """The column as the kind that is wanted. `numbers` is its reading by `read_numbers`."""
    if kind == "feature":
        return _binary_as_labels(read_column(cells, numbers, "either", keep_na))
    if kind in ("category", "group") or (kind == "either" and _is_category(cells, numbers)):
        return read_labels(cells, keep_na)
    if kind == "either" and len(numbers.stray):
        numbers = read_dates(cells) or numbers
        if numbers.unit != DAYS and not _is_meant_as_numbers(cells, numbers):
            return read_labels(cells, keep_na)
    numbers = checked_numbers(cells, numbers, may_be_category=kind == "either")
    if kind == "either" and cells.is_text:
        refuse_two_spellings(cells, numbers.values, MOST_CODES)
    if (infinite := np.isinf(numbers.values)).any():
        raise cells.fault(int(infinite.argmax()), "is infinite; correct it or leave the cell empty")
    return numbers


def _binary_as_labels(content: Numbers | Labels) -> Numbers | Labels:
    """The column as it is or, if it holds no number but 0 and 1, as those two levels."""
    if isinstance(content, Labels) or content.unit or not _is_binary(content.values):
        return content
    codes = np.nan_to_num(content.values, nan=-1).astype(np.int64)
    return Labels(codes, pa.array(["0", "1"]), np.array([0.0, 1.0]))


def _is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def checked_numbers(cells: Cells, numbers: Numbers, may_be_category: bool = False) -> Numbers:
    """The column as numbers, which dates and true or false also give. Raises InputError for any other cell."""
    if len(numbers.stray) and numbers.unit != DAYS:
        numbers = read_dates(cells) or _truth_values(cells) or numbers
    if len(numbers.stray):
        raise _stray_fault(cells, numbers, may_be_category)
    if numbers.doubt:
        raise cells.fault(*numbers.doubt)
    _refuse_labelled_outlier(cells, numbers.values)
    return numbers


def how_read(cells: Cells, content: Numbers | Labels, kind: Kind) -> Note | None:
    """A sentence on a column that was not read at face value."""
    if isinstance(content, Labels):
        if kind == "feature" and content.numbers is not None and _is_binary(content.numbers):
            return None
        if kind not in ("either", "feature") or not content.are_codes or cells.declared == "category" or cells.levels:
            return None
        why = "are typed as text" if cells.declared == "text" else "have leading zeros"
        return Note("reading", f"Column {show(cells.name)} is read as a category, because its numbers {why}.")
    if content.unit == DAYS and not np.isnan(content.values).all():
        first, last = date_label(np.nanmin(content.values)), date_label(np.nanmax(content.values))
        return Note(
            "reading", f"Column {show(cells.name)} holds dates ({first} to {last}), read as days since 1970-01-01."
        )
    if content.unit or content.thousands:
        largest = int(np.nanargmax(np.abs(content.values)))
        example = f"{show(cells.text(largest))} is read as {content.values[largest]:.15g}"
        return Note("reading", f"In column {show(cells.name)}, {example}, and the rest likewise.")
    return None


def _is_category(cells: Cells, numbers: Numbers) -> bool:
    """Whether a column is a category, even if its cells can be read as numbers."""
    if cells.declared == "category" or cells.levels is not None or pa.types.is_boolean(cells.data.type):
        return True
    values = numbers.values
    if cells.value_labels:
        return bool(np.isin(values[~np.isnan(values)], list(cells.value_labels)).all())
    if not cells.is_text or len(numbers.stray) or numbers.unit or numbers.thousands:
        return False
    is_whole = not any((part > np.floor(part)).any() for part in (values[:200], values))
    if is_whole and _has_leading_zeros(cells.data):
        return True
    if cells.declared != "text":
        return False
    known = values[~np.isnan(values)]
    if len(known) < len(cells.data) - cells.data.null_count:  # a word for "missing" makes any column text
        return False
    return is_whole or len(np.unique(known)) <= min(MOST_CODES, len(known) / 2)


def _has_leading_zeros(text: pa.ChunkedArray) -> bool:
    padded = text.filter(pc.and_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 1)))
    return bool(pc.any(pc.ascii_is_decimal(padded)).as_py())


def _truth_values(cells: Cells) -> Numbers | None:
    """False and true as 0 and 1, if the column holds nothing else."""
    labels = read_labels(cells, keep_na=False)
    texts = [text.lower() for text in labels.texts[:20].to_pylist()]
    used = np.unique(labels.codes[labels.codes >= 0])
    if len(texts) < len(labels.texts) or any(texts[code] not in ("true", "false") for code in used):
        return None
    return Numbers(np.array([*(text == "true" for text in texts), np.nan])[labels.codes], np.empty(0, np.int64))


def _is_meant_as_numbers(cells: Cells, numbers: Numbers) -> bool:
    """Whether a column with stray cells is mostly numbers or times all the same, by rows or by distinct values."""
    good = numbers.values[~np.isnan(numbers.values)]
    strays = pc.value_counts(cells.take(numbers.stray).data)
    words, repeats = pc.utf8_trim_whitespace(strays.field("values")), strays.field("counts").to_numpy()
    if not len(good) and 1 < len(words) <= 12 and pc.all(pc.match_substring_regex(words, BAND)).as_py():
        return False
    patterns = [DECORATED, TIME, WITH_UNIT] if len(words) > 12 else [DECORATED, TIME]  # 1st, 2nd, 3rd are levels
    alike = np.any([np.array(pc.match_substring_regex(words, pattern)) for pattern in patterns], axis=0)
    by_rows = len(good) + repeats[alike].sum() >= repeats[~alike].sum()
    return bool(by_rows or len(np.unique(good)) + alike.sum() > (~alike).sum())


def _stray_fault(cells: Cells, numbers: Numbers, may_be_category: bool) -> InputError:
    position = numbers.stray[0]
    text = pa.scalar(cells.text(position))
    if numbers.unit == DAYS:
        cause = "is not a date like the others; correct it, or give it to --missing"
    elif pc.match_substring_regex(text, TIME).as_py():
        cause = "is a time or part of a date; convert the column to a number in a unit you choose, such as minutes"
    elif numbers.unit:
        cause = f"is not an amount in {numbers.unit} like the others; write the whole column in one way"
    elif is_figure(text.as_py()):
        cause = "uses commas or points unlike the other cells; save the column as plain numbers, like 1234.5"
    elif pc.match_substring_regex(pc.utf8_normalize(text, "NFKC"), DECORATED).as_py():
        cause = "is not a number as it stands; write it plainly, like -1234.5"
    elif position == 0 and len(numbers.stray) == 1 and len(cells.data) > 1:
        cause = "is not a number; correct it, or delete the row if it holds units"
    else:
        cause = "is not a number; correct it, or give it to --missing"
    is_amount = (
        numbers.unit
        or pc.match_substring_regex(text, SYMBOL).as_py()
        or np.any(numbers.values > np.floor(numbers.values))
    )
    if may_be_category and not is_amount and len(cells.data.unique()) <= min(MOST_CODES, len(cells.data) / 2):
        cause += " (or name the column in --categorical)"
    return cells.fault(position, cause)


def _refuse_labelled_outlier(cells: Cells, values: np.ndarray) -> None:
    """Refuse a code such as 99 for "no answer", which has a label in Stata or SPSS and lies far from the numbers."""
    if not cells.value_labels:
        return
    labelled = np.isin(values, list(cells.value_labels))
    plain = values[~labelled & ~np.isnan(values)]
    if not len(plain):
        return
    margin = max(np.ptp(plain) / 5, 2)
    if (far := labelled & ((values < plain.min() - margin) | (values > plain.max() + margin))).any():
        code = values[far.argmax()]
        raise cells.fault(
            int(far.argmax()),
            f"stands for {show(cells.value_labels[code])}, among plain numbers; give --missing {code:g}, or recode it",
        )
