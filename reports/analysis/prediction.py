"""Predictions for new rows, each with a note if something is amiss."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mle_reference.numerics.one_thread import one_thread
from reports.analysis.mean_remedy import remedy_notes, remedy_of
from reports.analysis.run import Run
from reports.core import options
from reports.core.errors import InputError
from reports.core.numbers import count
from reports.core.request import Request
from reports.inputs import Column, Reading, Rows, Table, read_table, select_like
from reports.inputs.bundled import located
from reports.inputs.distinct import distinct
from reports.models.capabilities import TOO_LARGE, CountsEvents, Predicts
from reports.models.design_capabilities import HasDesign

DOUBTS = {  # by the code of the finding that raises them
    "unconverged": "the fit did not converge, so this may be wrong",
    "unidentified": "the MLE is one of many that fit equally well, and the others predict differently",
}
NO_INTERVAL = "there is none for a probability of exactly 0 or 1, or for a coefficient of unknown variance"
SAMPLED_ROWS = 20_000
LIMITS = r"^[a-z]+_(mean|rate|p)_(low|high)"  # the columns of an interval for a mean or a probability
AFTER_NOTE = rf"{LIMITS}|^firth_|^[a-z]+_log_density"  # the columns that follow the predictions and their note


class Predicted(NamedTuple):
    frame: pd.DataFrame  # as users get it; attrs["notes"] has sentences on how it was read and predicted
    rows: Rows
    X: np.ndarray  # the distinct rows, as the model takes them
    places: np.ndarray  # each row's position in X


def read_new(run: Run, data: Any, sheet: str | None, encoding: str | None, decimal: str | None) -> Table:
    """A file or frame of new rows, with the run's own codes for missing values."""
    fitted = run.model.request
    of_file = options.checked(Request, {"sheet": sheet, "encoding": encoding, "decimal": decimal})
    names = tuple(column.name for column in run.origin.needed_to_predict)
    request = Request(fitted.model, missing=fitted.missing, keep_na=fitted.keep_na, columns=names)
    return read_table(located(data), Reading.of(replace(request, **of_file)))


def require_predictions(run: Run) -> Predicts:
    """The run's model. Raises InputError if it does not predict."""
    if not isinstance(run.model, Predicts):
        raise InputError(
            f"{run.model.request.model} has nothing to predict from; predict takes a regression, classifier or mixture."
        )
    return run.model


def predict(run: Run, table: Table, index: pd.Index | None = None) -> Predicted:
    """Both sides' predictions, under this index or else the rows' numbers in the file."""
    model = require_predictions(run)
    exposure = _exposure_in(table, run)
    wanted = dict.fromkeys([*run.origin.needed_to_predict, *filter(None, [exposure])])
    new, cell_notes = select_like(table, list(wanted))
    first, places = _distinct(new)
    order = slice(None) if len(first) == len(new) else places
    remedy = remedy_of(run)
    with np.errstate(all="ignore"), one_thread():  # a row that overflows gets a note
        X = run.origin.matrix_to_predict(new if len(first) == len(new) else new.take(first))
        if exposure and isinstance(model, CountsEvents):
            columns = model.predict_counts(X, new.values[exposure.name][first], run, remedy)
            for position in np.flatnonzero(new.values[exposure.name] < 0).tolist():
                cell_notes.setdefault(position, f"column {exposure.name!r} is negative")
        else:
            columns = model.predict(X, run, remedy)
        notes = [*model.prediction_notes(run), *remedy_notes(run, remedy, len(X))]
    frame = pd.DataFrame(
        {name: _without_infinities(column)[order] for name, column in columns.items()},
        index=pd.Index(new.lines, name="row") if index is None else index,
        copy=False,
    )
    empty = frame.isna()
    empty_limits = empty.filter(regex=LIMITS)
    frame["note"] = _notes(run, model, new, empty.drop(columns=empty_limits.columns), cell_notes)
    frame = frame[sorted(frame, key=lambda name: bool(re.match(AFTER_NOTE, name)))]
    if lacking := int((empty_limits.any(axis=1) & (frame["note"] == "")).sum()):
        notes.append(f"Some interval is empty in {count(lacking, 'row')}: {NO_INTERVAL}.")
    frame.attrs["notes"] = [*(note.message for note in new.notes), *notes]
    return Predicted(frame, new, X, places)


def _distinct(new: Rows) -> tuple[np.ndarray, np.ndarray]:
    """As `distinct`, but every row counts as distinct if none repeats in a sample of a long table."""
    if len(new) > 5 * SAMPLED_ROWS:
        sample = np.random.default_rng(0).choice(len(new), SAMPLED_ROWS, replace=False)
        if len(distinct(new.take(sample))[0]) == SAMPLED_ROWS:
            return np.arange(len(new)), np.arange(len(new))
    return distinct(new)


def has_column(table: Table, name: str) -> bool:
    with suppress(InputError):
        table.resolve(name)
        return True
    return False


def _exposure_in(table: Table, run: Run) -> Column | None:
    """The run's column of exposures, if it has one and the new rows have it too."""
    role = run.origin.role("exposure")
    return role[0] if role and has_column(table, role[0].name) else None


def _without_infinities(column: np.ndarray) -> np.ndarray:
    return np.where(np.isinf(column), np.nan, column) if column.dtype.kind == "f" else column


def _notes(run: Run, model: Predicts, new: Rows, empty: pd.DataFrame, cell_notes: dict[int, str]) -> np.ndarray:
    """For each row: what was wrong with its cells, why a side has no answer, and any doubt about the whole run."""
    left_out = "; such a column is left out of the prediction" if model.skips_missing else ""
    cells = {position: note + left_out for position, note in cell_notes.items()}
    unexplained = np.ones(len(new), bool)
    unexplained[list(cells)] = model.skips_missing
    causes = _causes(run, model, new, empty, unexplained)
    remarks = run.origin.remarks(new)
    doubts = [doubt for code, doubt in DOUBTS.items() if run.result.has_finding(code)]
    if isinstance(model, HasDesign) and model.is_unidentified:  # then there is no MLE to doubt
        doubts = [doubt for doubt in doubts if doubt != DOUBTS["unidentified"]]
    notes = np.full(len(new), "; ".join(doubts), dtype=object)
    for i in {*cells, *np.flatnonzero(causes.astype(bool) | remarks.astype(bool)).tolist()}:
        notes[i] = "; ".join(filter(None, [cells.get(i), remarks[i], causes[i], *doubts]))
    return notes


@np.errstate(all="ignore")
def _causes(run: Run, model: Predicts, new: Rows, empty: pd.DataFrame, unexplained: np.ndarray) -> np.ndarray:
    """For each row whose cells do not explain it, why some of its predictions are `empty`; for any other, ""."""
    no_plug_in, no_posterior = (
        unexplained & empty.filter(regex=f"^{side}_").to_numpy().any(axis=1) for side in ("mle", "posterior")
    )
    causes = np.full(len(new), "", dtype=object)
    causes[no_posterior] = TOO_LARGE
    if no_plug_in.any():
        rows = new.take(np.flatnonzero(no_plug_in))
        undefined = run.origin.why_undefined(rows)
        causes[no_plug_in] = np.where(
            undefined != "", undefined, model.why_no_plug_in(run.origin.matrix_to_predict(rows), run.mle)
        )
    return causes
