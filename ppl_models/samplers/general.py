"""The route that serves any model: find the mode, then try independence Metropolis, and then NUTS."""

from collections.abc import Iterator

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.engine import independence, mode
from ppl_models.engine.mode import Mode, Whitening
from ppl_models.engine.sampling import Chains, Declined, Map, Progress, Settings, Trace
from ppl_models.problem import Problem

REFERENCE_DRAWS = 400  # from the normal approximation, to show where each of a mixture's components lies


def attempts(problem: Problem, settings: Settings, progress: Progress) -> Iterator[Chains | Declined]:
    """Runs of a sampler, each costlier and safer than the one before."""
    whitening = highest(problem.modes).whitening
    if settings.sampler != "nuts":
        for attempt in range(2):
            trace = independence.sample(problem.density, whitening, settings, attempt, progress)
            if trace is None:
                yield Declined("independence", "the posterior is too far from its normal approximation")
            else:
                yield _as_chains(problem, "independence", trace)
    from ppl_models.engine import nuts  # nutpie and Numba take a second to import

    for attempt in range(settings.retries + 1):
        yield _as_chains(problem, "nuts", nuts.sample(problem.density, whitening, settings, attempt, progress))


def find_map(problem: Problem) -> Map | None:
    """The highest maximum of the reported parameters' density, or None if no maximum can be verified."""
    found = mode.find_map(problem.density, problem.modes)
    if found is None:
        return None
    reference = found if problem.improper else highest(problem.modes)
    try:
        values = reported(problem, found.whitening.centre[None], reference.whitening)
    except np.linalg.LinAlgError:  # the density is so flat here that points near the mode have singular covariances
        return None
    return Map({name: value[0] for name, value in values.items()}, found.gradient_norm)


def highest(modes: list[Mode]) -> Mode:
    return max(modes, key=lambda found: found.log_density)


def gaps_to_other_modes(modes: list[Mode]) -> tuple[float, ...]:
    """How far each distinct mode lies below the highest, in log density."""
    top = highest(modes).log_density
    gaps = {round(float(top - other.log_density), 2) for other in modes if np.isfinite(other.log_density)}
    return tuple(sorted(gaps - {0}))


def reported(problem: Problem, points: Array, reference: Whitening) -> Named:
    """Arrays (point, …) of the reported parameters at unconstrained points.

    A mixture's components are matched to those at the centre of `reference`, in the model's own order.
    """
    density = problem.density
    component_order = problem.hooks.component_order
    if component_order is None:
        return density.parameters(points)
    from ppl_models.engine.relabel import relabel

    steps = np.random.default_rng(0).standard_normal((REFERENCE_DRAWS, density.size))
    near_mode = density.parameters(reference.point(np.vstack([np.zeros(density.size), steps])))
    order = component_order({name: values[0] for name, values in near_mode.items()}, problem.scales)
    return relabel(density.parameters(points), {name: values[:, order] for name, values in near_mode.items()})


def _as_chains(problem: Problem, sampler: str, trace: Trace) -> Chains:
    pooled = reported(problem, np.concatenate(trace.points), highest(problem.modes).whitening)
    return Chains(
        sampler,
        draws={name: values.reshape(*trace.diverging.shape, *values.shape[1:]) for name, values in pooled.items()},
        log_likelihood=trace.terms[..., 0],
        log_prior=trace.terms[..., 1],
        diverging=trace.diverging,
        details=trace.details,
        other_modes=gaps_to_other_modes(problem.modes),
    )
