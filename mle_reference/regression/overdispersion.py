"""Counts that vary more than a Poisson's. Each row's mean μ is taken to be multiplied by a gamma variable of mean 1.

If that has the variance c, the count is negative binomial, with the variance μ + cμ². Two forms of c are usual:

    c = a/μ      the variance is a multiple of the mean, as in quasi-Poisson regression
    c = a        the variance grows with the square of the mean, as in negative binomial regression

In each, a is such that Pearson's chi-square equals its degrees of freedom. The form with the higher likelihood is kept.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln

from mle_reference.numerics.arrays import Vector, row_weights
from mle_reference.optimize.one_dimension import root

LEAST_MEAN = 1e-9


class Overdispersion(NamedTuple):
    ratio: float  # Pearson's chi-square of the Poisson model, over its degrees of freedom
    scale: float  # a
    power: int  # of μ, in c

    def extra_variance(self, mean: Vector) -> Vector:
        """c for each mean."""
        return self.scale * np.maximum(mean, LEAST_MEAN) ** self.power


def estimate(y: Vector, mean: Vector, coefficients: int, weights: ArrayLike | None = None) -> Overdispersion | None:
    """That of counts about their fitted means; None if they vary no more than a Poisson's."""
    w = row_weights(weights, len(y))
    df = w.sum() - coefficients
    mean = np.maximum(mean, LEAST_MEAN)
    squares = w * (y - mean) ** 2 / mean
    if df <= 0 or not squares.sum() > df * (1 + 1e-6):
        return None
    ratio = squares.sum() / df
    too_large = 2 * (squares / mean).sum() / df
    scale = root(lambda a: df / (squares / (1 + a * mean)).sum() - 1, 0.0, too_large)

    def log_likelihood(form: Overdispersion) -> float:
        shape = 1 / form.extra_variance(mean)
        log_coefficient = -np.log(y + shape) - betaln(shape, y + 1)
        return w @ (log_coefficient - shape * np.log1p(mean / shape) - y * np.log1p(shape / mean))

    return max(Overdispersion(ratio, ratio - 1, -1), Overdispersion(ratio, scale, 0), key=log_likelihood)
