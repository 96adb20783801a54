"""Separation among several classes, as that of a logistic regression on contests.

A row of class y meets each other class k in a contest, which it wins by the margin ηᵧ − ηₖ = aᵀβ. The vector a holds x
in the place of βᵧ, and −x in that of βₖ. The likelihood rises for ever along a direction that lowers no margin and
raises some, which is the condition in `separation`. In the limit, each such contest rules out its class for its row.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Codes, Mask, Matrix
from mle_reference.numerics.blocks import row_blocks
from mle_reference.regression import limits
from mle_reference.regression.limits import Limit, Separation
from mle_reference.regression.separation import separated_rows

SAMPLED_CONTESTS = 30  # for each coefficient


def contests(X: Matrix, winners: Codes | int, losers: Codes | int, classes: int) -> Matrix:
    """The vector a of a contest in each row: shape (rows, (K − 1) p)."""
    A = np.zeros((len(X), classes, X.shape[1]))
    rows = np.arange(len(X))
    A[rows, winners] = X
    A[rows, losers] = -X
    return A[:, 1:].reshape(len(X), (classes - 1) * X.shape[1])


def _in_blocks(X: Matrix, y: Codes, chosen: Mask) -> Iterator[Matrix]:
    """The contests that a mask (class, row) chooses, in its own order, a few at a time."""
    losers, rows = np.nonzero(chosen)
    for block in row_blocks(len(rows), len(chosen) * X.shape[1], numbers=1_000_000):
        yield contests(X[rows[block]], y[rows[block]], losers[block], len(chosen))


def _moving_parts(limit: Limit, X: Matrix, y: Codes, chosen: Mask) -> tuple[Mask, Matrix]:
    """Which of the chosen contests the free directions can change, and those contests' components along them."""
    moving, parts = [np.zeros(0, dtype=bool)], [limit.separated[:0]]
    for block in _in_blocks(X, y, chosen):
        free_parts = limits.free_parts(limit, block)
        moving.append(free_parts.any(axis=1))
        parts.append(free_parts[moving[-1]])
    return np.concatenate(moving), np.vstack(parts)


def ruled_out(X: Matrix, y: Codes, classes: int) -> Mask:
    """Whether each class's probability falls to 0 in each row, as (class, row).

    A contest that overlaps among a sample does so among all. So in a long table a sample is searched first, and the
    rest only along the directions that its overlapping contests leave free.
    """
    is_other = np.arange(classes)[:, None] != y
    wanted = SAMPLED_CONTESTS * X.shape[1] * (classes - 1) + 5000
    sample = is_other & (np.random.default_rng(0).random(len(y)) * is_other.sum() < wanted)
    A = np.vstack(list(_in_blocks(X, y, sample)))
    separated = separated_rows(A, np.ones(len(A)))
    found = np.zeros_like(is_other)
    if len(A) == is_other.sum():
        found[is_other] = separated
        return found
    limit = limits.describe(A, np.ones(len(A)), separated).limit
    moving, parts = _moving_parts(limit, X, y, is_other)
    moving[moving] = separated_rows(parts, np.ones(len(parts)))
    found[is_other] = moving
    return found


def describe(X: Matrix, y: Codes, ruled_out: Mask) -> Separation:
    """What is left undetermined when these classes are ruled out. Its `rows` are those that rule out any."""
    classes = len(ruled_out)
    overlapping = (np.arange(classes)[:, None] != y) & ~ruled_out
    factors = [design.factorise(block, np.ones(len(block))) for block in _in_blocks(X, y, overlapping)]
    infinite, limit = limits.undetermined(factors, (classes - 1) * X.shape[1])
    _, separated = _moving_parts(limit, X, y, ruled_out)
    return Separation(not overlapping.any(), infinite, ruled_out.any(axis=0), limit._replace(separated=separated))


def probabilities(limit: Limit, X: Matrix) -> Matrix:
    """The limit of each row's probabilities, as (row, class), or NaN if it depends on the path.

    pₖ = 1/Σⱼ exp(ηⱼ − ηₖ), and each of those margins has a limit or not as a logistic regression's log odds do.
    """
    classes = len(limit.free) // X.shape[1] + 1
    result = np.empty((len(X), classes))
    for rows in row_blocks(len(X), classes * max(classes, X.shape[1]), numbers=4_000_000):
        margins = np.zeros((len(X[rows]), classes, classes))
        for k, j in combinations(range(classes), 2):
            margins[:, k, j] = limits.linear_predictor(limit, contests(X[rows], j, k, classes))
            margins[:, j, k] = -margins[:, k, j]
        with np.errstate(over="ignore"):
            result[rows] = np.where((margins == np.inf).any(axis=2), 0.0, 1 / np.exp(margins).sum(axis=2))
    return result
