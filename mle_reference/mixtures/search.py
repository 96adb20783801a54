"""How both mixtures look for their best maximum: many starts, on a sample of the rows when there are very many."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mle_reference import em
from mle_reference.numerics.arrays import Array, Codes, Vector

FINALISTS = 4  # the sample's end points that go on with all the rows at one time
ROUNDS = 12
SAMPLE_NOISE = 5e-3  # for each row: a smaller gain on a sample says little about all the rows

type Neighbours = Callable[[Array, int], Array]  # from a state and a count to that many new starts
type Runner = Callable[..., list[em.Run]]  # `em.run`, with its model and settings given


def check_counts(components: int, starts: int | None) -> None:
    """Raise `ValueError` unless both are whole numbers of at least 1. `starts` may also be None."""
    for name, value in (("components", components), ("starts", 1 if starts is None else starts)):
        if not isinstance(value, int | np.integer) or value < 1:
            raise ValueError(f"{name} must be a whole number, at least 1, not {value!r}")


def default_starts(components: int, numbers: int) -> int:
    """The number of starts for a table of this many numbers: more if it is small, as maxima are many and cheap."""
    if components == 1:
        return 1
    return int(np.clip(400_000 // (components * numbers), 32, 32 * min(components, 4)))


def sample_rows(w: Vector, importance: Vector, size: int, rng: np.random.Generator) -> tuple[Codes, Vector]:
    """About `size` rows, and weights that make them stand for all, by systematic sampling.

    Half of the chances go by `importance`. Give unusual rows more, so that a small, distant cluster is seen.
    """
    share = w / w.sum() + w * importance / (w @ importance)
    chance = np.minimum(size * share / 2, 1)
    picks_so_far = np.floor(np.r_[0, chance.cumsum()] + rng.random())
    rows = np.flatnonzero(np.diff(picks_so_far))
    weights = w[rows] / chance[rows]
    return rows, weights * w.sum() / weights.sum()


def best_fit(model: em.Model, sample: em.Model, starts: Array, neighbours: Neighbours | None = None) -> em.Fit[Array]:
    """The best maximum from `starts`, and then from `neighbours` of the best so far.

    `sample` is `model` itself, or the same model on a sample of its rows, where the starts are tried out first.
    """
    if sample is model:
        run = partial(em.run, model)
        return em.summarise(_improve(run(starts), run, neighbours, len(starts) // 2, model.rows), model.rows)

    run = partial(em.run, sample, max_iterations=em.PATIENCE // 2)
    sample_runs = _improve(run(starts), run, neighbours, len(starts) // 2, model.rows, SAMPLE_NOISE)
    run = partial(em.run, model, patience=em.PATIENCE // 4)
    runs = _finish(model, run, sample_runs) or run(starts[: 2 * FINALISTS])  # a sample can collapse by itself
    groups = em.by_optimum(runs, model.rows)
    if groups and len(groups[0]) < len(starts) / 4:  # few starts agree: the sample may be too small to tell
        components = starts.shape[1]
        runs = _improve(runs, run, neighbours, components - 1, model.rows, 1 / model.rows)
    return em.summarise(runs, model.rows)._replace(climbs=[one.history for one in sample_runs])


def _improve(
    runs: list[em.Run],
    run: Runner,
    neighbours: Neighbours | None,
    count: int,
    rows: float,
    least_gain: float = em.SAME_OPTIMUM,
) -> list[em.Run]:
    """The runs, and rounds of `count` more from neighbours of the best, while each gains `least_gain` a row."""
    best = -np.inf
    for _ in range(ROUNDS):
        groups = em.by_optimum(runs, rows)
        if not neighbours or not groups or groups[0][0].log_likelihood < best + least_gain * rows:
            break
        best = groups[0][0].log_likelihood
        runs = runs + run(neighbours(groups[0][0].state, count), to_beat=best)
    return runs


def _finish(model: em.Model, run: Runner, sample_runs: list[em.Run]) -> list[em.Run]:
    """Runs on all the rows, from the sample's most promising end points, a few at a time until one is kept.

    Each is listed once for every start that led to it.
    """
    groups = em.by_optimum(sample_runs, model.rows)
    if not groups:
        return []
    with np.errstate(all="ignore"):
        on_all_rows, _ = model.e_step(np.array([group[0].state for group in groups]))
    waiting = [groups[i] for i in np.argsort(-on_all_rows)]
    runs = [one for one in sample_runs if one.status == "discarded"]
    while waiting and all(one.status == "discarded" for one in runs):
        finalists, waiting = waiting[:FINALISTS], waiting[FINALISTS:]
        finals = run(np.array([group[0].state for group in finalists]))
        runs += [final for final, group in zip(finals, finalists, strict=True) for _ in group]
    return runs
