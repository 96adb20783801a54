"""From a problem to finished draws: find the MAP, sample, check, and retry with more effort if need be.

posterior = infer(Problem(linear, (X, y)))
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ppl_models.arrays import Named
from ppl_models.engine.diagnostics import Diagnostics, diagnose
from ppl_models.engine.graph import without_c_compiler
from ppl_models.engine.sampling import Chains, Map, Progress, Settings, Unsuitable, silent
from ppl_models.engine.threads import one_blas_thread
from ppl_models.parts.declaration import PseudoCounts
from ppl_models.problem import Problem
from ppl_models.samplers import exact, general, mixture

DEFAULT_SETTINGS = Settings()


@dataclass(frozen=True)
class Sample:
    chains: Chains
    diagnostics: Diagnostics
    attempts: list[str]  # what was tried first, and why it was not good enough

    @property
    def draws(self) -> Named:
        """Arrays (chain, draw, …) of the reported parameters."""
        return self.chains.draws


@dataclass(frozen=True)
class Posterior:
    priors: Named = field(default_factory=dict)  # each element's prior, in words
    map: Named | None = None  # None if the density has no maximum
    map_gradient: float | None = None  # there, in posterior standard deviations
    sample: Sample | None = None  # None if the posterior is improper
    improper: str | None = None  # why it is
    other_modes: list[float] = field(default_factory=list)  # how far each lies below the highest, in log density
    pseudo_counts: dict[str, PseudoCounts] = field(default_factory=dict)  # of each parameter with a Dirichlet prior


def infer(problem: Problem, settings: Settings = DEFAULT_SETTINGS, progress: Progress = silent) -> Posterior:
    """The problem's posterior: its MAP, and draws with their diagnostics. Raises NoPosterior if the rows give none."""
    progress("Finding the posterior mode", 0.0)
    with without_c_compiler(), one_blas_thread(), np.errstate(all="ignore"):
        priors = problem.density.priors_in_words()
        improper = problem.improper
        if improper and not improper.has_mode:
            return Posterior(priors, improper=improper.reason)
        found = _find_map(problem)
        sample = None if improper else _sample(problem, settings, progress)
        if found and sample and problem.hooks.component_order:
            found = mixture.numbered_like(found, sample.draws)
    return Posterior(
        priors,
        map=_snapped_to_bounds(problem, found.values, sample) if found else None,
        map_gradient=found.gradient_norm if found else None,
        sample=sample,
        improper=improper.reason if improper else None,
        other_modes=list(sample.chains.other_modes) if sample else [],
        pseudo_counts=problem.density.pseudo_counts(),
    )


def sample_only(problem: Problem, settings: Settings = DEFAULT_SETTINGS) -> Sample:
    """The draws that `infer` gives for a proper posterior, without the time that the MAP takes."""
    with without_c_compiler(), one_blas_thread(), np.errstate(all="ignore"):
        return _sample(problem, settings, silent)


def _find_map(problem: Problem) -> Map | None:
    """The MAP, by the most direct search that the model allows."""
    if problem.factors:
        return exact.find_map(problem.factors)
    if problem.search and not problem.improper:
        return mixture.find_map(problem, problem.search)
    return (problem.hooks.find_map or general.find_map)(problem)


def _sample(problem: Problem, settings: Settings, progress: Progress) -> Sample:
    """The first attempt that passes the diagnostics, or else the last."""
    failures: list[str] = []
    for attempt in _attempts(problem, settings, progress):
        if isinstance(attempt, Unsuitable):
            failures.append(f"{attempt.sampler}: {attempt.reason}")
            continue
        diagnostics = diagnose(attempt.draws, int(attempt.diverging.sum()), settings)
        sample = Sample(attempt, diagnostics, failures.copy())
        if not diagnostics.problems:
            break
        failures.append(f"{attempt.sampler}: {'; '.join(diagnostics.problems)}")
    return sample


def _attempts(problem: Problem, settings: Settings, progress: Progress) -> Iterator[Chains | Unsuitable]:
    """The attempts of a sampler that exploits the model's structure or, if it gives no draws, of the general ones."""
    structured: Iterable[Chains | Unsuitable] = ()
    if settings.sampler == "auto" and problem.factors:
        structured = exact.attempts(problem.factors, settings)
    elif problem.search:
        structured = mixture.attempts(problem, problem.search, settings, progress)
    has_drawn = False
    for attempt in structured:
        has_drawn = has_drawn or isinstance(attempt, Chains)
        yield attempt
    if not has_drawn:
        if settings.sampler == "auto" and problem.hooks.first_attempts:
            yield from problem.hooks.first_attempts(problem, settings, progress)
        yield from general.attempts(problem, settings, progress)


def _snapped_to_bounds(problem: Problem, values: Named, sample: Sample | None) -> Named:
    """The MAP, with probabilities that are all but 0 or 1 set to exactly that.

    Such a mode lies at infinity in the unconstrained space, so the optimiser stops just short of it.
    """
    snapped = dict(values)
    for name, declaration in problem.graph.declared.items():
        if declaration.probability:
            tolerance = 1e-5 * sample.draws[name].std(axis=(0, 1)) if sample else 1e-10
            bound = values[name].round()
            snapped[name] = np.where(np.abs(values[name] - bound) < tolerance, bound, values[name])
    return snapped
