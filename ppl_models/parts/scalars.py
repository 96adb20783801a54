"""Parameters whose elements have independent priors: locations, and positive scales or rates."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Tensor
from ppl_models.parts.custom import custom_priors, remaining, with_custom_texts
from ppl_models.parts.declaration import Declaration, ElementPrior, Start, arrange, declare, spell
from ppl_models.parts.rows import UNCOMPILED
from ppl_models.priors import Prior, Priors, argument_names


def real(name: str, family: type, *arguments: Tensor, priors: Priors) -> Tensor:
    """A location with the prior family(*arguments). The last argument is the scale. Both objective presets are flat."""
    return _declare(name, family, pt.broadcast_arrays(*arguments), priors, -np.inf, 0)


def positive(name: str, family: type, *arguments: Tensor, priors: Priors, jeffreys: float) -> Tensor:
    """A scale or a rate with the prior family(*arguments). Jeffreys' prior is its power `jeffreys`."""
    return _declare(name, family, pt.broadcast_arrays(*arguments), priors, 0.0, jeffreys)


def _preset(name: str, family: type, arguments: list[Tensor], priors: Priors, lowest: float, power: float) -> Tensor:
    """A variable with the preset's prior. `lowest` is where its support begins, and `power` is Jeffreys'."""
    if priors.preset == "default":
        return family(name, *arguments)
    variable = (pm.HalfFlat if lowest == 0 else pm.Flat)(name, shape=arguments[0].shape)
    if priors.preset == "jeffreys" and power:
        pm.Potential(f"{name}_jeffreys", power * pt.log(variable).sum())
    return variable


def _declare(name: str, family: type, arguments: list[Tensor], priors: Priors, lowest: float, power: float) -> Tensor:
    """The parameter, with the user's priors on the elements that have them, and the preset's on the rest."""
    customs = []
    rest = np.arange(0)
    if priors.group(name) or priors.single(name):
        size = arguments[0].eval(mode=UNCOMPILED).size
        customs = custom_priors(name, priors, np.arange(size), lowest)
        rest = remaining(size, customs)
        pieces = [custom.variable() for custom in customs]
        if len(rest):
            pieces.append(_preset(f"{name}_rest", family, [a.ravel()[rest] for a in arguments], priors, lowest, power))
        order = np.argsort(np.concatenate([*(custom.positions for custom in customs), rest]))
        variable = arrange(pieces, order).reshape(arguments[0].shape, ndim=arguments[0].ndim)
    else:
        variable = _preset(name, family, arguments, priors, lowest, power)

    def start(value: Array, *known: Array) -> dict[str, Start]:
        unit = value if lowest == 0 else known[-1]
        starts = {name: Start(value, unit), f"{name}_rest": Start(value.ravel()[rest], unit.ravel()[rest])}
        return starts | {custom.name: custom.start(value.ravel(), unit.ravel()) for custom in customs}

    def describe(*known: Array) -> Array:
        if priors.preset == "default":
            return with_custom_texts(spell(family.__name__, *known), customs)
        text = f"Jeffreys: {name}^{power:g}" if priors.preset == "jeffreys" and power else "Flat"
        return with_custom_texts(np.full(known[0].shape, text), customs)

    def elements(*known: Array) -> list[ElementPrior]:
        others = remaining(known[0].size, customs)
        if priors.preset == "default":
            values = [argument.ravel()[others].astype(float) for argument in known]
            preset = Prior(family.__name__, dict(zip(argument_names(family.__name__), values, strict=False)))
        elif lowest == 0:
            preset = Prior("Power", {"power": power if priors.preset == "jeffreys" else 0.0})
        else:
            preset = Prior("Flat", {})
        return [*(ElementPrior(custom.prior, custom.positions) for custom in customs), ElementPrior(preset, others)]

    return declare(name, variable, Declaration(tuple(arguments), start, describe, elements=elements))
