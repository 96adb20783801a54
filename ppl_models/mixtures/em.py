"""EM on the posterior density, from a batch of starting states at once.

The runs are checked every few steps. One is dropped if it has reached the same mode as another, or is far below the
best both in density and in posterior mass.
"""

from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.mixtures.family import join, take
from ppl_models.mixtures.labels import without
from ppl_models.mixtures.mixture import Mixture

STEPS_AT_ONCE = 8  # EM steps between two checks
MOST_CHECKS = 40
PATIENCE = 20  # a run is dropped if it would still be far below the best after this many more checks at its pace
TOLERANCE = 2e-3  # the rise in log density between two checks, below which a run has converged
SAME_MODE = 0.1  # two states are one mode if no probed row's log-likelihood differs by more than this
PROBED_ROWS = 64
EMPTY_BELOW = 1e-6  # rows
FINISHING_WORK = 2e8  # as `Mixture.work_of_a_sweep` counts it


class Modes(NamedTuple):
    state: Named
    sums: Array  # expected there
    log_density: Array  # of the reported parameters, up to a constant
    log_mass: Array  # roughly, and up to a constant

    def some(self, index: Array | slice) -> "Modes":
        return Modes(take(self.state, index), self.sums[index], self.log_density[index], self.log_mass[index])


def run(mixture: Mixture, state: Named, margin: float, stop_at_one: bool = False) -> Modes:
    """The distinct modes that EM reaches from the states, highest first, down to `margin` below the best.

    With `stop_at_one`, it stops as soon as only one run is left, even if that has not converged.
    """
    modes = _assess(mixture, state, _is_empty(mixture, state))
    rise = np.full(len(modes.sums), np.inf)
    for _ in range(MOST_CHECKS):
        unfinished = rise > TOLERANCE
        if not unfinished.any() or (stop_at_one and len(rise) == 1):
            break
        before = modes.some(unfinished)
        after = _em_steps(mixture, before)
        modes = _joined(modes.some(~unfinished), after)
        rise = np.concatenate([np.zeros(np.sum(~unfinished)), np.abs(after.log_density - before.log_density)])
        kept = _worth_keeping(mixture, modes, margin + PATIENCE * rise)
        modes, rise = modes.some(kept), rise[kept]
    return modes.some(_worth_keeping(mixture, modes, margin))


def finish(mixture: Mixture, state: Named) -> Modes:
    """Where EM leads from each state, in the same order, once the sums have all but stopped changing."""
    modes = _assess(mixture, state, _is_empty(mixture, state))
    work_between_checks = STEPS_AT_ONCE * len(modes.sums) * mixture.work_of_a_sweep
    for _ in range(int(np.clip(FINISHING_WORK / work_between_checks, 1, 10 * MOST_CHECKS))):
        before, modes = modes, _em_steps(mixture, modes)
        if np.allclose(modes.sums, before.sums, rtol=1e-6, atol=1e-8):
            break
    return modes


def _em_steps(mixture: Mixture, modes: Modes) -> Modes:
    """The states after `STEPS_AT_ONCE` more EM steps.

    An empty component is kept empty. Its parameters can be anywhere, so such a state can hold much posterior mass
    although its density is low.
    """
    is_empty = modes.sums[..., 0] == 0
    state = mixture.maximise(modes.sums, modes.state)
    for _ in range(STEPS_AT_ONCE - 1):
        sums, _ = mixture.labels.expected_sums(without(mixture.coefficients(state), is_empty))
        state = mixture.maximise(sums, state)
    return _assess(mixture, state, is_empty)


def _assess(mixture: Mixture, state: Named, is_empty: Array) -> Modes:
    """The states, each with its log density and a rough log mass.

    If q is a normalised density with the shape of the posterior p near a mode, that mode's mass is p/q there. For q,
    Cheeseman and Stutz take the posterior given the expected sums.
    """
    sums, log_likelihood = mixture.labels.expected_sums(without(mixture.coefficients(state), is_empty))
    log_density = log_likelihood + mixture.log_prior(state)
    log_q = np.vecdot(mixture.natural_parameters(mixture.approximate(sums, state)), mixture.log_density_terms(state))
    return Modes(state, sums, log_density, log_density - log_q)


def _is_empty(mixture: Mixture, state: Named) -> Array:
    """Which components have no more weight than their prior alone gives them."""
    counts = np.exp(state["log_weight"]) * (mixture.labels.weights.sum() + np.sum(mixture.alpha - 1))
    return counts - (mixture.alpha - 1) < EMPTY_BELOW


def _joined(first: Modes, second: Modes) -> Modes:
    arrays = (np.concatenate(pair) for pair in zip(first[1:], second[1:], strict=True))
    return Modes(join([first.state, second.state]), *arrays)


def _worth_keeping(mixture: Mixture, modes: Modes, margin: Array | float) -> Array:
    """The positions, highest first, of the states within the margin in density or mass, without repeats."""
    is_high = modes.log_density + margin >= np.nanmax(modes.log_density)
    has_mass = modes.log_mass + margin >= np.nanmax(modes.log_mass)
    order = np.argsort(-modes.log_density.round(3), kind="stable")
    order = order[(is_high | has_mass)[order]]

    rows = mixture.labels.rows
    probes = mixture.family.features(rows[:: -(-len(rows) // PROBED_ROWS)])
    fits = np.logaddexp.reduce(mixture.coefficients(take(modes.state, order)) @ probes, axis=1)
    densities = modes.log_density[order]
    higher, lower = np.nonzero(np.triu(densities[:, None] - densities < 10 * SAME_MODE, k=1))
    is_repeat = np.abs(fits[higher] - fits[lower]).max(axis=1) < SAME_MODE
    return np.delete(order, lower[is_repeat])
