"""The columns that a model takes when none are named: all that have no other role, and that it can use."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np

from reports.core.errors import InputError
from reports.inputs.body import load_body
from reports.inputs.categories import IDENTIFIER_SHARE
from reports.inputs.levels import Labels
from reports.inputs.names import listing
from reports.inputs.numbers import Numbers
from reports.inputs.table import Cells, Note, Table
from reports.inputs.values import read_column

LEAST_NUMBERED = 10  # rows; fewer may rise in steps of 1 by chance
NAMED_ID = re.compile(r"(^|[\W_])(?i:id)$|[a-z]I[dD]$")  # ID, patient_id or patientId, but not lipid


def all_columns(table: Table, taken: Collection[str], *, only_numbers: bool) -> tuple[tuple[str, ...], Note]:
    """The columns that are not `taken`, and a note that names them.

    One that only identifies the rows is left out. So is a column of labels, if the model takes `only_numbers`.
    """
    free = [name for name in table.names if name not in taken]
    if not free:
        raise InputError("Every column of the table has another role, so none is left to model.")
    body = load_body(table, free)
    counters = [name for name in free if len(free) > 1 and _counts_the_rows(body.numbers[name])]
    identifiers = [name for name in free if len(free) > 1 and _is_identifier(name, body.numbers[name])]
    identifiers = [name for name in identifiers if name not in counters]
    labels = [name for name in free if only_numbers and _holds_labels(table, body.cells[name], body.numbers[name])]
    chosen = [name for name in free if name not in (*counters, *identifiers, *labels)]
    if not chosen:
        raise InputError(f"None of {listing(free)} looks like a variable for this model; name some with --columns.")
    sentences = [f"With no --columns, the model takes {listing(chosen)}."]
    if counters:
        sentences.append(f"Left out, as it only counts the rows: {listing(counters)}.")
    if identifiers:
        sentences.append(f"Left out, as an identifier: {listing(identifiers)}.")
    if labels:
        sentences.append(f"Left out, as not numbers: {listing(labels)}.")
    return tuple(chosen), Note("all-columns", " ".join(sentences))


def _counts_the_rows(numbers: Numbers) -> bool:
    return len(numbers.values) >= LEAST_NUMBERED and bool((np.diff(numbers.values) == 1).all())


def _is_identifier(name: str, numbers: Numbers) -> bool:
    """Whether the column is named as an ID, and holds whole numbers that are mostly different."""
    values = numbers.values[np.isfinite(numbers.values)]
    if not NAMED_ID.search(name) or len(values) < LEAST_NUMBERED:
        return False
    return bool((values % 1 == 0).all()) and len(np.unique(values)) > IDENTIFIER_SHARE * len(values)


def _holds_labels(table: Table, cells: Cells, numbers: Numbers) -> bool:
    """Whether the column is of labels. Numbers with one bad cell are not, so that the user is told of that cell."""
    with suppress(InputError):
        return isinstance(read_column(cells, numbers, "either", table.reading.keep_na), Labels)
    return False
