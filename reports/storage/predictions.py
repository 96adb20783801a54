"""Predictions as CSV."""

import csv
import io
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv

from reports.core.errors import InputError
from reports.storage import files

HEADER = b"row,mle_"
COLUMN = re.compile(
    r"(?s)(mle|posterior|smoothed|firth)_(low|high|decision|effect|log_density|(mean|rate|p)(_low|_high)?(\[.*\])?)"
)
ROWS_AT_ONCE = 8192
THREADS = 4
OTHER_FORMATS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq", ".feather", ".arrow", ".tsv"}
OTHER_FORMATS |= {".json", ".html", ".gz", ".bz2", ".xz", ".zip"}


def csv_parts(predictions: pd.DataFrame) -> Iterator[bytes]:
    """The file as UTF-8, a piece at a time. Arrow turns numbers into text much faster than pandas does."""
    header = io.StringIO()
    csv.writer(header).writerow(["row", *predictions])
    yield header.getvalue().removesuffix("\r\n").encode(errors="replace") + b"\n"

    columns = [pa.array(predictions.index), *(_as_arrow(predictions[name]) for name in predictions)]
    table = pa.table(columns, names=["row", *predictions])
    texts = [text for column in columns if pa.types.is_dictionary(column.type) for text in column.dictionary.tolist()]
    quoting = "needed" if re.search(r'[",\r\n]', "".join(texts)) else "none"  # Arrow quotes every text, or none
    options = arrow_csv.WriteOptions(include_header=False, quoting_style=quoting)

    def lines(start: int) -> bytes:
        part = pa.BufferOutputStream()
        arrow_csv.write_csv(table.slice(start, ROWS_AT_ONCE), part, options)
        return part.getvalue().to_pybytes()

    with ThreadPoolExecutor(THREADS) as pool:
        for starts in batched(range(0, len(table), ROWS_AT_ONCE), 4 * THREADS):
            yield from pool.map(lines, starts)


def _as_arrow(column: pd.Series) -> pa.Array:
    """The numbers, or the texts as they are to be written. What is missing or empty is null."""
    if column.dtype.kind == "f":
        return _as_numbers(column.to_numpy())
    codes, texts = pd.factorize(column)
    is_empty = np.append(texts == "", True)[codes]
    cells = pa.array([_inert(text).encode(errors="replace") for text in texts], pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=is_empty), cells)


def _as_numbers(values: np.ndarray) -> pa.Array:
    """Arrow writes 1.0 as 1. A column of only whole numbers gets a decimal place, or it would be read as integers."""
    numbers = pa.array(values, from_pandas=True)
    is_whole = np.array_equal(values, np.trunc(values)) and bool((np.abs(values) < 1e30).all())
    return numbers.cast(pa.decimal128(38, 1)) if is_whole else numbers


def _inert(text: str) -> str:
    """The text, with an apostrophe in front if a spreadsheet would run it: it begins with = + - or @."""
    is_risky = re.match(r"\s*[=+\-@＝＋－＠]|[\t\r]", text) and not re.fullmatch(r"[+-]?[0-9]+\.?[0-9]*", text)
    return f"'{text}" if is_risky else text


def check_destination(path: Path, data: str) -> None:
    """Raise InputError, before any work, if the predictions for `data` clearly cannot go there."""
    if path.suffix.lower() in OTHER_FORMATS:
        raise InputError(f"Predictions are written as CSV, not {path.suffix}; use --out {path.with_suffix('.csv')}.")
    if _is_same_file(path, data):
        raise InputError(f"{path} is the table to predict; choose another --out.")
    if path.exists() and not files.begins_with(path, HEADER):
        raise InputError(f"{path} exists and does not hold earlier predictions; choose another --out.")


def _is_same_file(path: Path, data: str) -> bool:
    with suppress(OSError, ValueError):
        return path.samefile("/dev/stdin" if data == "-" else Path(data).expanduser())
    return False


def write_csv(predictions: pd.DataFrame, path: Path) -> None:
    """Write the file. It replaces only earlier predictions to which nothing was added."""
    if path.exists() and not _holds_only_predictions(path, list(predictions)):
        raise InputError(f"{path} holds more than earlier predictions, which would be lost; choose another --out.")

    def write(target: Path) -> None:
        with target.open("wb") as file:
            file.writelines(csv_parts(predictions))

    files.write_file(path, write)


def _holds_only_predictions(path: Path, columns: list[str]) -> bool:
    """Whether each column is one that `predict` writes, and each row has a number and no further cells."""
    with suppress(OSError, ValueError, csv.Error), path.open(encoding="utf-8", newline="") as file:
        header = next(csv.reader(file), [])
        are_ours = all(name in ("row", *columns) or COLUMN.fullmatch(name) for name in header)
        if are_ours and len(set(header)) == len(header) and header[:1] == ["row"]:
            parse = arrow_csv.ParseOptions(newlines_in_values=True)
            convert = arrow_csv.ConvertOptions(include_columns=["row"], column_types={"row": pa.uint64()})
            numbers = arrow_csv.read_csv(path, parse_options=parse, convert_options=convert)["row"]
            return numbers.null_count == 0  # Arrow raises a ValueError for any other cell, or a row of another length
    return False
