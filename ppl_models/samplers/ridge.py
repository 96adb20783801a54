"""Coordinates for a linear regression whose columns are collinear, as they are if there are more of them than rows.

There is then no least-squares estimate to centre on, but normal priors still give a posterior. Write β = mean + root θ,
with each θᵢ flat or standard normal. The singular value decomposition makes the likelihood of the normal ones diagonal.
Along a singular value of 0 the data say nothing, and the posterior is the prior.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ppl_models.arrays import Array

NEGLIGIBLE = 1e-12  # a singular value, as a share of the design's size


class Coordinates(NamedTuple):
    """The terms of equation (1) in `normal_blocks`, for coordinates a in which θ = to_theta @ a."""

    estimate: Array
    data_precision: Array
    prior_precision: Array
    to_theta: Array


def coordinates(A: Array, residual: Array, is_proper: Array) -> Coordinates:
    """The coordinates for the sum of squares ‖residual − Aθ‖². The flat θᵢ must have independent columns."""
    order = np.argsort(is_proper, kind="stable")  # the flat ones first
    flat = np.count_nonzero(~is_proper)
    Q, T = np.linalg.qr(A[:, order])
    rotated = residual @ Q
    U, singular_values, Vt = np.linalg.svd(T[flat:, flat:])
    is_seen = singular_values > NEGLIGIBLE * np.linalg.norm(A[:, is_proper])
    estimate = np.divide(rotated[flat:] @ U, singular_values, out=np.zeros(len(U)), where=is_seen)

    to_theta = np.zeros(T.shape)
    to_theta[order[flat:], flat:] = Vt.T
    to_theta[order[:flat]] = solve_triangular(T[:flat, :flat], np.hstack([np.eye(flat), -T[:flat, flat:] @ Vt.T]))
    return Coordinates(
        estimate=np.append(rotated[:flat], estimate),
        data_precision=np.append(np.ones(flat), np.where(is_seen, singular_values**2, 0.0)),
        prior_precision=is_proper[order].astype(float),
        to_theta=to_theta,
    )
