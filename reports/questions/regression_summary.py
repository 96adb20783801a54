"""What a regression's report says without being asked: its terms, how much it explains, and the size of each group."""

import numpy as np

from mle_reference.hypotheses.explained import r_squared
from mle_reference.numerics.arrays import row_weights
from reports.core.answer_records import RegressionSummary
from reports.core.json_numbers import finite
from reports.inputs import Design
from reports.models.design_capabilities import HasDesign
from reports.models.formula_origins import FormulaOrigin
from reports.questions.of_terms import TermTests
from reports.questions.sides import Sides


def summary_of(sides: Sides) -> RegressionSummary | None:
    """None unless the run is of a formula with a predictor, and the rows decide its coefficients."""
    run, model, origin = sides.run, sides.run.model, sides.run.origin
    if not (isinstance(model, HasDesign) and isinstance(origin, FormulaOrigin) and origin.predictors):
        return None
    if sides.is_unidentified:
        return None
    terms, groups = TermTests(sides, quick=True).rows(), _group_sizes(origin)
    if model.link != "identity":
        deviance, null_deviance = map(finite, model.deviances(run.result.frequentist.log_likelihood or 0.0))
        return RegressionSummary(terms, groups, deviance=deviance, null_deviance=null_deviance)
    X, y, *_ = model.data
    weights = row_weights(model.weights, len(y))
    plain, adjusted = r_squared(y, model.mean(X, run.mle), weights, X.shape[1], _fits_a_constant(origin.design))
    return RegressionSummary(terms, groups, finite(plain), finite(adjusted) if model.dependent_groups is None else None)


def _fits_a_constant(design: Design) -> bool:
    """Whether the formula has an intercept, or a term of categories alone, which then stands in for one."""
    return any(all(part.is_level for part in parts) for parts in design.products)


def _group_sizes(origin: FormulaOrigin) -> dict[str, dict[str, int]]:
    """The observations at each level of each predictor that is a category, or holds only 0 and 1."""
    sizes = {}
    for column in origin.predictors:
        values = origin.rows.values[column.name]
        if column.levels or all(((part == 0) | (part == 1)).all() for part in (values[:100], values)):
            levels = column.levels or ("0", "1")
            counts = np.bincount(values.astype(np.int64), origin.rows.weights, len(levels))
            sizes[column.name] = {level: round(count) for level, count in zip(levels, counts.tolist(), strict=True)}
    return sizes
