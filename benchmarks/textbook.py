"""The peers: PyMC models as people write them, sampled by nutpie with one BLAS thread for each chain."""

from typing import Any

import numpy as np
import pymc as pm
from threadpoolctl import threadpool_limits


def regression(model: str, X: np.ndarray, y: np.ndarray) -> pm.Model:
    """On centred predictors, with rstanarm's prior scales."""
    spread = y.std() if model == "linear" else 1.0
    with pm.Model() as built:
        centred, observed = pm.Data("X", X - X.mean(axis=0)), pm.Data("observed", y)
        scale = pm.Data("scale", 2.5 * spread / X.std(axis=0))
        centre, spread = pm.Data("centre", y.mean() if model == "linear" else 0.0), pm.Data("spread", spread)
        slopes = pm.Normal("slopes", 0, scale, shape=X.shape[1])
        signal = pm.Normal("intercept", centre, 2.5 * spread) + centred @ slopes
        if model == "linear":
            pm.Normal("y", signal, pm.Exponential("sigma", 1 / spread), observed=observed)
        elif model == "poisson":
            pm.Poisson("y", pm.math.exp(signal), observed=observed)
        else:
            pm.Bernoulli("y", logit_p=signal, observed=observed)
    return built


def multilevel(X: np.ndarray, y: np.ndarray, group: np.ndarray) -> pm.Model:
    """With the effects non-centred, as PyMC's own examples advise."""
    with pm.Model() as built:
        slopes = pm.Normal("slopes", 0, 2.5 * y.std() / X.std(axis=0), shape=X.shape[1])
        signal = pm.Normal("intercept", y.mean(), 2.5 * y.std()) + (X - X.mean(axis=0)) @ slopes
        effects = pm.HalfNormal("tau", 2.5 * y.std()) * pm.Normal("z", shape=int(group.max()) + 1)
        pm.Normal("y", signal + effects[group], pm.Exponential("sigma", 1 / y.std()), observed=y)
    return built


def mixture(X: np.ndarray, components: int) -> pm.Model:
    d = X.shape[1]
    with pm.Model() as built:
        mu = pm.Normal("mu", X.mean(axis=0), 2.5 * X.std(axis=0), shape=(components, d))
        roots = [
            pm.LKJCholeskyCov(f"root{k}", n=d, eta=2, sd_dist=pm.Exponential.dist(1.0, shape=d))[0]
            for k in range(components)
        ]
        normals = [pm.MvNormal.dist(mu[k], chol=roots[k]) for k in range(components)]
        pm.Mixture("x", pm.Dirichlet("weight", np.ones(components)), normals, observed=X)
    return built


def sample(model: pm.Model, **options: Any) -> Any:
    with threadpool_limits(1):
        return pm.sample(model=model, chains=4, nuts_sampler="nutpie", random_seed=1, progressbar=False, **options)
