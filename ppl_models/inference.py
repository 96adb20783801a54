"""From a problem to finished draws: find the mode, sample, relabel, check, and try harder if need be.

posterior = infer(Problem(linear, (X, y)))
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.engine import independence
from ppl_models.engine.diagnostics import Diagnostics, diagnose
from ppl_models.engine.graph import without_c_compiler
from ppl_models.engine.mode import Frame, find_map, find_modes
from ppl_models.engine.sampling import Chains, Progress, Settings, silent
from ppl_models.engine.threads import one_blas_thread
from ppl_models.errors import NoPosterior
from ppl_models.problem import Problem

DEFAULT_SETTINGS = Settings()


@dataclass(frozen=True)
class Sample:
    draws: Named  # arrays (chain, draw, …) of the reported parameters
    chains: Chains
    diagnostics: Diagnostics
    attempts: list[str]  # what was tried first, and why it was not good enough


@dataclass(frozen=True)
class Posterior:
    priors: Named = field(default_factory=dict)  # each element's prior, in words
    map: Named | None = None  # None if the density has no maximum
    map_gradient: float | None = None  # there, in posterior standard deviations
    sample: Sample | None = None  # None if the posterior is improper
    improper: str | None = None  # why it is
    other_modes: list[float] = field(default_factory=list)  # how far each lies below the one sampled, in log density


def infer(problem: Problem, settings: Settings = DEFAULT_SETTINGS, progress: Progress = silent) -> Posterior:
    progress("Finding the posterior mode", 0.0)
    with without_c_compiler(), one_blas_thread(), np.errstate(all="ignore"):
        density, improper = problem.density, problem.improper
        priors = density.priors_in_words()
        if improper and not improper.has_mode:
            return Posterior(priors, improper=improper.reason)
        summits = find_modes(density, jacobian=not improper)
        if not improper and not any(np.isfinite(summit.height) for summit in summits):
            raise NoPosterior("The posterior density is not finite at any starting point.")
        best, peak = max(summits, key=lambda summit: summit.height), find_map(density, summits)
        sample = None if improper else _sample(problem, best.frame, settings, progress)
        values = None
        if peak:
            at_peak = _parameters(problem, peak.frame.centre[None], (peak if improper else best).frame)
            values = _on_bounds(problem, {name: value[0] for name, value in at_peak.items()}, sample)
    gaps = {round(float(best.height - other.height), 2) for other in summits if np.isfinite(other.height)}
    reason, steepness = improper.reason if improper else None, peak.steepness if peak else None
    return Posterior(priors, values, steepness, sample, reason, sorted(gaps - {0}))


def _parameters(problem: Problem, points: Array, mode: Frame) -> Named:
    """The reported parameters at the points. A mixture's components are matched to the mode's, in the model's order."""
    density = problem.density
    if not hasattr(problem.model, "component_order"):
        return density.parameters(points)
    from ppl_models.engine.relabel import relabel

    steps = np.vstack([np.zeros(density.size), np.random.default_rng(0).standard_normal((400, density.size))])
    near_mode = density.parameters(mode.point(steps))
    order = problem.model.component_order({name: values[0] for name, values in near_mode.items()}, problem.scales)
    return relabel(density.parameters(points), {name: values[:, order] for name, values in near_mode.items()})


def _on_bounds(problem: Problem, values: Named, sample: Sample | None) -> Named:
    """A probability's mode at 0 or 1 lies at infinity in the unconstrained space, so the climb stops just short."""
    for name, declaration in problem.graph.declared.items():
        if declaration.probability:
            near = 1e-5 * sample.draws[name].std(axis=(0, 1)) if sample else 1e-10
            bound = values[name].round()
            values[name] = np.where(np.abs(values[name] - bound) < near, bound, values[name])
    return values


def _sample(problem: Problem, frame: Frame, settings: Settings, progress: Progress) -> Sample:
    attempts: list[str] = []
    for sampler, chains in _escalation(problem, frame, settings, progress):
        if chains is None:
            attempts.append(f"{sampler}: the posterior is too far from its normal approximation")
            continue
        pooled = _parameters(problem, np.concatenate(chains.points), frame)
        draws = {name: values.reshape(*chains.diverging.shape, *values.shape[1:]) for name, values in pooled.items()}
        sample = Sample(draws, chains, diagnose(draws, int(chains.diverging.sum()), settings), attempts.copy())
        if not sample.diagnostics.problems:
            break
        attempts.append(f"{sampler}: {'; '.join(sample.diagnostics.problems)}")
    return sample


def _escalation(
    problem: Problem, frame: Frame, settings: Settings, progress: Progress
) -> Iterator[tuple[str, Chains | None]]:
    """Runs of a sampler, each costlier and safer than the one before."""
    if settings.sampler != "nuts":
        for attempt in range(2):
            yield "independence", independence.sample(problem.density, frame, settings, attempt, progress)
    from ppl_models.engine import nuts  # nutpie and Numba take a second to import

    for attempt in range(settings.retries + 1):
        yield "nuts", nuts.sample(problem.density, frame, settings, attempt, progress)
