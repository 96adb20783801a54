"""The exact posterior of a random-intercept model whose coefficients have normal or flat priors.

Given the ratio λ = τ/σ, dividing each independent row by √(1 + size λ²) leaves an ordinary regression. That is a block
of `normal_blocks`, which integrates β out and tabulates σ. With R the triangular factor of the divided X,

    p(log λ | y) ∝ Π (1 + size λ²)^(−1/2) / |R| × (the block's mass, under the prior p(σ) p(τ) τ at τ = λσ)

This has one dimension, so it is tabulated too. A draw is then λ from that table, σ given λ, and β given both: no
Markov chain, and so no divergence. With known standard errors σ is fixed, and its step falls away.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.engine import element_priors
from ppl_models.engine.sampling import NOTABLE_SHARE, Factor, FactorDraws, Map
from ppl_models.parts.declaration import ElementPrior
from ppl_models.problem import Problem
from ppl_models.samplers import grid
from ppl_models.samplers.normal_blocks import FAR, NormalBlocks
from ppl_models.samplers.normal_means import CoefficientPrior, prior_of_coefficients

MOST_COEFFICIENTS = 30  # each draw factorises a matrix of this size; with more, the general samplers are quicker
NUMBERS_AT_ONCE = 2**17
NEGLIGIBLE = 60  # a drop in log density
PILOT_QUANTILES = np.linspace(0, 1, 25)
WINDOW_DEPTH = 12  # a drop in log density, beyond which lies about a millionth of the mass
WINDOW_POINTS = 100
POINTS_OF_SIGMA = 300  # roughly, in a block's grid


class Regressions(NamedTuple):
    """The regression at each of several values of λ."""

    blocks: NormalBlocks
    least_squares: Array  # (block, coefficient)
    to_beta: Array  # (block, coefficient, coordinate), from the blocks' coordinates
    log_scaling: Array  # (block): log Π (1 + size λ²)^(−1/2)
    log_det: Array  # (block): log |R|

    def beta(self, deviation: Array) -> Array:
        """Each block's coefficients, from one deviation (block, 1, coordinate) of its own."""
        return self.least_squares + np.matvec(self.to_beta, deviation[:, 0])


