"""The profiles of a mixture, by EM with one parameter held fixed.

Each search starts at the MLE, so it follows that peak of the likelihood. The same fit with its components in another
order is another peak, which is not followed.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from mle_reference import em
from mle_reference.mixtures import mixture
from mle_reference.mixtures.covariance_structures import Structure
from mle_reference.mixtures.gaussian_steps import GaussianSteps, pack, unpack
from mle_reference.mixtures.latent_search import patterns
from mle_reference.mixtures.latent_steps import LatentSteps
from mle_reference.numerics.arrays import Array, Matrix, Vector, row_weights
from mle_reference.numerics.covariances import standard_deviations
from mle_reference.numerics.one_thread import one_thread
from mle_reference.profiles import knots

KNOTS = 5  # on each side of the estimate
FEW_KNOTS = 2  # which are enough with many rows, where the signed root is all but straight
MANY_ROWS = 20_000
ITERATIONS = 2  # in a round
MOST_ROUNDS = 40
SETTLED = 2e-3  # a search ends when a round gains less log-likelihood than this
HIGHER = 0.05  # a log-likelihood this far above the MLE's is on another peak
BUDGET = 8e6  # on searches × components × rows, in each step
EDGE = 1e-6  # a probability is held no closer than this to 0 or 1

type Kind = Literal["weight", "mean", "variance", "probability"]


class Wanted(NamedTuple):
    """One parameter of one component, and the values at which its profile is wanted."""

    kind: Kind
    component: int
    column: int  # of the data or, for a probability, its position among all the columns' levels
    estimate: float
    values: Vector


# It changes states in place: from those of an ordinary M-step, to the best with the parameter at these values.
type Hold = Callable[[Array, Wanted, Vector], None]


class _Holding:
    """An `em.Model`. A state is which parameter is held, its value, and then the flattened state of `model`."""

    def __init__(self, model: em.Model, shape: tuple[int, ...], wanted: Sequence[Wanted], hold: Hold) -> None:
        self.model, self.shape, self.wanted, self.hold = model, shape, wanted, hold
        self.rows = model.rows

    def e_step(self, states: Array) -> tuple[Vector, Any]:
        log_likelihood, expected = self.model.e_step(states[:, 2:].reshape(-1, *self.shape))
        return log_likelihood, (states[:, :2], expected)

    def m_step(self, expected: Any) -> Array:
        held, sums = expected
        states = self.model.m_step(sums)
        for index, one in enumerate(self.wanted):
            if (these := held[:, 0] == index).any():
                own = states[these]
                self.hold(own, one, held[these, 1])
                states[these] = own
        return np.hstack([held, states.reshape(len(states), -1)])

    def is_spurious(self, state: Array) -> bool:
        return False


@one_thread()
def gaussian(
    weight: Vector, mu: Matrix, cov: Array, X: Matrix, w: Vector | None, structure: Structure, wanted: Sequence[Wanted]
) -> list[Vector | None]:
    """The profile of each wanted weight, mean or variance, about the MLE (weight, mu, cov)."""
    X, w = mixture.distinct_rows(X, row_weights(w, len(X)))
    centre = weight @ mu
    scale = standard_deviations(cov).max(axis=0)
    model = GaussianSteps((X - centre) / scale, w, centre / scale, structure)

    def hold(states: Array, one: Wanted, values: Vector) -> None:
        weights, means, covariances = unpack(states)
        k, j = one.component, one.column
        if one.kind == "weight":
            _hold_share(weights, k, values)
            return
        # Write the normal as that of column j, times the regression of the others on it. Only the first is held.
        slopes = covariances[:, k, j] / covariances[:, k, j, j, None]
        if one.kind == "mean":
            shift = (values - centre[j]) / scale[j] - means[:, k, j]
            means[:, k] += shift[:, None] * slopes
            more_variance = shift**2 * (weights[:, k] if structure.is_shared else 1)
        else:
            more_variance = values / scale[j] ** 2 - covariances[:, k, j, j]
        change = more_variance[:, None, None] * slopes[:, :, None] * slopes[:, None, :]
        covariances[:, slice(None) if structure.is_shared else slice(k, k + 1)] += change[:, None]

    best = pack(weight, (mu - centre) / scale, cov / np.outer(scale, scale))
    return _profiles(model, best, wanted, hold, len(w))


@one_thread()
def latent_class(
    weight: Vector, p: Matrix, X: Matrix, w: Vector | None, levels: Sequence[int], wanted: Sequence[Wanted]
) -> list[Vector | None]:
    """The profile of each wanted weight or probability, about the MLE (weight, p)."""
    codes, w, levels = patterns(X, w, levels)
    starts = np.cumsum([1, *levels])  # of each column's table, in a state's row

    def hold(states: Array, one: Wanted, values: Vector) -> None:
        shares = states**2
        if one.kind == "weight":
            _hold_share(shares[..., 0], one.component, values)
        else:
            table = starts.searchsorted(one.column + 1, side="right") - 1
            first, end = starts[table : table + 2]
            _hold_share(shares[:, one.component, first:end], one.column + 1 - first, values)
        np.sqrt(shares, out=states)

    best = np.sqrt(np.column_stack([weight, p]))
    start = np.maximum(best, np.sqrt(0.01 / w.sum()))  # EM cannot leave a probability of exactly 0
    return _profiles(LatentSteps(codes, w, levels), best, wanted, hold, len(w), start)


def _hold_share(shares: Matrix, position: int, values: Vector) -> None:
    """In each row of probabilities, set one to its value. The others share the rest in their present proportions."""
    shares += EDGE**2  # in case all the others are 0
    shares[:, position] = 0
    shares *= ((1 - values) / shares.sum(axis=1))[:, None]
    shares[:, position] = values


def _profiles(
    model: em.Model, best: Array, wanted: Sequence[Wanted], hold: Hold, rows: int, start: Array | None = None
) -> list[Vector | None]:
    """Each wanted profile. It is None if its searches fail, or if the earlier ones use up the budget."""
    count = KNOTS if rows < MANY_ROWS else FEW_KNOTS
    searched = wanted[: int(BUDGET / (2 * count * len(best) * rows))]
    found: list[Vector | None] = [None] * len(wanted)
    if not searched:
        return found
    at = [_knots(one, count) for one in searched]
    held = np.array([(index, value) for index, own in enumerate(at) for value in own])
    starts = np.hstack([held, np.tile((best if start is None else start).ravel(), (len(held), 1))])
    with np.errstate(all="ignore"):
        at_knots = _maxima(_Holding(model, best.shape, searched, hold), starts) - model.e_step(best[None])[0]
    for index, (one, own) in enumerate(zip(searched, at, strict=True)):
        found[index] = _until_failure(one, own, at_knots[held[:, 0] == index])
    return found


def _until_failure(one: Wanted, at: Vector, at_knots: Vector) -> Vector | None:
    """The profile, from its values at the knots. On each side it is NaN beyond the last knot before a failed search.

    A search fails if it does not settle, or leaves for a higher peak, as when a component shrinks onto a few rows.
    """
    failed = at[~(at_knots < HIGHER)]
    below = failed[failed < one.estimate].max(initial=-np.inf)
    above = failed[failed > one.estimate].min(initial=np.inf)
    kept = (at > below) & (at < above)
    if kept.sum() < 2:
        return None
    profile = knots.interpolated(one.values, at[kept], at_knots[kept], one.estimate)
    if np.isfinite(below):
        profile[one.values < min(at[kept][0], one.estimate)] = np.nan
    if np.isfinite(above):
        profile[one.values > max(at[kept][-1], one.estimate)] = np.nan
    return profile


def _knots(one: Wanted, count: int) -> Vector:
    low, high = float(one.values.min()), float(one.values.max())
    if one.kind == "variance":
        low = max(low, one.estimate / 10)
    elif one.kind != "mean":
        low, high = np.clip([low, high], EDGE, 1 - EDGE)
    return knots.around(one.estimate, min(low, one.estimate), max(high, one.estimate), count)


def _maxima(model: _Holding, starts: Array) -> Vector:
    """The log-likelihood that EM reaches from each start; NaN if it collapses or does not settle."""
    _, states = em.step(model, starts)  # which puts each held parameter at its value
    reached = np.full(len(states), np.nan)
    active = np.arange(len(states))
    for _ in range(MOST_ROUNDS):
        runs = em.run(model, states, ITERATIONS)
        gains = np.array([np.nan if run.status == "discarded" else run.history[-1] - run.history[0] for run in runs])
        reached[active[gains < SETTLED]] = np.array([run.log_likelihood for run in runs])[gains < SETTLED]
        states = np.array([run.state for run in runs])[gains >= SETTLED]
        active = active[gains >= SETTLED]
        if not active.size:
            break
    return reached
