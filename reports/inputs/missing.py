"""The cells that mean "missing": the usual spellings, and the user's own codes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from reports.inputs.table import Cells

# What programs write for no value. "None", "-", "Na" and "Nan" are not here, because each can be a real level.
MISSING_TEXT = frozenset(
    ["", ".", "..", "?", "NA", "N/A", "n/a", "N.A.", "n.a.", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", r"\N"]
) | {"NULL", "null", "Null", "(null)"}

MISSING_NUMBER = frozenset(
    spell(word)
    for word in [*MISSING_TEXT, "-", "--", "–", "—", "none", "missing"]
    for spell in (str, str.lower, str.upper, str.title)
)


def without_codes(cells: Cells, codes: Sequence[str]) -> Cells:
    """The cells, made empty where they are one of the codes of --missing. The code -99 also matches -99.0."""
    if not codes:
        return cells
    spellings = {code.strip().lower() for code in codes}
    numbers = {number for code in codes if (number := _as_number(code)) is not None}
    numbers |= {value for value, label in cells.value_labels.items() if label.lower() in spellings}
    if pa.types.is_integer(cells.data.type) or pa.types.is_floating(cells.data.type):
        kind = cells.data.type if pa.types.is_floating(cells.data.type) else pa.float64()
        values = cells.data.cast(kind, safe=False)
        is_code = pc.is_in(values, pa.array(list(numbers), pa.float64()).cast(kind, safe=False))
    else:
        text = pc.utf8_lower(pc.utf8_trim_whitespace(cells.data.cast(pa.string())))
        numeric = [cell for cell in text.unique().drop_null().to_pylist() if _as_number(cell) in numbers]
        is_code = pc.is_in(text, pa.array([*spellings, *numeric], pa.string()))
    levels = cells.levels and tuple(
        level for level in cells.levels if level.lower() not in spellings and _as_number(level) not in numbers
    )
    return replace(cells, data=pc.if_else(is_code, None, cells.data), levels=levels)


def _as_number(text: str) -> float | None:
    """The value of a code, with either decimal mark. A comma before three digits may not be one, so it is left."""
    if len(text.partition(",")[2]) != 3:
        with suppress(ValueError):
            return float(text.replace("−", "-").replace(",", "."))
    return None
