"""The priors that a model declares on a parameter's elements, in the forms that the exact and Gibbs samplers need."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array
from ppl_models.engine.program import Program
from ppl_models.engine.rewrites import simplify
from ppl_models.parts.custom import DISTRIBUTIONS
from ppl_models.parts.declaration import ElementPrior


class NormalPriors(NamedTuple):
    mean: Array
    precision: Array  # 0 for a flat prior


def as_normal(priors: list[ElementPrior], size: int) -> NormalPriors | None:
    """Each element's prior mean and precision, or None unless every prior is normal or flat."""
    normal = NormalPriors(np.zeros(size), np.zeros(size))
    for prior, positions in priors:
        if prior.family == "Normal":
            normal.mean[positions] = prior.arguments["mu"]
            normal.precision[positions] = prior.arguments["sigma"] ** -2.0
        elif prior.family != "Flat":
            return None
    return normal


def log_density(priors: list[ElementPrior], values: Array) -> Array:
    """The log prior of each value in an array (element, point), by PyMC's own `logp`."""
    result = np.empty(values.shape)
    for prior, positions in priors:
        if prior.family == "Power":
            result[positions] = prior.arguments["power"] * np.log(values[positions])
        else:
            arguments = prior.finite_arguments
            columns = [np.broadcast_to(value, len(positions))[:, None] for value in arguments.values()]
            (result[positions],) = _log_density(prior.family, tuple(arguments))(values[positions], *columns)
    return result


def within_support(priors: list[ElementPrior], values: Array) -> Array:
    """The positive values, with any whose prior has bounds moved between them."""
    moved = np.array(values, dtype=float)
    for prior, positions in priors:
        if prior.upper < np.inf:
            moved[positions] = (prior.lower + prior.upper) / 2
        else:
            moved[positions] = np.maximum(moved[positions], 2 * prior.lower)
    return moved


@cache
def _log_density(family: str, names: tuple[str, ...]) -> Program:
    value = pt.matrix()
    arguments = {name: pt.col() for name in names}
    logp = pm.logp(DISTRIBUTIONS[family].dist(**arguments), value)
    return Program([value, *arguments.values()], simplify([logp]))
