"""How both mixtures look for their best maximum: many starts, on a sample of the rows when there are very many."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mle_reference import em
from mle_reference.numerics.arrays import Array, Codes, Vector

FINALISTS = 4
ROUNDS = 12
SAMPLE_NOISE = 5e-3  # for each row: a smaller gain on a sample says little about all the rows

type Neighbours = Callable[[Array, int], Array]  # from a state and a count to that many new starts
type Climber = Callable[..., list[em.Climb]]


def check_counts(components: int, starts: int | None) -> None:
    for name, value in (("components", components), ("starts", 1 if starts is None else starts)):
        if not isinstance(value, int | np.integer) or value < 1:
            raise ValueError(f"{name} must be a whole number, at least 1, not {value!r}")


def default_starts(components: int, numbers: int) -> int:
    """More starts for small data, where maxima are many and starts are cheap."""
    return 1 if components == 1 else int(np.clip(400_000 // (components * numbers), 32, 32 * min(components, 4)))


def sample_rows(w: Vector, oddness: Vector, size: int, rng: np.random.Generator) -> tuple[Codes, Vector]:
    """About `size` rows, weighted to stand for all. Odd rows are favoured, so that a small, distant cluster is seen."""
    share = w / w.sum() + w * oddness / (w @ oddness)
    chance = np.minimum(size * share / 2, 1)
    passed = np.floor(np.r_[0, chance.cumsum()] + rng.random())
    rows = np.flatnonzero(np.diff(passed))
    weights = w[rows] / chance[rows]
    return rows, weights * w.sum() / weights.sum()


def best_fit(model: em.Model, scout: em.Model, starts: Array, neighbours: Neighbours | None = None) -> em.Fit[Array]:
    """Climb from `starts`, then from `neighbours` of the best maximum. `scout` is `model`, or a sample of its rows."""
    if scout is model:
        climb = partial(em.climb, model)
        return em.summarise(_improve(climb(starts), climb, neighbours, len(starts) // 2, model.rows), model.rows)

    climb = partial(em.climb, scout, max_iterations=em.PATIENCE // 2)
    scouted = _improve(climb(starts), climb, neighbours, len(starts) // 2, model.rows, SAMPLE_NOISE)
    climb = partial(em.climb, model, patience=em.PATIENCE // 4)
    climbs = _finish(model, climb, scouted) or climb(starts[: 2 * FINALISTS])  # a sample can collapse by itself
    groups = em.group(climbs, model.rows)
    if groups and len(groups[0]) < len(starts) / 4:  # few starts agree: the sample may be too small to tell
        climbs = _improve(climbs, climb, neighbours, starts.shape[1] - 1, model.rows, 1 / model.rows)
    return em.summarise(climbs, model.rows)._replace(climbs=[c.history for c in scouted])


def _improve(
    climbs: list[em.Climb],
    climb: Climber,
    neighbours: Neighbours | None,
    count: int,
    rows: float,
    least_gain: float = em.SAME_HEIGHT,
) -> list[em.Climb]:
    """Add rounds of `count` climbs from neighbours of the best, while each gains at least `least_gain` a row."""
    best = -np.inf
    for _ in range(ROUNDS):
        groups = em.group(climbs, rows)
        if not neighbours or not groups or groups[0][0].history[-1] < best + least_gain * rows:
            break
        best = groups[0][0].history[-1]
        climbs = climbs + climb(neighbours(groups[0][0].state, count), to_beat=best)
    return climbs


def _finish(model: em.Model, climb: Climber, scouted: list[em.Climb]) -> list[em.Climb]:
    """Go on, with all rows, from the sample's most promising end points, a few at a time until one holds."""
    groups = em.group(scouted, model.rows)
    if not groups:
        return []
    with np.errstate(all="ignore"):
        waiting = [groups[i] for i in np.argsort(-model.e_step(np.array([g[0].state for g in groups]))[0])]
    climbs = [c for c in scouted if c.outcome == "discarded"]
    while waiting and all(c.outcome == "discarded" for c in climbs):
        finalists, waiting = waiting[:FINALISTS], waiting[FINALISTS:]
        finals = climb(np.array([g[0].state for g in finalists]))
        climbs += [final for final, g in zip(finals, finalists, strict=True) for _ in g]
    return climbs
