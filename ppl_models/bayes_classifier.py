"""A multivariate normal for each class. Frequentist twin: mle_reference.bayes_classifier.

weight ~ Dirichlet(smoothing)
μₖ     ~ Normal(mean(X), 2.5 sd(X)), for each column
Σₖ     ~ InverseWishart(d + 2, the covariance within the class)
y      ~ Categorical(weight)
x | y  ~ Normal(μ_y, Σ_y)
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Named, Tensor, as_columns, row_weights
from ppl_models.parts import data, dirichlet, inverse_wishart, real, weighted
from ppl_models.parts.covariance import covariance_scales, normal_draws, normal_logp
from ppl_models.parts.probabilities import concentration
from ppl_models.preparation import propriety
from ppl_models.preparation.compression import matching_moments
from ppl_models.preparation.groups import Groups, mean_scales, summarise
from ppl_models.preparation.propriety import Improper
from ppl_models.priors import DEFAULT, Priors


def build(
    X: Array, y: Array, *, weights: Array | None = None, priors: Priors = DEFAULT, scales: Named | None = None
) -> pm.Model:
    X, y = as_columns(X), np.asarray(y, dtype=int)
    scales = scales or prior_scales(X, y, weights=row_weights(weights, len(y)), priors=priors)
    with pm.Model() as model:
        d = data(X=X, y=y, **scales)
        weight = dirichlet("weight", d.alpha)
        mu = real("mu", pm.Normal, d.centre, d.reach, priors=priors)
        cov = inverse_wishart("cov", d.cov_nu, d.cov_scale, priors)
        label = pm.Categorical("y", weight, observed=d.y)
        parameters, signature = (label, mu, cov.whitener, cov.log_det), "(n),(k,d),(k,d,d),(k)->(n,d)"
        pm.CustomDist("X", *parameters, logp=_logp, random=_draw, signature=signature, observed=d.X)
    return weighted(model, weights)


def _logp(X: Tensor, y: Tensor, mu: Tensor, whitener: Tensor, log_det: Tensor) -> Tensor:
    own_class = pt.eq(y, pt.arange(mu.shape[0])[:, None])
    return (own_class * normal_logp(X, mu, whitener, log_det)).sum(axis=0)


def _draw(y: Array, mu: Array, whitener: Array, log_det: Array, rng: np.random.Generator, size: object) -> Array:
    return normal_draws(rng, mu[y], whitener[y])


def prior_scales(X: Array, y: Array, *, weights: Array, priors: Priors) -> Named:
    classes = int(y.max()) + 1
    within = summarise(X, y, weights, classes).within(X, weights)
    alpha = concentration("weight", [classes], priors)
    return {"alpha": alpha, **mean_scales(X, weights, classes), **covariance_scales(within, priors)}


def compress(X: Array, y: Array, *, weights: Array) -> Named:
    classes = np.flatnonzero(np.bincount(y, weights))
    points, shares = zip(*(matching_moments(X[y == k], weights[y == k]) for k in classes), strict=True)
    return {"X": np.vstack(points), "y": np.repeat(classes, 2 * X.shape[1]), "weights": np.concatenate(shares)}


def start_from(groups: Groups, scales: Named) -> Named:
    """Each group's moments, blended with the prior so that a tiny group starts inside the parameter space."""
    n, counts = groups.rows[:, None, None], groups.rows + scales["alpha"]
    return {"weight": counts / counts.sum(), "mu": groups.mean, "cov": (n * groups.cov + scales["cov_scale"]) / (n + 1)}


def starts(rows: Named, scales: Named) -> list[Named]:
    return [start_from(summarise(rows["X"], rows["y"], rows["weights"], len(scales["alpha"])), scales)]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    return propriety.of_covariances(summarise(rows["X"], rows["y"], rows["weights"], len(scales["alpha"])), priors)
