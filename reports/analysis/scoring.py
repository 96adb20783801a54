"""How each kind of model is scored: by its classes, its trials, its numbers, or its density alone."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mle_reference.numerics.one_thread import one_thread
from mle_reference.numerics.probabilities import normalise_logs
from ppl_models.summaries.row_blocks import by_blocks
from reports.analysis.held_out import HeldOut
from reports.analysis.measures import Sample
from reports.analysis.prediction import Predicted, has_column, predict
from reports.analysis.run import Run
from reports.analysis.scores import SIDES, Marks, Scores, compared
from reports.core.errors import InputError
from reports.core.parameters import thinned
from reports.inputs import Table, select_like
from reports.models.adapter import PREDICTIVE_DRAWS
from reports.models.capabilities import Classifies, CountsSuccesses, Predicts
from reports.models.design_capabilities import HasDesign
from reports.models.totals import is_not_count, whole_if_rounded

TINY = 1e-30  # a smaller probability may have underflowed, so its logarithm is found afresh
OUTCOMES = ("failure", "success")  # of a trial
NOT_NEW = "These are the rows that were fitted, so the scores flatter both sides and cannot choose between them."

type Scored = tuple[dict[str, Marks], Sample]


def holds_response(run: Run, table: Table) -> bool:
    """Whether the table has the columns that the response is made from. A mixture's rows are their own response."""
    return all(has_column(table, column.name) for column in run.origin.response_columns)


def score(run: Run, table: Table, predicted: Predicted | None = None) -> Scores:
    """Both sides' scores on a table, given its predictions if they are at hand. Raises InputError if it has none."""
    model = run.model
    if not holds_response(run, table):
        names = " and ".join(repr(column.name) for column in run.origin.response_columns)
        raise InputError(f"Scores need the response, so the new rows must have {names}.")
    with np.errstate(all="ignore"), one_thread():
        if isinstance(model, Predicts):
            predicted = predicted or predict(run, table)
            held = HeldOut(run, table, predicted.rows.lines, predicted.rows.values)
            marks, sample = _of_predictions(model, predicted, held)
        else:
            held = HeldOut(run, table, select_like(table, run.origin.needed_to_predict)[0].lines)
            marks, sample = _of_density(held)
        scores = compared(marks, sample, int(held.kept.sum()), model.request.level, held.notes)
    conclusion = NOT_NEW if held.are_the_fitted_rows() else " ".join([scores.conclusion, *held.caveats])
    return replace(scores, conclusion=conclusion)


def _of_predictions(model: Predicts, predicted: Predicted, held: HeldOut) -> Scored:
    if isinstance(model, Classifies):
        return _of_classes(model, predicted, held)
    if isinstance(model, CountsSuccesses):
        return _of_trials(predicted, held)
    if isinstance(model, HasDesign):
        return _of_numbers(model, predicted, held)
    return _of_components(model, predicted, held)


def _of_components(model: Predicts, predicted: Predicted, held: HeldOut) -> Scored:
    """A mixture is scored by the density that it gives each row."""
    held.leave_out(np.isnan(predicted.X).all(axis=1)[predicted.places], "no column has a value to score")
    logs = _by_side(predicted, "log_density")
    if held.run.has_finite_maximum:  # so a row with all its values, and no answer, was ruled out
        is_usable = model.skips_missing | ~np.isnan(predicted.X).any(axis=1)[predicted.places]
        logs["mle"] = np.where(np.isnan(logs["mle"]) & is_usable, -np.inf, logs["mle"])
    sides, sample = held.answered(logs)
    return {side: Marks(-logs[side][0, held.kept], {}) for side in sides}, sample


def _by_side(predicted: Predicted, *names: str) -> dict[str, np.ndarray]:
    """The named columns as an array (name, row), for each side that has them."""
    frame = predicted.frame
    sides = [side for side in SIDES if f"{side}_{names[0]}" in frame]
    return {side: np.array([frame[f"{side}_{name}"] for name in names]) for side in sides}


def _of_classes(model: Classifies, predicted: Predicted, held: HeldOut) -> Scored:
    y = held.response()
    probabilities = _by_side(predicted, *(f"p[{name}]" for name in model.classes))
    sides, sample = held.answered(probabilities)
    y, places = y[held.kept], predicted.places[held.kept]
    if np.ptp(y) == 0:
        held.notes.append(f"Every row scored is of the class {model.classes[y[0]]!r}, so there is no AUC.")
    marks = {}
    for side in sides:
        p = probabilities[side][:, held.kept]
        marks[side] = found = _marks_of_classes(p, y, model.classes, sample)
        if len(tiny := np.flatnonzero(found.losses > -np.log(TINY))):
            afresh = -_log_probabilities(model, held.run, side, predicted.X[places[tiny]])[y[tiny], range(len(tiny))]
            found.losses[tiny] = np.where(np.isnan(afresh), found.losses[tiny], afresh)
    return marks, sample


