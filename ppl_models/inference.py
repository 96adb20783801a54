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
from ppl_models.engine.mode import Frame, Summit, find_map, find_modes
from ppl_models.engine.sampling import Chains, Progress, Settings, silent
from ppl_models.engine.threads import one_blas_thread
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
    with without_c_compiler, one_blas_thread(), np.errstate(all="ignore"):
        density, improper = problem.density, problem.improper
        priors = density.priors_in_words()
        if improper and not improper.has_mode:
            return Posterior(priors, improper=improper.reason)
        summits = find_modes(density, jacobian=not improper)
        frame = summits[0].frame
        sample = None if improper else _sample(problem, frame, settings, progress)
        peak = _highest_peak(problem, summits if improper else summits[:1])
        values = None if peak is None else _on_bounds(problem, _values_at(problem, peak.frame.centre), sample)
    gaps = {round(float(summits[0].height - other.height), 2) for other in summits if np.isfinite(other.height)}
    return Posterior(priors, values, peak and peak.steepness, sample, improper and improper.reason, sorted(gaps - {0}))


def _highest_peak(problem: Problem, summits: list[Summit]) -> Summit | None:
    return next(filter(None, (find_map(problem.density, summit.frame) for summit in summits)), None)


def _values_at(problem: Problem, point: Array) -> Named:
    return {name: values[0] for name, values in _numbered(problem, point[None], point).items()}


def _numbered(problem: Problem, points: Array, centre: Array) -> Named:
    """The parameters at the points, with a mixture's components in the order that they have at `centre`."""
    values = problem.density.parameters(points)
    if not hasattr(problem.model, "component_order"):
        return values
    at_centre = {name: value[0] for name, value in problem.density.parameters(centre[None]).items()}
    order = problem.model.component_order(at_centre, problem.scales)
    return {name: value[:, order] for name, value in values.items()}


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
        draws = _draws(problem, frame, chains.points)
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
            chains = independence.sample(problem.density, frame, settings, attempt, progress)
            yield "independence", chains
            if chains is None:
                break
    from ppl_models.engine import nuts  # nutpie and Numba take a second to import

    for attempt in range(settings.retries + 1):
        yield "nuts", nuts.sample(problem.density, frame, settings, attempt, progress)


def _draws(problem: Problem, frame: Frame, points: Array) -> Named:
    draws = _numbered(problem, points.reshape(-1, points.shape[-1]), frame.centre)
    if hasattr(problem.model, "component_order"):
        from ppl_models.engine.relabel import relabel

        near_mode = frame.point(np.random.default_rng(0).standard_normal((400, len(frame.centre))))
        draws = relabel(draws, _numbered(problem, near_mode, frame.centre))
    return {name: values.reshape(*points.shape[:2], *values.shape[1:]) for name, values in draws.items()}
