"""Exponential waiting times. Frequentist twin: mle_reference.exponential.

λ ~ Exponential(mean 2.5 / mean(x))
x ~ Exponential(λ)
"""

import numpy as np
import pymc as pm

from ppl_models.arrays import Array, Named, row_weights
from ppl_models.parts import data, positive, weighted
from ppl_models.preparation.propriety import Improper
from ppl_models.preparation.requirements import require_scale
from ppl_models.priors import DEFAULT, Priors


def build(x: Array, *, weights: Array | None = None, priors: Priors = DEFAULT, scales: Named | None = None) -> pm.Model:
    scales = scales or prior_scales(x, weights=row_weights(weights, len(x)), priors=priors)
    with pm.Model() as model:
        d = data(x=np.asarray(x, dtype=float), **scales)
        rate = positive("rate", pm.Exponential, d.mean / 2.5, priors=priors, jeffreys=-1)
        pm.Exponential("x", rate, observed=d.x)
    return weighted(model, weights)


def prior_scales(x: Array, *, weights: Array, priors: Priors) -> Named:
    mean = np.average(x, weights=weights)
    require_scale(mean)
    return {"mean": mean}


def compress(x: Array, *, weights: Array) -> Named:
    """The likelihood depends on the count and the mean alone."""
    return {"x": [np.average(x, weights=weights)], "weights": [weights.sum()]}


def starts(rows: Named, scales: Named) -> list[Named]:
    return [{"rate": 1 / rows["x"][0]}]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    """Never: under every preset the posterior is a gamma distribution."""
    return None
