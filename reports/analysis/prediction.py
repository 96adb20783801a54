"""Predictions for new rows, and their CSV."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reports.comparison import Comparison
from reports.core.errors import InputError
from reports.fitting import open_table
from reports.inputs import Rows, select_like
from reports.inputs.distinct import distinct
from reports.models.adapter import TOO_LARGE
from reports.storage import files

HEADER = b"row,mle_"
OTHER_FORMATS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq", ".feather", ".arrow", ".tsv"}
OTHER_FORMATS |= {".json", ".html", ".gz", ".bz2", ".xz", ".zip"}
SIDES = ("mle", "posterior")
DOUBTS = {
    "unconverged": "the fit did not converge, so this may be wrong",
    "unidentified": "the MLE is one of many that fit equally well, and the others predict differently",
}


def predict(comparison: Comparison, data: Any, sheet: str | None) -> pd.DataFrame:
    """Indexed like a pandas frame that was given, and otherwise by each row's number in the file."""
    model = comparison.model
    new, notes = select_like(open_table(data, sheet), model.predictors, model.request.keep_na)
    first, places = distinct(new)
    with np.errstate(all="ignore"):  # a row that overflows gets a note
        columns = model.predict(new.take(first), comparison.mle, comparison.state, comparison.draws)
    index = data.index if isinstance(data, pd.DataFrame) else pd.Index(new.lines, name="row")
    frame = pd.DataFrame({name: _finite(column)[places] for name, column in columns.items()}, index=index)
    return frame.assign(note=_notes(comparison, new, frame.isna(), notes))


def _finite(column: np.ndarray) -> np.ndarray:
    return np.where(np.isinf(column), np.nan, column) if column.dtype.kind == "f" else column


def _notes(comparison: Comparison, new: Rows, empty: pd.DataFrame, of_cells: dict[int, str]) -> np.ndarray:
    """For each row: what was wrong with its cells, why a side has no answer, and any doubt about the whole run."""
    model, cells = comparison.model, np.full(len(new), "", dtype=object)
    left_out = "; such a column is left out of the prediction" * model.skips_missing
    cells[list(of_cells)] = [note + left_out for note in of_cells.values()]
    unexplained = (cells == "") | model.skips_missing
    plug_in, posterior = (unexplained & empty.filter(regex=f"^{side}_").to_numpy().any(axis=1) for side in SIDES)
    causes = np.where(posterior, TOO_LARGE, "").astype(object)
    if plug_in.any():
        causes[plug_in] = model.why_no_plug_in(new.take(np.flatnonzero(plug_in)), comparison.mle)
    doubts = [DOUBTS[code] for code in DOUBTS if any(finding["code"] == code for finding in comparison.findings)]
    return np.array(["; ".join(filter(None, [*pair, *doubts])) for pair in zip(cells, causes, strict=True)], object)


def as_csv(predictions: pd.DataFrame) -> str:
    """A spreadsheet runs a cell that begins with one of = + - @, so such text is marked as text with an apostrophe."""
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
