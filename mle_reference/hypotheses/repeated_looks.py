"""How often a true hypothesis is rejected if it is tested again and again as rows arrive, and Pocock's remedy.

After n rows the statistic is Z = S/√n, where S is a sum of n standard normals. Among the samples that have not yet
stopped, let f be the density of S at one look. At the next, after n' rows, it is the convolution

    f'(s) = ∫ f(u) Normal(s − u | 0, n' − n) du,    over the u that did not stop               (1)

The mass that is left after the last look is the chance of no false alarm (Armitage, McPherson and Rowe).
"""

import numpy as np
from scipy import special

from mle_reference.numerics.arrays import Vector
from mle_reference.optimize.one_dimension import bisect

FAR = 6  # standard deviations, beyond which there is no mass
POINTS_PER_SD = 80  # of the last look's S
LEAST_POINTS = 6  # for each standard deviation of one step


def false_alarm_rate(alpha: float, looks: int, is_two_sided: bool = True) -> float:
    """The chance that p < alpha at any of so many equally spaced looks, by (1) on a grid of equal cells."""
    z = -special.ndtri(alpha / 2 if is_two_sided else alpha)
    points = max(round(POINTS_PER_SD / looks**0.5), LEAST_POINTS)
    half_kernel = points * FAR
    kernel = np.exp(-((np.arange(-half_kernel, half_kernel + 1) / points) ** 2) / 2)
    half_length = int(half_kernel * np.sqrt(looks))
    s = np.arange(-half_length, half_length + 1) / points
    mass: Vector = (s == 0).astype(float)
    for look in range(1, looks + 1):
        distance_to_limit = z * np.sqrt(look) - (np.abs(s) if is_two_sided else s)
        share_inside = np.clip(distance_to_limit * points + 0.5, 0, 1)  # of each cell
        mass = np.convolve(mass, kernel / kernel.sum(), mode="same") * share_inside
    return float(1 - mass.sum())


def pocock_level(alpha: float, looks: int, is_two_sided: bool = True) -> float:
    """The one level for every look that keeps the false alarms of them all at alpha. Bonferroni's is a lower bound."""

    def is_too_lenient(log_level: float) -> bool:
        return false_alarm_rate(np.exp(log_level), looks, is_two_sided) >= alpha

    return float(np.exp(bisect(is_too_lenient, np.log(alpha / looks), np.log(alpha), steps=16)))
