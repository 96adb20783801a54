"""How a mixture is sampled: by Gibbs sampling with jumps between modes, unless it has one nearly normal mode."""

from collections.abc import Iterator

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.engine import hamiltonian, independence, mode
from ppl_models.engine.density import Density
from ppl_models.engine.mode import Whitening
from ppl_models.engine.relabel import relabel
from ppl_models.engine.sampling import Chains, Map, Progress, Settings, Unsuitable
from ppl_models.mixtures.expansion import Expansion, is_worth_expanding
from ppl_models.mixtures.family import take
from ppl_models.mixtures.labels import Labels
from ppl_models.mixtures.mixture import Mixture
from ppl_models.mixtures.search import Search
from ppl_models.problem import Problem
from ppl_models.samplers import general, gibbs

TYPICAL_POINTS = 16  # from the normal approximation, which show the rows that an expansion needs most


def attempts(problem: Problem, search: Search, settings: Settings, progress: Progress) -> Iterator[Chains | Unsuitable]:
    """Runs of a sampler, each costlier than the one before."""
    by_gibbs = gibbs.attempts(problem, search, settings, progress)
    is_named = settings.sampler != "auto"
    if (search.mixture.labels.weights % 1).any():  # part of a row cannot draw a label
        yield Unsuitable("gibbs", "the rows' weights are not whole numbers")
        yield from general.attempts(problem, settings, progress)
    elif not search.has_one_mode:
        if is_named:
            yield Unsuitable(settings.sampler, "the posterior may have mass far from its main mode")
        yield from by_gibbs
    elif is_named:
        yield from general.attempts(problem, settings, progress)
    else:
        yield _independence(problem, search.mixture, settings, progress)
        yield next(by_gibbs)
        yield _hamiltonian(problem, settings, progress)
        yield from by_gibbs


def find_map(problem: Problem, search: Search) -> Map | None:
    """The highest of the search's modes, run to convergence and verified on the PyMC model's own density."""
    density = problem.density
    for position, maximum in search.maxima().items():
        start = Whitening(density.point_at(maximum), problem.modes[position].whitening.root)
        if found := mode.verified_maximum(density, start):
            return Map(take(density.parameters(found.whitening.centre[None]), 0), found.gradient_norm)
    return None


def numbered_like(found: Map, draws: Named) -> Map:
    """The MAP, with its components in the numbering of arrays (chain, draw, component, …)."""
    pooled = {name: np.concatenate(values) for name, values in draws.items()}
    return found._replace(values=take(relabel({name: found.values[name][None] for name in pooled}, pooled), 0))


def _independence(problem: Problem, mixture: Mixture, settings: Settings, progress: Progress) -> Chains | Unsuitable:
    """One attempt by independence Metropolis, on the expanded log-likelihood if that proves accurate."""
    density = problem.density
    top = general.highest(problem.modes)

    def coefficients(points: Array) -> Array:
        return mixture.coefficients(mixture.state_of(density.parameters(points)))

    def density_on(rows: Labels | Expansion) -> Density:
        return density.with_likelihood(lambda points: rows.log_likelihood(coefficients(points)))

    try:
        expanded = None
        if is_worth_expanding(mixture.labels, mixture.components):
            centre = coefficients(top.whitening.centre[None])[0]
            z = np.random.default_rng(0).standard_normal((TYPICAL_POINTS, density.size))
            expansion = Expansion(mixture.labels, centre, coefficients(top.whitening.point(z)))
            if len(expansion.sample.rows) < len(mixture.labels.rows) / 2:
                expanded = density_on(expansion)
        trace = independence.sample_expanded(density_on(mixture.labels), expanded, top.whitening, settings, 0, progress)
    except np.linalg.LinAlgError:  # a proposal so far out that its covariance is singular
        trace = None
    if trace is None:
        return Unsuitable("independence", "the posterior is too far from its normal approximation")
    return general.as_chains(problem, [top], "independence", trace)


def _hamiltonian(problem: Problem, settings: Settings, progress: Progress) -> Chains:
    """One attempt with the labels summed out. A Gibbs sampler mixes slowly where components overlap much."""
    density = problem.density
    modes = [general.highest(problem.modes)]
    trace = hamiltonian.sample(density, modes, lambda points: density.gradients(points)[1], settings, 0, progress)
    return general.as_chains(problem, modes, "hamiltonian", trace)
