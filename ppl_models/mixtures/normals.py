"""Normal components as a `Family`. The features are 1, z and the products zᵢzⱼ, and the state is μ and Σ's whitener.

All is in the coordinates z = L⁻¹(x − centre), where Ψ = LLᵀ. There the prior is Σ ~ InverseWishart(ν, I), whatever
the columns' units. For a component of n rows, and a prior μ ~ Normal(m, V):

    Σ | μ ~ InverseWishart(ν + n, I + Σᵢ (zᵢ − μ)(zᵢ − μ)ᵀ)                    (1)
    μ | Σ ~ Normal with precision P = V⁻¹ + nΣ⁻¹, and mean P⁻¹(V⁻¹m + Σ⁻¹ Σᵢ zᵢ)    (2)

(1) holds for each block of a covariance structure, with the rows of all the components that share it.
Under any other prior on μ, (2) with a normal stand-in is only a proposal, which Metropolis–Hastings corrects.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.mixtures import wishart
from ppl_models.mixtures.mean_prior import MeanPrior
from ppl_models.preparation.covariance_structures import Structure

RANDOM_WALK_STEPS = (0.01, 30.0)  # the range of a step's length, in standard deviations of (2)


# Products of z lose digits where a component is tight and far from the centre. Up to this sum of z² over the rows,
# that moves the log-likelihood by under 0.01.
MOST_SQUARES = 1e13


class Gaussian(NamedTuple):
    """A batch of normal distributions of μ."""

    mean: Array
    precision: Array

    def noise(self, rng: np.random.Generator) -> Array:
        """A draw, less the mean."""
        return _solve(np.linalg.cholesky(self.precision).mT, rng.standard_normal(self.mean.shape))

    def log_kernel(self, mu: Array) -> Array:
        """The log density at mu, up to a constant."""
        return -np.vecdot(mu - self.mean, _times(self.precision, mu - self.mean)) / 2


class Normals:
    def __init__(self, centre: Array, nu: float, scale: Array, mean_prior: MeanPrior, structure: Structure) -> None:
        self.structure = structure
        self.centre = centre
        self.nu = nu
        self.mean_prior = mean_prior
        self.d = len(centre)
        self.b = structure.block_size(self.d)
        sd = np.sqrt(np.diag(scale))
        unit_root = np.linalg.cholesky(scale / sd / sd[:, None])
        self.root = sd[:, None] * unit_root  # L
        self.inverse_root = np.linalg.inv(unit_root) / sd

        self._i, self._j = np.triu_indices(self.d)
        self._times_in_matrix = np.where(self._i == self._j, 1.0, 2.0)
        self._feature_of_pair = np.empty((self.d, self.d), dtype=int)
        positions = 1 + self.d + np.arange(len(self._i))
        self._feature_of_pair[self._i, self._j] = positions
        self._feature_of_pair[self._j, self._i] = positions

    def is_accurate_on(self, rows: Array, weights: Array) -> bool:
        return bool(weights @ (self._standardised(rows) ** 2).sum(axis=1) < MOST_SQUARES)

    def features(self, rows: Array) -> Array:
        z = self._standardised(rows).T
        return np.vstack([np.ones(len(rows)), z, z[self._i] * z[self._j]])

    def coefficients(self, state: Named) -> Array:
        whitener = state["whitener"]
        log_det = wishart.log_det(whitener) - self._log_volume
        return self._quadratic(Gaussian(state["mu"], whitener.mT @ whitener), log_det)

    def log_prior(self, state: Named) -> Array:
        whitener = state["whitener"]
        of_cov = (self.nu + self.b + 1) * wishart.log_det(whitener) - (whitener**2).sum(axis=(-2, -1)) / 2
        return (of_cov / self._copies(whitener) + self._log_prior_of_mean(state["mu"])).sum(axis=1)

    def log_base(self, state: Named) -> Array:
        whitener = state["whitener"]
        return (2 * self.b + 2) * wishart.log_det(whitener).sum(axis=1) / self._copies(whitener)

    def reported(self, state: Named) -> Named:
        root = self.root @ np.linalg.inv(state["whitener"])
        return {"mu": self._in_data_units(state["mu"]), "cov": root @ root.mT}

    def state_of(self, reported: Named) -> Named:
        whitener = wishart.whitener_of(self.inverse_root @ reported["cov"] @ self.inverse_root.T)
        return {"mu": self._standardised(reported["mu"]), "whitener": whitener}

    def bounded(self) -> "Normals":
        return self

    def interior(self, sums: Array, state: Named) -> Named:
        return {"mu": state["mu"], "whitener": state["whitener"]}

    def start(self, sums: Array, trust_prior: Array) -> Named:
        prior_mean = self._standardised(self.mean_prior.centre)
        is_free = trust_prior[:, None, None] | (sums[..., :1] == 0)
        return self._best_near(np.where(is_free, prior_mean, self._mean_of_rows(sums)), sums)

    def maximise(self, sums: Array, state: Named) -> Named:
        return self._best_near(self._mean_given(state["whitener"], sums).mean, sums)

    def update(self, sums: Array, state: Named, rng: np.random.Generator) -> Named:
        whitener = self._draw_whitener(*self._cov_given(state["mu"], sums), rng)
        conditional = self._mean_given(whitener, sums)
        if self.mean_prior.is_normal:
            return {"mu": conditional.mean + conditional.noise(rng), "whitener": whitener}
        return {"mu": self._metropolis(state["mu"], conditional, self._stand_in(sums), rng), "whitener": whitener}

    def approximate(self, sums: Array, state: Named) -> Named:
        """q is a normal for μ times an inverse Wishart for Σ, each given the other's expected value."""
        nu, scale = self._cov_given(state["mu"], sums)
        mean, precision = self._mean_given(wishart.whitener_of(scale / (nu - self.b + 1)[..., None, None]), sums)
        nu, scale = self._cov_given(mean, sums)
        scale += self.structure.pooled(sums[..., :1, None] * np.linalg.inv(precision))
        return {"mean": mean, "precision": precision, "nu": nu, "scale": scale}

    def draw(self, q: Named, rng: np.random.Generator) -> Named:
        mu = q["mean"] + Gaussian(q["mean"], q["precision"]).noise(rng)
        return {"mu": mu, "whitener": self._draw_whitener(q["nu"], q["scale"], rng)}

    def natural_parameters(self, q: Named) -> Array:
        nu, scale = q["nu"], q["scale"]
        of_blocks = wishart.log_constant(*self._blocks(nu, scale)).sum(axis=1, keepdims=True)
        log_constant = wishart.log_det(np.linalg.cholesky(q["precision"])) + of_blocks / nu.shape[1]
        of_mean = self._quadratic(Gaussian(q["mean"], q["precision"]), log_constant)
        of_cov = [-self._times_in_matrix / 2 * scale[..., self._i, self._j], nu[..., None] + self.b + 1]
        return np.concatenate([of_mean, *(part / self._copies(scale) for part in of_cov)], axis=-1)

    def log_density_terms(self, state: Named) -> Array:
        mu, whitener = state["mu"], state["whitener"]
        log_det = wishart.log_det(whitener)[..., None]
        of_mean = [np.ones_like(log_det), mu, mu[..., self._i] * mu[..., self._j]]
        return np.concatenate([*of_mean, (whitener.mT @ whitener)[..., self._i, self._j], log_det], axis=-1)

    def _best_near(self, mu: Array, sums: Array) -> Named:
        """The state with this mean, moved inside the prior's support, and the covariance that suits it best."""
        if not self.mean_prior.is_normal:
            mu = self._standardised(self.mean_prior.moved_inside(self._in_data_units(mu)))
        blocks = wishart.mode(*self._blocks(*self._cov_given(mu, sums)))
        return {"mu": mu, "whitener": self.structure.stack(blocks, mu.shape[1])}

    def _draw_whitener(self, nu: Array, scale: Array, rng: np.random.Generator) -> Array:
        return self.structure.stack(wishart.draw(*self._blocks(nu, scale), rng), nu.shape[1])

    def _blocks(self, nu: Array, scale: Array) -> tuple[Array, Array]:
        """The parameters of each block's inverse Wishart, from those of each component."""
        return self.structure.of_blocks(nu, self.d), self.structure.blocks(scale)

    def _copies(self, stacks: Array) -> int:
        """How many components share each block. Each of them carries an equal part of its log density."""
        return self.structure.copies(stacks.shape[1])

    def _cov_given(self, mu: Array, sums: Array) -> tuple[Array, Array]:
        """The parameters of (1)."""
        n, total = sums[..., 0], sums[..., 1 : 1 + self.d]
        cross = (total - n[..., None] * mu / 2)[..., :, None] * mu[..., None, :]
        scatter = sums[..., self._feature_of_pair] - cross - cross.mT
        return self.nu + self.structure.pooled_rows(n), np.eye(self.d) + self.structure.pooled(scatter)

    def _mean_given(self, whitener: Array, sums: Array) -> Gaussian:
        """(2)."""
        prior = self._normal_prior if self.mean_prior.is_normal else self._stand_in(sums)
        of_a_row = whitener.mT @ whitener
        precision = prior.precision + sums[..., :1, None] * of_a_row
        weighted_sum = _times(prior.precision, prior.mean) + _times(of_a_row, sums[..., 1 : 1 + self.d])
        return Gaussian(_solve(precision, weighted_sum), precision)

    def _metropolis(self, mu: Array, conditional: Gaussian, stand_in: Gaussian, rng: np.random.Generator) -> Array:
        """μ after two moves: to a draw from (2), and then a random step, for the prior's tails and bounds."""

        def log_correction(value: Array) -> Array:
            return self._log_prior_of_mean(value) - stand_in.log_kernel(value)

        def accepted(log_ratio: Array) -> Array:
            return (log_ratio > -rng.standard_exponential(log_ratio.shape))[..., None]

        proposed = conditional.mean + conditional.noise(rng)
        mu = np.where(accepted(log_correction(proposed) - log_correction(mu)), proposed, mu)
        shortest, longest = np.log(RANDOM_WALK_STEPS)
        length = np.exp(rng.uniform(shortest, longest, (*mu.shape[:2], 1)))
        proposed = mu + length * conditional.noise(rng)
        after, before = (conditional.log_kernel(value) + log_correction(value) for value in (proposed, mu))
        return np.where(accepted(after - before), proposed, mu)

    @cached_property
    def _normal_prior(self) -> Gaussian:
        return self._independent_columns(self.mean_prior.sd)

    def _stand_in(self, sums: Array) -> Gaussian:
        """A normal in place of the prior on μ: as wide as that, or wide enough to reach the component's rows."""
        distance = np.abs(self._in_data_units(self._mean_of_rows(sums)) - self.mean_prior.centre)
        return self._independent_columns(np.maximum(self.mean_prior.sd, distance * np.minimum(sums[..., :1], 1)))

    def _independent_columns(self, sd: Array) -> Gaussian:
        """The normal distribution with the prior's centre and these standard deviations in the data's units."""
        scaled = self.root / sd[..., None]
        return Gaussian(self._standardised(self.mean_prior.centre), scaled.mT @ scaled)

    def _quadratic(self, normal: Gaussian, log_constant: Array) -> Array:
        """The coefficients of a normal log density, on the features."""
        linear = _times(normal.precision, normal.mean)
        constant = log_constant - np.vecdot(normal.mean, linear) / 2
        quadratic = -self._times_in_matrix / 2 * normal.precision[..., self._i, self._j]
        return np.concatenate([constant[..., None], linear, quadratic], axis=-1)

    @cached_property
    def _log_volume(self) -> float:
        """log |L| + (d/2) log 2π, which completes a row's density in the data's units."""
        return float(wishart.log_det(self.root) + self.d / 2 * np.log(2 * np.pi))

    def _mean_of_rows(self, sums: Array) -> Array:
        return sums[..., 1 : 1 + self.d] / np.maximum(sums[..., :1], 1e-9)

    def _log_prior_of_mean(self, mu: Array) -> Array:
        return self.mean_prior.log_density(self._in_data_units(mu)).sum(axis=-1)

    def _standardised(self, x: Array) -> Array:
        return (x - self.centre) @ self.inverse_root.T

    def _in_data_units(self, mu: Array) -> Array:
        return self.centre + mu @ self.root.T


def _times(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]


def _solve(matrices: Array, vectors: Array) -> Array:
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]
