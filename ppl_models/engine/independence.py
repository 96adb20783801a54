"""Independence Metropolis–Hastings from a heavy-tailed approximation of the posterior.

A proposal x′ ~ q does not depend on the current point x, so all proposals are scored at once against the model's own
density p. The chain moves with probability min(1, w(x′) / w(x)), where w = p / q, which leaves p exactly invariant.
How good q is affects only the speed, and that is measured: by the weights' efficiency, and by their Pareto tail.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ppl_models.arrays import Array
from ppl_models.engine.density import Scores
from ppl_models.engine.mode import Whitening
from ppl_models.engine.sampling import Progress, Settings, Trace

DEGREES = 4  # of the Student t that makes up part of q, so that no tail of the posterior goes unvisited
# Below this efficiency, Hamiltonian Monte Carlo does better. If this sampler is asked for by name, a fifth will do.
LEAST_EFFICIENCY = 0.1
MOST_PARETO_K = 0.7
MOST_REPEATS = 60  # of one point among the kept draws
AFFORDABLE = 2e7  # numbers that can be spent on improving q, or on thinning, without being noticed
CHECKED_DRAWS = 32  # at which an expanded log-likelihood is held against the exact one
MOST_ERROR = 0.01  # its errors' standard deviation there. No posterior mean moves by more, in posterior sds


class Proposal(NamedTuple):
    """A mixture of a normal and a Student t with the same centre and shape."""

    whitening: Whitening
    student_share: float

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Points in whitened coordinates, and log q at each, up to a constant."""
        size = len(self.whitening.centre)
        z = rng.standard_normal((count, size))
        from_student = rng.random(count) < self.student_share
        z[from_student] *= np.sqrt(DEGREES / rng.chisquare(DEGREES, count))[from_student, None]
        squares = np.einsum("ij,ij->i", z, z)
        normal = np.log1p(-self.student_share) - squares / 2
        constant = gammaln((DEGREES + size) / 2) - gammaln(DEGREES / 2) - size / 2 * np.log(DEGREES / 2)
        student = np.log(self.student_share) + constant - (DEGREES + size) / 2 * np.log1p(squares / DEGREES)
        return z, np.logaddexp(normal, student)


class Scored(NamedTuple):
    """Proposed points with their importance weights."""

    z: Array
    terms: Array
    log_weights: Array

    @property
    def weights(self) -> Array:
        """The importance weights, scaled to sum to one."""
        weights = np.exp(self.log_weights - self.log_weights.max())
        return weights / weights.sum()

    @property
    def efficiency(self) -> float:
        """The effective share of the proposals."""
        return 1 / (len(self.z) * np.sum(self.weights**2)) if np.isfinite(self.log_weights.max()) else 0.0


def sample(density: Scores, whitening: Whitening, settings: Settings, attempt: int, progress: Progress) -> Trace | None:
    """The chains, or None if the measurements say that this posterior is too far from its approximation."""
    if whitening.root.ndim == 1:
        return None
    rng = np.random.default_rng([settings.seed, attempt])
    kept = settings.chains * settings.draws
    proposal, pilot = _tune(density, whitening, kept, rng, cautious=attempt > 0)
    if pilot.efficiency < LEAST_EFFICIENCY / (1 if settings.sampler == "auto" else 5):
        return None
    wanted = min(3 / pilot.efficiency, AFFORDABLE / (density.cost * kept))
    thin = int(np.ceil(max(wanted, 0.7 / pilot.efficiency))) * 2**attempt

    points, terms, all_weights = [], [], []
    moves = 0
    for chain in range(settings.chains):
        progress("Sampling by independence Metropolis", chain / settings.chains)
        scored = _score(density, proposal, settings.draws * thin, rng)
        all_weights.append(scored.log_weights)
        first = rng.choice(len(pilot.z), p=pilot.weights)  # already close to a draw from the posterior
        scored = Scored(*(np.concatenate([old[[first]], new]) for old, new in zip(pilot, scored, strict=True)))
        states = _accept_or_reject(scored.log_weights, rng)
        moves += int(np.count_nonzero(np.diff(states)))
        points.append(proposal.whitening.point(scored.z[states[thin::thin]]))
        terms.append(scored.terms[states[thin::thin]])

    log_weights = np.concatenate(all_weights)
    longest_wait = 1 / np.exp(log_weights - log_weights.max()).mean()  # in proposals, at the largest weight
    pareto_k = _pareto_k(log_weights) if longest_wait > 5 else 0.0  # weights that stay near their mean have no tail
    if not (pareto_k < MOST_PARETO_K and longest_wait < MOST_REPEATS * thin):
        return None
    details = {"acceptance": moves / (kept * thin), "pareto_k": pareto_k, "thinning": thin}
    return Trace(np.array(points), np.array(terms), np.zeros((settings.chains, settings.draws), dtype=bool), details)