@dataclass(frozen=True)
class RandomIntercept:
    rows: Named  # from `preparation.rotation`
    of_beta: CoefficientPrior
    of_tau: list[ElementPrior]
    of_sigma: list[ElementPrior]  # empty if the noise is known
    sd: float  # of the response

    def draw(self, count: int, rng: np.random.Generator) -> FactorDraws | None:
        table = _with_left_tail(grid.tabulate(partial(self._in_parts, self._log_marginal), self._first_points))
        if not table.is_complete:
            return None
        ratios = np.exp(grid.draw(table, count, rng)[0].clip(min=self._first_points.min()))  # less is as good as 0
        window = self._window(np.quantile(ratios, PILOT_QUANTILES)) if self.of_sigma else None
        parts = [self._draw_given(ratio, window, rng) for ratio in self._parts(ratios)]
        beta, sigma, log_likelihood, log_prior = map(np.concatenate, zip(*parts, strict=True))
        other_modes = grid.gaps_to_other_modes(table, NOTABLE_SHARE)
        return FactorDraws(self._named(beta, ratios * sigma, sigma), log_likelihood, log_prior, other_modes)

    def mode(self) -> Map | None:
        """The joint mode. It is at τ = 0 if the density has levelled off there, and is nowhere higher."""
        log_profile = partial(self._in_parts, lambda ratio: self._best_sigma(ratio)[1])
        peak = grid.zoom_to_maximum(log_profile, self._first_points)
        lowest, next_lowest = log_profile(self._first_points[:, :2])[0]
        rounding = 1e-12 * (1 + abs(peak.value[0]))
        at_zero = lowest >= peak.value[0] - rounding
        if not peak.value[0] > grid.IMPOSSIBLE or (at_zero and lowest > next_lowest + rounding):
            return None
        ratio = np.exp(self._first_points[:, 0] if at_zero else peak.point)
        sigma = self._best_sigma(ratio)[0]
        regressions = self._regressions(ratio, jacobian=False)
        beta = regressions.beta(regressions.blocks.mean_given(sigma[:, None]))
        values = self._named(beta[0], 0.0 if at_zero else ratio[0] * sigma[0], sigma[0])
        return Map(values, 0.0 if at_zero else float(peak.distance[0]))

    # Given λ

    def _regressions(self, ratio: Array, *, jacobian: bool) -> Regressions:
        """With `jacobian`, the blocks' priors are densities of log λ, and otherwise of τ."""
        rows, p = self.rows, len(self.of_beta.mean)
        variance = 1 + np.outer(ratio**2, rows["size"])
        divided = np.sqrt(rows["weights"] / variance)[..., None] * np.column_stack([rows["X"], rows["y"]])
        factor = np.linalg.qr(divided, mode="r")
        R, z = factor[:, :p, :p], factor[:, :p, p]
        inverse = np.linalg.inv(R)
        rotation, prior_precision = self.of_beta.diagonalised(R)

        def log_prior(sigma: Array) -> Array:
            tau = ratio[:, None] * sigma
            return self._log_prior(tau, sigma) + (np.log(tau) if jacobian else 0.0)

        blocks = NormalBlocks(
            rows=np.full(len(ratio), rows["weights"].sum()),
            rss=np.square(factor[:, p:, p]).sum(axis=1),
            estimate=np.matvec(rotation, z - R @ self.of_beta.mean),
            data_precision=np.ones(z.shape),
            prior_precision=prior_precision,
            log_prior=log_prior,
            typical_sigma=self._allowed_sigma(ratio),
        )
        log_det = np.log(np.abs(np.linalg.diagonal(R))).sum(axis=1)
        log_scaling = -np.log(variance) @ rows["weights"] / 2
        return Regressions(blocks, np.matvec(inverse, z), inverse @ rotation.mT, log_scaling, log_det)

    def _log_marginal(self, ratio: Array) -> Array:
        """log p(log λ | y), up to a constant."""
        blocks, _, _, log_scaling, log_det = self._regressions(ratio, jacobian=True)
        outside = log_scaling - log_det
        if not self.of_sigma:
            return outside + blocks.log_marginal(np.log(self._known_noise(ratio)))[:, 0]
        values = outside + grid.zoom_to_maximum(blocks.log_marginal, blocks.first_points).value
        matters = values >= values.max() - NEGLIGIBLE  # elsewhere the peak's density can stand for the mass
        values[matters] = outside[matters] + self._regressions(ratio[matters], jacobian=True).blocks.marginal.log_mass
        return values

    def _best_sigma(self, ratio: Array) -> tuple[Array, Array]:
        """The σ at which the joint density is highest for each λ, and the log density there."""
        blocks, _, _, log_scaling, _ = self._regressions(ratio, jacobian=False)
        if self.of_sigma:
            peak = grid.zoom_to_maximum(blocks.log_profile, blocks.first_points)
            return np.exp(peak.point), log_scaling + peak.value
        sigma = self._known_noise(ratio)
        return sigma[:, 0], log_scaling + blocks.log_profile(np.log(sigma))[:, 0]

    def _window(self, ratio: Array) -> Array:
        """Offsets from a block's `centre` that span the posterior of log σ at all these λ. They make a shorter grid."""
        blocks = self._regressions(ratio, jacobian=True).blocks
        points, values = blocks.marginal
        offsets = (points - blocks.centre)[values > values.max(axis=1, keepdims=True) - WINDOW_DEPTH]
        return np.linspace(offsets.min(), offsets.max(), WINDOW_POINTS)

    def _draw_given(
        self, ratio: Array, window: Array | None, rng: np.random.Generator
    ) -> tuple[Array, Array, Array, Array]:
        """For each λ, one draw of β and σ, with its log-likelihood and log prior. A known σ has no window."""
        regressions = self._regressions(ratio, jacobian=True)
        blocks = regressions.blocks
        if window is None:
            drawn = blocks.draw_given(self._known_noise(ratio), rng)
        else:
            first_points = np.hstack([blocks.centre + window, np.log(blocks.typical_sigma)[:, None]])
            drawn = blocks.draw_given(np.exp(grid.draw(grid.tabulate(blocks.log_marginal, first_points), 1, rng)), rng)
        sigma = drawn.sigma[:, 0]
        log_likelihood = drawn.log_likelihood[:, 0] + regressions.log_scaling
        log_prior = drawn.log_prior_of_means[:, 0] + self._log_prior(ratio * sigma, sigma)
        return regressions.beta(drawn.deviation), sigma, log_likelihood, log_prior

    def _known_noise(self, ratio: Array) -> Array:
        return np.full((len(ratio), 1), self.rows["noise"][0])

    # The priors of τ and σ

    def _log_prior(self, tau: Array, sigma: Array) -> Array:
        total = element_priors.log_density(self.of_tau, tau.reshape(1, -1))
        if self.of_sigma:
            total += element_priors.log_density(self.of_sigma, sigma.reshape(1, -1))
        return total.reshape(tau.shape)

    def _allowed_sigma(self, ratio: Array) -> Array:
        """For each λ, a σ that the bounds of both priors allow, if there is one."""
        of_tau = self.of_tau[0].prior
        of_sigma = self.of_sigma[0].prior if self.of_sigma else of_tau
        lower = np.maximum(of_sigma.lower, of_tau.lower / ratio)
        upper = np.minimum(of_sigma.upper, of_tau.upper / ratio)
        return np.where(np.isfinite(upper), (lower + upper) / 2, np.maximum(self.sd, 2 * lower))

    # The grid of log λ

    @cached_property
    def _first_points(self) -> Array:
        """About the λ at which the largest group is shrunk by half, and then one that the priors allow."""
        sd = np.array([self.sd])
        sigma = element_priors.within_support(self.of_sigma, sd) if self.of_sigma else self.rows["noise"][:1]
        allowed = np.log(element_priors.within_support(self.of_tau, sd) / sigma)
        return np.append(FAR - np.log(self.rows["size"].max()) / 2, allowed)[None]

    def _parts(self, ratios: Array) -> list[Array]:
        """The ratios, in parts whose arrays stay small."""
        rows, p = self.rows["X"].shape
        at_once = max(1, NUMBERS_AT_ONCE // ((rows + POINTS_OF_SIGMA) * p), 16 if rows < 2**14 else 1)
        return np.split(ratios, np.arange(at_once, len(ratios), at_once))

    def _in_parts(self, function: Callable[[Array], Array], log_ratios: Array) -> Array:
        """A function of λ, as `grid` calls it: on an array (1, point) of log λ."""
        return np.concatenate([function(ratio) for ratio in self._parts(np.exp(log_ratios[0]))])[None]

    def _named(self, beta: Array, tau: Array | float, sigma: Array) -> Named:
        named = {"beta": beta, "tau": np.asarray(tau)}
        return named | {"sigma": np.asarray(sigma)} if self.of_sigma else named


def _with_left_tail(table: grid.Grid) -> grid.Grid:
    """The table of log λ, continued in a straight line to the left if a prior that piles up at τ = 0 leaves mass there.

    So far out the likelihood is constant, and such a prior is a power of τ.
    """
    (first, second), (at_first, at_second) = table.points[0, :2], table.values[0, :2]
    slope = (at_second - at_first) / (second - first)
    if table.is_complete or not slope > 0:
        return table
    points = np.insert(table.points, 0, first - NEGLIGIBLE / slope, axis=1)
    return grid.Grid(points, np.insert(table.values, 0, at_first - NEGLIGIBLE, axis=1))


def factors(problem: Problem) -> list[Factor] | None:
    """The whole posterior, as one factor. None unless the priors on `beta` are normal or flat, and it is not long."""
    of_beta = prior_of_coefficients(problem)
    if of_beta is None or len(of_beta.mean) > MOST_COEFFICIENTS:
        return None
    of_sigma = [] if "noise" in problem.rows else problem.density.element_priors("sigma")
    of_tau = problem.density.element_priors("tau")
    return [RandomIntercept(problem.rows, of_beta, of_tau, of_sigma, float(problem.scales["sd"]))]
