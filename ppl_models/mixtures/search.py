"""A mixture's posterior modes, by EM from many starts. They depend on the rows and the priors alone, not on the seed.

The search begins with random starts. It then makes new starts by moving one component of the best mode elsewhere,
which EM cannot do. That is repeated while it finds a mode of higher density or more mass. With very many rows, the
search runs on a sample of them, and only the best few modes are refined on all the rows.
"""

import numpy as np
from scipy.special import softmax

from ppl_models.arrays import Array, Named
from ppl_models.mixtures import em, starts
from ppl_models.mixtures.em import Modes
from ppl_models.mixtures.family import join, take
from ppl_models.mixtures.mixture import Mixture
from ppl_models.preparation.clustering import representatives

LEAST_STARTS = 12  # of each kind, in one round
MOST_STARTS = 64  # if the modes are many and the rows few
STARTS_WORK = 2e5  # starts × components × rows, from which there are fewer
MOST_ROUNDS = 8
FINALISTS = 5  # modes found on a sample of the rows that are refined on all of them
SAMPLING_NOISE = 150.0  # by which a sample of the rows may misjudge one mode's log density against another's
MOST_CANDIDATES = 4
NEARLY_HIGHEST = 0.3  # in log density: a mode this close to the highest may overtake it when EM is run to the end
NOTABLE_SHARE = 0.02  # of the rough mass, from which a second mode is reported


class Search:
    def __init__(self, mixture: Mixture, guesses: list[Named]) -> None:
        """`guesses` are values of the reported parameters to start from, besides the random ones."""
        self.mixture = mixture
        # A mode's rough log mass is too low where components overlap, by up to about one for each of their parameters.
        self.margin = 12.0 + mixture.labels.feature_count
        state = mixture.state_of({name: np.array([guess[name] for guess in guesses]) for name in guesses[0]})
        self._bounded = mixture.bounded()
        self.modes = _find_modes(self._bounded, state, self.margin)  # highest first

    @property
    def has_one_mode(self) -> bool:
        """Whether one mode holds all the mass, with enough rows in every component to show its parameters."""
        sizes = self.modes.sums[..., 0]
        return len(sizes) == 1 and sizes.min() >= self.mixture.labels.feature_count

    @property
    def gaps_to_other_modes(self) -> tuple[float, ...]:
        """How far each mode that seems to hold some of the mass lies below the highest of them, in log density."""
        densities = self.modes.log_density[softmax(self.modes.log_mass) > NOTABLE_SHARE]
        return tuple((densities[:1] - densities[1:]).round(2).tolist())

    def starting_states(self, count: int, rng: np.random.Generator) -> Named:
        """`count` random states, shared evenly among the modes, with each mode's states next to one another.

        If there are more modes than that, those with the most mass get one each.
        """
        by_mass = np.argsort(-self.modes.log_mass.round(2), kind="stable")[:count]
        chosen = self.modes.some(by_mass[np.arange(count) * len(by_mass) // count])
        return self.mixture.update(chosen.sums, chosen.state, rng)

    def near_highest(self, within: float = NEARLY_HIGHEST) -> list[Named]:
        """The reported parameters near each of the highest few modes, clear of any boundary that it lies on."""
        highest = self._highest(within)
        values = self.mixture.reported(self._bounded.interior(highest.sums, highest.state))
        return [take(values, i) for i in range(len(highest.sums))]

    def maxima(self) -> dict[int, Named]:
        """The reported parameters where EM ends from each of `near_highest`, by its position, highest first.

        One is left out if it lies on a boundary where the prior's density is infinite.
        """
        mixture, bounded = self.mixture, self._bounded
        highest = self._highest(NEARLY_HIGHEST)
        inside = bounded.interior(highest.sums, highest.state)

        def nudged(state: Named, share: float) -> Named:
            here, there = mixture.reported(state), mixture.reported(inside)
            return {name: values + share * (there[name] - values) for name, values in here.items()}

        # Move off any boundary twice: first because EM is very slow to leave one, and then because a point on it
        # has no unconstrained coordinates.
        maxima = em.finish(bounded, mixture.state_of(nudged(highest.state, 0.01)))
        values = nudged(maxima.state, 1e-9)

        def unbounded_part(state: Named) -> Array:
            return mixture.log_prior(state) - bounded.log_prior(state)

        is_finite = unbounded_part(maxima.state) < unbounded_part(inside) + 1
        return {i: take(values, i) for i in np.argsort(-maxima.log_density).tolist() if is_finite[i]}

    def _highest(self, within: float) -> Modes:
        densities = self.modes.log_density
        return self.modes.some(np.flatnonzero(densities > densities[0] - within)[:MOST_CANDIDATES])


def _find_modes(mixture: Mixture, guesses: Named, margin: float) -> Modes:
    """The distinct modes that may be the highest or may hold mass, highest first."""
    rows, weights = representatives(mixture.labels.rows, mixture.labels.weights)
    if len(rows) == len(mixture.labels.rows):
        return _explore(mixture, guesses, margin)
    found = _explore(mixture.on_rows(rows, weights), guesses, margin + SAMPLING_NOISE)
    modes = em.run(mixture, take(found.state, slice(FINALISTS)), margin, stop_at_one=True)
    for_odd_rows = starts.at_the_worst_row(mixture, take(modes.state, slice(1)))
    return em.run(mixture, join([modes.state, for_odd_rows]), margin, stop_at_one=True)


def _explore(mixture: Mixture, guesses: Named, margin: float) -> Modes:
    rng = np.random.default_rng(0)
    first = [guesses, starts.at_random(mixture, LEAST_STARTS, rng), starts.with_empty_components(mixture, rng)]
    modes = em.run(mixture, join(first), margin)
    many = int(np.clip(STARTS_WORK / (mixture.components * len(mixture.labels.rows)), LEAST_STARTS, MOST_STARTS))
    for _ in range(MOST_ROUNDS):
        before = modes
        has_several_modes = len(modes.sums) > 1
        new = [starts.near(mixture, take(modes.state, slice(1)), many if has_several_modes else LEAST_STARTS, rng)]
        if has_several_modes:
            new.append(starts.at_random(mixture, many, rng))
        most_mass = np.nanargmax(modes.log_mass)
        if most_mass != 0:  # it is not also the highest
            new.append(starts.near(mixture, take(modes.state, np.array([most_mass])), LEAST_STARTS, rng))
        modes = em.run(mixture, join([modes.state, *new]), margin)
        is_higher = modes.log_density[0] > before.log_density[0] + 10 * em.TOLERANCE
        has_more_mass = np.nanmax(modes.log_mass) > np.nanmax(before.log_mass) + 1
        if not (is_higher or has_more_mass):
            break
    return modes
