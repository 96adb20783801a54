"""Predictions as CSV."""

import csv
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import batched
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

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


def csv_parts(predictions: pd.DataFrame) -> Iterator[memoryview]:
    """The file as UTF-8, a piece at a time. Arrow turns numbers into text much faster than pandas does."""
    yield memoryview(f"{','.join(map(_quoted, ['row', *predictions]))}\n".encode(errors="replace"))
    columns = [pa.array(predictions.index), *(_as_arrow(predictions[name]) for name in predictions)]

    def lines(start: int) -> memoryview:
        cells = [column.slice(start, ROWS_AT_ONCE).cast(pa.string()) for column in columns]
        joined = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
        ended = pc.binary_join_element_wise(joined, "", "\n")
        return memoryview(pc.binary_join(pa.ListArray.from_arrays([0, len(ended)], ended), "")[0].as_buffer())

    with ThreadPoolExecutor(THREADS) as pool:
        for starts in batched(range(0, len(predictions), ROWS_AT_ONCE), 4 * THREADS):
            yield from pool.map(lines, starts)


def _as_arrow(column: pd.Series) -> pa.Array:
    """The numbers, or the cells of text as they are written. What is missing is null."""
    if column.dtype.kind == "f":
        return pa.array(column.to_numpy(), from_pandas=True)
    codes, texts = pd.factorize(column)
    cells = pa.array([_quoted(_inert(text)).encode(errors="replace") for text in texts], pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), cells)


def _inert(text: str) -> str:
    """The text, with an apostrophe in front if a spreadsheet would run it: it begins with = + - or @."""
    is_risky = re.match(r"\s*[=+\-@＝＋－＠]|[\t\r]", text) and not re.fullmatch(r"[+-]?[0-9]+\.?[0-9]*", text)
    return f"'{text}" if is_risky else text


def _quoted(text: str) -> str:
    """The text as a cell of CSV. Arrow's own writer would put quotes round every text, even an empty one."""
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[",\r\n]', text) else text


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
        rows = csv.reader(file)
        header = next(rows, [])
        are_ours = all(name in ("row", *columns) or COLUMN.fullmatch(name) for name in header)
        if are_ours and len(set(header)) == len(header):
            return all(len(row) == len(header) and row[0].isdigit() for row in rows if row)
    return False
