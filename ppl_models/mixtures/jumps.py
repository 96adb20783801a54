"""Moves between a mixture's modes, which Gibbs sweeps cross rarely or never.

Given labels for the rows, the posterior is a simple distribution. An earlier run has visited many labellings, in
every mode, and the mixture q of their distributions is close to the whole posterior p. A jump proposes θ′ ~ q, and

    moves with probability min(1, w(θ′) / w(θ)),    w = p / q,

where p has the labels summed out. This is independence Metropolis–Hastings, so it gives each mode its true mass,
whatever share of q that mode has.

q has the components in one numbering only, so the move is made within the states that have that numbering: the
present state is renumbered first, and a proposal that would need renumbering is refused. p is the same under every
numbering, so nothing is lost.
"""

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.engine.relabel import learn_numbering, reordered
from ppl_models.mixtures.family import choose, take
from ppl_models.mixtures.mixture import Mixture

# Each labelling counts as only a share of its rows, drawn from this range, which widens its distribution.
SHARE_OF_ROWS = (0.5, 1.0)


class Jumps:
    def __init__(self, mixture: Mixture, visits: Named, rng: np.random.Generator) -> None:
        """`visits` are states, each with the "sums" of the labels that it drew."""
        self.mixture = mixture
        states = {name: values for name, values in visits.items() if name != "sums"}
        self.numbering = learn_numbering(states, example=0)
        visits = reordered(visits, self.numbering.orders(states))
        share = rng.uniform(*SHARE_OF_ROWS, (len(visits["sums"]), 1, 1))
        self.parts = mixture.approximate(share * visits["sums"], visits)
        self.natural_parameters = np.ascontiguousarray(mixture.natural_parameters(self.parts).T)

    def propose(self, count: int, rng: np.random.Generator) -> Named:
        """Draws from q."""
        chosen = rng.integers(self.natural_parameters.shape[1], size=count)
        return self.mixture.draw(take(self.parts, chosen), rng)

    def log_q(self, state: Named) -> Array:
        """The proposal's log density, up to a constant."""
        logs = self.mixture.log_density_terms(state) @ self.natural_parameters
        top = logs.max(axis=1)
        logs -= top[:, None]
        return top + np.log(np.exp(logs.astype(np.float32)).sum(axis=1))

    def move(self, state: Named, rng: np.random.Generator) -> tuple[Named, Array]:
        """The states after one jump each, and which of the jumps were accepted."""
        state = self.numbering.apply(state)
        proposed = self.propose(len(state["log_weight"]), rng)
        log_ratio = self._log_importance(proposed) - self._log_importance(state)
        in_order = (self.numbering.orders(proposed) == np.arange(self.mixture.components)).all(axis=1)
        accepted = in_order & (log_ratio > -rng.standard_exponential(len(log_ratio)))
        return choose(accepted, proposed, state), accepted

    def _log_importance(self, state: Named) -> Array:
        return self.mixture.log_likelihood(state) + self.mixture.log_prior(state) - self.log_q(state)
