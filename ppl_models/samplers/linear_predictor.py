"""A quick, rough gradient for a large regression with a canonical link, to steer Hamiltonian Monte Carlo.

The likelihood's gradient is Xᵀ w (y − mean(X β)). Here the indicator columns of X are kept sparse, and the sums are
in single precision. Each path's end is still accepted or rejected on the model's own density, so this cannot bias it.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ppl_models.arrays import Array
from ppl_models.engine.hamiltonian import COSTLY, Gradient
from ppl_models.preparation.triangular import sparse_columns
from ppl_models.problem import Problem

ROWS_AT_ONCE = 8192


def rough_gradient(
    problem: Problem, centre: Array, mean: Callable[[Array], Array], sizes: Array | None = None
) -> Gradient | None:
    """The gradient of the log density, for points near `centre`. `mean` is the inverse link.

    If y counts events in an exposure, or successes in some trials, those are the `sizes`.
    None if the rows are too few to gain by it, or if `beta` is not linear in the unconstrained point.
    """
    density = problem.density
    if density.cost <= COSTLY or density.has_transforms:
        return None
    X, y, weights = (problem.rows[name] for name in ("X", "y", "weights"))
    if sizes is not None:
        y, weights = y / sizes, weights * sizes
    at_origin, *at_axes = density.parameters(np.vstack([np.zeros(density.size), np.eye(density.size)]))["beta"]
    to_beta = np.array(at_axes) - at_origin

    # Single precision needs well-conditioned columns, and small changes in the linear predictor.
    is_sparse = sparse_columns(X)
    Q, R = np.linalg.qr(X[:, ~is_sparse])
    to_dense, to_sparse = to_beta[:, ~is_sparse] @ R.T, to_beta[:, is_sparse]
    S = sparse.csr_array(X[:, is_sparse], dtype=np.float32)
    columns = np.column_stack([X @ (at_origin + centre @ to_beta), y, weights]).astype(np.float32)
    blocks = [
        (Q[rows].astype(np.float32), S[rows], *np.hsplit(columns[rows], 3))
        for first in range(0, len(X), ROWS_AT_ONCE)
        for rows in [slice(first, first + ROWS_AT_ONCE)]
    ]
    prior = density.without_rows()

    def gradient(points: Array) -> Array:
        of_dense = np.ascontiguousarray(((points - centre) @ to_dense).T, dtype=np.float32)
        of_sparse = np.ascontiguousarray(((points - centre) @ to_sparse).T, dtype=np.float32)
        dense_score, sparse_score = np.zeros(of_dense.shape), np.zeros(of_sparse.shape)
        for dense, indicators, at_centre, outcome, weight in blocks:
            residuals = weight * (outcome - mean(at_centre + dense @ of_dense + indicators @ of_sparse))
            dense_score += dense.T @ residuals
            sparse_score += indicators.T @ residuals
        return prior.gradients(points)[1] + (to_dense @ dense_score + to_sparse @ sparse_score).T

    return gradient
