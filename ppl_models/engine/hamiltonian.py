"""Hamiltonian Monte Carlo on many short chains, called walkers, at once, with jumps between modes.

A walker draws a momentum, follows the gradient by leapfrog steps, and accepts the end by the Metropolis rule on the
model's own density. So the gradient affects only the speed, and a rough, quick one will do. Each walker takes its
steps in the whitened coordinates of a mode that it is near.

The walkers are independent, and each reported chain is several of them end to end. There are far fewer of them than
the effective sample size that is required, so walkers that stay apart cannot pass the diagnostics.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import log_softmax, softmax

from ppl_models.arrays import Array
from ppl_models.engine import jumps
from ppl_models.engine.density import Density
from ppl_models.engine.mode import Mode, Whitening
from ppl_models.engine.sampling import Progress, Settings, Trace
from ppl_models.engine.walkers import Walkers

type Gradient = Callable[[Array], Array]  # points (walker, coordinate) → the gradient of the log density at each

THINNING = (1, 3, 9)  # sweeps for each kept draw, at each attempt
WARM_UP = 60  # sweeps, times the thinning
TARGET_ACCEPTANCE = 0.75
PATH_LENGTH = 1.8  # in whitened units. For a normal posterior, π/2 gives independent draws
MOST_STEPS = 16
COSTLY = 5000  # numbers in one evaluation, from which a batch saves little and fewer walkers need less warming up


class Leapfrog:
    """The Hamiltonian move, with a whitening and a step size for each mode."""

    def __init__(self, modes: list[Mode], gradient: Gradient) -> None:
        self.gradient = gradient
        self.whitenings = [mode.whitening.triangular() for mode in modes]
        self.shares = softmax([mode.log_mass for mode in modes])
        self.step_sizes = np.full(len(modes), len(modes[0].whitening.centre) ** -0.25)

    def move(self, walkers: Walkers, adaptation: float = 0.0) -> float:
        """Offer each walker the end of one path, and return the mean acceptance probability."""
        rng = walkers.rng
        everyone = np.arange(len(walkers))
        log_chances = self._log_chances(walkers.points)
        chosen = (log_chances + rng.gumbel(size=log_chances.shape)).argmax(axis=1)
        step = (self.step_sizes[chosen] * rng.uniform(0.3, 1.4, len(walkers)))[:, None]

        points = walkers.points
        first_momentum = rng.standard_normal(points.shape)
        momentum = first_momentum + step / 2 * self._force(points, chosen)
        for remaining in reversed(range(self.steps)):
            points = points + step * self._by_mode(Whitening.offset, momentum, chosen)
            momentum = momentum + (step if remaining else step / 2) * self._force(points, chosen)

        kinetic_loss = (np.vecdot(first_momentum, first_momentum) - np.vecdot(momentum, momentum)) / 2
        same_choice = self._log_chances(points)[everyone, chosen] - log_chances[everyone, chosen]
        acceptance = walkers.offer(points, kinetic_loss + same_choice)
        for k in np.unique(chosen):
            self.step_sizes[k] *= np.exp(adaptation * (acceptance[chosen == k].mean() - TARGET_ACCEPTANCE))
        return float(acceptance.mean())

    @property
    def steps(self) -> int:
        return min(math.ceil(PATH_LENGTH / (self.shares @ self.step_sizes)), MOST_STEPS)

    def _force(self, points: Array, chosen: Array) -> Array:
        return self._by_mode(Whitening.gradient, self.gradient(points), chosen)

    def _by_mode(self, method: Callable[[Whitening, Array], Array], vectors: Array, chosen: Array) -> Array:
        """The method of each walker's chosen whitening, applied to its vector."""
        result = np.empty_like(vectors)
        for k in np.unique(chosen):
            result[chosen == k] = method(self.whitenings[k], vectors[chosen == k])
        return result

    def _log_chances(self, points: Array) -> Array:
        """The log probability (walker, mode) of choosing each mode: its share, times a Student t about it."""
        if len(self.whitenings) == 1:
            return np.zeros((len(points), 1))
        squares = np.column_stack([(w.standardise(points) ** 2).sum(axis=1) for w in self.whitenings])
        log_dets = np.array([w.log_det for w in self.whitenings])
        return log_softmax(np.log(self.shares) - log_dets - (4 + points.shape[1]) / 2 * np.log1p(squares / 4), axis=1)


