"""Normal samples and linear regression, in the coordinates of `normal_blocks`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ppl_models.arrays import Array, Named
from ppl_models.engine import element_priors
from ppl_models.engine.sampling import Factor, FactorDraws, Map
from ppl_models.parts.custom import custom_priors
from ppl_models.parts.declaration import ElementPrior
from ppl_models.preparation.regression import least_squares
from ppl_models.problem import Problem
from ppl_models.samplers import ridge
from ppl_models.samplers.normal_blocks import NormalBlocks


@dataclass(frozen=True)
class MeansAndSigma:
    blocks: NormalBlocks
    reported: Callable[[Array, Array], Named]  # the blocks' σ and a − â → arrays (draw, …) of the reported parameters

    def draw(self, count: int, rng: np.random.Generator) -> FactorDraws | None:
        if not self.blocks.marginal.is_complete:
            return None
        drawn = self.blocks.draw(count, rng)
        log_prior = (drawn.log_prior_of_means + self.blocks.log_prior(drawn.sigma)).sum(axis=0)
        draws = self.reported(drawn.sigma, drawn.deviation)
        return FactorDraws(draws, drawn.log_likelihood.sum(axis=0), log_prior, self.blocks.other_modes)

    def mode(self) -> Map | None:
        mode = self.blocks.mode()
        if mode is None:
            return None
        values = self.reported(mode.sigma, mode.deviation)
        return Map({name: value[0] for name, value in values.items()}, mode.gradient_norm)


def normal_samples(problem: Problem, rows: Array, mean: Array, sd: Array, typical_sigma: Array) -> Factor | None:
    """The posterior of `mu` and `sigma`, whose elements each have a sample of this size, mean and sd.

    None unless the priors on `mu` are normal or flat. Each element is a block, with a = μ − its prior mean.
    """
    shape = np.shape(mean)
    n = np.broadcast_to(rows, shape).ravel()
    prior = element_priors.as_normal(problem.density.element_priors("mu"), len(n))
    if prior is None:
        return None
    of_sigma = problem.density.element_priors("sigma")
    blocks = NormalBlocks(
        rows=n,
        rss=n * np.ravel(sd) ** 2,
        estimate=(np.ravel(mean) - prior.mean)[:, None],
        data_precision=n[:, None],
        prior_precision=prior.precision[:, None],
        log_prior=partial(element_priors.log_density, of_sigma),
        typical_sigma=element_priors.within_support(of_sigma, np.ravel(typical_sigma)),
    )

    def reported(sigma: Array, deviation: Array) -> Named:
        return {"mu": mean + deviation[..., 0].T.reshape(-1, *shape), "sigma": sigma.T.reshape(-1, *shape)}

    return MeansAndSigma(blocks, reported)


class CoefficientPrior(NamedTuple):
    """β = mean + root θ, where each θᵢ is standard normal or flat."""

    mean: Array
    root: Array
    is_proper: Array  # which θᵢ are standard normal

    def diagonalised(self, R: Array) -> tuple[Array, Array]:
        """The rotation Vᵀ, and the prior precision of each element of a = Vᵀ R (β − mean). R may be a stack.

        With XᵀX = RᵀR, the likelihood is spherical in t = R (β − mean), and stays so under a rotation. The singular
        vectors V of the map from t to the standard normal θᵢ make the prior diagonal too.
        """
        to_standard = np.where(self.is_proper[:, None], np.linalg.inv(R @ self.root), 0.0)
        _, singular_values, rotation = np.linalg.svd(to_standard)
        singular_values[..., np.count_nonzero(self.is_proper) :] = 0
        return rotation, singular_values**2


def regression(problem: Problem) -> list[Factor] | None:
    """The posterior of `beta` and `sigma`, as one block. None unless the priors on `beta` are normal or flat."""
    prior = prior_of_coefficients(problem)
    if prior is None:
        return None
    rows = problem.rows
    fit = least_squares(rows)
    X = np.sqrt(rows["weights"][0]) * rows["X"]
    if fit.rank == len(fit.beta):
        R = X[:-1]
        rotation, prior_precision = prior.diagonalised(R)
        estimate = rotation @ (R @ (fit.beta - prior.mean))
        data_precision = np.ones(len(estimate))
        to_beta = solve_triangular(R, rotation.T)
        beta = fit.beta
    else:
        estimate, data_precision, prior_precision, to_theta = ridge.coordinates(
            X @ prior.root, X @ (fit.beta - prior.mean), prior.is_proper
        )
        to_beta = prior.root @ to_theta
        beta = prior.mean + to_beta @ estimate
    n = rows["weights"].sum(keepdims=True)
    of_sigma = problem.density.element_priors("sigma")
    blocks = NormalBlocks(
        rows=n,
        rss=n * fit.sigma**2,
        estimate=estimate[None],
        data_precision=data_precision[None],
        prior_precision=prior_precision[None],
        log_prior=partial(element_priors.log_density, of_sigma),
        typical_sigma=element_priors.within_support(of_sigma, np.ravel(problem.scales["sd"])),
    )
    return [
        MeansAndSigma(blocks, lambda sigma, deviation: {"beta": beta + deviation[0] @ to_beta.T, "sigma": sigma[0]})
    ]


def prior_of_coefficients(problem: Problem) -> CoefficientPrior | None:
    """The prior of `beta`, or None unless every part of it is normal or flat."""
    normal = element_priors.as_normal(own_priors(problem), problem.scales["beta_carry"].shape[1])
    return None if normal is None else with_own_priors(problem, normal)


def own_priors(problem: Problem) -> list[ElementPrior]:
    """The user's priors on `beta`, with their positions among the coefficients that have such priors."""
    own: list[ElementPrior] = []
    first = 0
    for custom in custom_priors("beta", problem.priors, problem.scales["slopes"]):
        own.append(ElementPrior(custom.prior, first + np.arange(len(custom.positions))))
        first += len(custom.positions)
    return own


def with_own_priors(problem: Problem, normal: element_priors.NormalPriors) -> CoefficientPrior:
    """The prior of `beta`, if the user's priors are these. Their θᵢ come after those of the joint prior."""
    scales = problem.scales
    carry = scales["beta_carry"]
    sd = np.where(normal.precision > 0, normal.precision, 1.0) ** -0.5
    joint_is_proper = np.full(scales["beta_root"].shape[1], problem.priors.preset == "default")
    mean = scales["beta_mean"] + carry @ normal.mean
    root = np.hstack([scales["beta_root"], carry * sd])
    return CoefficientPrior(mean, root, np.append(joint_is_proper, normal.precision > 0))
