"""Gibbs sampling with jumps for a mixture: how many walkers, for how long, and their paths as chains."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.engine.relabel import learn_numbering
from ppl_models.engine.sampling import Chains, Progress, Settings
from ppl_models.mixtures.mixture import Mixture
from ppl_models.mixtures.search import Search
from ppl_models.mixtures.walkers import Run, Walkers
from ppl_models.problem import Problem

MOST_WALKERS = 64
LEAST_WALKERS = 8
GROWTH = 3  # of a run's length, from one attempt to the next

# Work is counted and not timed, so that a seed always gives the same draws. Its unit is roughly a nanosecond.
WORK_FOR_EACH_DRAW = 5e6  # at most, over all attempts
WORK_OF_A_CALL = 2e5  # what NumPy's calls cost in a sweep, however few the walkers


def attempts(problem: Problem, search: Search, settings: Settings, progress: Progress) -> Iterator[Chains]:
    """Longer and longer runs of the same walkers, until the allowance of work is spent."""
    mixture = search.mixture
    in_a_chain = _walkers_in_a_chain(mixture, settings)
    progress("Warming up the Gibbs sampler", 0.0)
    rng = np.random.default_rng(settings.seed)
    walkers = Walkers(mixture, search.starting_states(in_a_chain * settings.chains, rng), rng)
    enough_draws = max(settings.draws, math.ceil(4 * settings.least_ess / settings.chains))
    allowance = WORK_FOR_EACH_DRAW * settings.chains * enough_draws
    draws, rounds_apart = settings.draws, 1
    while True:
        sweeps = walkers.sweeps_in_a_round
        each = math.ceil(draws / in_a_chain)
        run = walkers.run(each, rounds_apart, partial(progress, "Sampling by Gibbs sweeps and jumps"))
        details = {"acceptance": run.acceptance, "thinning": rounds_apart * sweeps}
        yield _as_chains(problem, search, run, (settings.chains, draws), details)

        allowance -= each * rounds_apart * _work_of_a_round(mixture, walkers.count, sweeps)
        draws = enough_draws
        work = math.ceil(draws / in_a_chain) * _work_of_a_round(mixture, walkers.count, walkers.sweeps_in_a_round)
        affordable = int(allowance / work)
        if affordable <= rounds_apart:
            return
        # If the next run would leave too little for a longer one, it takes all that is left.
        is_last = affordable < 2 * GROWTH * rounds_apart
        rounds_apart = affordable if is_last else GROWTH * rounds_apart


def _walkers_in_a_chain(mixture: Mixture, settings: Settings) -> int:
    """The number of walkers in each chain: enough to make the overhead of NumPy's calls small.

    In all they are far fewer than the required effective sample size, so walkers that are stuck cannot reach it.
    """
    most = min(MOST_WALKERS, settings.least_ess / 6)
    count = np.clip(20 * WORK_OF_A_CALL / mixture.work_of_a_sweep, min(LEAST_WALKERS, most), most)
    return max(1, int(count / settings.chains))


def _work_of_a_round(mixture: Mixture, walkers: int, sweeps: int) -> float:
    """A jump costs about two sweeps, and the density of its proposal."""
    proposal_density = 10_000 + 400 * mixture.components * mixture.labels.feature_count
    return (sweeps + 2) * (WORK_OF_A_CALL + walkers * mixture.work_of_a_sweep) + walkers * proposal_density


def _as_chains(problem: Problem, search: Search, run: Run, shape: tuple[int, int], details: Named) -> Chains:
    """The run in one numbering. A chain is the paths of some walkers, laid end to end."""
    chains, draws = shape

    def pooled(values: Array) -> Array:
        rest = values.shape[2:]
        return values.reshape(chains, -1, *rest)[:, :draws].reshape(-1, *rest)

    states = {name: pooled(values) for name, values in run.states.items()}
    log_likelihood = pooled(run.log_likelihood)
    reported = search.mixture.reported(states)
    reported = learn_numbering(reported, example=int(log_likelihood.argmax())).apply(reported)
    order = problem.component_order({name: np.median(values, axis=0) for name, values in reported.items()})
    return Chains(
        "gibbs",
        draws={name: values[:, order].reshape(*shape, *values.shape[1:]) for name, values in reported.items()},
        log_likelihood=log_likelihood.reshape(shape),
        log_prior=search.mixture.scaled_log_prior(states).reshape(shape),
        diverging=np.zeros(shape, dtype=bool),
        details=details,
        other_modes=search.gaps_to_other_modes,
    )
