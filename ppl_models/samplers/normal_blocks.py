"""The exact posterior of normal means with normal priors and an unknown σ, for many independent blocks at once.

In suitable coordinates a, a block of n rows has the log-likelihood and prior

    ℓ(a, σ) = −n log σ − (RSS + Σᵢ λᵢ (aᵢ − âᵢ)²) / 2σ²,        aᵢ ~ Normal(0, precision ωᵢ),            (1)

where â is the least-squares estimate, and ωᵢ = 0 is a flat prior. Given σ, each aᵢ is normal:

    aᵢ | σ ~ Normal(âᵢ − ωᵢ âᵢ / Pᵢ, precision Pᵢ),        Pᵢ = λᵢ / σ² + ωᵢ.                           (2)

Putting the means of (2) into (1) gives the profile of σ, and integrating a out gives its marginal:

    profile(σ)  = log prior(σ) − n log σ − RSS / 2σ² − ½ Σᵢ âᵢ² λᵢ ωᵢ / (λᵢ + ωᵢ σ²)                    (3)
    marginal(σ) = profile(σ) − ½ Σᵢ log Pᵢ                                                              (4)

These have one dimension, so a grid finds and weighs all their modes, whatever the prior on σ. A prior in conflict with
the data gives two: one where a follows the data, and one where it follows the prior and σ grows to cover the gap.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array
from ppl_models.engine.sampling import NOTABLE_SHARE
from ppl_models.samplers import grid

# The first grid of log σ, about the data's own: in steps of ⅛ standard error, of ¼, and of 2.
NEAR = np.linspace(-6, 6, 97)
FAR = np.concatenate([np.arange(-61, -8, 2), np.arange(-8, 8, 0.25), np.arange(9, 62, 2)]) + 0.0101


class BlockDraws(NamedTuple):
    sigma: Array  # (block, draw)
    deviation: Array  # (block, draw, coordinate): a − â
    log_likelihood: Array  # (block, draw)
    log_prior_of_means: Array  # (block, draw)


class BlockMode(NamedTuple):
    sigma: Array  # (block, 1)
    deviation: Array  # (block, 1, coordinate)
    gradient_norm: float


@dataclass(frozen=True)
class NormalBlocks:
    rows: Array  # (block): n
    rss: Array  # (block)
    estimate: Array  # (block, coordinate): â
    data_precision: Array  # (block, coordinate): λ
    prior_precision: Array  # (block, coordinate): ω
    log_prior: Callable[[Array], Array]  # of σ, for an array (block, point)
    typical_sigma: Array  # (block): any value that its prior allows

    @cached_property
    def marginal(self) -> grid.Grid:
        """The posterior of log σ."""
        return grid.tabulate(self.log_marginal, self.first_points)

    @property
    def other_modes(self) -> tuple[float, ...]:
        return grid.gaps_to_other_modes(self.marginal, NOTABLE_SHARE)

    def draw(self, count: int, rng: np.random.Generator) -> BlockDraws:
        """Independent draws: σ from (4), and then a from (2)."""
        return self.draw_given(np.exp(grid.draw(self.marginal, count, rng)), rng)

    def draw_given(self, sigma: Array, rng: np.random.Generator) -> BlockDraws:
        """One draw of a from (2) for each σ in an array (block, draw)."""
        precision = self._precision(sigma)
        deviation = self._shrinkage(precision) + rng.standard_normal(precision.shape) / np.sqrt(precision)
        squares = self.rss[:, None] + np.matvec(deviation**2, self.data_precision)
        log_likelihood = -self.rows[:, None] * np.log(np.sqrt(2 * np.pi) * sigma) - squares / (2 * sigma**2)
        log_prior = -np.matvec((self.estimate[:, None] + deviation) ** 2, self.prior_precision) / 2
        return BlockDraws(sigma, deviation, log_likelihood, log_prior)

    def mean_given(self, sigma: Array) -> Array:
        """The mean of (2), less â, for each σ in an array (block, point)."""
        return self._shrinkage(self._precision(sigma))

    def mode(self) -> BlockMode | None:
        """The joint mode of a and σ, from the maximum of (3). None if that has none."""
        found = grid.maximum(self.log_profile, grid.tabulate(self.log_profile, self.first_points))
        if found is None:
            return None
        sigma = np.exp(found[0])[:, None]
        return BlockMode(sigma, self.mean_given(sigma), found[1])

    @cached_property
    def first_points(self) -> Array:
        """The values of log σ, as (block, point), from which its grids begin."""
        typical = np.log(self.typical_sigma)[:, None]
        return np.hstack([self.centre + NEAR / np.sqrt(2 * self._degrees), self.centre + FAR, typical + 1e-9])

    @cached_property
    def centre(self) -> Array:
        """The log of the residual standard deviation, as (block, 1); with no residuals, that of the typical σ."""
        rss = self.rss[:, None]
        return np.where(rss > 0, np.log(rss / self._degrees) / 2, np.log(self.typical_sigma)[:, None])

    @property
    def _degrees(self) -> Array:
        return np.maximum(self.rows - self.estimate.shape[1], 1)[:, None]

    def _precision(self, sigma: Array) -> Array:
        """P in (2), as an array (block, point, coordinate)."""
        return self.data_precision[:, None] / sigma[..., None] ** 2 + self.prior_precision[:, None]

    def _shrinkage(self, precision: Array) -> Array:
        """The mean of (2), less â."""
        return -(self.prior_precision * self.estimate)[:, None] / precision

    def log_profile(self, log_sigma: Array) -> Array:
        """(3)."""
        sigma = np.exp(log_sigma)
        conflict = np.matvec(1 / self._precision(sigma), self.estimate**2 * self.data_precision * self.prior_precision)
        return self.log_prior(sigma) - self.rows[:, None] * log_sigma - (self.rss[:, None] + conflict) / (2 * sigma**2)

    def log_marginal(self, log_sigma: Array) -> Array:
        """(4), plus the log Jacobian that makes it a density of log σ."""
        return self.log_profile(log_sigma) - np.log(self._precision(np.exp(log_sigma))).sum(axis=-1) / 2 + log_sigma
