"""How the covariances of K normal groups are restricted. A structure is a set of independent inverse Wishart *blocks*.

    full       K blocks of d × d      each group has its own
    tied       1 block of d × d       all groups share it
    diagonal   K·d blocks of 1 × 1    each variance is an inverse gamma, and the columns are independent

Parameters are always reported as a *stack* (…, K, d, d), with a tied block repeated and zeros between diagonal ones.
"""

import numpy as np

from ppl_models.arrays import Array, Named, Tensor
from ppl_models.parts import covariance
from ppl_models.parts.covariance import Covariance
from ppl_models.preparation.groups import Groups, start_from, weak_inverse_wishart
from ppl_models.priors import Priors


class Full:
    """Each group has any covariance of its own. The other structures restrict this one."""

    is_shared = False

    # The prior

    def declare(self, name: str, nu: Tensor, scale: Tensor, priors: Priors) -> Covariance:
        """The stack, as a parameter of the PyMC model that is being built."""
        return covariance.inverse_wishart(name, nu, scale, priors)

    def scales(self, nu: Array, scale: Array, priors: Priors) -> Named:
        """The blocks' ν and the stack of their Ψ: these, or the user's own. `structure_in` reads them too."""
        number = np.array(list(STRUCTURES.values()).index(self))
        return covariance.covariance_scales(scale, priors, nu) | {"cov_structure": number}

    def weak_prior(self, groups: Groups, X: Array, weights: Array) -> tuple[Array, Array]:
        """ν and Ψ of `weak_inverse_wishart` for each block."""
        return weak_inverse_wishart(groups, X, weights)

    # Between stacks and blocks

    def block_size(self, d: int) -> int:
        return d

    def copies(self, groups: int) -> int:
        """How many times each block stands in a stack."""
        return groups if self.is_shared else 1

    def blocks(self, stack: Array) -> Array:
        """An array (…, block, b, b)."""
        return stack

    def of_blocks(self, of_groups: Array, d: int) -> Array:
        """An array (…, block), from a number for each group."""
        return of_groups

    def stack(self, blocks: Array, groups: int) -> Array:
        """The inverse of `blocks`."""
        return blocks

    # What the rows say of each block

    def pooled(self, scatter: Array) -> Array:
        """The stack of the blocks' sums of squares, from the groups' own."""
        return scatter

    def pooled_rows(self, rows: Array) -> Array:
        """For each group, how many rows those sums hold."""
        return rows

    def restricted(self, cov: Array, rows: Array) -> Array:
        """The stack of this structure that best fits groups of these covariances and sizes."""
        return self.pooled(cov)

    def start(self, groups: Groups, scales: Named) -> Named:
        """`start_from`, with covariances of this structure."""
        values = start_from(groups, scales)
        return values | {"cov": self.restricted(values["cov"], values["weight"])}

    def as_groups(self, groups: Groups) -> Groups:
        """For each block, one sample with the same likelihood for it as the groups, their means integrated out."""
        return groups


class Tied(Full):
    is_shared = True

    def declare(self, name: str, nu: Tensor, scale: Tensor, priors: Priors) -> Covariance:
        return covariance.shared_inverse_wishart(name, nu, scale, priors)

    def weak_prior(self, groups: Groups, X: Array, weights: Array) -> tuple[Array, Array]:
        nu, scale = weak_inverse_wishart(self.as_groups(groups), X, weights)
        return nu[0], self.stack(scale, len(groups.rows))

    def blocks(self, stack: Array) -> Array:
        return stack[..., :1, :, :]

    def of_blocks(self, of_groups: Array, d: int) -> Array:
        return of_groups[..., :1]

    def stack(self, blocks: Array, groups: int) -> Array:
        return blocks.repeat(groups, axis=-3)

    def pooled(self, scatter: Array) -> Array:
        return self.stack(scatter.sum(axis=-3, keepdims=True), scatter.shape[-3])

    def pooled_rows(self, rows: Array) -> Array:
        return rows.sum(axis=-1, keepdims=True).repeat(rows.shape[-1], axis=-1)

    def restricted(self, cov: Array, rows: Array) -> Array:
        return self.pooled(rows[:, None, None] * cov) / rows.sum()

    def as_groups(self, groups: Groups) -> Groups:
        rows = groups.rows.sum(keepdims=True) - np.count_nonzero(groups.rows) + 1  # each further mean costs a row
        return Groups(rows, groups.mean[:1], self.blocks(self.restricted(groups.cov, groups.rows)))


class Diagonal(Full):
    def declare(self, name: str, nu: Tensor, scale: Tensor, priors: Priors) -> Covariance:
        return covariance.inverse_gammas(name, nu, scale, priors)

    def scales(self, nu: Array, scale: Array, priors: Priors) -> Named:
        """Under a user's InverseWishart(ν, Ψ), each variance has its marginal, InverseWishart(ν − d + 1, Ψⱼⱼ)."""
        found = super().scales(nu, scale, priors)
        if priors.group("cov"):
            found["cov_nu"] = found["cov_nu"] - scale.shape[-1] + 1
        return found | {"cov_scale": self.pooled(found["cov_scale"])}

    def weak_prior(self, groups: Groups, X: Array, weights: Array) -> tuple[Array, Array]:
        nu, scale = np.zeros(groups.mean.shape), np.zeros(groups.cov.shape)
        for j in range(X.shape[1]):
            column = Groups(groups.rows, groups.mean[:, [j]], groups.cov[:, j, j, None, None])
            nu[:, j], own = weak_inverse_wishart(column, X[:, [j]], weights)
            scale[:, j, j] = own.ravel()
        return nu, scale

    def block_size(self, d: int) -> int:
        return 1

    def blocks(self, stack: Array) -> Array:
        return np.diagonal(stack, axis1=-2, axis2=-1).reshape(*stack.shape[:-3], -1, 1, 1)

    def of_blocks(self, of_groups: Array, d: int) -> Array:
        return of_groups.repeat(d, axis=-1)

    def stack(self, blocks: Array, groups: int) -> Array:
        diagonals = blocks.reshape(*blocks.shape[:-3], groups, -1, 1)
        return diagonals * np.eye(diagonals.shape[-2])

    def pooled(self, scatter: Array) -> Array:
        return np.where(np.eye(scatter.shape[-1], dtype=bool), scatter, 0.0)

    def as_groups(self, groups: Groups) -> Groups:
        rows = self.of_blocks(groups.rows, groups.mean.shape[1])
        return Groups(rows, groups.mean.reshape(-1, 1), self.blocks(groups.cov))


type Structure = Full

FULL = Full()
STRUCTURES = {"full": FULL, "tied": Tied(), "diagonal": Diagonal()}


def named(name: str) -> Structure:
    """The structure of this name."""
    if name not in STRUCTURES:
        raise ValueError(f"structure must be {' or '.join(STRUCTURES)}, not {name!r}")
    return STRUCTURES[name]


def structure_in(scales: Named) -> Structure:
    """The structure that made these scales. A model that has no choice of one is full."""
    return list(STRUCTURES.values())[int(scales.get("cov_structure", 0))]
