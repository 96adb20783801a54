"""A mixture's posterior modes, by EM from many starts. They depend on the rows and the priors alone, not on the seed.

The search begins with random starts. Then, while that finds a higher or a heavier mode, it moves one component of the
best elsewhere, which EM cannot do. With very many rows this is done on some of them, and the best few go on with all.
"""

import numpy as np
from scipy.special import softmax

from ppl_models.arrays import Named
from ppl_models.mixtures import starts
from ppl_models.mixtures.em import SETTLED, Modes, climb, finish
from ppl_models.mixtures.family import join, take
from ppl_models.mixtures.mixture import Mixture
from ppl_models.preparation.clustering import representatives

LEAST_STARTS = 12  # of each kind, in one round
MOST_STARTS = 64  # if the modes are many and the rows few
STARTS_WORK = 2e5  # starts × components × rows, from which there are fewer
MOST_ROUNDS = 8
FINALISTS = 5  # that go on from some of the rows to all
SAMPLING_NOISE = 150.0  # by which some of the rows may misjudge one mode's log density against another's
MOST_LEADERS = 4
STILL_TO_CLIMB = 0.3  # in log density, at most, where EM stops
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
        heights = self.modes.log_density[softmax(self.modes.log_mass) > NOTABLE_SHARE]
        return tuple((heights[:1] - heights[1:]).round(2).tolist())

    def spread(self, count: int, rng: np.random.Generator) -> Named:
        """`count` random states, shared evenly among the modes, or the heaviest of them. One mode's are together."""
        heaviest = np.argsort(-self.modes.log_mass.round(2), kind="stable")[:count]
        chosen = self.modes.some(heaviest[np.arange(count) * len(heaviest) // count])
        return self.mixture.update(chosen.sums, chosen.state, rng)

    def leaders(self, within: float = STILL_TO_CLIMB) -> list[Named]:
        """The reported parameters near each of the highest few modes, clear of any boundary that it lies on."""
        leaders = self._leaders(within)
        values = self.mixture.reported(self._bounded.interior(leaders.sums, leaders.state))
        return [take(values, i) for i in range(len(leaders.sums))]

    def summits(self) -> dict[int, Named]:
        """The reported parameters where EM ends from each of the `leaders`, by its position, highest first.

        One is left out if it lies on a boundary where the prior's density is infinite.
        """
        mixture, bounded = self.mixture, self._bounded
        leaders = self._leaders(STILL_TO_CLIMB)
        inside = bounded.interior(leaders.sums, leaders.state)

        def nudged(state: Named, share: float) -> Named:
            here, there = mixture.reported(state), mixture.reported(inside)
            return {name: values + share * (there[name] - values) for name, values in here.items()}

        # EM takes very long to leave a boundary that it came too close to, and no unconstrained point lies on one.
        summits = finish(bounded, mixture.state_of(nudged(leaders.state, 0.01)))
        values = nudged(summits.state, 1e-9)
        at_summit, off_it = (mixture.log_prior(state) - bounded.log_prior(state) for state in (summits.state, inside))
        return {i: take(values, i) for i in np.argsort(-summits.log_density).tolist() if at_summit[i] < off_it[i] + 1}

    def _leaders(self, within: float) -> Modes:
        heights = self.modes.log_density
        return self.modes.some(np.flatnonzero(heights > heights[0] - within)[:MOST_LEADERS])


def _find_modes(mixture: Mixture, guesses: Named, margin: float) -> Modes:
    """The distinct modes that may be the highest or may hold mass, highest first."""
    rows, weights = representatives(mixture.labels.rows, mixture.labels.weights)
    if len(rows) == len(mixture.labels.rows):
        return _explore(mixture, guesses, margin)
    found = _explore(mixture.on_rows(rows, weights), guesses, margin + SAMPLING_NOISE)
    modes = climb(mixture, take(found.state, slice(FINALISTS)), margin, until_alone=True)
    for_odd_rows = starts.at_the_worst_row(mixture, take(modes.state, slice(1)))
    return climb(mixture, join([modes.state, for_odd_rows]), margin, until_alone=True)


def _explore(mixture: Mixture, guesses: Named, margin: float) -> Modes:
    rng = np.random.default_rng(0)
    first = [guesses, starts.at_random(mixture, LEAST_STARTS, rng), starts.with_empty_components(mixture, rng)]
    modes = climb(mixture, join(first), margin)
    many = int(np.clip(STARTS_WORK / (mixture.components * len(mixture.labels.rows)), LEAST_STARTS, MOST_STARTS))
    for _ in range(MOST_ROUNDS):
        before = modes
        is_rugged = len(modes.sums) > 1
        new = [starts.near(mixture, take(modes.state, slice(1)), many if is_rugged else LEAST_STARTS, rng)]
        if is_rugged:
            new.append(starts.at_random(mixture, many, rng))
        if heaviest := np.nanargmax(modes.log_mass):
            new.append(starts.near(mixture, take(modes.state, np.array([heaviest])), LEAST_STARTS, rng))
        modes = climb(mixture, join([modes.state, *new]), margin)
        is_higher = modes.log_density[0] > before.log_density[0] + 10 * SETTLED
        is_heavier = np.nanmax(modes.log_mass) > np.nanmax(before.log_mass) + 1
        if not (is_higher or is_heavier):
            break
    return modes
