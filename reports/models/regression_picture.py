"""A regression's picture: its mean along the strongest predictors, with the others held at typical values."""

import numpy as np
from scipy.special import expit, logit

from reports.core.parameters import Values
from reports.core.wording import listed
from reports.figures import curves
from reports.figures.sheet import Sheet
from reports.inputs import Column
from reports.models.capabilities import Classifies, HasDesign, ResponseKind
from reports.models.fits import Fits
from reports.models.origin import Origin
from reports.models.slices import Slices

MOST_PANELS = 2
MOST_CLASSES = 5
CLASS_GRID = 40  # points on a curve, which is smaller than the others
CLASS_HEIGHT = 2.1  # inches
EVERY_ROW = Column("", ("all rows",))  # stands in for the predictor of a formula that has none


def draw(sheet: Sheet, model: HasDesign, fits: Fits, origin: Origin, mean_name: str) -> None:
    """A row of panels or, for a model of several classes, a row for each."""
    kind = model.response_kind
    classes = _classes_to_draw(sheet, model)
    positions = sheet.sample(min(max(len(origin.predictors), 1), MOST_PANELS) * max(len(classes), 1))
    slices = Slices(origin, origin.rows.take(positions))
    X, *responses = (part[positions] for part in model.data)
    values = _finite_estimates(model, fits)
    columns = _strongest(model, slices, values)
    panels = []
    for column in columns:
        x = slices.rows.values.get(column.name, np.zeros(len(X), int))
        heights = _heights(kind, responses, model.linear_predictor(slices.along((column, x)) - X, values))
        grid = curves.grid_for(x, column.levels, CLASS_GRID if classes else curves.GRID)
        mle, posterior = _bands(sheet, model, fits, slices.along((column, grid)))
        panels.append(curves.Curve(column.name, column.levels, x, heights, grid, mle, posterior))
    sheet.sentences[:0] = _caption(sheet, slices, columns, mean_name, kind, fits.result.frequentist.exists)
    if not classes:
        curves.draw(sheet, panels, mean_name, binary=kind == "binary")
    for k, name in classes.items():
        curves.draw(sheet, [_of_class(panel, k) for panel in panels], f"P({name})", binary=True, height=CLASS_HEIGHT)


def _classes_to_draw(sheet: Sheet, model: HasDesign) -> dict[int, str]:
    """The commonest classes by their number, if each has a mean of its own."""
    if not (model.response_kind == "classes" and isinstance(model, Classifies)):
        return {}
    if len(model.classes) > MOST_CLASSES:
        sheet.sentences.append(f"Only the {MOST_CLASSES} commonest of the {len(model.classes)} classes are drawn.")
    commonest = np.argsort(-model.class_sizes, kind="stable")[:MOST_CLASSES]
    return {k: model.classes[k] for k in sorted(commonest)}


def _of_class(curve: curves.Curve, k: int) -> curves.Curve:
    posterior = None if curve.posterior is None else curve.posterior[..., k]
    return curve._replace(y=(curve.y == k).astype(int), mle=curve.mle[..., k], posterior=posterior)


def _heights(kind: ResponseKind, responses: list[np.ndarray], shift: np.ndarray) -> np.ndarray:
    """Where each row is drawn, once its linear predictor has been moved by `shift`. A class stays as it is."""
    y = responses[0]
    if kind == "continuous":
        return y + shift
    if kind == "rate":
        return y / responses[1] * np.exp(shift)
    if kind == "proportion":
        return expit(logit(y / responses[1]) + shift)
    return y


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
    along_each = model.linear_predictor(slices.over_quantiles(20), values).reshape(-1, len(columns), 20)
    effects = along_each.std(axis=2).max(axis=0)  # of any class
    return [columns[j] for j in sorted(np.argsort(-effects, kind="stable")[:MOST_PANELS])]


def _bands(sheet: Sheet, model: HasDesign, fits: Fits, X: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Each side's (mean, low, high) at the rows of X, with NaN where the formula has no value."""
    known = ~np.isnan(X).any(axis=1)
    interval = model.mean_interval(X[known], fits)
    mle = np.full((3, len(X), *interval.shape[2:]), np.nan)
    mle[:, known] = np.where(np.isinf(interval), np.nan, interval)
    if not sheet.draws:
        return mle, None
    means = model.mean(X, sheet.draws)
    return mle, np.array([means.mean(axis=0), *sheet.tails(means)])


def _caption(
    sheet: Sheet, slices: Slices, columns: list[Column], mean_name: str, kind: ResponseKind, mle_exists: bool
) -> list[str]:
    predictors = slices.origin.predictors
    first = {"binary": mean_name, "classes": f"The probability of each {mean_name}"}.get(
        kind, f"The mean of {mean_name}"
    )
    if predictors:
        first += f" against {' and '.join(column.name for column in columns)}"
    intervals = []
    if mle_exists or kind == "rate":
        intervals.append("confidence" if kind == "continuous" else "confidence (Wald)")
    if sheet.draws:
        intervals.append("credible")
    if intervals:
        first += f", with {sheet.percent} {' and '.join(intervals)} intervals"
    sentences = [f"{first}."]
    several = len(predictors) > 1
    if several:
        held = listed([slices.held(column) for column in predictors], 6)
        sentences.append(f"In each panel the other predictors are held at typical values ({held}).")
    sentences += _about_points(kind, several)
    if not mle_exists:
        sentences.append("The likelihood has no maximum, so its fit is a limit, drawn only where that is unique.")
    return sentences


def _about_points(kind: ResponseKind, several_predictors: bool) -> list[str]:
    if kind in ("binary", "classes"):
        which = "with the event" if kind == "binary" else "of that class"
        whatever = ", whatever their other predictors" if several_predictors else ""
        return [f"Points above 1 are rows {which} and points below 0 the rest{whatever}."]
    if several_predictors:
        what = "partial residuals" if kind == "continuous" else f"observed {kind}s"
        return [f"Points are {what}: each row is moved to those values along the fitted model."]
    return [] if kind == "continuous" else [f"Points are each row's observed {kind}."]
