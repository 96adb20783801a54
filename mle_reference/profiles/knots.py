"""A profile that needs a search is found at a few values, its knots, and interpolated between them.

What is interpolated is the signed root of twice the drop from the maximum, which is close to a straight line.
"""

import numpy as np

from mle_reference.hypotheses.profile_pivots import through_signed_roots
from mle_reference.numerics.arrays import Vector


def around(estimate: float, low: float, high: float, count: int) -> Vector:
    """Rising knots from `low` to `high`: `count` on each side of the estimate, closer together near it."""
    shares = np.linspace(0, 1, count + 1)[1:] ** 1.3
    knots = np.concatenate([estimate + shares * (low - estimate), estimate + shares * (high - estimate)])
    return np.setdiff1d(knots, [estimate])


def interpolated(values: Vector, knots: Vector, profile: Vector, estimate: float) -> Vector:
    """The profile at `values`, from its values at the knots. `estimate` is NaN if there is no maximum.

    Beyond the knots, the signed root goes on in a straight line.
    """
    roots = np.sqrt(2 * np.maximum(-profile, 0))
    if np.isfinite(estimate):
        roots = np.append(roots * np.sign(knots - estimate), 0)
        knots = np.append(knots, estimate)
    knots, first = np.unique(knots, return_index=True)
    return through_signed_roots(knots, roots[first])(values)