def _log_probabilities(model: Classifies, run: Run, side: str, X: np.ndarray) -> np.ndarray:
    """One side's log P(class | x), as (class, row). It is NaN where the MLE has only a limit."""
    if side == "mle":
        logs = model.class_log_likelihoods(X, run.mle)
    else:
        assert run.draws
        draws = thinned(run.draws, PREDICTIVE_DRAWS)
        width = len(model.classes) * PREDICTIVE_DRAWS
        logs = by_blocks(lambda block: model.class_log_predictive(block, draws), X, width=width)
    return logs - normalise_logs(logs)[1]


def _marks_of_classes(p: np.ndarray, y: np.ndarray, classes: tuple[str, ...], sample: Sample) -> Marks:
    """`p` holds the probabilities, as (class, entry)."""
    decisions = p.argmax(axis=0)
    counts = sample.confusion(y, decisions, len(classes))
    confusion = pd.DataFrame(counts, pd.Index(classes, name="observed"), pd.Index(classes, name="decision"))
    others = {"accuracy": sample.mean(decisions == y), "auc": sample.auc(p, y)}
    return Marks(-np.log(p[y, np.arange(len(y))]), others, confusion)


def _of_trials(predicted: Predicted, held: HeldOut) -> Scored:
    """Each trial is scored as a row of its own would be. Those of one row need not be independent."""
    successes, trials = whole_if_rounded(held.response()), held.of_role("trials")
    assert trials is not None
    counts = np.array([trials - successes, successes])
    held.leave_out(
        is_not_count(counts).any(axis=0) | (trials == 0), "the response is no count of successes in its trials"
    )
    probabilities = _by_side(predicted, "p")
    sides, of_rows = held.answered(probabilities)
    counts = counts[:, held.kept]
    y, rows = np.nonzero(counts)
    if of_rows.clusters is None:  # a row with a count of w stands for w independent rows
        sample = Sample((counts * of_rows.weights)[y, rows], rows, copies=of_rows.weights)
    else:
        sample = Sample((counts * of_rows.weights)[y, rows], of_rows.clusters[rows])
    held.notes.append("Each trial is an observation, and the standard errors allow for trials that share a row.")
    of_success = {side: probabilities[side][0, held.kept][rows] for side in sides}
    return {
        side: _marks_of_classes(np.array([1 - p, p]), y, OUTCOMES, sample) for side, p in of_success.items()
    }, sample


def _of_numbers(model: HasDesign, predicted: Predicted, held: HeldOut) -> Scored:
    data = model.held_out(predicted.X[predicted.places], held.response(), held.of_role(model.scored_role))
    held.leave_out(~model.is_possible(data), "the model could not have been fitted to its values")
    sides, sample = held.answered(_by_side(predicted, "mean"))
    if not held.kept.all():
        data = tuple(part[held.kept] for part in data)
    y, run = data[1], held.run
    marks = {}
    for side in sides:
        mean, low, high = _by_side(predicted, "mean", "low", "high")[side][:, held.kept]
        others = {"rmse": sample.root_mean_square(y - mean)}
        if model.predicts_noise:
            low, high = np.where(np.isnan(low), mean, [low, high])  # a rate of exactly 0 has no interval
            others |= {"coverage": sample.mean((low <= y) & (y <= high)), "width": sample.mean(high - low)}
        if side == "posterior" and run.draws:
            marks[side] = Marks(-model.log_predictive(run.draws, data), others)
        else:
            marks[side] = Marks(-model.plug_in_log_likelihood(run.mle, data), others)
    return marks, sample


def _of_density(held: HeldOut) -> Scored:
    """A model with nothing to predict from still gives each new row a probability or a density."""
    run, model = held.run, held.run.model
    rows = held.read(run.origin.rows.columns)
    held.require_rows()
    data = model.data_of(replace(run.origin, rows=rows.take(np.flatnonzero(held.kept))))
    logs = {}
    if run.has_finite_maximum:
        logs["mle"] = np.full(len(rows), np.nan)
        logs["mle"][held.kept] = model.log_likelihood(run.mle, data)
    if run.draws:
        logs["posterior"] = np.full(len(rows), np.nan)
        logs["posterior"][held.kept] = model.log_predictive(run.draws, data)
    sides, sample = held.answered(logs)
    return {side: Marks(-logs[side][held.kept], {}) for side in sides}, sample
