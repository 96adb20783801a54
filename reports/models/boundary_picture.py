"""A regression's decision boundary in the plane of two predictors, with the others held at typical values."""

import numpy as np
from matplotlib.axes import Axes

from reports.core.parameters import Values, thinned
from reports.core.wording import listed
from reports.figures import boundaries
from reports.figures.labels import label
from reports.figures.sheet import MLE, POSTERIOR, Sheet, varied
from reports.inputs import Column
from reports.models.design_capabilities import HasDesign
from reports.models.fits import Fits
from reports.models.slices import Slices

HEIGHT = 2.9  # inches
AVERAGED_DRAWS = 100
SINGLE_DRAWS = 10
EQUALLY_GOOD = 6


def draw(sheet: Sheet, model: HasDesign, fits: Fits, slices: Slices, pair: list[Column], y: np.ndarray) -> list[str]:
    """Draw the rows of `slices`, whose classes are `y`, and both fits' boundaries. Return the caption's sentences."""
    (axes,) = sheet.panels(1, HEIGHT)
    first, second = pair
    classes = [f"{model.names[-1]} = {name}" if name.isdigit() else name for name in model.decides_between]
    boundaries.points(sheet, axes, slices.rows.matrix([first.name, second.name]), classes, y)
    axes.set(xlabel=label(first.name, 48), ylabel=label(second.name, 32), xlim=axes.get_xlim(), ylim=axes.get_ylim())
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    at = boundaries.grid(axes)
    X = slices.together({first.name: at[:, 0], second.name: at[:, 1]})
    with_mle = _maximum_likelihood(sheet, axes, model, fits, at, X)
    with_posterior = _posterior(sheet.draws, axes, model, at, X) if sheet.draws else []
    rule = "the fitted value is ½" if model.response_kind == "continuous" else "the likeliest class changes"
    where = f"in the plane of {first.name} and {second.name}"
    sentences = [f"The decision boundary, {where}, is where {rule}.", *with_mle, *with_posterior]
    if others := [slices.held(column) for column in slices.origin.predictors if column not in pair]:
        sentences.append(
            f"The other predictors are held at typical values ({listed(others, 6)}). A row with other values has "
            "another boundary, so its point may only seem to be on the wrong side."
        )
    return sentences


def _maximum_likelihood(
    sheet: Sheet, axes: Axes, model: HasDesign, fits: Fits, at: np.ndarray, X: np.ndarray
) -> list[str]:
    """Draw the MLE's boundary or, under separation, several that are equally good. Return what to say of them."""
    if model.is_unidentified:
        return []
    exists = fits.result.frequentist.exists
    stack = sheet.mle if exists else model.equally_good_fits(EQUALLY_GOOD)
    if not stack:
        return []
    scores = model.decision_scores(X, stack)
    style = MLE if exists else varied(MLE, linewidth=1.1)
    sheet.has_mle(scores)
    if not exists:
        sheet.mle_name = "equally good fits (no MLE)"
    in_view = [boundaries.draw(axes, at, one, style) for one in scores]
    if not any(in_view):
        return ["Maximum likelihood's boundary is out of view: it gives the same class everywhere here."]
    if exists:
        return []
    return [
        f"Under separation, many boundaries fit the rows equally well. The dashed lines are {EQUALLY_GOOD} of them, "
        "and they coincide wherever the data do fix the boundary."
    ]


def _posterior(draws: Values, axes: Axes, model: HasDesign, at: np.ndarray, X: np.ndarray) -> list[str]:
    """Draw the boundary of the posterior predictive probabilities, and those of some single draws."""
    faint = varied(POSTERIOR, linewidth=0.6, alpha=0.4)
    for scores in model.decision_scores(X, thinned(draws, SINGLE_DRAWS)):
        boundaries.draw(axes, at, scores, faint)
    means = model.mean(X, thinned(draws, AVERAGED_DRAWS)).mean(axis=0)
    probabilities = means.T if means.ndim == 2 else np.array([1 - means, means])
    if not boundaries.draw(axes, at, probabilities, POSTERIOR):
        return ["The posterior's boundary is out of view. Any faint lines are single draws."]
    return ["The bold solid line averages over the posterior, and the faint ones are single draws."]
