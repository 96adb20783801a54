"""Expectation-maximisation, for any model with a hidden variable z.

For any distribution q over z, Jensen's inequality gives

    log p(x | θ) ≥ E_q[log p(x, z | θ)] + entropy(q),    with equality at q = p(z | x, θ).

The E-step takes that q, so the bound touches the log-likelihood at θ. The M-step maximises the bound. Hence the
log-likelihood never falls. But where much is hidden the steps are tiny, so one iteration here takes a step, leaps along
the path of the last two (SQUAREM), and takes a step from there. A leap that does not gain is thrown away.

All starts climb together, as one array whose first axis is the start. See docs/em.md for a worked example.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mle_reference.numerics.arrays import Array, Vector

TOLERANCE = 1e-13  # a climb has converged when WINDOW iterations together gain less than this for each row
WINDOW = 4
SAME_HEIGHT = 1e-8  # for each row: optima this close count as one, and a larger fall is no rounding error
PATIENCE = 60  # iterations before a climb may be left behind
MAX_ITERATIONS = 3000

type Outcome = Literal["converged", "discarded", "unfinished"]


class Model(Protocol):
    """A state is one start's parameters, as an array of any shape. `states` stacks them along a first axis."""

    rows: float  # the number of observations

    def e_step(self, states: Array) -> tuple[Vector, Any]:
        """Each state's log-likelihood (NaN if it is invalid or has collapsed), and what `m_step` needs."""

    def m_step(self, expected: Any) -> Array:
        """The states that maximise the expected complete-data log-likelihood."""

    def is_spurious(self, state: Array) -> bool:
        """Should this end point be discarded?"""


class Climb(NamedTuple):
    state: Array
    history: Vector  # the log-likelihood at the start and after each iteration
    outcome: Outcome


class Optimum(NamedTuple):
    log_likelihood: float
    starts: int


class Fit[P](NamedTuple):
    params: P | None  # None if every start was discarded
    log_likelihood: float
    history: Vector  # of the winning climb
    converged: bool
    iterations: int
    optima: list[Optimum]  # best first
    discarded: int  # starts that collapsed or ended on a spurious maximum
    climbs: list[Vector]  # every start's history


class _Front(NamedTuple):
    """The climbs still under way."""

    state: Array
    height: Vector  # its log-likelihood
    ahead: Array  # one EM step further
    reach: Vector  # the longest leap allowed


def fit(model: Model, starts: Array) -> Fit[Array]:
    """Climb from every start, and keep the best end point."""
    return summarise(climb(model, starts), model.rows)


def climb(
    model: Model,
    starts: Array,
    max_iterations: int = MAX_ITERATIONS,
    *,
    patience: int = PATIENCE,
    to_beat: float = -np.inf,
) -> list[Climb]:
    """Iterate each start until it converges, collapses, or is too slow to catch `to_beat` or the best finished one."""
    heights = np.full((max_iterations + 1, len(starts)), np.nan)
    active, finished = np.arange(len(starts)), {}
    with np.errstate(all="ignore"):
        front = _Front(starts, *step(model, starts), np.full(len(starts), 4.0))
        heights[0] = front.height
        for t in range(1, max_iterations + 1):
            front, plain_gain = _iterate(model, front)
            heights[t, active] = front.height
            recent = heights[max(t - patience, 0) : t + 1, active] / model.rows
            collapsed, fell = ~np.isfinite(plain_gain), plain_gain < -SAME_HEIGHT * model.rows
            converged = _has_levelled(recent) & ~fell
            done = collapsed | fell | converged | (t == max_iterations)
            if t >= patience:
                done |= _is_left_behind(recent, to_beat / model.rows)
            for i in np.flatnonzero(done):
                outcome: Outcome = "discarded"
                if not collapsed[i] and not model.is_spurious(front.state[i]):
                    outcome, to_beat = "converged" if converged[i] else "unfinished", max(to_beat, front.height[i])
                finished[active[i]] = Climb(front.state[i], heights[: t + 1, active[i]].copy(), outcome)
            if done.all():
                break
            active, front = active[~done], _Front(*(field[~done] for field in front))
    return [finished[start] for start in range(len(starts))]


def _has_levelled(heights: Array) -> NDArray[np.bool_]:
    """On a slow ridge one step gains next to nothing, but the leaps of a whole window still do."""
    window = heights[-WINDOW - 1 :]
    return (window[-1] - window[0] < TOLERANCE) & (len(window) > WINDOW)


def _is_left_behind(heights: Array, best: float) -> NDArray[np.bool_]:
    """Would it stay below `best` even if it kept its recent pace for twenty times as long?"""
    return heights[-1] + 20 * (heights[-1] - heights[len(heights) // 2]) < best - SAME_HEIGHT


def step(model: Model, states: Array) -> tuple[Vector, Array]:
    """One plain EM step: the log-likelihoods before it, and the states after it."""
    log_likelihood, expected = model.e_step(states)
    return log_likelihood, model.m_step(expected)


def _iterate(model: Model, front: _Front) -> tuple[_Front, Vector]:
    """Step, leap and step. Also returns what the first, plain step gained.

    Near a maximum the error shrinks by a factor λ in each step. Then the first difference r and the second difference v
    of three states have |r|/|v| = 1/(1 − λ) = α, and the limit is state + 2αr + α²v.
    """
    height, second = step(model, front.ahead)
    r, v = front.ahead - front.state, second - 2 * front.ahead + front.state
    axes = tuple(range(1, r.ndim))
    alpha = np.fmin(np.fmax(np.sqrt((r * r).sum(axes) / (v * v).sum(axes)), 1), front.reach)
    a = np.expand_dims(alpha, axes)
    _, landed = step(model, front.state + 2 * a * r + a * a * v)
    leap_height, leap_ahead = step(model, landed)

    gained = np.isfinite(leap_height) & (leap_height >= np.maximum(height, front.height))
    stepped = ~gained & np.isfinite(height) & (height >= front.height)
    reach = np.where(gained, np.maximum(front.reach, 4 * alpha), np.maximum(alpha / 4, 1))
    moved = _Front(front.state.copy(), front.height.copy(), front.ahead.copy(), reach)
    for field, plain, leap in zip(
        moved, (front.ahead, height, second), (landed, leap_height, leap_ahead), strict=False
    ):
        field[stepped], field[gained] = plain[stepped], leap[gained]
    return moved, height - front.height


def group(climbs: Sequence[Climb], rows: float) -> list[list[Climb]]:
    """The climbs that were not discarded, grouped by the height that they reached, best first."""
    groups: list[list[Climb]] = []
    for one in sorted((c for c in climbs if c.outcome != "discarded"), key=lambda c: -c.history[-1]):
        if groups and groups[-1][0].history[-1] - one.history[-1] < SAME_HEIGHT * rows:
            groups[-1].append(one)
        else:
            groups.append([one])
    return groups


def summarise(climbs: Sequence[Climb], rows: float) -> Fit[Array]:
    """The winner, and the distinct optima. Climbs that were left unfinished on the way count as neither."""
    groups, histories = group(climbs, rows), [c.history for c in climbs]
    discarded = sum(c.outcome == "discarded" for c in climbs)
    if not groups:
        return Fit(None, np.nan, np.empty(0), False, 0, [], discarded, histories)
    settled = [any(c.outcome == "converged" for c in g) for g in groups]
    optima = [Optimum(float(g[0].history[-1]), len(g)) for g, found in zip(groups, settled, strict=True) if found]
    state, history, _ = groups[0][0]
    return Fit(state, float(history[-1]), history, settled[0], len(history) - 1, optima, discarded, histories)