def sample(
    density: Density, modes: list[Mode], gradient: Gradient, settings: Settings, attempt: int, progress: Progress
) -> Trace:
    """The chains, over all of `modes`. Each later attempt warms up for longer and thins more."""
    rng = np.random.default_rng([settings.seed, attempt, 1])
    draws = settings.draws
    if attempt:
        draws = max(draws, int(8 * settings.least_ess / settings.chains))
    per_chain = max(1, (16 if density.cost > COSTLY else 64) // settings.chains)
    kept = math.ceil(draws / per_chain)
    thin = THINNING[attempt]
    leapfrog = Leapfrog(modes, gradient)
    walkers = _scatter(density, leapfrog, settings.chains * per_chain, rng)
    single_values = jumps.SingleValues.around(density, modes[0].whitening) if density.has_own_priors else None

    def sweep(adaptation: float = 0.0) -> float:
        for other in leapfrog.whitenings[1:]:
            jumps.between_modes(walkers, leapfrog.whitenings[0], other)
        if single_values and (len(modes) > 1 or density.prior_is_heavy.any()):
            single_values.sweep(walkers)
        if density.cost <= COSTLY or attempt:
            jumps.dilate(walkers)
        return leapfrog.move(walkers, adaptation)

    progress("Sampling by Hamiltonian Monte Carlo", 0.0)
    _warm_up(sweep, walkers, leapfrog, WARM_UP * thin)
    points, terms, acceptances = [], [], []
    for done in range(kept):
        progress("Sampling by Hamiltonian Monte Carlo", done / kept)
        acceptances += [sweep() for _ in range(thin)]
        points.append(walkers.points)
        terms.append(walkers.terms)

    def as_chains(history: list[Array]) -> Array:
        return np.stack(history, axis=1).reshape(settings.chains, per_chain * kept, -1)[:, :draws]

    details = {"acceptance": float(np.mean(acceptances)), "thinning": thin, "gradients_per_draw": thin * leapfrog.steps}
    return Trace(as_chains(points), as_chains(terms), np.zeros((settings.chains, draws), dtype=bool), details)


def _scatter(density: Density, leapfrog: Leapfrog, count: int, rng: np.random.Generator) -> Walkers:
    """Walkers about the modes. Those of little mass get more than their share, so that poor mixing would show."""
    chances = np.sqrt(leapfrog.shares)
    chosen = [leapfrog.whitenings[k] for k in rng.choice(len(chances), count, p=chances / chances.sum())]
    points = np.array([whitening.point(rng.standard_normal(density.size)) for whitening in chosen])
    is_finite = np.isfinite(density.terms(points).sum(axis=1))
    return Walkers(density, np.where(is_finite[:, None], points, [whitening.centre for whitening in chosen]), rng)


def _warm_up(sweep: Callable[[float], float], walkers: Walkers, leapfrog: Leapfrog, sweeps: int) -> None:
    """Tune the step sizes. Halfway, fit a lone mode's whitening to where the walkers have been."""
    visited = []
    for i in range(sweeps):
        sweep(1.0 if i < 0.75 * sweeps else 0.3)
        if sweeps // 6 <= i <= sweeps // 2:
            visited.append(walkers.points)
        if i == sweeps // 2 and len(leapfrog.whitenings) == 1:
            leapfrog.whitenings = [_fitted(leapfrog.whitenings[0], np.concatenate(visited))]


def _fitted(whitening: Whitening, points: Array) -> Whitening:
    """The whitening moved towards the points' covariance, by as much as their number can support."""
    z = whitening.standardise(points)
    count, size = z.shape
    variance = z.var(axis=0)
    variance = (count * variance + 200 * np.median(variance)) / (count + 200)
    if whitening.root.ndim == 1:
        return Whitening(whitening.centre, whitening.root * np.sqrt(variance))
    trust = count / (count + 5 * size**2)
    covariance = trust * np.atleast_2d(np.cov(z.T)) + (1 - trust) * np.diag(variance)
    return Whitening(whitening.centre, whitening.root @ np.linalg.cholesky(covariance + 1e-6 * np.eye(size)))
