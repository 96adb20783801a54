"""How often a true hypothesis is rejected if it is tested again and again as rows arrive, and Pocock's remedy.

After n rows the statistic is Z = S/√n, where S is a sum of n standard normals. Among the samples that have not yet
stopped, the density of S at one look is that at the look before, spread by the rows between them:

    f'(s) = ∫ f(u) Normal(s − u | 0, n' − n) du,    over the u that did not stop               (1)

The mass that is left after the last look is the chance of no false alarm (Armitage, McPherson and Rowe).
"""

import numpy as np
from scipy import special

from mle_reference.numerics.arrays import Vector

FAR = 6  # standard deviations, beyond which there is no mass
POINTS_PER_SD = 80  # of the last look's S
LEAST_POINTS = 6  # for each standard deviation of one step


def false_alarm_rate(alpha: float, looks: int, is_two_sided: bool = True) -> float:
    """The chance that p < alpha at any of so many equally spaced looks, by (1) on a grid of equal cells."""
    z = -special.ndtri(alpha / 2 if is_two_sided else alpha)
    points = max(round(POINTS_PER_SD / looks**0.5), LEAST_POINTS)
    reach = points * FAR
    step = np.exp(-((np.arange(-reach, reach + 1) / points) ** 2) / 2)
    half_length = int(reach * np.sqrt(looks))
    s = np.arange(-half_length, half_length + 1) / points
    mass: Vector = (s == 0).astype(float)
    for look in range(1, looks + 1):
        room = z * np.sqrt(look) - (np.abs(s) if is_two_sided else s)
        share_inside = np.clip(room * points + 0.5, 0, 1)  # of each cell
        mass = np.convolve(mass, step / step.sum(), mode="same") * share_inside
    return float(1 - mass.sum())


def pocock_level(alpha: float, looks: int, is_two_sided: bool = True) -> float:
    """The one level for every look that keeps the false alarms of them all at alpha. Bonferroni's is a lower bound."""
    low, high = alpha / looks, alpha
    for _ in range(16):
        middle = np.sqrt(low * high)
        low, high = (middle, high) if false_alarm_rate(middle, looks, is_two_sided) < alpha else (low, middle)
    return float(np.sqrt(low * high))
