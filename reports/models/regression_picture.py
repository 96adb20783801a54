"""A regression's picture: its mean along the strongest predictors, with the others held at typical values."""

import numpy as np

from reports.core.parameters import Values
from reports.core.wording import listed
from reports.figures import curves
from reports.figures.sheet import Sheet
from reports.inputs import Column
from reports.models.capabilities import HasDesign
from reports.models.fits import Fits
from reports.models.origin import Origin
from reports.models.slices import Slices

MOST_PANELS = 2
EVERY_ROW = Column("", ("all rows",))  # stands in for the predictor of a formula that has none


def draw(sheet: Sheet, model: HasDesign, fits: Fits, origin: Origin, mean_name: str) -> None:
    positions = sheet.sample(min(max(len(origin.predictors), 1), MOST_PANELS))
    slices = Slices(origin, origin.rows.take(positions))
    X, y = (part[positions] for part in model.data[:2])
    values = _finite_estimates(model, fits)
    binary = model.response_kind == "binary"
    columns = _strongest(model, slices, values)
    panels = []
    for column in columns:
        x = slices.rows.values.get(column.name, np.zeros(len(y), int))
        heights = y if binary else y + model.linear_predictor(slices.along((column, x)) - X, values)
        grid = curves.grid_for(x, column.levels)
        mle, posterior = _bands(sheet, model, fits, slices.along((column, grid)))
        panels.append(curves.Curve(column.name, column.levels, x, heights, grid, mle, posterior))
    sheet.sentences += _caption(sheet, slices, columns, mean_name, binary, fits.result.frequentist.exists)
    curves.draw(sheet, panels, mean_name, binary)


def _finite_estimates(model: HasDesign, fits: Fits) -> Values:
    """Each parameter's MLE or, where it has none, the first of the other estimates that it has."""
    candidates = ((row.mle, row.firth, row.mean) for row in fits.result.parameters)
    flat = np.array([next((value for value in some if value is not None), np.nan) for some in candidates])
    return model.layout.unflatten(flat)


def _strongest(model: HasDesign, slices: Slices, values: Values) -> list[Column]:
    """The predictors that move the linear predictor most over their own values, in the formula's order."""
    columns = slices.origin.predictors
    if len(columns) <= MOST_PANELS:
        return columns or [EVERY_ROW]
    effects = model.linear_predictor(slices.over_quantiles(20), values).reshape(len(columns), -1).std(axis=1)
    return [columns[j] for j in sorted(np.argsort(-effects, kind="stable")[:MOST_PANELS])]


def _bands(sheet: Sheet, model: HasDesign, fits: Fits, X: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Each side's (mean, low, high) at the rows of X, with NaN where the formula has no value."""
    known = ~np.isnan(X).any(axis=1)
    mle = np.full((3, len(X)), np.nan)
    mle[:, known] = model.mean_interval(X[known], fits)
    if not sheet.draws:
        return mle, None
    means = model.mean(X, sheet.draws)
    return mle, np.array([means.mean(axis=0), *sheet.tails(means)])


def _caption(
    sheet: Sheet, slices: Slices, columns: list[Column], mean_name: str, binary: bool, mle_exists: bool
) -> list[str]:
    predictors = slices.origin.predictors
    first = mean_name if binary else f"The mean of {mean_name}"
    if predictors:
        first += f" against {' and '.join(column.name for column in columns)}"
    kinds = []
    if mle_exists:
        kinds.append("confidence (Wald)" if binary else "confidence")
    if sheet.draws:
        kinds.append("credible")
    if kinds:
        first += f", with {sheet.percent} {' and '.join(kinds)} intervals"
    sentences = [f"{first}."]
    several = len(predictors) > 1
    if several:
        held = listed([slices.held(column) for column in predictors], 6)
        sentences.append(f"In each panel the other predictors are held at typical values ({held}).")
    if binary:
        whatever = ", whatever their other predictors" if several else ""
        sentences.append(f"Points above 1 are rows with the event and points below 0 the rest{whatever}.")
    elif several:
        sentences.append("Points are partial residuals: each row is moved to those values along the fitted model.")
    if not mle_exists:
        sentences.append("The likelihood has no maximum, so its fit is a limit, drawn only where that is unique.")
    return sentences
