"""Three ways up the logistic log-likelihood. Each is a generator that yields once an epoch.

Newton       θ ← θ + H⁻¹g, with g the score and H the information. It does not depend on the coordinates.
gradient     θ ← θ + γ g/n.
stochastic   the same with the score of one row, or of a small batch, in an order drawn afresh for each epoch.

The last two do depend on the coordinates, so they move in those where the columns are uncorrelated with mean square 1.
There H/n is at most 1/4 in every direction, whatever the data's units, and a step of γ = 4 is always safe.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from mle_reference import design
from mle_reference.arrays import Codes, Matrix, Vector
from mle_reference.logit_loss import Point, Problem, Rows, expand, value_and_score

SAFE_STEP = 4.0
THINNING = 32  # Newton starts from a fit of every 32nd row, if that leaves enough
MOST_EXPANDED_ROWS = 10_000_000


class Epoch(NamedTuple):
    theta: Vector
    value: float
    score: Vector
    updates: int  # made in this epoch


def no_worse(new: float, old: float) -> bool:
    """Whether a log-likelihood has not fallen, allowing for the rounding of its sum."""
    return new >= old - 1e-12 * abs(old)


def newton(rows: Rows, point: Point) -> Iterator[Point]:
    """The given point and those after it. A step that overshoots is halved. Ends if no step can be made."""
    while True:
        yield point
        step = point.step
        if not np.isfinite(step).all():
            return
        for _ in range(60):
            trial = expand(rows, point.theta + step)
            if no_worse(trial.value, point.value) and np.isfinite(trial.spread).all():
                break
            step = step / 2
        else:
            return
        point = trial


def reach(rows: Rows, point: Point) -> float:
    """The most that Newton's step δ would change any row's log-odds. Under 1, it proves that a maximum exists.

    By the definition of δ, Σ λ s z = 0 with λ = w q (1 - (1-q) s zᵀδ). If every λ is positive, any direction that
    raises one margin must lower another, so the rows are not separated.
    """
    return float(np.abs(rows.Z @ point.step).max())


def newton_start(rows: Rows) -> Point:
    """Zero; or, for a long table, the fit of a sample of its rows, which saves half of the passes."""
    n, p = rows.Z.shape
    if n >= THINNING * max(500, 30 * p):
        picked = np.sort(np.random.default_rng(0).integers(n, size=n // THINNING))  # a stride could match a period
        sample = Rows(*(part[picked] for part in rows))
        with np.errstate(all="ignore"):  # the sample may be collinear or separated
            settled = (
                point for point in islice(newton(sample, newton_start(sample)), 12) if reach(sample, point) < 0.1
            )
            near = next(settled, None)
        if near and (start := expand(rows, near.theta + near.step)).value > -np.log(2) * rows.w.sum():
            return start
    return expand(rows, np.zeros(p))


def whitening(problem: Problem) -> Matrix:
    """The matrix V such that the columns of ZV are uncorrelated with mean square 1."""
    return design.invert(problem.root) * np.sqrt(problem.rows.w.sum())


def _epoch(rows: Rows, theta: Vector, updates: int) -> Epoch:
    values, scores = value_and_score(rows, theta[None])
    return Epoch(theta, float(values[0]), scores[0], updates)


def gradient_descent(problem: Problem, learning_rate: float | None) -> Iterator[Epoch]:
    """With no rate given, γ is one over the curvature met along the last step (Barzilai and Borwein), or less."""
    rows, V, n = problem.rows, whitening(problem), problem.rows.w.sum()
    here, rate = _epoch(rows, np.zeros(len(V)), 0), learning_rate or SAFE_STEP
    while True:
        gradient = here.score @ V / n
        there = _epoch(rows, here.theta + rate * V @ gradient, 1)
        if learning_rate is None:
            if rate > SAFE_STEP and not no_worse(there.value, here.value):
                rate = max(rate / 4, SAFE_STEP)
                continue
            bend = gradient @ (gradient - there.score @ V / n)
            rate = float(np.clip(rate * (gradient @ gradient) / bend, SAFE_STEP, 1e12)) if bend > 0 else SAFE_STEP
        here = there
        yield here


def _visits(w: Vector) -> tuple[Codes, Vector]:
    """The rows of one epoch, and a factor on each row's score: a count is that many visits, if there is room."""
    if w.sum() <= MOST_EXPANDED_ROWS and (w == np.rint(w)).all():
        return np.repeat(np.arange(len(w)), w.astype(np.int64)), np.ones(len(w))
    return np.arange(len(w)), w / w.mean()


def stochastic_gradient_descent(
    problem: Problem, learning_rate: float | None, batch_size: int, seed: int
) -> Iterator[Epoch]:
    """γ is a rate over the root of all squared gradients so far (AdaGrad). An epoch yields its average position.

    With no rate given, each epoch's move is compared with the move that the exact score would have made. If they are
    alike, the steps are too timid; if it is much less, the position only jitters about the maximum, and they are too bold.
    """
    from mle_reference import sgd_kernel  # imports Numba, which is slow

    rows, V, rng = problem.rows, whitening(problem), np.random.default_rng(seed)
    order, factor = _visits(rows.w)
    packed = sgd_kernel.pack(rows, V, factor)
    position, before, squares, rate = np.zeros(len(V)), None, 0.0, learning_rate or 1.0
    while True:
        rng.shuffle(order)
        average, squares = sgd_kernel.run_epoch(packed, order, position, squares, rate, batch_size)
        epoch = _epoch(rows, V @ average, -(-len(order) // batch_size))
        yield epoch
        if learning_rate is None and before is not None:
            score = epoch.score @ V * len(order) / rows.w.sum()
            drifting = (average - before) @ score * np.sqrt(squares) > 0.5 * rate * (score @ score)
            rate = min(rate * 1.3, 1e3) if drifting else rate / 1.2
        before = average
