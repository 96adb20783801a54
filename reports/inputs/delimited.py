"""CSV and its relatives. Every cell is read as text; what it means is decided when its column is used."""

import codecs
import csv
import io
import re
from dataclasses import replace
from itertools import islice
from statistics import mode

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from reports.core.errors import InputError
from reports.inputs.layout import NO_ROWS, OPENING_ROWS, find_header, table_below
from reports.inputs.names import show
from reports.inputs.numbers import decimal_mark, is_figure
from reports.inputs.table import Table

ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
DELIMITERS = (",", ";", "\t", "|")
UNREADABLE = "The file is not a table in text, Excel or Parquet form; save it as CSV in UTF-8."


def read_delimited(data: bytes) -> Table:
    encoding = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    if encoding is None:
        raise InputError(UNREADABLE)
    try:
        return _read(data, encoding)
    except UnicodeError:
        raise InputError(UNREADABLE) from None
    except (csv.Error, pa.ArrowInvalid):
        raise InputError("The file cannot be split into rows; close any open quote, and save it in UTF-8.") from None


def _read(data: bytes, encoding: str) -> Table:
    lines = list(islice(io.TextIOWrapper(io.BytesIO(data), encoding), OPENING_ROWS))
    if sum(not line.isspace() for line in lines) < 2:
        raise InputError(NO_ROWS)
    delimiter = _delimiter(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    opening, ends = [], []
    for row in reader:
        opening.append(row)
        ends.append(reader.line_num)
    header = find_header(opening)
    names = opening[header]
    width = max(len(names), mode(len(row) for row in opening[header:] if row))
    columns = _split(data, encoding, delimiter, width, ends[header], header + 1)
    _refuse_extra_values(columns[len(names) :], header + 1, delimiter)
    _refuse_open_quote(columns, header + 1, delimiter)
    table = table_below(names, header + 1, columns[: len(names)])
    return replace(table, decimal=decimal_mark([cell for row in opening[header + 1 :] for cell in row], delimiter))


def _delimiter(lines: list[str]) -> str:
    from clevercsv import Detector

    text = "".join(line for line in lines if not is_figure(line.strip()))  # the comma of a lone 1,5 separates nothing
    candidates = [mark for mark in DELIMITERS if mark in text]
    dialect = Detector().detect("".join(lines)[:20_000].replace("\0", ""), delimiters=candidates)
    if dialect is None:
        raise InputError("The separator between the file's columns is unclear; save it as CSV with commas.")
    return dialect.delimiter or "\x1f"  # one column: split on a character that text does not hold


def _split(data: bytes, encoding: str, delimiter: str, width: int, skip: int, header: int) -> list[pa.ChunkedArray]:
    """The columns below the first `skip` lines, with one cell for every row, however empty or ragged."""
    ragged: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - skip - 1] = row.text
        return "skip"

    names = [str(j) for j in range(width)]
    encoding = "utf8" if codecs.lookup(encoding).name in ("ascii", "utf-8-sig") else encoding
    columns = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(use_threads=False, skip_rows=skip, column_names=names, encoding=encoding),
        arrow_csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    ).columns
    return _put_back(columns, ragged, delimiter, header) if ragged else columns


def _put_back(
    columns: list[pa.ChunkedArray], ragged: dict[int, str], delimiter: str, header: int
) -> list[pa.ChunkedArray]:
    """Return rows with too few or too many cells to their places."""
    rows = [next(csv.reader([text], delimiter=delimiter, skipinitialspace=True)) for text in ragged.values()]
    for position, row in zip(ragged, rows, strict=True):
        if extra := "".join(row[len(columns) :]).strip():
            raise _extra_value(header + 1 + position, extra, delimiter)
    aside = np.zeros(len(columns[0]) + len(rows), bool)
    aside[list(ragged)] = True
    order = np.argsort(np.argsort(aside, kind="stable"))
    padded = [row + [""] * len(columns) for row in rows]
    return [
        pa.chunked_array([*column.chunks, pa.array([row[j] or None for row in padded], pa.string())]).take(order)
        for j, column in enumerate(columns)
    ]


def _refuse_extra_values(unnamed: list[pa.ChunkedArray], header: int, delimiter: str) -> None:
    for column in unnamed:
        if (position := pc.index(pc.match_substring_regex(column, r"\S"), True).as_py()) >= 0:
            raise _extra_value(header + 1 + position, column[position].as_py(), delimiter)


def _extra_value(line: int, value: str, delimiter: str) -> InputError:
    return InputError(
        f"Row {line} has more values than the header has names ({show(value)} is left over); "
        f"name every column, and put quotes around any value that holds {show(delimiter)}."
    )


def _has_control_characters(column: pa.ChunkedArray) -> bool:
    """A quick look at the column's bytes, which saves searching its cells for line breaks."""
    return any(np.frombuffer(chunk.buffers()[2] or b" ", np.uint8).min() < ord(" ") for chunk in column.chunks)


def _refuse_open_quote(columns: list[pa.ChunkedArray], header: int, delimiter: str) -> None:
    """A quote that is never closed swallows the rows below it into one cell."""
    for column in filter(_has_control_characters, columns):
        broken = pc.match_substring_regex(column, "[\r\n]").fill_null(False)
        for position in np.flatnonzero(broken.to_numpy()):
            first, *rest = re.split("[\r\n]+", column[position].as_py().rstrip())
            whole_rows = sum(line.count(delimiter) == len(columns) - 1 for line in rest)
            if whole_rows >= max(len(rest) - 1, 1 if position == len(column) - 1 else 2):
                raise InputError(
                    f"Row {header + 1 + position}: the quote before {show(first)} is not closed, "
                    "so the rows below it read as one cell; close or remove it."
                )
