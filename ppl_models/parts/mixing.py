"""What the two mixtures' PyMC models share: the sum over components, and the check that a prior treats them alike."""

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from ppl_models.arrays import Array, Tensor
from ppl_models.priors import PriorError, Priors


def log_sum_exp(joint: Tensor) -> Tensor:
    """log p(row), from log p(component, row) with components along the last axis but one."""
    top = disconnected_grad(joint.max(axis=-2))
    return (top + pt.log(pt.exp(joint - top[..., None, :]).sum(axis=-2))).squeeze()


def component_draws(rng: np.random.Generator, weight: Array, size: tuple[int, ...]) -> Array:
    """A component for each of `size` rows, drawn with the probabilities `weight`."""
    return rng.choice(weight.size, size=size, p=weight.ravel())


def check_exchangeable(priors: Priors) -> None:
    """Raise PriorError unless the prior treats all components alike, as relabelling the draws requires."""
    if priors.preset == "jeffreys":
        raise PriorError("A mixture has no usable Jeffreys prior; use the default or flat priors.")
    weight = priors.group("weight")
    uneven = weight is not None and len(set(np.ravel(list(weight.arguments.values())))) > 1
    if uneven or any(isinstance(key, tuple) for key in priors.custom):
        raise PriorError(
            "A mixture's components are numbered only after the fit, so a prior must treat them all alike: "
            "set it for a whole group, as in weight=Dirichlet(2)."
        )
