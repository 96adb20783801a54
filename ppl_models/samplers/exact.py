"""Independent draws, and the MAP, of a posterior that splits into factors of known form."""

from collections.abc import Iterator

import numpy as np

from ppl_models.arrays import Named
from ppl_models.engine.sampling import Chains, Factor, Map, Settings, Unsuitable


def attempts(factors: list[Factor], settings: Settings) -> Iterator[Chains | Unsuitable]:
    """The requested draws and then, should they be too few to pass the diagnostics, more."""
    for attempt in range(settings.retries + 1):
        rng = np.random.default_rng([settings.seed, attempt])
        shape = (settings.chains, settings.draws_at(attempt))
        parts = [part for factor in factors if (part := factor.draw(shape[0] * shape[1], rng))]
        if len(parts) < len(factors):
            yield Unsuitable("exact", "a standard deviation's posterior is too wide to tabulate")
            return
        draws = {name: values for part in parts for name, values in part.draws.items()}
        yield Chains(
            "exact",
            draws={name: values.reshape(*shape, *values.shape[1:]) for name, values in draws.items()},
            log_likelihood=np.sum([part.log_likelihood for part in parts], axis=0).reshape(shape),
            log_prior=np.sum([part.log_prior for part in parts], axis=0).reshape(shape),
            diverging=np.zeros(shape, dtype=bool),
            details={},
            other_modes=tuple(sorted(gap for part in parts for gap in part.other_modes)),
        )


def find_map(factors: list[Factor]) -> Map | None:
    """The factors' modes together, or None if one of them has none."""
    values: Named = {}
    gradient_norm = 0.0
    for factor in factors:
        mode = factor.mode()
        if mode is None:
            return None
        values |= mode.values
        gradient_norm = max(gradient_norm, mode.gradient_norm)
    return Map(values, gradient_norm)
