"""Regression coefficients with one joint prior, of which the user may replace any part.

    β = mean + root @ z + carry @ (the coefficients that have priors of their own)

With standard normal z, and no priors of the user's, β is multivariate normal with covariance root rootᵀ. Sampling z
and not β keeps that accurate when the predictors are nearly collinear. `preparation.regression` makes the arrays.
"""

from types import SimpleNamespace

import numpy as np
import pymc as pm

from ppl_models.arrays import Array, Tensor
from ppl_models.parts.custom import custom_priors, remaining, with_custom_texts
from ppl_models.parts.declaration import Declaration, Start, declare, spell
from ppl_models.priors import Priors


def multivariate_normal(
    name: str, mean: Tensor, root: Tensor, *, data: SimpleNamespace, priors: Priors, jeffreys: str = "Flat"
) -> Tensor:
    """Coefficients β ~ Normal(mean, root rootᵀ). `data` holds the containers made of `coefficient_scales`.

    Both objective presets start from a flat prior. A model that adds a potential to make Jeffreys' prior describes
    it in `jeffreys`.
    """
    customs = custom_priors(name, priors, data.slopes.get_value())
    family = pm.Normal if priors.preset == "default" else pm.Flat
    beta = mean
    if root.get_value().size:
        beta = beta + root @ family(f"{name}_z", shape=root.shape[1])
    if customs:
        beta = beta + data.beta_carry @ pm.math.concatenate([custom.variable() for custom in customs])

    def start(value: Array, mean: Array, root: Array, carry: Array, unit: Array) -> dict[str, Start]:
        starts = {custom.name: custom.start(value, unit) for custom in customs}
        own = np.concatenate([np.zeros(0), *(start.value for start in starts.values())])
        rest = remaining(len(value), customs)
        return starts | {f"{name}_z": Start(np.linalg.solve(root[rest], (value - mean - carry @ own)[rest]))}

    def describe(mean: Array, root: Array, carry: Array, unit: Array) -> Array:
        if priors.preset != "default":
            return with_custom_texts(np.full(len(mean), jeffreys if priors.preset == "jeffreys" else "Flat"), customs)
        texts = spell("Normal", mean, np.linalg.norm(root, axis=1))
        texts[carry.any(axis=1)] += " with the predictors that have priors of their own at their means"
        return with_custom_texts(texts, customs)

    return declare(name, beta, Declaration((mean, root, data.beta_carry, data.beta_unit), start, describe))
