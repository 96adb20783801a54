"""Firth's (1993) penalised logistic likelihood, ℓ*(θ) = ℓ(θ) + ½ log det H(θ), with H the information.

Its maximum is always finite, and is free of the MLE's bias of order 1/n. With v = w p(1-p) and the leverage
h = v zᵀH⁻¹z of each row, the score is Σ (w(y - p) + h(½ - p)) z: that of the data with h/2 more of each outcome.
"""

from itertools import islice
from operator import itemgetter

import numpy as np
from scipy.special import expit

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Matrix, Vector
from mle_reference.numerics.blocks import design_blocks
from mle_reference.numerics.errors import NoEstimate
from mle_reference.optimize import optimizers, quasi_newton
from mle_reference.regression.logit_loss import Point, Rows, expand, row_terms, value_and_score, variances
from mle_reference.uncertainty.profile_likelihood import Surface

# The penalty is not concave, and with few rows a profile can have several maxima. The budget is on restarts × n p².
MOST_RESTARTS = 12
RESTART_BUDGET = 50_000


def leverages(rows: Rows, point: Point) -> Vector:
    h = variances(rows, point.theta)
    for block in design_blocks(*rows.Z.shape):
        scaled = rows.Z[block] @ point.spread
        h[block] *= np.einsum("ij,ij->i", scaled, scaled)
    return h


def penalised(rows: Rows, theta: Vector) -> tuple[float, Vector]:
    """ℓ* and its score; NaN where H is singular in floating point."""
    with np.errstate(all="ignore"):
        point = expand(rows, theta)
        extra = leverages(rows, point) * (0.5 - expit(rows.Z @ theta))
        return point.value - np.log(point.spread.diagonal()).sum(), point.score + extra @ rows.Z


def estimate(rows: Rows) -> tuple[Vector, float]:
    """The maximum of ℓ* and its height.

    A far row adds much to det H while its probability is middling, which can give ℓ* a second maximum where that
    column has no effect. So the search also starts from a fit without such rows.
    """
    near, usual = _close_to_the_top(rows), design.outlier_weights(rows.Z) == 1
    maxima = [_maximum_near(rows, near)]
    if usual.any() and leverages(Rows(*(part[~usual] for part in rows)), near).sum() > 0.01:
        with np.errstate(all="ignore"):  # the other rows may be collinear, or their fit absurd for the far ones
            maxima.append(_maximum_near(rows, _close_to_the_top(Rows(*(part[usual] for part in rows)))))
    finite = [found for found in maxima if np.isfinite(found[1])]
    if not finite:
        raise NoEstimate("X is too ill-conditioned for Firth's estimate")
    return max(finite, key=itemgetter(1))


def _close_to_the_top(rows: Rows) -> Point:
    """Newton's method on ℓ, until the next step is under a standard error. That happens even under separation."""
    for point in islice(optimizers.newton(rows, optimizers.newton_start(rows)), 30):
        if point.decrement < 1:
            break
    return point


def _maximum_near(rows: Rows, near: Point) -> tuple[Vector, float]:
    def objective(u: Vector) -> tuple[float, Vector]:
        value, score = penalised(rows, near.theta + near.spread @ u)
        return value, score @ near.spread

    u, height = quasi_newton.maximise(objective, np.zeros_like(near.theta), 1e-8)
    return near.theta + near.spread @ u, height


def surface(rows: Rows) -> Surface:
    """ℓ* for profiling. Its stand-in holds the leverages fixed, which makes it an ordinary likelihood."""
    peak, height = estimate(rows)
    half = leverages(rows, expand(rows, peak)) / 2
    padded = Rows(rows.Z, rows.sign, rows.w + 2 * half)
    shift = -(half * rows.sign) @ rows.Z  # turning an outcome over lowers its log-likelihood by its margin
    top = expand(padded, peak)
    restarts = min(MOST_RESTARTS, RESTART_BUDGET // (rows.Z.size * len(peak)))

    def rough(thetas: Matrix) -> tuple[Vector, Matrix]:
        values, scores = value_and_score(padded, thetas)
        return values - top.value + height + (thetas - peak) @ shift, scores + shift

    def exact(thetas: Matrix) -> tuple[Vector, Matrix]:
        if restarts:
            return _penalised_together(Rows(rows.Z @ top.spread, rows.sign, rows.w), thetas, top.spread)
        values, scores = zip(*(penalised(rows, theta) for theta in thetas), strict=True)
        return np.array(values), np.array(scores)

    return Surface(exact, peak, height, top.spread, rough, restarts)


def _penalised_together(scaled: Rows, thetas: Matrix, spread: Matrix) -> tuple[Vector, Matrix]:
    """`penalised` for many θ on a small table. Its rows come multiplied by `spread`, so that H is well-conditioned."""
    (Z, sign, w), back = scaled, design.invert(spread)
    loss, q, total = row_terms(-sign * (thetas @ back.T @ Z.T))
    v = w * q / total
    H = Z.T @ (v[:, :, None] * Z)
    positive, log_det = np.linalg.slogdet(H)
    H[positive != 1] = np.eye(len(back))
    h = v * np.vecdot(Z @ np.linalg.inv(H), Z)
    values = np.where(positive == 1, log_det / 2 - np.log(spread.diagonal()).sum() - loss @ w, np.nan)
    return values, (sign * (w * q + h * (q - 0.5))) @ Z @ back
