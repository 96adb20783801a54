"""Predictions for new rows, and their CSV."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reports import files
from reports.comparison import Comparison
from reports.errors import InputError
from reports.fitting import open_table
from reports.inputs import select_like

HEADER = b"row,mle_"


def predict(comparison: Comparison, data: Any, sheet: str | None) -> pd.DataFrame:
    """Indexed like a pandas frame that was given, and otherwise by each row's number in the file."""
    model = comparison.model
    new, notes = select_like(open_table(data, sheet), model.predictors, model.request.keep_na)
    columns = model.predict(new, comparison.mle, comparison.state, comparison.draws)
    index = data.index if isinstance(data, pd.DataFrame) else pd.Index(new.lines, name="row")
    frame = pd.DataFrame(columns, index=index)
    unanswered = frame.filter(regex="^mle_").isna().any(axis=1).to_numpy()
    text = np.where(unanswered, "the MLE gives no prediction for this row", "").astype(object)
    text[list(notes)] = list(notes.values())
    return frame.assign(note=text)


def as_csv(predictions: pd.DataFrame) -> str:
    """A spreadsheet runs a cell that begins with one of = + - @, so such text is marked as text with an apostrophe."""
    safe = predictions.copy()
    for name in safe.select_dtypes(exclude="number"):
        text = safe[name].fillna("").astype(str)
        risky = text.str.match(r"\s*[=+\-@]|[\t\r]") & ~text.str.fullmatch(r"[+-]?\d+\.?\d*")
        safe[name] = text.mask(risky, "'" + text)
    return safe.to_csv(lineterminator="\n", float_format="%.12g")


def check_destination(path: Path) -> None:
    if path.exists() and not files.begins_with(path, HEADER):
        raise InputError(f"{path} exists and does not hold earlier predictions; choose another --out.")


def write_csv(predictions: pd.DataFrame, path: Path) -> None:
    check_destination(path)
    files.write_text(path, as_csv(predictions))
