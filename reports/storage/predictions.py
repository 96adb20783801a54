"""Predictions as CSV."""

from pathlib import Path

import pandas as pd

from reports.core.errors import InputError
from reports.storage import files

HEADER = b"row,mle_"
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


def check_destination(path: Path) -> None:
    if path.suffix.lower() in OTHER_FORMATS:
        raise InputError(f"Predictions are written as CSV, not {path.suffix}; use --out {path.with_suffix('.csv')}.")
    if path.exists() and not files.begins_with(path, HEADER):
        raise InputError(f"{path} exists and does not hold earlier predictions; choose another --out.")


def write_csv(predictions: pd.DataFrame, path: Path) -> None:
    check_destination(path)
    files.write_text(path, as_csv(predictions))
