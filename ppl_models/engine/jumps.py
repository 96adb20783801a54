"""Metropolis moves that a gradient cannot make: to another mode, along a prior's tail, or outwards along a ray."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from ppl_models.arrays import Array
from ppl_models.engine.density import Density
from ppl_models.engine.mode import Whitening
from ppl_models.engine.walkers import Walkers

MOST_VALUES = 24  # that are redrawn in one sweep

# A value is redrawn from one of three Student t distributions: at its prior, over the ground between, or at the data.
SHARES = np.array([0.4, 0.2, 0.4])
DEGREES = np.array([1.0, 1.0, 4.0])


def between_modes(walkers: Walkers, first: Whitening, second: Whitening) -> None:
    """Offer each walker the affine map that takes one mode's normal approximation to the other's, or its inverse.

    The roots are triangular, so the map leaves alone whatever the two modes have in common. A few such maps can then
    combine to reach modes that were never listed, as when each of several independent means has two.
    """
    forward = walkers.rng.random(len(walkers)) < 0.5
    there = second.point(first.standardise(walkers.points))
    back = first.point(second.standardise(walkers.points))
    log_jacobian = second.log_det - first.log_det
    walkers.offer(np.where(forward[:, None], there, back), np.where(forward, log_jacobian, -log_jacobian))


def dilate(walkers: Walkers) -> None:
    """Offer each walker a multiple of its point.

    Under separation the likelihood barely changes along that ray, and the posterior is a cone that widens along it.
    """
    size = walkers.points.shape[1]
    log_factor = walkers.rng.standard_normal(len(walkers)) * walkers.rng.choice([0.15, 0.6], len(walkers))
    walkers.offer(walkers.points * np.exp(log_factor)[:, None], size * log_factor)


@dataclass(frozen=True)
class SingleValues:
    """Redraws each value that has a prior of the user's, from near that prior or from near the data."""

    positions: Array
    directions: Array  # (value, coordinate): how the point moves with the value, so that the likelihood falls least
    centres: Array  # (value, 3), of the three proposals
    scales: Array  # (value, 3)

    @classmethod
    def around(cls, density: Density, whitening: Whitening) -> "SingleValues":
        """The moves, with directions from the normal approximation at a mode."""
        positions = np.flatnonzero(np.isfinite(density.prior_centre))
        sd = whitening.sd[positions]
        if whitening.root.ndim == 2:
            directions = (whitening.root @ np.linalg.pinv(whitening.root[positions] / sd[:, None]) / sd).T
        else:
            directions = np.eye(density.size)[positions]
        directions[:, positions] = np.eye(len(positions))

        prior_centre, prior_scale = density.prior_centre[positions], density.prior_scale[positions]
        data_centre = density.starts[0][positions]
        behind, here, ahead = (
            density.terms(whitening.centre + side * sd[:, None] * directions)[:, 0] for side in (-1, 0, 1)
        )
        curvature = (2 * here - ahead - behind) / sd**2
        data_scale = np.where(curvature > 0, np.abs(curvature) ** -0.5, np.abs(data_centre - prior_centre) + sd)
        centres = np.column_stack([prior_centre, prior_centre, data_centre])
        scales = np.column_stack([prior_scale, np.sqrt(prior_scale * data_scale), 1.3 * data_scale])
        return cls(positions, directions, centres, scales)

    def sweep(self, walkers: Walkers) -> None:
        rng = walkers.rng
        for i in rng.permutation(len(self.positions))[:MOST_VALUES]:
            component = rng.choice(3, len(walkers), p=SHARES)
            new = self.centres[i, component] + self.scales[i, component] * rng.standard_t(DEGREES[component])
            old = walkers.points[:, self.positions[i]]
            proposed = walkers.points + (new - old)[:, None] * self.directions[i]
            walkers.offer(proposed, self._log_proposal(i, old) - self._log_proposal(i, new))

    def _log_proposal(self, i: int, values: Array) -> Array:
        """The log density of the i-th value's proposal, up to a constant."""
        nu = DEGREES
        constants = gammaln((nu + 1) / 2) - gammaln(nu / 2) - np.log(np.sqrt(nu) * self.scales[i])
        squares = ((values[:, None] - self.centres[i]) / self.scales[i]) ** 2
        return np.log(np.exp(constants - (nu + 1) / 2 * np.log1p(squares / nu)) @ SHARES)
