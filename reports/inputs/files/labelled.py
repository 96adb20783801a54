"""Stata and SPSS files, whose numeric codes may have labels."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from reports.core.errors import InputError
from reports.inputs.files.typed import typed_cells
from reports.inputs.table import Cells, Table


def is_stata(data: bytes) -> bool:
    """Before Stata 13, a file began with its format's number, its byte order, and a 1."""
    return re.match(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", data) is not None


def is_spss(data: bytes) -> bool:
    return data.startswith((b"$FL2", b"$FL3"))


def read_labelled(data: bytes) -> Table:
    _, about = _read(data, metadataonly=True)
    names = about.column_names

    def fetch(positions: list[int]) -> list[Cells]:
        frame, _ = _read(data, usecols=[names[j] for j in positions], dates_as_pandas_datetime=True)
        lines = np.arange(1, len(frame) + 1)
        return [_cells(names[j], pa.array(frame[names[j]], from_pandas=True), lines, about) for j in positions]

    return Table(tuple(names), fetch, 1 if about.number_rows is None else about.number_rows)


def _cells(name: str, values: pa.Array, lines: np.ndarray, about: Any) -> Cells:
    if about.readstat_variable_types[name] == "float" and pa.types.is_floating(values.type):
        values = values.cast(pa.float32())  # as it was stored, so that it is read as the decimal that Stata shows
    cells = typed_cells(name, pa.chunked_array(values if isinstance(values, pa.ChunkedArray) else [values]), lines)
    labels = about.variable_value_labels.get(name, {})
    numeric = {float(code): label.strip() for code, label in labels.items() if not isinstance(code, str)}
    return replace(cells, value_labels=numeric)


def _read(data: bytes, **options: Any) -> tuple[Any, Any]:
    """A frame, in which the file's own missing values are NaN, and the file's description."""
    import pyreadstat

    read = pyreadstat.read_sav if is_spss(data) else pyreadstat.read_dta
    try:
        return read(io.BytesIO(data), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError):
        raise InputError(f"The {'SPSS' if is_spss(data) else 'Stata'} file is damaged; export it again.") from None
