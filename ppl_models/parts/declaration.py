"""What the engine must know of each parameter that a model reports.

PyMC samples *free variables*. A reported parameter may be a function of several, as a covariance matrix is of its
Bartlett factors. Its `Declaration` says how to go back from the parameter to those, and how to describe its prior.
"""

from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Tensor
from ppl_models.priors import Prior


class Start(NamedTuple):
    value: Array  # of one free variable
    unit: Array | float = 1.0  # a rough scale for it, if PyMC does not transform it
    prior: Prior | None = None  # the user's own, if it has one


class ElementPrior(NamedTuple):
    """The prior of some of a parameter's elements. Each argument is a number, or an array with one for each."""

    prior: Prior  # its family may also be "Power": a density proportional to the value to that power
    positions: Array  # in C order


class PseudoCounts(NamedTuple):
    """Each probability's marginal prior is Beta(own, others)."""

    own: Array
    others: Array  # the sum over the rest of its table


class Declaration(NamedTuple):
    """The functions are given the values of `inputs` for the data at hand, after any argument of their own."""

    inputs: tuple[Tensor, ...]
    start: Callable[..., dict[str, Start]]  # a value of the parameter → the free variables behind it
    describe: Callable[..., Array]  # → each element's prior, in words
    log_jacobian: Tensor = 0.0  # log |∂ parameter / ∂ free variables|, up to a constant
    log_base: Tensor = 0.0  # the part of the free variables' prior that only reflects the choice of coordinates
    probability: bool = False
    elements: Callable[..., list[ElementPrior]] = lambda *_: []  # → the priors, if the elements are independent
    pseudo_counts: Callable[..., PseudoCounts] | None = None  # → for probabilities, those of their Dirichlet


_declared: WeakKeyDictionary[pm.Model, dict[str, Declaration]] = WeakKeyDictionary()


def declare(name: str, value: Tensor, declaration: Declaration) -> Tensor:
    """The value as a reported parameter of the model that is being built."""
    variable = value if value.name == name else pm.Deterministic(name, value)
    _declared.setdefault(pm.modelcontext(None), {})[name] = declaration
    return variable


def declarations(model: pm.Model) -> dict[str, Declaration]:
    """The model's declared parameters, in order."""
    return _declared[model]


def arrange(pieces: list[Tensor], order: Tensor) -> Tensor:
    """The elements at `order` of the pieces, joined along their last axis. Unlike assigning, it can be batched."""
    return pt.concatenate(pieces, axis=-1)[..., order]


def spell(family: str, *arguments: Array | float) -> Array:
    """`Family(a, b)` for each element of the broadcast arguments, to four digits of the last, which is the scale."""

    def one(*values: float) -> str:
        digits = [4 + int(np.log10(np.clip(abs(value) / (values[-1] or 1), 1, 1e12))) for value in values]
        return f"{family}({', '.join(f'{value:.{n}g}' for value, n in zip(values, digits, strict=True))})"

    return np.vectorize(one, otypes=[object])(*arguments)
