"""Under separation, many sets of coefficients are equally good: the likelihood nears its supremum along each.

They are the fit of the rows that overlap, plus any large step b that puts every separated row a on its own side,
aᵀb > 0. Those steps form a cone. This finds one in its middle, and goes from there part of the way to its walls.
"""

from itertools import islice

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Matrix, Vector
from mle_reference.optimize import newton
from mle_reference.regression import maximum
from mle_reference.regression.glm import Glm
from mle_reference.regression.limits import Limit
from mle_reference.regression.logit import Logit
from mle_reference.regression.separation import unit_rows

TOWARDS_WALL = (0.95, 0.3)  # the most and the least of the way there
LEAST_MARGIN = 1e3  # in log odds, so that every separated row has probability 1 in floating point


def coefficients(limit: Limit, count: int, rng: np.random.Generator) -> Matrix:
    """`count` sets of coefficients that fit equally well, one in each row. None is a maximum, as there is none."""
    whitening = design.invert_triangular(design.qr_root(limit.separated))
    rows = unit_rows(limit.separated @ whitening)
    middle = _middle(rows)
    steps = np.array([middle + move for move in _moves(rows, middle, count, rng)]) @ whitening.T
    steps *= LEAST_MARGIN / (limit.separated @ steps.T).min(axis=0)[:, None]
    beta = steps @ limit.free.T
    beta[:, limit.kept] += limit.beta
    return beta


def _middle(rows: Matrix) -> Vector:
    """A direction that has every row on its positive side, by Newton's method on their logistic likelihood."""
    ones = np.ones(len(rows))
    likelihood = Glm(Logit, rows, ones, ones)
    for point in islice(newton.iterates(likelihood, likelihood.quadratic(likelihood.first_guess)), maximum.MOST_STEPS):
        if point.value > -0.01:  # so each row's probability is over 0.99
            break
    return point.theta


def _moves(rows: Matrix, middle: Vector, count: int, rng: np.random.Generator) -> Matrix:
    """Moves from the middle towards the cone's walls, in opposite pairs. They are 0 if the cone is a single ray."""
    if len(middle) == 1:
        return np.zeros((count, 1))
    relative = rows / (rows @ middle)[:, None]  # a move m multiplies each row's margin by 1 + relative @ m
    root = design.qr_root(relative)  # in whose coordinates the cone is about round
    axis = root @ middle / np.linalg.norm(root @ middle)
    across = rng.standard_normal(((count + 1) // 2, len(middle)))
    across -= np.outer(across @ axis, axis)
    moves = np.stack([across, -across], axis=1).reshape(-1, len(middle))[:count] @ design.invert_triangular(root).T
    to_wall = 1 / -(relative @ moves.T).min(axis=0)
    shares = np.linspace(*TOWARDS_WALL, len(across)).repeat(2)[:count]
    return moves * (shares * to_wall)[:, None]
