"""A batch of Markov chains, called walkers, that take Gibbs sweeps and jumps in turn on a mixture's posterior.

A sweep draws every row's label given the parameters, and then the parameters given the labels. Between runs, the
jumps' proposal is rebuilt from the labellings that the last run visited. Within a run it is fixed, so each run is
an exact sampler, and the earlier ones are its warm-up.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.mixtures.family import join, take
from ppl_models.mixtures.jumps import Jumps
from ppl_models.mixtures.mixture import Mixture

WARM_UP = (5, 8, 12)  # the rounds in each of the first runs
MOST_VISITS = 1500  # labellings in the proposal
FIRST_VISITS_SHARE = 0.1  # of them stay from the first run, so that no mode is ever out of reach


class Run(NamedTuple):
    states: Named  # arrays (walker, draw, component, …)
    log_likelihood: Array  # (walker, draw)
    acceptance: float  # of the jumps


class Walkers:
    def __init__(self, mixture: Mixture, state: Named, rng: np.random.Generator) -> None:
        """One walker starts from each member of `state`, and all are warmed up."""
        self.mixture = mixture
        self.state = state
        self.rng = rng
        self.count = len(state["log_weight"])
        self._first_visits: Named | None = None
        self._visits: Named | None = None
        self._acceptance = 1.0
        for rounds in WARM_UP:
            self.run(rounds, 1)

    @property
    def sweeps_in_a_round(self) -> int:
        """A round is one jump and this many sweeps. Jumps are costly, so they are rarer if few are accepted."""
        return 2 if self._acceptance > 0.05 else 6

    def run(self, draws: int, rounds_apart: int, report: Callable[[float], None] = lambda done: None) -> Run:
        """The next `draws` states of each walker. `report` is told the share that is done."""
        jumps = Jumps(self.mixture, self._visits, self.rng) if self._visits else None
        sweeps = self.sweeps_in_a_round
        kept, accepted = [], 0
        for draw in range(draws):
            report(draw / draws)
            for _ in range(rounds_apart):
                if jumps:
                    self.state, moved = jumps.move(self.state, self.rng)
                    accepted += moved.sum()
                for _ in range(sweeps):
                    visit = self._sweep()
            kept.append(visit)
        if jumps:
            self._acceptance = float(accepted / (draws * rounds_apart * self.count))
        self._remember(join(kept))
        by_walker = {name: np.stack([visit[name] for visit in kept], axis=1) for name in self.state}
        return Run(by_walker, np.stack([visit["log_likelihood"] for visit in kept], axis=1), self._acceptance)

    def _sweep(self) -> Named:
        """The state before one sweep, with its log-likelihood and the sums of the labels that it drew."""
        before = self.state
        sums, log_likelihood = self.mixture.labels.drawn_sums(self.mixture.coefficients(before), self.rng)
        self.state = self.mixture.update(sums, before, self.rng)
        return before | {"sums": sums, "log_likelihood": log_likelihood}

    def _remember(self, visits: Named) -> None:
        """Keep some of a run's visits for the next proposal, the one of highest likelihood first."""
        log_likelihood = visits.pop("log_likelihood")
        some = self.rng.permutation(len(log_likelihood))[:MOST_VISITS]
        recent = take(visits, np.append(log_likelihood.argmax(), some))
        self._first_visits = self._first_visits or recent
        self._visits = join([recent, take(self._first_visits, slice(int(FIRST_VISITS_SHARE * len(some))))])
