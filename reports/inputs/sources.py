"""Where tables come from: text files, workbooks, Parquet files, standard input and data frames."""

import hashlib
import io
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reports.core.errors import InputError
from reports.inputs.delimited import read_delimited
from reports.inputs.layout import NO_ROWS, OPENING_ROWS, find_header, table_below
from reports.inputs.names import listing, resolve, show
from reports.inputs.table import Table

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET_SIGNATURE = b"PAR1\x15"


def read_table(source: Any, sheet: str | int | None = None) -> Table:
    """The table in a file, on standard input ("-") or in a frame. `sheet` is a name, or a number from 1."""
    table = _read_file(os.fspath(source), sheet) if isinstance(source, str | os.PathLike) else _read_frame(source)
    if not len(table) or not table.names:
        raise InputError(NO_ROWS)
    return table


def _read_file(path: str, sheet: str | int | None) -> Table:
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser().read_bytes()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path!r} ({reason}); check the path.") from None
    if data.startswith(WORKBOOK_SIGNATURES):
        table = _read_workbook(data, sheet)
    elif sheet is not None:
        raise InputError(f"{path!r} is not a workbook, so it has no sheet {show(sheet)}; leave out --sheet.")
    else:
        table = _read_parquet(data) if data.startswith(PARQUET_SIGNATURE) else read_delimited(data)
    return replace(table, sha256=hashlib.sha256(data).hexdigest())


def _read_parquet(data: bytes) -> Table:
    from pyarrow import parquet

    try:
        content = parquet.ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError):
        raise InputError("The Parquet file is damaged; export it again.") from None
    index = (content.schema.pandas_metadata or {}).get("index_columns", [])
    headings = ["" if name in index and name.startswith("__") else name.strip() for name in content.column_names]
    return Table(tuple(headings), content.column, np.arange(1, len(content) + 1))


def _read_workbook(data: bytes, sheet: str | int | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = book.sheet_names if sheet is None else [_sheet_name(sheet, book.sheet_names)]
        sheets = ((name, _sheet_values(book, name)) for name in names)
        name, values = next(((name, rows) for name, rows in sheets if len(names) == 1 or _holds_data(rows)), ("", []))
    except CalamineError:
        raise InputError("The file is not a readable workbook; save it as .xlsx or CSV, with no password.") from None
    rows = [[_cell_text(value) for value in row] for row in values]
    if not values:
        raise InputError(f"No table was found; name one of the sheets {listing(book.sheet_names)} with --sheet.")
    header = find_header(rows[:OPENING_ROWS])
    columns = [
        pa.chunked_array([[row[j] or None for row in rows[header + 1 :]]], pa.string()) for j in range(len(rows[0]))
    ]
    others = [other for other in book.sheet_names if other != name]
    hint = f" (this is sheet {show(name)}; --sheet can choose {listing(others)})" if others else ""
    return replace(table_below(rows[header], header + 1, columns), hint=hint)


def _sheet_values(book: Any, name: str) -> list[list[Any]]:
    return book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False, preserve_errors=True)


def _holds_data(rows: list[list[Any]]) -> bool:
    """Whether a sheet is more than a few lines of notes."""
    cells = [value for row in rows[:OPENING_ROWS] for value in row if value != ""]
    return len(cells) > 1 and (
        len(rows[0]) > 1 or len({str(value) for value in cells if isinstance(value, str)}) < len(cells)
    )


def _sheet_name(sheet: str | int, names: list[str]) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
    return numbered.get(str(sheet)) or resolve(str(sheet), names, "sheet")


def _cell_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _read_frame(frame: Any) -> Table:
    if isinstance(frame, pd.Series):
        frame = frame.to_frame()
    if isinstance(frame, pd.DataFrame):
        numbered = frame.index.dtype.kind in "iu" and not frame.index.hasnans
        lines = frame.index.to_numpy(np.int64) if numbered else np.arange(1, len(frame) + 1)
        return Table(_headings(frame), lambda j: _from_pandas(frame.iloc[:, j]), lines)
    if hasattr(frame, "to_series") and hasattr(frame, "columns"):
        lines = np.arange(1, len(frame) + 1)
        return Table(_headings(frame), lambda j: pa.chunked_array([frame.to_series(j).to_arrow()]), lines)
    raise InputError(f"The data must be a path or a pandas or Polars DataFrame, not {type(frame).__name__}.")


def _headings(frame: Any) -> tuple[str, ...]:
    return tuple(str(name).strip() for name in frame.columns)


def _from_pandas(series: pd.Series) -> pa.ChunkedArray:
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes, levels = series.cat.codes.to_numpy(), _from_pandas(series.cat.categories.to_series()).combine_chunks()
        return pa.chunked_array([pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), levels)])
    native = series.dtype.kind in "biufm" and not isinstance(series.dtype, pd.SparseDtype)
    data = pa.array(series if native else series.astype("str"), from_pandas=True)
    return data if isinstance(data, pa.ChunkedArray) else pa.chunked_array([data])
