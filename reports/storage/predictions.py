"""Predictions as CSV."""

import csv
import re
from contextlib import suppress
from pathlib import Path

import pandas as pd

from reports.core.errors import InputError
from reports.storage import files

HEADER = b"row,mle_"
COLUMN = re.compile(r"(?s)(mle|posterior|smoothed)_(mean|low|high|decision|p\[.*\])")
OTHER_FORMATS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq", ".feather", ".arrow", ".tsv"}
OTHER_FORMATS |= {".json", ".html", ".gz", ".bz2", ".xz", ".zip"}


def as_csv(predictions: pd.DataFrame) -> str:
    """The text of the file. A spreadsheet runs a cell that begins with = + - or @, so such text gets an apostrophe."""
    safe = predictions.copy()
    for name in safe.select_dtypes(exclude="number"):
        text = safe[name].fillna("").astype(str)
        risky = text.str.match(r"\s*[=+\-@＝＋－＠]|[\t\r]") & ~text.str.fullmatch(r"[+-]?\d+\.?\d*")
        safe[name] = text.mask(risky, "'" + text)
    return safe.to_csv(lineterminator="\n")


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
    files.write_text(path, as_csv(predictions))


def _holds_only_predictions(path: Path, columns: list[str]) -> bool:
    """Whether each column is one that `predict` writes, and each row has a number and no further cells."""
    with suppress(OSError, ValueError, csv.Error), path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        header = next(rows, [])
        are_ours = all(name in ("row", *columns) or COLUMN.fullmatch(name) for name in header)
        if are_ours and len(set(header)) == len(header):
            return all(len(row) == len(header) and row[0].isdigit() for row in rows if row)
    return False
