"""A normal sample. Frequentist twin: mle_reference.normal.

μ ~ Normal(mean(x), 10 sd(x))
σ ~ Gamma(shape ½, mean 5 sd(x))
x ~ Normal(μ, σ)
"""

import numpy as np
import pymc as pm

from ppl_models.arrays import Array, Named, row_weights
from ppl_models.engine.sampling import Factor
from ppl_models.parts import containers, positive, real, weighted
from ppl_models.preparation import propriety
from ppl_models.preparation.compression import mean_and_sd
from ppl_models.preparation.propriety import Improper
from ppl_models.preparation.requirements import require_scale
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks, Problem
from ppl_models.samplers.normal_means import normal_samples


def build(x: Array, *, weights: Array | None = None, priors: Priors = DEFAULT, scales: Named | None = None) -> pm.Model:
    """The PyMC model of a sample x."""
    x = np.asarray(x, dtype=float)
    scales = scales or prior_scales(x, weights=row_weights(weights, len(x)), priors=priors)
    with pm.Model() as model:
        data = containers(x=x, **scales)
        mu = real("mu", pm.Normal, data.mean, 10 * data.sd, priors=priors)
        sigma = positive("sigma", pm.Gamma, 0.5, 0.1 / data.sd, priors=priors, jeffreys=-1)
        pm.Normal("x", mu, sigma, observed=data.x)
    return weighted(model, weights)


def prior_scales(x: Array, *, weights: Array, priors: Priors) -> Named:
    """The mean and standard deviation of x."""
    mean, sd = mean_and_sd(x, weights)
    require_scale(sd)
    return {"mean": mean, "sd": sd}


def compress(x: Array, *, weights: Array) -> Named:
    """Two weighted rows, at the mean ± sd. They have the sample's first two moments."""
    mean, sd = mean_and_sd(x, weights)
    return {"x": [mean - sd, mean + sd], "weights": np.full(2, weights.sum() / 2)}


def starts(rows: Named, scales: Named) -> list[Named]:
    return [{"mu": np.mean(rows["x"]), "sigma": np.std(rows["x"])}]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    return propriety.of_normal_sigma(rows["weights"].sum(), sum(priors.improper("mu", 1)), priors)


def factors(problem: Problem) -> list[Factor] | None:
    """The posterior of μ and σ, if μ's prior is normal or flat."""
    x, weights = problem.rows["x"], problem.rows["weights"]
    factor = normal_samples(problem, weights.sum(), *mean_and_sd(x, weights), problem.scales["sd"])
    return [factor] if factor else None


HOOKS = Hooks(prior_scales, starts, compress, improper, factors=factors)
