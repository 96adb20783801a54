"""Exponential waiting times. Frequentist twin: mle_reference.exponential.

λ ~ Gamma(shape ½, mean 5 / mean(x))
x ~ Exponential(λ)
"""

import numpy as np
import pymc as pm

from ppl_models.arrays import Array, Named, row_weights
from ppl_models.parts import containers, positive, weighted
from ppl_models.preparation.requirements import require_scale
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks


def build(x: Array, *, weights: Array | None = None, priors: Priors = DEFAULT, scales: Named | None = None) -> pm.Model:
    """The PyMC model of waiting times x."""
    scales = scales or prior_scales(x, weights=row_weights(weights, len(x)), priors=priors)
    with pm.Model() as model:
        data = containers(x=np.asarray(x, dtype=float), **scales)
        rate = positive("rate", pm.Gamma, 0.5, 0.1 * data.mean, priors=priors, jeffreys=-1)
        pm.Exponential("x", rate, observed=data.x)
    return weighted(model, weights)


def prior_scales(x: Array, *, weights: Array, priors: Priors) -> Named:
    """The mean of x."""
    mean = np.average(x, weights=weights)
    require_scale(mean)
    return {"mean": mean}


def compress(x: Array, *, weights: Array) -> Named:
    """One weighted row, at the mean. The likelihood depends on the count and the mean alone."""
    return {"x": [np.average(x, weights=weights)], "weights": [weights.sum()]}


def starts(rows: Named, scales: Named) -> list[Named]:
    return [{"rate": 1 / rows["x"][0]}]


HOOKS = Hooks(prior_scales, starts, compress)
