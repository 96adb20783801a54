"""Expectation-maximisation, for any model with a hidden variable z.

For any distribution q over z, Jensen's inequality gives

    log p(x | θ) ≥ E_q[log p(x, z | θ)] + entropy(q),    with equality at q = p(z | x, θ).

The E-step takes that q, so the bound touches the log-likelihood at θ. The M-step maximises the bound. Hence the
log-likelihood never falls. But where much is hidden the steps are tiny, so one iteration here takes a step,
extrapolates along the path of the last two (SQUAREM), and takes a step from there. If that gains nothing, only the
plain step is kept.

`step` is one plain EM step, and `run` is the loop. All starts run together, as one array whose first axis is the start.
See docs/em.md for a worked example.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from mle_reference.numerics.arrays import Array, Mask, Vector

TOLERANCE = 1e-13  # a run has converged when WINDOW iterations together gain less than this for each row
WINDOW = 4
SAME_OPTIMUM = 1e-8  # per row: two log-likelihoods this close are one optimum, and a larger fall is not rounding
PATIENCE = 60  # iterations before a run may be given up as too slow
MAX_ITERATIONS = 3000
STEPS_IN_ITERATION = 3  # of accelerated EM

type Status = Literal["converged", "discarded", "unfinished"]


class Model(Protocol):
    """A state is one start's parameters, as an array of any shape. `states` stacks them along a first axis."""

    rows: float  # the number of observations

    def e_step(self, states: Array) -> tuple[Vector, Any]:
        """Each state's log-likelihood (NaN if it is invalid or has collapsed), and what `m_step` needs."""

    def m_step(self, expected: Any) -> Array:
        """The states that maximise the expected complete-data log-likelihood."""

    def is_spurious(self, state: Array) -> bool:
        """Whether this end point should be discarded."""


class Run(NamedTuple):
    """EM from one start."""

    state: Any  # where it ended: an array or, from a mixture's `each_start`, its Params
    history: Vector  # the log-likelihood at the start and after each iteration
    status: Status

    @property
    def log_likelihood(self) -> float:
        return float(self.history[-1])


class Optimum(NamedTuple):
    log_likelihood: float
    starts: int  # that reached it


class Fit[P](NamedTuple):
    params: P | None  # None if every start was discarded
    log_likelihood: float
    history: Vector  # of the best run
    converged: bool
    iterations: int
    optima: list[Optimum]  # best first
    discarded: int  # starts that collapsed or ended on a spurious maximum
    climbs: list[Vector]  # every start's log-likelihood after each iteration


class _Running(NamedTuple):
    """The runs still under way. Each field has one entry for each."""

    state: Array
    log_likelihood: Vector  # of that state
    next_state: Array  # one EM step further
    largest_alpha: Vector  # the longest extrapolation allowed


def fit(model: Model, starts: Array) -> Fit[Array]:
    """The best end point of EM from `starts`, which are states stacked along a first axis."""
    return summarise(run(model, starts), model.rows)


def step(model: Model, states: Array) -> tuple[Vector, Array]:
    """The log-likelihoods of the states, and the states after one plain EM step."""
    log_likelihood, expected = model.e_step(states)
    return log_likelihood, model.m_step(expected)


def run(
    model: Model,
    starts: Array,
    max_iterations: int = MAX_ITERATIONS,
    *,
    patience: int | None = PATIENCE,
    to_beat: float = -np.inf,
    accelerate: bool = True,
) -> list[Run]:
    """Each start's run. It ends when it converges, collapses, or is too slow to catch `to_beat` or a finished run.

    With no `patience`, no run is given up as too slow. Without `accelerate`, an iteration is one plain EM step.
    """
    iterate = _iterate if accelerate else _iterate_plainly
    histories = np.full((max_iterations + 1, len(starts)), np.nan)
    active = np.arange(len(starts))
    finished = {}
    with np.errstate(all="ignore"):
        running = _Running(starts, *step(model, starts), largest_alpha=np.full(len(starts), 4.0))
        histories[0] = running.log_likelihood
        for t in range(1, max_iterations + 1):
            running, plain_gain = iterate(model, running)
            histories[t, active] = running.log_likelihood

            recent = histories[max(t - (patience or WINDOW), 0) : t + 1, active] / model.rows
            collapsed = ~np.isfinite(plain_gain)
            fell = plain_gain < -SAME_OPTIMUM * model.rows
            converged = _has_converged(recent) & ~fell
            done = collapsed | fell | converged | (t == max_iterations)
            if patience and t >= patience:
                done |= _is_left_behind(recent, to_beat / model.rows)
            for i in np.flatnonzero(done):
                status: Status = "discarded"
                if not collapsed[i] and not model.is_spurious(running.state[i]):
                    status = "converged" if converged[i] else "unfinished"
                    to_beat = max(to_beat, running.log_likelihood[i])
                finished[active[i]] = Run(running.state[i], histories[: t + 1, active[i]].copy(), status)
            if done.all():
                break
            active = active[~done]
            running = _Running(*(field[~done] for field in running))
    return [finished[start] for start in range(len(starts))]


