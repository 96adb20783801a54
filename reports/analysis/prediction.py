"""Predictions for new rows, each with a note if something is amiss."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reports.analysis.run import Run
from reports.core import options
from reports.core.errors import InputError
from reports.core.request import Request
from reports.inputs import Column, Reading, Rows, Table, read_table, select_like
from reports.inputs.bundled import located
from reports.inputs.distinct import distinct
from reports.models.capabilities import TOO_LARGE, CountsEvents, Predicts

DOUBTS = {  # by the code of the finding that raises them
    "unconverged": "the fit did not converge, so this may be wrong",
    "unidentified": "the MLE is one of many that fit equally well, and the others predict differently",
}


def predict(run: Run, data: Any, sheet: str | None, encoding: str | None, decimal: str | None) -> pd.DataFrame:
    """Both sides' predictions, indexed like a pandas frame that was given, and otherwise by row number in the file.

    The frame's attrs["notes"] has a sentence for each thing that was skipped or assumed in reading the file.
    """
    model = run.model
    if not isinstance(model, Predicts):
        raise InputError(
            f"{model.request.model} has nothing to predict from; predict takes a regression, classifier or mixture."
        )
    of_file = options.checked(Request, {"sheet": sheet, "encoding": encoding, "decimal": decimal})
    names = tuple(column.name for column in run.origin.needed_to_predict)
    request = Request(model.request.model, missing=model.request.missing, keep_na=model.request.keep_na, columns=names)
    table = read_table(located(data), Reading.of(replace(request, **of_file)))
    exposure = _exposure_in(table, run)
    wanted = dict.fromkeys([*run.origin.needed_to_predict, *filter(None, [exposure])])
    new, cell_notes = select_like(table, list(wanted))
    first, places = distinct(new)
    with np.errstate(all="ignore"):  # a row that overflows gets a note
        X = run.origin.matrix_to_predict(new.take(first))
        columns = model.predict(X, run)
        if exposure and isinstance(model, CountsEvents):
            columns |= model.predict_counts(X, new.values[exposure.name][first], run)
            for position in np.flatnonzero(new.values[exposure.name] < 0).tolist():
                cell_notes.setdefault(position, f"column {exposure.name!r} is negative")
    index = data.index if isinstance(data, pd.DataFrame) else pd.Index(new.lines, name="row")
    frame = pd.DataFrame({name: _without_infinities(column)[places] for name, column in columns.items()}, index=index)
    frame["note"] = _notes(run, model, new, frame.isna(), cell_notes)
    frame.attrs["notes"] = [note.message for note in new.notes]
    return frame


def _exposure_in(table: Table, run: Run) -> Column | None:
    """The run's column of exposures, if it has one and the new rows have it too."""
    if role := run.origin.role("exposure"):
        column, _ = role
        with suppress(InputError):
            table.resolve(column.name)
            return column
    return None


def _without_infinities(column: np.ndarray) -> np.ndarray:
    return np.where(np.isinf(column), np.nan, column) if column.dtype.kind == "f" else column


def _notes(run: Run, model: Predicts, new: Rows, empty: pd.DataFrame, cell_notes: dict[int, str]) -> np.ndarray:
    """For each row: what was wrong with its cells, why a side has no answer, and any doubt about the whole run."""
    cells = np.full(len(new), "", dtype=object)
    left_out = "; such a column is left out of the prediction" if model.skips_missing else ""
    cells[list(cell_notes)] = [note + left_out for note in cell_notes.values()]
    unexplained = (cells == "") | model.skips_missing
    no_plug_in, no_posterior = (
        unexplained & empty.filter(regex=f"^{side}_").to_numpy().any(axis=1) for side in ("mle", "posterior")
    )
    causes = np.where(no_posterior, TOO_LARGE, "").astype(object)
    if no_plug_in.any():
        rows = new.take(np.flatnonzero(no_plug_in))
        undefined = run.origin.why_undefined(rows)
        causes[no_plug_in] = np.where(
            undefined != "", undefined, model.why_no_plug_in(run.origin.matrix_to_predict(rows), run.mle)
        )
    doubts = [doubt for code, doubt in DOUBTS.items() if run.result.has_finding(code)]
    clauses = zip(cells, run.origin.remarks(new), causes, strict=True)
    return np.array(["; ".join(filter(None, [*own, *doubts])) for own in clauses], object)
