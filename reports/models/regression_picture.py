"""A regression's picture: its mean along one or two predictors, with the others held at typical values."""

import numpy as np
from scipy.special import expit, logit

from reports.core.choosing import largest
from reports.core.parameters import Values
from reports.core.wording import listed
from reports.figures import boundaries, curves
from reports.figures.sheet import Sheet
from reports.inputs import Column
from reports.models import boundary_picture
from reports.models.capabilities import Classifies
from reports.models.design_capabilities import HasDesign, ResponseKind
from reports.models.fits import Fits
from reports.models.origin import Origin
from reports.models.slices import Slices

MOST_PANELS = 2
MOST_CLASSES = 5
CLASS_GRID = 40  # points on a curve, which is smaller than the others
HEIGHT = 2.8  # inches
LOWER_HEIGHT = 1.6  # under another picture
CLASS_HEIGHT = 1.6
EVERY_ROW = Column("", ("all rows",))  # stands in for the predictor of a formula that has none


def draw(sheet: Sheet, model: HasDesign, fits: Fits, origin: Origin, mean_name: str) -> None:
    """The decision boundary, if there is one to draw, and then the mean along each predictor that is pictured."""
    if not fits.result.frequentist.exists:
        sheet.mle_name = "limiting fit (no MLE)"
    classes = len(model.decides_between) if model.response_kind == "classes" else 1
    positions = sheet.sample(min(max(len(origin.predictors), 1), MOST_PANELS) * min(classes, MOST_CLASSES))
    slices = Slices(origin, origin.rows.take(positions))
    values = _finite_estimates(model, fits)
    chosen = model.pictured(origin)
    ranked = chosen or _strongest_first(model, slices, values)
    numbers = [column for column in ranked if not _as_drawn(column, origin).levels]
    if len(numbers) >= 2 and 2 <= len(model.decides_between) <= boundaries.MOST_BOUNDED:
        rows = sheet.sample()
        pair = chosen or [column for column in origin.predictors if column in numbers[:2]]
        of_rows = Slices(origin, origin.rows.take(rows), slices.typical)
        sheet.sentences += boundary_picture.draw(sheet, model, fits, of_rows, pair, model.data[1][rows])
        if classes > 1 and set(ranked[:MOST_PANELS]) == set(pair):
            return  # a curve for each class and predictor would repeat it at length
    columns = chosen or [column for column in origin.predictors if column in ranked[:MOST_PANELS]]
    drawn = [_as_drawn(column, origin) for column in columns] or [EVERY_ROW]
    _draw_means(sheet, model, fits, slices, positions, drawn, mean_name)
    if len(ranked) > MOST_PANELS:
        sheet.sentences.append("These are the predictors with the largest effects; --picture chooses others.")


def _draw_means(
    sheet: Sheet, model: HasDesign, fits: Fits, slices: Slices, positions: np.ndarray, columns: list[Column], name: str
) -> None:
    """A row of panels or, for a model of several classes, a row for each. `name` is that of the mean."""
    kind = model.response_kind
    is_below = bool(sheet.sentences)
    sheet.sentences += _caption(sheet, slices, columns, name, kind, fits.result.frequentist.exists, is_below)
    if not fits.result.frequentist.exists and not model.is_unidentified:
        sheet.sentences.append(
            "The likelihood has no maximum. Its fit is drawn only where it settles on one value as the "
            "coefficients grow."
        )
    classes = _classes_to_draw(sheet, model)
    X, *responses = (part[positions] for part in model.data)
    values = _finite_estimates(model, fits)
    panels = []
    for column in columns:
        x = slices.rows.values.get(column.name, np.zeros(len(X)))
        x = x.astype(int) if column.levels else x
        heights = _heights(kind, responses, model.linear_predictor(slices.along((column, x)) - X, values))
        grid = curves.grid_for(x, column.levels, CLASS_GRID if classes else curves.GRID)
        along = slices.along((column, grid))
        mle, posterior = _bands(sheet, model, fits, along)
        robust = _robust_band(sheet, model, along, mle[0])
        panels.append(curves.Curve(column.name, column.levels, x, heights, grid, mle, posterior, robust))
    if not classes:
        curves.draw(sheet, panels, name, binary=kind == "binary", height=LOWER_HEIGHT if is_below else HEIGHT)
    for k, of_class in classes.items():
        own = [_of_class(panel, k) for panel in panels]
        curves.draw(sheet, own, f"P({of_class})", binary=True, height=CLASS_HEIGHT)