def sample_expanded(
    density: Scores,
    expanded: Scores | None,
    whitening: Whitening,
    settings: Settings,
    attempt: int,
    progress: Progress,
) -> Trace | None:
    """As `sample`, on the expansion of the density if there is one and it proves accurate at the draws."""
    if expanded is not None:
        trace = sample(expanded, whitening, settings, attempt, progress)
        if trace is None or error_at_draws(density, trace) < MOST_ERROR:
            return trace
    return sample(density, whitening, settings, attempt, progress)


def error_at_draws(density: Scores, trace: Trace) -> float:
    """How much the trace's log density varies about this one. An error that all draws share changes no posterior."""
    points, terms = np.concatenate(trace.points), np.concatenate(trace.terms)
    checked = slice(None, None, math.ceil(len(points) / CHECKED_DRAWS))
    return float(np.std((terms[checked] - density.terms(points[checked])).sum(axis=1)))


def _score(density: Scores, proposal: Proposal, count: int, rng: np.random.Generator) -> Scored:
    z, log_q = proposal.draw(count, rng)
    terms = density.terms(proposal.whitening.point(z))
    return Scored(z, terms, terms.sum(axis=1) - log_q)


def _tune(
    density: Scores, whitening: Whitening, kept: int, rng: np.random.Generator, cautious: bool
) -> tuple[Proposal, Scored]:
    """The best proposal found, and its pilot run.

    It starts as the Laplace approximation, and moves to the weighted moments of pilot runs while that helps.
    """
    proposal = Proposal(whitening, student_share=0.1)
    pilot = _score(density, proposal, 400, rng)
    if pilot.efficiency > 0.75 and not cautious:
        return proposal, pilot
    if pilot.efficiency * len(pilot.z) < 4 and density.size > 60:
        return proposal, pilot
    count = int(np.clip(AFFORDABLE / density.cost, 1000, 1000 + min(200 * density.size, kept)))
    # In many dimensions few of the t's points land where the mass is, so a large share of it is only waste.
    student_share = 0.4 if density.size <= 50 else 0.1
    if cautious:
        student_share += 0.5
    proposal = Proposal(whitening, student_share)
    pilot = _score(density, proposal, count, rng)
    tried = [(proposal, pilot)]
    for round_ in range(4):
        if pilot.efficiency == 0 or (round_ == 2 and pilot.efficiency < LEAST_EFFICIENCY / 4):
            break
        before = pilot.efficiency
        proposal = Proposal(_match_moments(proposal.whitening, pilot), student_share)
        pilot = _score(density, proposal, count, rng)
        tried.append((proposal, pilot))
        if pilot.efficiency > 0.6 or LEAST_EFFICIENCY * 2 < pilot.efficiency < 1.2 * before:
            break
    return max(tried, key=lambda pair: pair[1].efficiency)


def _match_moments(whitening: Whitening, pilot: Scored) -> Whitening:
    """The whitening with the pilot's weighted mean and covariance.

    As in the James–Stein estimate, each change is shrunk by the share of its squared size that noise alone would give.
    """
    weights = pilot.weights.clip(max=2 / np.sqrt(len(pilot.z)))
    weights /= weights.sum()
    mean = weights @ pilot.z
    centred = pilot.z - mean
    squares = np.einsum("ij,ij->i", centred, centred)
    identity = np.eye(len(mean))
    excess_covariance = (weights * centred.T) @ centred - identity
    mean_shrinkage = max(0.0, 1 - weights**2 @ squares / (mean @ mean))
    covariance_shrinkage = np.clip(1 - weights**2 @ squares**2 / np.sum(excess_covariance**2), 0.0, 0.98)
    root = np.linalg.cholesky(identity + covariance_shrinkage * excess_covariance)
    return Whitening(whitening.point(mean * mean_shrinkage), whitening.root @ root)


def _accept_or_reject(log_weights: Array, rng: np.random.Generator) -> Array:
    """Which proposal the chain holds after each has been offered. It starts on the first."""
    offers = log_weights.tolist()
    minus_log_uniform = rng.standard_exponential(len(log_weights)).tolist()
    state = 0
    states = []
    for i, offer in enumerate(offers):
        if offer + minus_log_uniform[i] > offers[state]:
            state = i
        states.append(state)
    return np.array(states)


def _pareto_k(log_weights: Array) -> float:
    """The shape of the weights' tail. ArviZ's `psislw` takes their logarithms with the sign changed."""
    from arviz_stats.base import array_stats  # slow to import

    return float(array_stats.psislw(-log_weights[np.isfinite(log_weights)])[1])
