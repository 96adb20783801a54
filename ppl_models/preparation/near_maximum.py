"""A start for a regression's mode search, close to the maximum of its likelihood."""

import numpy as np
from scipy.linalg import solve_triangular

from ppl_models.arrays import Array
from ppl_models.preparation.requirements import has_independent_columns
from ppl_models.preparation.triangular import triangular_root
from ppl_models.summaries.families import Family

RIDGE = 0.05
LONGEST_STEP = 2.0  # along a column of mean square 1


def near_maximum(family: Family, X: Array, *responses: Array, weights: Array, start: Array) -> Array:
    """β near the likelihood's maximum, by Newton's method. A slight ridge towards `start` keeps it finite.

    `start` has shape (p,), or (K, p) for K linear predictors in each row. The result is flat. It is `start`
    itself if the columns are collinear, since the data then point to no one place.
    """
    R = triangular_root([X], weights) / np.sqrt(weights.sum())
    if not has_independent_columns(R):
        return start.ravel()
    Z = solve_triangular(R, X.T, trans="T").T
    origin = np.atleast_2d(start) @ R.T
    theta = origin.copy()
    for _ in range(30):
        terms = family((theta @ Z.T)[None], *responses)
        by_row = terms.information.reshape(len(theta), len(theta), len(Z))
        information = np.block([[(Z.T * (weights * v)) @ Z for v in row] for row in by_row])
        score = ((terms.score[0] * weights) @ Z - RIDGE * (theta - origin)).ravel()
        step = np.linalg.lstsq(information + RIDGE * np.eye(theta.size), score)[0]
        theta += step.reshape(theta.shape) / max(1.0, np.abs(step).max() / LONGEST_STEP)
        if step @ score < 0.01:
            break
    return solve_triangular(R, theta.T).T.ravel()
