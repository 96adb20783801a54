"""Three ways up the logistic log-likelihood. Each is a generator that yields once an epoch.

Newton       θ ← θ + H⁻¹g, with g the score and H the information. It does not depend on the coordinates.
gradient     θ ← θ + γ g/n.
stochastic   the same with the score of one row, or of a small batch, in an order drawn afresh for each epoch.

The last two do depend on the coordinates, so they move in those where the columns are uncorrelated with mean square 1.
There H/n is at most 1/4 in every direction, whatever the data's units, and a step of γ = 4 is always safe.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice, pairwise
from typing import NamedTuple

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Codes, Matrix, Vector
from mle_reference.regression.logit_loss import Point, Problem, Rows, expand, value_and_score

SAFE_STEP = 4.0
THINNING = 32  # Newton starts from a fit of every 32nd row, if that leaves enough
MOST_EXPANDED_ROWS = 10_000_000


class Epoch(NamedTuple):
    theta: Vector
    value: float
    score: Vector
    updates: int  # made in this epoch
    point: Point | None = None  # if the information was computed on the way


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
    change = rows.Z @ point.step
    return float(max(change.max(), -change.min()))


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


def _visits(rows: Rows) -> tuple[Codes, Vector]:
    """The rows of one epoch, and a signed factor on each row's score: a count is that many visits, if there is room."""
    w, each = rows.w, np.arange(len(rows.w))
    if (w == 1).all():
        return each, rows.sign
    if w.sum() > MOST_EXPANDED_ROWS or (w != np.rint(w)).any():
        return each, rows.sign * (w / w.mean())
    return np.repeat(each, w.astype(np.int64)), rows.sign


def _ahead[T](fetch: Callable[[int], T], starts: range) -> Iterator[tuple[int, T]]:
    """Each start with its block. A second thread fetches the next block while this one is in use."""
    with ThreadPoolExecutor(1) as pool:
        block = fetch(starts[0])
        for start, following in pairwise(starts):
            upcoming = pool.submit(fetch, following)
            yield start, block
            block = upcoming.result()
        yield starts[-1], block


def stochastic_gradient_descent(
    problem: Problem, learning_rate: float | None, batch_size: int, seed: int
) -> Iterator[Epoch]:
    """γ is a rate over the root of all squared gradients so far (AdaGrad). An epoch yields its average position.

    Large steps jitter about the maximum. With no rate given, γ after k epochs is at most 1.5/kμ, where μ is the least
    curvature of the log-likelihood: small, yet enough to cross the flattest direction (Robbins and Monro's schedule).
    """
    from mle_reference.regression.sgd_kernel import update  # imports Numba, which is slow

    rows, V, rng = problem.rows, whitening(problem), np.random.default_rng(seed)
    Z, (order, factor) = np.ascontiguousarray(rows.Z), _visits(rows)
    position, squares, rate = np.zeros(len(V)), 0.0, learning_rate or 1.0
    stride, updates = batch_size * max(1, 8192 // batch_size), -(-len(order) // batch_size)

    def fetch(start: int) -> tuple[Matrix, Vector]:
        picked = order[start : start + stride]
        return Z.take(picked, axis=0) @ V, factor.take(picked)

    for k in count(1):
        rng.shuffle(order)
        total, counted = np.zeros(len(V)), updates
        for start, block in _ahead(fetch, range(0, len(order), stride)):
            if k == 1 and start <= len(order) // 20:  # the very first positions would spoil the average
                total[:], counted = 0, updates - start // batch_size
            squares = update(*block, position, total, squares, rate, batch_size)
        point = expand(rows, V @ total / counted)
        yield Epoch(point.theta, point.value, point.score, updates, point)
        if learning_rate is None and np.isfinite(point.spread).all():
            flattest = np.linalg.norm(problem.root @ point.spread, 2) ** 2 / len(order)  # 1/μ
            rate = min(3.0, 1.5 / k * flattest * np.sqrt(squares))
