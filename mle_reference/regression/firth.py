"""Firth's (1993) penalised likelihood, ℓ*(θ) = ℓ(θ) + ½ log det H(θ), with H the information.

Its maximum is always finite, and is free of the MLE's bias of order 1/n. Each row has the leverage
h = v zᵀH⁻¹z, where v is its weight in H. In logistic regression the score is Σ (w(y − p) + h(½ − p)) z: that of the
data with h/2 more of each outcome. In Poisson regression it is that of the data with h/2 more events.
"""

from itertools import islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Matrix, Vector
from mle_reference.numerics.errors import NoEstimate
from mle_reference.optimize import bfgs, newton
from mle_reference.optimize.likelihood import Objective, Quadratic, Standardised
from mle_reference.regression import maximum
from mle_reference.regression.firth_many_levels import ManyLevelsPenalised, level_columns
from mle_reference.regression.glm import Glm
from mle_reference.uncertainty.profile_search import Surface

# The penalty is not concave, and with few rows a profile can have several maxima. The budget is on restarts × n p².
MOST_RESTARTS = 12
RESTART_BUDGET = 50_000


class Penalised(NamedTuple):
    """ℓ* as an `Objective`."""

    likelihood: Glm

    def values_and_scores(self, thetas: Matrix) -> tuple[Vector, Matrix]:
        """ℓ* and its score at each row of `thetas`; NaN where H is singular in floating point."""
        Z = self.likelihood.Z
        values, scores = np.empty(len(thetas)), np.empty(thetas.shape)
        with np.errstate(all="ignore"):
            for i, theta in enumerate(thetas):
                point = self.likelihood.quadratic(theta)
                values[i] = point.value - np.log(point.covariance_root.diagonal()).sum()
                penalty_score = self.likelihood.terms(Z @ theta).penalty_score
                scores[i] = point.score + (self.likelihood.leverages(point) * penalty_score) @ Z
        return values, scores


def _penalised(likelihood: Glm) -> Objective:
    """ℓ*, in the form that is quicker for this design."""
    levels = level_columns(likelihood.Z)
    return Penalised(likelihood) if levels is None else ManyLevelsPenalised(likelihood, levels)


def estimate(likelihood: Glm) -> tuple[Vector, float]:
    """The θ that maximises ℓ*, and the value there.

    A far row adds much to det H while its probability is middling, which can give ℓ* a second maximum where that
    column has no effect. So the search also starts from a fit without such rows.
    """
    penalised = _penalised(likelihood)
    start = rough_fit(likelihood)
    maxima = [maximum_near(penalised, start)]
    far = design.outlier_weights(likelihood.Z) < 1
    if far.any() and not far.all() and likelihood.of_rows(far).leverages(start).sum() > 0.01:
        with np.errstate(all="ignore"):  # the other rows may be collinear, or their fit absurd for the far ones
            maxima.append(maximum_near(penalised, rough_fit(likelihood.of_rows(~far))))
    finite = [(theta, value) for theta, value in maxima if np.isfinite(value)]
    if not finite:
        raise NoEstimate("X is too ill-conditioned for Firth's estimate")
    return max(finite, key=itemgetter(1))


def rough_fit(likelihood: maximum.Regression) -> Quadratic:
    """The first of Newton's points on ℓ whose step is under a standard error. There is one even under separation."""
    for point in islice(newton.iterates(likelihood, maximum.start(likelihood)), 30):
        if point.decrement < 1:
            break
    return point


def maximum_near(penalised: Objective, start: Quadratic) -> tuple[Vector, float]:
    """The local maximum of ℓ* that BFGS reaches from `start`, and the value there."""
    standardised = Standardised(penalised, start.theta, start.covariance_root)
    u, value = bfgs.maximise(standardised, np.zeros(len(start.theta)), 1e-8)
    return standardised.theta(u), value


def surface(likelihood: Glm) -> Surface:
    """ℓ* about its maximum, ready to be profiled."""
    mode, value = estimate(likelihood)
    approximation = _FixedLeverages(likelihood, mode, value)
    root = approximation.at_mode.covariance_root
    restarts = min(MOST_RESTARTS, RESTART_BUDGET // (likelihood.Z.size * likelihood.parameters))
    exact = _SmallPenalised(likelihood, root) if restarts else _penalised(likelihood)
    return Surface(exact, mode, value, root, approximation, restarts)


class _FixedLeverages:
    """ℓ* with the leverages held as they are at its mode. It is then the likelihood of augmented data, and cheap."""

    def __init__(self, likelihood: Glm, mode: Vector, value: float) -> None:
        h = likelihood.leverages(likelihood.quadratic(mode))
        copies, slope = likelihood.family.padding(likelihood.y)
        self.padded = Glm(likelihood.family, likelihood.Z, likelihood.y, likelihood.w + copies * h, likelihood.offset)
        self.slope = (h * slope) @ likelihood.Z
        self.at_mode = self.padded.quadratic(mode)
        self.value_at_mode = value

    def values_and_scores(self, thetas: Matrix) -> tuple[Vector, Matrix]:
        values, scores = self.padded.values_and_scores(thetas)
        linear_term = (thetas - self.at_mode.theta) @ self.slope
        return values - self.at_mode.value + self.value_at_mode + linear_term, scores + self.slope


class _SmallPenalised:
    """`Penalised` for a small table, with no loop over θ. Its rows are multiplied by S, so that H is near I."""

    def __init__(self, likelihood: Glm, covariance_root: Matrix) -> None:
        self.Z = likelihood.Z @ covariance_root
        self.terms = likelihood.terms
        self.w = likelihood.w
        self.inverse_root = design.invert_triangular(covariance_root)
        self.log_det_root = np.log(covariance_root.diagonal()).sum()

    def values_and_scores(self, thetas: Matrix) -> tuple[Vector, Matrix]:
        Z, w = self.Z, self.w
        terms = self.terms(thetas @ self.inverse_root.T @ Z.T)
        v = w * terms.information
        H = Z.T @ (v[:, :, None] * Z)
        det_sign, log_det = np.linalg.slogdet(H)
        singular = det_sign != 1
        H[singular] = np.eye(Z.shape[1])
        h = v * np.vecdot(Z @ np.linalg.inv(H), Z)
        values = np.where(singular, np.nan, log_det / 2 - self.log_det_root + terms.log_likelihood @ w)
        return values, (w * terms.score + h * terms.penalty_score) @ Z @ self.inverse_root
