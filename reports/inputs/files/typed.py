"""Sources whose columns have types: Parquet, Feather, and pandas and Polars frames."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reports.core.errors import InputError
from reports.inputs.levels import label_texts
from reports.inputs.table import Cells, Table


def typed_cells(name: str, data: pa.ChunkedArray, lines: np.ndarray, declares_levels: bool = True) -> Cells:
    """The cells of an Arrow column, with what its type declares."""
    try:
        if not pa.types.is_dictionary(data.type):
            is_text = data.type in (pa.string(), pa.large_string(), pa.string_view())
            return Cells(name, _plain(data), lines, "text" if is_text else None)
        dictionaries = [_plain(pa.chunked_array([chunk.dictionary])).combine_chunks() for chunk in data.chunks]
        chunks = [values.take(chunk.indices) for values, chunk in zip(dictionaries, data.chunks, strict=True)]
        levels = dict.fromkeys(filter(None, label_texts(pa.concat_arrays(dictionaries).unique()).to_pylist()))
        return Cells(name, pa.chunked_array(chunks), lines, "category", tuple(levels) if declares_levels else None)
    except pa.ArrowException:
        return Cells(name, data, lines, "unusable")


def _plain(data: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column with numbers, booleans and dates as they are, and all else as text."""
    kind = data.type
    if pa.types.is_float16(kind):
        return pa.chunked_array([data.to_numpy().astype(str).astype(np.float64)])
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return data
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return data
    if pa.types.is_decimal(kind):
        return data.cast(pa.string()).cast(pa.float64())
    if pa.types.is_duration(kind):  # as text it would be a bare count of some unit
        return pa.chunked_array([[None if span is None else str(span) for span in data.to_pylist()]], pa.string())
    return data.cast(pa.string())


@contextmanager
def _reporting_damage(format_name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError):
        raise InputError(f"The {format_name} file is damaged; export it again.") from None


def _opened(source: Path | bytes) -> pa.NativeFile:
    return pa.BufferReader(source) if isinstance(source, bytes) else pa.OSFile(str(source))


def read_parquet(source: Path | bytes) -> Table:
    from pyarrow import parquet

    def read(positions: list[int]) -> list[pa.ChunkedArray]:
        with _reporting_damage("Parquet"), _opened(source) as stream:
            file = parquet.ParquetFile(stream, pre_buffer=False)
            return [file.read([schema.names[j]], use_threads=False).column(0) for j in positions]

    with _reporting_damage("Parquet"), _opened(source) as stream:
        file = parquet.ParquetFile(stream)
        schema = file.schema_arrow
        return _arrow_table(schema, read, file.metadata.num_rows)


def read_feather(source: Path | bytes) -> Table:
    def read(positions: list[int]) -> list[pa.ChunkedArray]:
        with _reporting_damage("Feather"), _opened(source) as stream:
            return pa.ipc.open_file(stream, options=pa.ipc.IpcReadOptions(included_fields=positions)).read_all().columns

    with _reporting_damage("Feather"), _opened(source) as stream:
        schema = pa.ipc.open_file(stream).schema
    return _arrow_table(schema, read, len(read([0])[0]) if schema.names else 0)


def _arrow_table(schema: pa.Schema, read: Callable[[list[int]], list[pa.ChunkedArray]], height: int) -> Table:
    from_pandas = schema.pandas_metadata or {}
    index = from_pandas.get("index_columns", [])
    headings = tuple("" if name in index and name.startswith("__") else name.strip() for name in schema.names)
    # Parquet keeps the dictionary of a category only if its levels are text.
    categories = {c.get("field_name") for c in from_pandas.get("columns", []) if c.get("pandas_type") == "categorical"}

    def fetch(positions: list[int]) -> list[Cells]:
        lines = np.arange(1, height + 1)
        columns = []
        for j, data in zip(positions, read(positions), strict=True):
            is_unordered = any(key.startswith(b"_PL_CATEGORICAL") for key in schema.field(j).metadata or {})
            cells = typed_cells(headings[j], data, lines, declares_levels=not is_unordered)
            columns.append(replace(cells, declared="category") if schema.names[j] in categories else cells)
        return columns

    marks = tuple("." if pa.types.is_floating(kind) else None for kind in schema.types)
    return Table(headings, fetch, height, decimal_marks=marks)


def read_frame(frame: Any) -> Table:
    if isinstance(frame, pd.Series):
        frame = frame.to_frame()
    if isinstance(frame, pd.DataFrame):
        return _read_pandas(frame)
    if hasattr(frame, "to_series") and hasattr(frame, "columns"):
        return _read_polars(frame)
    raise InputError(f"The data must be a path or a pandas or Polars DataFrame, not {type(frame).__name__}.")


def _read_polars(frame: Any) -> Table:
    headings = tuple(name.strip() for name in frame.columns)
    lines = np.arange(1, len(frame) + 1)

    def cells(j: int) -> Cells:
        data = pa.chunked_array([frame.to_series(j).to_arrow()])
        is_enum = pa.types.is_dictionary(data.type) and data.type.ordered  # Polars' Categorical has no fixed levels
        return typed_cells(headings[j], data, lines, declares_levels=is_enum)

    marks = tuple("." if kind.is_float() else None for kind in frame.dtypes)
    return Table(headings, lambda positions: list(map(cells, positions)), len(frame), decimal_marks=marks)


def _read_pandas(frame: pd.DataFrame) -> Table:
    """An index of labels comes first, as a column with no name, because it may say "Total"."""
    is_numbered = frame.index.dtype.kind in "iu" and not frame.index.hasnans
    lines = frame.index.to_numpy(np.int64) if is_numbered else np.arange(1, len(frame) + 1)
    index = () if is_numbered else ("",)
    headings = (*index, *(str(name).strip() for name in frame.columns))

    def cells(j: int) -> Cells:
        series = frame.iloc[:, j - len(index)] if j >= len(index) else pd.Series(frame.index.to_flat_index())
        column = typed_cells(headings[j], _from_pandas(series), lines)
        is_mixed = series.dtype == object and pd.api.types.infer_dtype(series) != "string"
        return replace(column, declared=None) if is_mixed else column

    marks = (*(None for _ in index), *("." if kind.kind == "f" else None for kind in frame.dtypes))
    return Table(headings, lambda positions: list(map(cells, positions)), len(frame), decimal_marks=marks)


def _from_pandas(series: pd.Series) -> pa.ChunkedArray:
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        levels = _from_pandas(series.cat.categories.to_series()).combine_chunks()
        return pa.chunked_array([pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), levels)])
    if series.dtype == object:
        series = series.infer_objects()
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":  # Arrow has no other byte order, or width
        series = series.astype(f"={series.dtype.kind}{min(series.dtype.itemsize, 8)}")
    native = series.dtype.kind in "biufmM" and not isinstance(series.dtype, pd.SparseDtype)
    data = pa.array(series if native else series.astype("string"), from_pandas=True)
    return data if isinstance(data, pa.ChunkedArray) else pa.chunked_array([data])
