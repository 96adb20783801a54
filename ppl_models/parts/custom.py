"""The user's own priors on elements of a real or positive parameter, as PyMC variables."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pymc as pm

from ppl_models.arrays import Array, Tensor
from ppl_models.parts.declaration import Start
from ppl_models.parts.rows import UNCOMPILED
from ppl_models.priors import SIGNATURES, Prior, PriorError, Priors, parse

DISTRIBUTIONS = {name: distribution for name, distribution in vars(pm).items() if name in SIGNATURES}


class Custom(NamedTuple):
    """The elements that share a prior."""

    name: str
    prior: Prior
    positions: Array

    def variable(self) -> Tensor:
        """A new PyMC variable, with one element for each position."""
        return DISTRIBUTIONS[self.prior.family](self.name, **self.prior.finite_arguments, shape=len(self.positions))

    def start(self, value: Array, unit: Array) -> Start:
        """This variable's part of the parameter's value, moved inside the prior's support."""
        lower, upper = self.prior.lower, self.prior.upper
        value, unit = value[self.positions], unit[self.positions]
        margin = 0.01 * np.minimum(unit, upper - lower)
        inside = np.where(value <= lower, lower + margin, np.where(value >= upper, upper - margin, value))
        return Start(inside, unit, self.prior)


def custom_priors(name: str, priors: Priors, group: Array, lowest: float = -np.inf) -> list[Custom]:
    """One entry for each distinct prior. A prior on the whole of `name` covers the positions in `group`."""
    chosen = priors.own(name, group)
    positions: dict[str, list[int]] = {}
    for position, prior in chosen.items():
        if prior.family in ("Dirichlet", "InverseWishart"):
            raise PriorError(f"{prior} is not a prior for single numbers, so it does not fit {name}.")
        if prior.lower < lowest:
            raise PriorError(
                f"{name} must be positive, but {prior} allows negative values; "
                "use a prior such as HalfNormal, HalfCauchy, Exponential, Gamma or HalfFlat."
            )
        positions.setdefault(str(prior), []).append(position)
    return [Custom(f"{name}_custom{i}", chosen[at[0]], np.array(at)) for i, at in enumerate(positions.values())]


@cache
def prior_quartiles(text: str) -> Array:
    """The rough quartiles of a proper prior on single numbers, from a fixed set of its draws."""
    prior = parse(text)
    distribution = DISTRIBUTIONS[prior.family].dist(**prior.finite_arguments, shape=2000)
    return np.quantile(pm.draw(distribution, random_seed=0, mode=UNCOMPILED), [0.25, 0.5, 0.75])


def remaining(size: int, customs: list[Custom]) -> Array:
    """The positions that keep the preset's prior."""
    return np.setdiff1d(np.arange(size), [position for custom in customs for position in custom.positions])


def with_custom_texts(texts: Array, customs: list[Custom]) -> Array:
    """The descriptions of a parameter's priors, with the user's own written in."""
    texts = np.array(texts, dtype=object)
    for custom in customs:
        texts.flat[custom.positions] = str(custom.prior)
    return texts
