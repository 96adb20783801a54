"""The exact posterior of multivariate normal groups, with Σ ~ InverseWishart(ν, Ψ) and normal priors on the means.

For a group of n rows with mean x̄ and covariance S, let Ψ + n S = L Lᵀ and μ = x̄ + L v. Given μ,

    Σ ~ InverseWishart(ν + n, L (I + n v vᵀ) Lᵀ).                                                       (1)

Integrating Σ out leaves the prior of μ times a Student t, which is a normal with an unknown scale s:

    (1 + n |v|²)^(−(ν + n)/2)  ∝  ∫ s^(−(ν + n)) exp(−(1 + n |v|²) / 2s²) ds / s.                       (2)

That is a block of `normal_blocks` with ν + n rows and RSS = 1. So μ is drawn from there, and Σ from (1). Maximising
over Σ instead gives (2) with ν + n + d + 1 in place of ν + n, and that gives the MAP. Jeffreys' prior is the case
ν = 0, Ψ = 0, and the flat prior is ν = −(d + 1), Ψ = 0.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.engine.element_priors import NormalPriors, as_normal
from ppl_models.engine.sampling import Factor, FactorDraws, Map
from ppl_models.mixtures import wishart
from ppl_models.preparation.covariance_structures import Structure, structure_in
from ppl_models.preparation.groups import Groups
from ppl_models.problem import Problem
from ppl_models.samplers.normal_blocks import NormalBlocks


@dataclass(frozen=True)
class MeansAndCovariances:
    groups: Groups
    of_means: NormalPriors  # arrays (group, column)
    nu: Array  # (group)
    psi: Array  # (group, column, column)
    structure: Structure  # each of its blocks is a group here
    shape: tuple[int, ...]  # of the reported covariance; with no axis of groups, the correlations are reported too

    def draw(self, count: int, rng: np.random.Generator) -> FactorDraws | None:
        if not self._blocks.marginal.is_complete:
            return None
        n = self.groups.rows[:, None]
        d = self.groups.mean.shape[1]
        drawn = self._blocks.draw(count, rng)
        v = drawn.deviation @ self._rotation[1]
        A = _bartlett_factors(self.nu + self.groups.rows, d, count, rng)

        # I + n v vᵀ is the square of I + c v vᵀ, whose determinant is `stretch`. Then Σ = root rootᵀ.
        stretch = np.sqrt(1 + n * np.vecdot(v, v))
        c = (n / (1 + stretch))[..., None, None]
        outer = v[..., :, None] * v[..., None, :]
        root = self._L[:, None] @ (np.eye(d) + c * outer) @ np.linalg.inv(A).mT
        log_det = 2 * (wishart.log_det(self._L)[:, None] + np.log(stretch) - wishart.log_det(A))

        # The traces of Ψ Σ⁻¹ and of (the rows' scatter about μ) Σ⁻¹ add up to the sum of squares of A.
        whitener = (np.eye(d) - c / stretch[..., None, None] * outer) @ A
        standard_psi = np.linalg.solve(self._L, np.linalg.solve(self._L, self.psi).mT)
        prior_trace = (whitener * (standard_psi[:, None] @ whitener)).sum(axis=(-2, -1))
        data_trace = (A**2).sum(axis=(-2, -1)) - prior_trace
        log_likelihood = -(n * (d * np.log(2 * np.pi) + log_det) + data_trace) / 2
        power = self.nu - d - 1 if self.psi.any() else self.nu + d + 1  # as `parts.covariance` has it scaled
        log_prior = (drawn.log_prior_of_means - (power[:, None] * log_det + prior_trace) / 2).sum(axis=0)
        draws = self._reported(v, root @ root.mT)
        return FactorDraws(draws, log_likelihood.sum(axis=0), log_prior, self._blocks.other_modes)

    def mode(self) -> Map | None:
        d = self.groups.mean.shape[1]
        degrees = self._blocks.rows + d + 1
        mode = replace(self._blocks, rows=degrees, log_prior=np.zeros_like).mode()
        if mode is None:
            return None
        v = mode.deviation @ self._rotation[1]
        offset = v @ self._L.mT
        scatter = self._scatter + self.groups.rows[:, None, None] * (offset.mT @ offset)
        values = self._reported(v, (scatter / degrees[:, None, None])[:, None])
        return Map({name: value[0] for name, value in values.items()}, mode.gradient_norm)

    @cached_property
    def _scatter(self) -> Array:
        return self.psi + self.groups.rows[:, None, None] * self.groups.cov

    @cached_property
    def _L(self) -> Array:
        return np.linalg.cholesky(self._scatter)

    @cached_property
    def _rotation(self) -> tuple[Array, Array]:
        """The prior precisions of v along its principal axes, and those axes as rows."""
        _, singular_values, axes = np.linalg.svd(np.sqrt(self.of_means.precision)[..., None] * self._L)
        return singular_values**2, axes

    @cached_property
    def _blocks(self) -> NormalBlocks:
        """(2), for every group."""
        prior_precision, axes = self._rotation
        offset = np.where(self.of_means.precision > 0, self.groups.mean - self.of_means.mean, 0.0)
        ones = np.ones(len(offset))
        return NormalBlocks(
            rows=self.nu + self.groups.rows,
            rss=ones,
            estimate=(axes @ np.linalg.solve(self._L, offset[..., None]))[..., 0],
            data_precision=np.broadcast_to(self.groups.rows[:, None], offset.shape),
            prior_precision=prior_precision,
            log_prior=lambda s: -np.log(s),
            typical_sigma=ones,
        )

    def _reported(self, v: Array, cov: Array) -> Named:
        """Arrays (draw, …) of the reported parameters, from arrays (group, draw, …)."""
        mu = self.groups.mean[:, None] + v @ self._L.mT
        if len(self.shape) == 3:
            stacks = self.structure.stack(cov.swapaxes(0, 1), self.shape[0])
            return {"mu": mu.swapaxes(0, 1).reshape(stacks.shape[:-1]), "cov": stacks}
        sd = np.sqrt(np.diagonal(cov[0], axis1=-2, axis2=-1))
        return {"mu": mu[0], "cov": cov[0], "corr": cov[0] / sd[:, :, None] / sd[:, None, :]}


def normal_groups(problem: Problem, groups: Groups) -> Factor | None:
    """The posterior of `mu` and `cov`, given each group's moments.

    None unless `mu`'s priors are normal or flat, and each covariance belongs to one mean.
    """
    structure = structure_in(problem.scales)
    prior = as_normal(problem.density.element_priors("mu"), groups.mean.size)
    if prior is None or structure.is_shared:
        return None
    blocks = structure.as_groups(groups)
    of_means = NormalPriors(*(part.reshape(blocks.mean.shape) for part in prior))
    scale = problem.scales["cov_scale"]
    nu = np.broadcast_to(np.ravel(problem.scales["cov_nu"]), blocks.rows.shape)
    psi = structure.blocks(scale.reshape(groups.cov.shape))
    if problem.priors.preset != "default" and not problem.priors.group("cov"):
        nu = np.full(len(nu), 0.0 if problem.priors.preset == "jeffreys" else -(psi.shape[-1] + 1.0))
        psi = np.zeros_like(psi)
    return MeansAndCovariances(blocks, of_means, nu, psi, structure, scale.shape)


def _bartlett_factors(degrees: Array, d: int, count: int, rng: np.random.Generator) -> Array:
    """Lower triangular A, as an array (group, draw, d, d), with A Aᵀ ~ Wishart(degrees, I)."""
    A = np.tril(rng.standard_normal((len(degrees), count, d, d)), -1)
    i = np.arange(d)
    A[..., i, i] = np.sqrt(rng.chisquare(degrees[:, None, None] - i, size=A.shape[:-1]))
    return A
