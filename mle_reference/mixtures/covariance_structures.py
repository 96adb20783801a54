"""How the covariances of K normal groups are restricted. Let Sₖ be the covariance of group k's own nₖ rows.

    full       each group has its own           Σₖ = Sₖ
    tied       all groups share one             Σₖ = Σⱼ nⱼ Sⱼ / n
    diagonal   the columns are independent      Σₖ = diag(Sₖ)

The groups' log-likelihood is −½ Σₖ nₖ [log det Σₖ + tr(Σₖ⁻¹ Sₖ)], and these are its maxima: a shared Σ meets the Sₖ
only through their weighted sum, and a diagonal one meets only their diagonals. Under every structure the covariances
are held as K whole matrices, so that densities, predictions and simulation need not know of it.
"""

import numpy as np

from mle_reference.numerics.arrays import Array, Mask, Vector


class Full:
    """Each group has any covariance of its own. The other structures restrict this one."""

    is_shared = False

    def restricted(self, cov: Array, sizes: Array) -> Array:
        """The maximum-likelihood covariances (…, K, d, d), from the groups' own and their sizes (…, K)."""
        return cov

    def is_free(self, d: int) -> Mask:
        """Which entries of a covariance are parameters, shape (d, d). The others are 0."""
        return np.ones((d, d), dtype=bool)

    def sharing(self, groups: int) -> Array:
        """1 where two groups have the same covariance and 0 elsewhere, shape (K, K)."""
        return np.ones((groups, groups)) if self.is_shared else np.eye(groups)

    def rows_and_means(self, sizes: Vector) -> tuple[Vector, Vector]:
        """For each group's covariance: the rows that it is estimated from, and the means that were fitted to those."""
        sharing = self.sharing(len(sizes))
        return sharing @ sizes, sharing.sum(axis=1)

    def least_group(self, d: int) -> int:
        """The fewest rows that a group can have."""
        return d + 1

    def least_rows(self, groups: int, d: int) -> int:
        """The fewest rows in all for which no covariance need be singular."""
        return groups * self.least_group(d)


class Tied(Full):
    is_shared = True

    def restricted(self, cov: Array, sizes: Array) -> Array:
        shares = sizes / sizes.sum(axis=-1, keepdims=True)
        pooled = (shares[..., None, None] * cov).sum(axis=-3, keepdims=True)
        return pooled.repeat(cov.shape[-3], axis=-3)

    def least_group(self, d: int) -> int:
        return 1

    def least_rows(self, groups: int, d: int) -> int:
        return groups + d


class Diagonal(Full):
    def restricted(self, cov: Array, sizes: Array) -> Array:
        return np.where(self.is_free(cov.shape[-1]), cov, 0.0)

    def is_free(self, d: int) -> Mask:
        return np.eye(d, dtype=bool)

    def least_group(self, d: int) -> int:
        return 2


type Structure = Full

FULL = Full()
STRUCTURES = {"full": FULL, "tied": Tied(), "diagonal": Diagonal()}


def named(name: str) -> Structure:
    """The structure of this name."""
    if name not in STRUCTURES:
        raise ValueError(f"structure must be {' or '.join(STRUCTURES)}, not {name!r}")
    return STRUCTURES[name]
