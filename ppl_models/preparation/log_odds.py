"""The scales of the default prior for coefficients on the log odds, where the data give no unit to scale to.

No fixed normal suits both weak and strong signals, so the slopes share a multivariate Student t, whose overall width
the data can move. Its scale matrix is the inverse of the predictors' covariance, as in `preparation.regression`,
widened if there are fewer than seven of them.

That alone would give an indicator of a rare event a huge scale, although a rare level's effect is no larger than a
common one's. So a column with two values has its scale bounded, and the levels of a factor get a fixed normal prior.
"""

import numpy as np
from scipy.linalg import solve_triangular

from ppl_models.arrays import Array, Named
from ppl_models.parts.custom import custom_priors
from ppl_models.preparation.compression import distinct_rows
from ppl_models.preparation.regression import coefficient_scales, column_sizes, intercept_column, require_scalable
from ppl_models.preparation.triangular import triangular_root
from ppl_models.priors import LOG_ODDS_INTERCEPT_SD, LOG_ODDS_LEVEL_SD, PriorError, Priors

JEFFREYS = "Jeffreys: √det(information)"
LEAST_TOTAL_SCALE = 2.5  # of the linear predictor, so that one or two slopes get a wider prior than many do
TWO_VALUED_SCALE = 3.0  # the most, for the step from one value to the other


def preset_scales(X: Array, weights: Array, priors: Priors, intercept_sd: float = LOG_ODDS_INTERCEPT_SD) -> Named:
    """The mean and roots of β's prior and, for Jeffreys' prior, the design."""
    if priors.preset == "default":
        return log_odds_scales(X, weights, priors, intercept_sd)
    scales = coefficient_scales(X, weights, 0.0, 2.5, priors)  # for a flat prior, only a choice of coordinates
    scales["beta_t_root"] = np.zeros((X.shape[1], 0))
    if priors.preset == "flat":
        return scales
    if priors.custom:
        raise PriorError("Jeffreys' prior for this model is one joint density, so no coefficient can have its own.")
    first, totals = distinct_rows(X, weights)
    orthogonal = np.sqrt(totals / totals.sum())[:, None] * (X[first] @ scales["beta_root"]) / 2.5
    return {**scales, "design": X[first], "orthogonal": orthogonal}


def log_odds_scales(X: Array, weights: Array, priors: Priors, intercept_sd: float) -> Named:
    """The arrays of `coefficient_scales`, with "beta_root" for the normal part and "beta_t_root" for the Student t."""
    columns = X.shape[1]
    intercept = intercept_column(X)
    slopes = np.array([j for j in range(columns) if j != intercept], dtype=int)
    own = [j for custom in custom_priors("beta", priors, slopes) for j in custom.positions]
    R = triangular_root([X], weights) / np.sqrt(weights.sum())
    require_scalable(R, slopes, priors)
    steps, factors = _indicators(X, slopes)

    levels = [j for factor in factors for j in factor if j not in own]
    root = np.zeros((columns, len(levels)))
    for factor in factors:
        kept = [j for j in factor if j not in own]
        differences = np.linalg.cholesky(np.eye(len(kept)) + 1)  # each level's effect, less the reference's
        root[np.ix_(kept, np.searchsorted(levels, kept))] = LOG_ODDS_LEVEL_SD * differences / steps[kept, None]

    joint = [j for j in slopes if j not in own and j not in levels]
    t_root = np.zeros((columns, len(joint)))
    if joint:
        anchor = [] if intercept is None else [intercept]
        centred = np.linalg.qr(R[:, anchor + joint], mode="r")[len(anchor) :, len(anchor) :]
        width = max(1.0, LEAST_TOTAL_SCALE / np.sqrt(len(joint)))
        penalised = np.linalg.qr(np.vstack([centred / width, np.diag(steps[joint] / TWO_VALUED_SCALE)]), mode="r")
        t_root[joint] = solve_triangular(penalised * np.sign(np.diag(penalised))[:, None], np.eye(len(joint)))

    carry = np.eye(columns)[:, own]
    if intercept is not None and intercept not in own:
        means = weights @ X / weights.sum()
        for matrix in (root, t_root, carry):
            matrix[intercept] = -(means @ matrix) / X[0, intercept]
        root = np.column_stack([np.eye(columns)[intercept] * intercept_sd / X[0, intercept], root])
    return {
        "beta_mean": np.zeros(columns),
        "beta_root": root,
        "beta_t_root": t_root,
        "beta_carry": carry,
        "beta_unit": 2.5 / column_sizes(R),
        "slopes": slopes,
    }


def _indicators(X: Array, slopes: Array) -> tuple[Array, list[list[int]]]:
    """The step between each column's two values (0 if it has more), and the groups of columns that code a factor.

    Those are two or more neighbouring columns, of which no row has more than one at its higher value.
    """
    steps = np.zeros(X.shape[1])
    few_values = ((X[:64] == X[:64].min(axis=0)) | (X[:64] == X[:64].max(axis=0))).all(axis=0)
    groups: list[list[int]] = []
    taken = np.zeros(len(X), dtype=bool)
    for j in slopes[few_values[slopes]].tolist():
        column = np.ascontiguousarray(X[:, j])
        is_high = column == column.max()
        if not (is_high | (column == column.min())).all():
            continue
        steps[j] = np.ptp(column)
        if groups and groups[-1][-1] == j - 1 and not (taken & is_high).any():
            groups[-1].append(j)
            taken |= is_high
        else:
            groups.append([j])
            taken = is_high
    return steps, [group for group in groups if len(group) > 1]