def _as_drawn(column: Column, origin: Origin) -> Column:
    """The predictor, as a category if it holds only 0 and 1."""
    x = origin.rows.values[column.name]
    if column.levels or x[0] not in (0, 1) or not ((x == 0) | (x == 1)).all():
        return column
    return Column(column.name, ("0", "1"))


def _classes_to_draw(sheet: Sheet, model: HasDesign) -> dict[int, str]:
    """The commonest classes by their number, if each has a mean of its own."""
    if not (model.response_kind == "classes" and isinstance(model, Classifies)):
        return {}
    if len(model.classes) > MOST_CLASSES:
        sheet.sentences.append(f"Only the {MOST_CLASSES} commonest of the {len(model.classes)} classes are drawn.")
    return {k: model.classes[k] for k in largest(model.class_sizes, MOST_CLASSES)}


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


def _strongest_first(model: HasDesign, slices: Slices, values: Values) -> list[Column]:
    """The predictors, in order of how much they move the linear predictor over their own values."""
    columns = slices.origin.predictors
    if len(columns) <= MOST_PANELS:
        return columns
    along_each = model.linear_predictor(slices.over_quantiles(20), values).reshape(-1, len(columns), 20)
    effects = along_each.std(axis=2).max(axis=0)  # of any class
    return [columns[j] for j in np.argsort(-effects, kind="stable")]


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


def _robust_band(sheet: Sheet, model: HasDesign, X: np.ndarray, mean: np.ndarray) -> np.ndarray | None:
    """The MLE's `mean` at the rows of X and its robust limits, as (3, row); None if they are not to be drawn."""
    if sheet.robust is None:
        return None
    known = ~np.isnan(X).any(axis=1)
    limits = np.full((2, len(X)), np.nan)
    limits[:, known] = sheet.robust.student_limits(X[known], sheet.level)
    if model.link == "logit":
        limits = expit(limits)
    elif model.link == "log":
        with np.errstate(over="ignore"):
            limits = np.exp(limits)
    return np.vstack([mean, np.where(np.isinf(limits), np.nan, limits)])


def _caption(
    sheet: Sheet,
    slices: Slices,
    columns: list[Column],
    mean_name: str,
    kind: ResponseKind,
    mle_exists: bool,
    is_below: bool,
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
    sentences = [f"Below: {first}." if is_below else f"{first}."]
    if sheet.robust is not None:
        sentences.append("The robust intervals, in black, do not rely on the model's variance.")
    several = len(predictors) > 1
    if several:
        held = listed([slices.held(column) for column in predictors], 6)
        sentences.append(f"In each panel the other predictors are held at typical values ({held}).")
    sentences += _about_points(kind, several)
    return sentences


def _about_points(kind: ResponseKind, several_predictors: bool) -> list[str]:
    if kind in ("binary", "classes"):
        which = "with the event" if kind == "binary" else "of that class"
        whatever = ", whatever their other predictors" if several_predictors else ""
        return [f"The points drawn above 1 are the rows {which}, and those below 0 are the rest{whatever}."]
    if several_predictors:
        what = "partial residuals" if kind == "continuous" else f"adjusted {kind}s"
        return [f"The points are {what}, not raw data: the fitted model adjusts each row to those typical values."]
    return [] if kind == "continuous" else [f"Points are each row's observed {kind}."]
