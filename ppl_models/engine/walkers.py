"""Many Markov chains that move in step, so that each evaluation of the density serves them all."""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.engine.density import Density


class Walkers:
    """The chains' current points, with the three terms of the log density at each."""

    def __init__(self, density: Density, points: Array, rng: np.random.Generator) -> None:
        self.density = density
        self.rng = rng
        self.points = points
        self.terms = density.terms(points)

    def __len__(self) -> int:
        return len(self.points)

    def offer(self, proposed: Array, log_correction: Array) -> Array:
        """Move each chain to its proposed point by the Metropolis–Hastings rule, and return the probabilities of that.

        `log_correction` is the log of q(current | proposed) / q(proposed | current), with any Jacobian.
        """
        usable = np.isfinite(proposed).all(axis=1)
        proposed = np.where(usable[:, None], proposed, self.points)
        terms = self.density.terms(proposed)
        log_ratio = terms.sum(axis=1) - self.terms.sum(axis=1) + log_correction
        probability = np.where(usable & ~np.isnan(log_ratio), np.exp(np.minimum(log_ratio, 0)), 0.0)
        accepted = (self.rng.random(len(self)) < probability)[:, None]
        self.points = np.where(accepted, proposed, self.points)
        self.terms = np.where(accepted, terms, self.terms)
        return probability
