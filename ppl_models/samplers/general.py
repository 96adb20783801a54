"""The route that serves any model: find the modes, and try the general samplers in turn."""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

from ppl_models.arrays import Array, Named
from ppl_models.engine import conflict, hamiltonian, independence, mode
from ppl_models.engine.mode import Mode, Whitening
from ppl_models.engine.relabel import relabel
from ppl_models.engine.sampling import NOTABLE_SHARE, Chains, Map, Progress, Settings, Trace, Unsuitable
from ppl_models.problem import Problem

REFERENCE_DRAWS = 400  # from the normal approximation, to show where each of a mixture's components lies
TYPICAL_POINTS = 64  # likewise, to try a quicker form of the density on


def attempts(problem: Problem, settings: Settings, progress: Progress) -> Iterator[Chains | Unsuitable]:
    """Runs of a sampler, each costlier and safer than the one before.

    Independence Metropolis and NUTS both stay near one mode. If mass lies elsewhere, neither runs, even if asked for.
    """
    density = problem.density
    modes = conflict.with_mass(density, problem.modes, exchangeable=problem.hooks.component_order is not None)
    whitening = modes[0].whitening
    needs_jumps = len(modes) > 1 or conflict.may_have_plateau(density, modes[0])
    if needs_jumps and settings.sampler != "auto":
        yield Unsuitable(settings.sampler, "the posterior may have mass far from its main mode")
    if not needs_jumps and settings.sampler != "nuts":
        steps = np.random.default_rng(0).standard_normal((TYPICAL_POINTS, density.size))
        expanded = density.expanded_at(whitening.centre, whitening.point(steps))
        for attempt in range(2):
            trace = independence.sample_expanded(density, expanded, whitening, settings, attempt, progress)
            if trace is None:
                yield Unsuitable("independence", "the posterior is too far from its normal approximation")
            else:
                yield as_chains(problem, modes, "independence", trace)
    if needs_jumps or settings.sampler != "nuts":
        gradient = _gradient(problem, whitening.centre)
        for attempt in range(settings.retries + 1):
            trace = hamiltonian.sample(density, modes, gradient, settings, attempt, progress)
            yield as_chains(problem, modes, "hamiltonian", trace)
    if not needs_jumps:
        from ppl_models.engine import nuts  # nutpie and Numba take a second to import

        for attempt in range(settings.retries + 1):
            yield as_chains(problem, modes, "nuts", nuts.sample(density, whitening, settings, attempt, progress))


def _gradient(problem: Problem, centre: Array) -> hamiltonian.Gradient:
    """The model's rough gradient if it has one, and otherwise that of its density."""
    rough = problem.hooks.rough_gradient(problem, centre) if problem.hooks.rough_gradient else None
    return rough or (lambda points: problem.density.gradients(points)[1])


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

    steps = np.random.default_rng(0).standard_normal((REFERENCE_DRAWS, density.size))
    near_mode = density.parameters(reference.point(np.vstack([np.zeros(density.size), steps])))
    order = component_order({name: values[0] for name, values in near_mode.items()}, problem.scales)
    return relabel(density.parameters(points), {name: values[:, order] for name, values in near_mode.items()})


def as_chains(problem: Problem, modes: list[Mode], sampler: str, trace: Trace) -> Chains:
    shares = softmax([found.log_mass for found in modes])
    pooled = reported(problem, np.concatenate(trace.points), highest(problem.modes).whitening)
    return Chains(
        sampler,
        draws={name: values.reshape(*trace.diverging.shape, *values.shape[1:]) for name, values in pooled.items()},
        log_likelihood=trace.terms[..., 0],
        log_prior=trace.terms[..., 1],
        diverging=trace.diverging,
        details=trace.details,
        other_modes=gaps_to_other_modes([m for m, share in zip(modes, shares, strict=True) if share > NOTABLE_SHARE]),
    )