def run_to_the_end(model: Model, starts: Array, accelerate: bool) -> list[Run]:
    """Each start's run, with none given up as too slow. Plain and accelerated EM get the same number of steps."""
    iterations = MAX_ITERATIONS // STEPS_IN_ITERATION if accelerate else MAX_ITERATIONS
    return run(model, starts, iterations, patience=None, accelerate=accelerate)


def _has_converged(histories: Array) -> Mask:
    """Whether each run has stopped gaining. On a slow ridge one step gains next to nothing, but a window still does."""
    window = histories[-WINDOW - 1 :]
    return (window[-1] - window[0] < TOLERANCE) & (len(window) > WINDOW)


def _is_left_behind(histories: Array, best: float) -> Mask:
    """Whether each run would stay below `best` even if it kept its recent pace for twenty times as long."""
    recent_gain = histories[-1] - histories[len(histories) // 2]
    return histories[-1] + 20 * recent_gain < best - SAME_OPTIMUM


def _iterate_plainly(model: Model, running: _Running) -> tuple[_Running, Vector]:
    """The runs after one plain EM step, and what it gained."""
    moved = _Running(running.next_state, *step(model, running.next_state), running.largest_alpha)
    return moved, moved.log_likelihood - running.log_likelihood


def _iterate(model: Model, running: _Running) -> tuple[_Running, Vector]:
    """The runs after a step, an extrapolation and another step; and what the first, plain step gained.

    Near a maximum the error shrinks by a factor λ in each step. Then the first difference r and the second difference v
    of three states have |r|/|v| = 1/(1 − λ) = α, and the limit is state + 2αr + α²v.
    """
    state, value, plain, largest_alpha = running
    plain_value, after_plain = step(model, plain)
    r = plain - state
    v = after_plain - 2 * plain + state
    axes = tuple(range(1, r.ndim))
    alpha = np.fmin(np.fmax(np.sqrt((r * r).sum(axes) / (v * v).sum(axes)), 1), largest_alpha)
    a = np.expand_dims(alpha, axes)
    _, extrapolated = step(model, state + 2 * a * r + a * a * v)
    extrapolated_value, after_extrapolated = step(model, extrapolated)

    use_extrapolated = np.isfinite(extrapolated_value) & (extrapolated_value >= np.maximum(plain_value, value))
    use_plain = ~use_extrapolated & np.isfinite(plain_value) & (plain_value >= value)

    def chosen(if_neither: Array, if_plain: Array, if_extrapolated: Array) -> Array:
        result = if_neither.copy()
        result[use_plain] = if_plain[use_plain]
        result[use_extrapolated] = if_extrapolated[use_extrapolated]
        return result

    moved = _Running(
        state=chosen(state, plain, extrapolated),
        log_likelihood=chosen(value, plain_value, extrapolated_value),
        next_state=chosen(plain, after_plain, after_extrapolated),
        largest_alpha=np.where(use_extrapolated, np.maximum(largest_alpha, 4 * alpha), np.maximum(alpha / 4, 1)),
    )
    return moved, plain_value - value


def by_optimum(runs: Sequence[Run], rows: float) -> list[list[Run]]:
    """The runs that were not discarded, grouped by the log-likelihood that they reached, best first."""
    return grouped(runs, SAME_OPTIMUM * rows)


def grouped(runs: Sequence[Run], tolerance: float) -> list[list[Run]]:
    """The same, where log-likelihoods within `tolerance` of a group's highest count as one."""
    kept = [one for one in runs if one.status != "discarded"]
    groups: list[list[Run]] = []
    for one in sorted(kept, key=lambda one: -one.log_likelihood):
        if groups and groups[-1][0].log_likelihood - one.log_likelihood < tolerance:
            groups[-1].append(one)
        else:
            groups.append([one])
    return groups


def summarise(runs: Sequence[Run], rows: float) -> Fit[Array]:
    """The best run, and the distinct optima. A log-likelihood at which no run converged is not an optimum."""
    groups = by_optimum(runs, rows)
    histories = [one.history for one in runs]
    discarded = sum(one.status == "discarded" for one in runs)
    if not groups:
        return Fit(None, np.nan, np.empty(0), False, 0, [], discarded, histories)
    optima = [Optimum(group[0].log_likelihood, len(group)) for group in groups if _any_converged(group)]
    best = groups[0][0]
    converged = _any_converged(groups[0])
    iterations = len(best.history) - 1
    return Fit(best.state, best.log_likelihood, best.history, converged, iterations, optima, discarded, histories)


def _any_converged(runs: Sequence[Run]) -> bool:
    return any(one.status == "converged" for one in runs)
