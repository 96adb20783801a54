"""Firth's penalised likelihood, ℓ* = ℓ + ½ log det H, for the softmax regression (Bull, Mak and Greenwood 2002).

A row would have the score sₖ if it were of class k. Call hₖ = w pₖ sₖᵀH⁻¹sₖ its leverage in that class. The score of ℓ*
is that of the data with hₖ/2 more of each class in each row, as it is for two classes in `firth`.
"""

from typing import NamedTuple

import numpy as np

from mle_reference.numerics.arrays import Matrix, Vector
from mle_reference.numerics.blocks import row_blocks
from mle_reference.numerics.errors import NoEstimate
from mle_reference.optimize.likelihood import Quadratic, value_and_score
from mle_reference.regression import firth
from mle_reference.regression.multinomial import Multinomial
from mle_reference.uncertainty.profile_search import Surface


def padded(likelihood: Multinomial, point: Quadratic) -> Multinomial:
    """The likelihood of the data with hₖ/2 more of each class, for the leverages at this point."""
    Z, classes = likelihood.Z, likelihood.classes
    by_class = point.covariance_root.reshape(classes - 1, Z.shape[1], -1)
    leverages = np.empty_like(likelihood.counts)
    for rows in row_blocks(len(Z), classes * likelihood.parameters):
        _, (p,) = likelihood.terms(point.theta[None], rows)
        whitened = np.zeros((*p.shape, likelihood.parameters))  # Sᵀsₖ, as (class, row, parameter)
        np.matmul(Z[rows], by_class, out=whitened[1:])
        whitened -= np.einsum("ki,kij->ij", p, whitened)
        leverages[:, rows] = likelihood.w[rows] * p * np.einsum("kij,kij->ki", whitened, whitened)
    return Multinomial(Z, likelihood.counts + leverages / 2)


class Penalised(NamedTuple):
    """ℓ* as an `Objective`."""

    likelihood: Multinomial

    def values_and_scores(self, thetas: Matrix) -> tuple[Vector, Matrix]:
        """ℓ* and its score at each row of `thetas`; NaN where H is singular in floating point."""
        values, scores = np.empty(len(thetas)), np.empty(thetas.shape)
        with np.errstate(all="ignore"):
            for i, theta in enumerate(thetas):
                point = self.likelihood.quadratic(theta)
                values[i] = point.value - np.log(point.covariance_root.diagonal()).sum()
                _, scores[i] = value_and_score(padded(self.likelihood, point), theta)
        return values, scores


def estimate(likelihood: Multinomial) -> tuple[Vector, float]:
    """The θ that maximises ℓ*, and the value there."""
    theta, value = firth.maximum_near(Penalised(likelihood), firth.rough_fit(likelihood))
    if not np.isfinite(value):
        raise NoEstimate("X is too ill-conditioned for Firth's estimate")
    return theta, value


class _Shifted(NamedTuple):
    """A likelihood with a constant added."""

    likelihood: Multinomial
    constant: float

    def values_and_scores(self, thetas: Matrix) -> tuple[Vector, Matrix]:
        values, scores = self.likelihood.values_and_scores(thetas)
        return values + self.constant, scores


def surface(likelihood: Multinomial) -> Surface:
    """ℓ* about its maximum, ready to be profiled. With the leverages held as they are there, it is far cheaper."""
    mode, value = estimate(likelihood)
    fixed_leverages = padded(likelihood, likelihood.quadratic(mode))
    at_mode = fixed_leverages.quadratic(mode)
    approximation = _Shifted(fixed_leverages, value - at_mode.value)
    return Surface(Penalised(likelihood), mode, value, at_mode.covariance_root, approximation)
