"""The modes that a prior in conflict with the data gives rise to.

When the data and a prior disagree about a value, the posterior may side with either, or give each some of its mass.
A search that starts at the data finds only the first. So each value that has a prior of the user's is also moved to
the other side and held there while the rest adjust, and then let go. Every new mode is tried in the same way.
"""

from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array
from ppl_models.engine.density import Density
from ppl_models.engine.mode import Mode, Whitening, find_mode, first_whitening, widened

FAR = 3  # scales of the prior, or standard deviations of the posterior: from here on, the two sides may be apart
NEGLIGIBLE = 12  # in log mass, below the mode with the most
MOST_MODES = 24
SEARCH_BUDGET = 2e9  # numbers that the Hessians of all the searches may go through


class Move(NamedTuple):
    positions: Array  # in the unconstrained point
    values: Array


def other_modes(density: Density, known: list[Mode], is_concave: bool = False) -> list[Mode]:
    """The modes, besides those known, that are found by siding with the user's priors or with the data.

    If the log-likelihood `is_concave` in the coefficients, then under log-concave priors they have one mode for each
    value of the scale. So they need only be moved all together, which saves a search for each of them.
    """
    moves_alone = ~(is_concave & density.prior_is_log_concave)
    positions = np.flatnonzero(np.isfinite(density.prior_centre))
    waiting = [mode for mode in known if np.isfinite(mode.log_density)]
    if not len(positions) or not waiting:
        return []
    searches = int(np.clip(SEARCH_BUDGET / (20 * density.size * density.cost), 3, 60 + 6 * len(positions)))
    found = list(waiting)
    tried: set[bytes] = set()
    while waiting and searches:
        mode = waiting.pop(int(np.argmax([mode.log_mass for mode in waiting])))
        is_first = len(found) - len(waiting) <= 2  # the first two modes are searched from, whatever their mass
        if not is_first and mode.log_mass < max(other.log_mass for other in found) - NEGLIGIBLE:
            break
        for move in _moves(density, mode, positions, moves_alone[positions]):
            start = mode.whitening.centre.copy()
            start[move.positions] = move.values
            sides = _sides_with_prior(density, start, positions).tobytes()
            if sides in tried or not searches:
                continue
            tried.add(sides)
            searches -= 1
            new = _hold_then_release(density, start, move.positions)
            if np.isfinite(new.log_density) and not any(is_same(new, old) for old in found):
                found.append(new)
                waiting.append(new)
    return found[sum(np.isfinite(mode.log_density) for mode in known) :]


def with_mass(density: Density, modes: list[Mode], exchangeable: bool) -> list[Mode]:
    """The distinct modes that may hold some of the posterior's mass, in falling order of it.

    A mixture's modes are the same if they are equally high, since they then differ only in their numbering.
    """
    distinct: list[Mode] = []
    for mode in sorted(modes, key=lambda mode: -mode.log_density):
        is_copy = exchangeable and any(old.log_density - mode.log_density < 0.005 for old in distinct)
        if np.isfinite(mode.log_density) and not is_copy and not any(is_same(mode, old) for old in distinct):
            distinct.append(mode)
    if density.has_own_priors:
        distinct = [widened(density, mode) for mode in distinct]
    distinct.sort(key=lambda mode: -mode.log_mass)
    return [mode for mode in distinct[:MOST_MODES] if mode.log_mass > distinct[0].log_mass - NEGLIGIBLE]


def may_have_plateau(density: Density, mode: Mode) -> bool:
    """Whether a narrow prior with heavy tails holds some value at this mode.

    Its tail can then hold mass as far out as the data, on a plateau that has no mode of its own.
    """
    return bool((density.prior_is_heavy & (mode.whitening.sd > 0.3 * density.prior_scale)).any())


def is_same(first: Mode, second: Mode) -> bool:
    """Whether each of two modes lies within the other's bulk, or as high as the other and near it."""
    apart = np.abs(first.whitening.centre - second.whitening.centre)
    if (apart < 0.5 * np.minimum(first.whitening.sd, second.whitening.sd)).all():
        return True
    return abs(first.log_density - second.log_density) < 0.05 and bool(
        (apart < np.maximum(first.whitening.sd, second.whitening.sd)).all()
    )


def _moves(density: Density, mode: Mode, positions: Array, moves_alone: Array) -> list[Move]:
    """All the values to their priors, all to the data, and then each alone, in order of how far it has to go."""
    here = mode.whitening.centre[positions]
    sides = (density.prior_centre[positions], density.starts[0][positions])
    scales = (density.prior_scale[positions], mode.whitening.sd[positions])
    together, alone = [], []
    for side, scale in zip(sides, scales, strict=True):
        distance = np.abs(here - side) / scale
        is_far = distance > FAR
        # Many small disagreements can add up to a large one.
        if is_far.any() or np.sum(distance**2) > FAR**2 + 3 * len(positions):
            together.append(Move(positions, side))
        alone += [(distance[i], Move(positions[[i]], side[[i]])) for i in np.flatnonzero(is_far & moves_alone)]
    return together + [move for _, move in sorted(alone, key=lambda pair: -pair[0])]


def _sides_with_prior(density: Density, point: Array, positions: Array) -> Array:
    """For each value, 1 if it is at its prior's centre, 2 if near it, 3 if at the data's value, and otherwise 0."""
    from_prior = np.abs(point - density.prior_centre)[positions] / density.prior_scale[positions]
    at_data = (point == density.starts[0])[positions]
    return np.select([from_prior == 0, at_data, from_prior < FAR], [1, 3, 2], 0)


def _hold_then_release(density: Density, start: Array, held: Array) -> Mode:
    """The mode that `start` leads to, when the values at `held` stay put until the others have adjusted to them."""
    units = np.fmin(density.units, density.prior_scale)
    if len(held) < density.size:
        whitening = first_whitening(start, units)
        root = whitening.root
        if root.ndim == 2:
            root = np.delete(root, held, axis=1)
        else:
            root = np.where(np.isin(np.arange(density.size), held), 0.0, root)
        start = find_mode(density, Whitening(start, root)).whitening.centre
    return find_mode(density, first_whitening(start, units))
