"""A mixture of normals, with the hidden labels summed out. Frequentist twin: mle_reference.gaussian_mixture.

    weight ~ Dirichlet(smoothing)
    μₖ     ~ Normal(mean(X), 2.5 sd(X)), for each column
    Σₖ     ~ InverseWishart(d + 2, Ψ)
    x      ~ Σₖ weightₖ Normal(μₖ, Σₖ)

Ψ is the harmonic mean of the covariances within a rough clustering. The tightest cluster dominates such a mean, so
the prior, which is the same for every component, swamps none of them.
"""

from functools import lru_cache

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models import bayes_classifier
from ppl_models.arrays import Array, Named, Tensor, as_columns, row_weights
from ppl_models.parts import data, dirichlet, inverse_wishart, real, weighted
from ppl_models.parts.covariance import covariance_scales, normal_draws, normal_logp
from ppl_models.parts.mixing import check_exchangeable, component_draws, log_sum_exp
from ppl_models.parts.probabilities import concentration
from ppl_models.preparation import clustering
from ppl_models.preparation.compression import distinct_rows
from ppl_models.preparation.groups import Groups, mean_scales, summarise
from ppl_models.preparation.propriety import Improper
from ppl_models.priors import DEFAULT, Priors


def build(
    X: Array, components: int, *, weights: Array | None = None, priors: Priors = DEFAULT, scales: Named | None = None
) -> pm.Model:
    X = as_columns(X)
    scales = scales or prior_scales(X, components, weights=row_weights(weights, len(X)), priors=priors)
    with pm.Model() as model:
        d = data(X=X, **scales)
        weight = dirichlet("weight", d.alpha)
        mu = real("mu", pm.Normal, d.centre, d.reach, priors=priors)
        cov = inverse_wishart("cov", d.cov_nu, d.cov_scale, priors)
        parameters, signature = (weight, mu, cov.whitener, cov.log_det), "(k),(k,d),(k,d,d),(k)->(d)"
        pm.CustomDist("X", *parameters, logp=_logp, random=_draw, signature=signature, observed=d.X)
    return weighted(model, weights)


def _logp(X: Tensor, weight: Tensor, mu: Tensor, whitener: Tensor, log_det: Tensor) -> Tensor:
    return log_sum_exp(normal_logp(X, mu, whitener, log_det + pt.log(weight)))


def _draw(weight: Array, mu: Array, whitener: Array, log_det: Array, rng: np.random.Generator, size: tuple) -> Array:
    k = component_draws(rng, weight, size)
    return normal_draws(rng, mu.reshape(mu.shape[-2:])[k], whitener.reshape(whitener.shape[-3:])[k])


def _clusterings(rows: Named, components: int) -> list[Groups]:
    X, weights = clustering.representatives(rows["X"], rows["weights"])
    return _cluster_once(X.tobytes(), weights.tobytes(), components)


@lru_cache(maxsize=1)  # both the prior's scale and the starting points need it
def _cluster_once(rows: bytes, row_weights: bytes, components: int) -> list[Groups]:
    weights = np.frombuffer(row_weights)
    X = np.frombuffer(rows).reshape(len(weights), -1)
    partitions = clustering.gaussian_shares(X, weights, components)
    return [summarise(X, shares.argmax(axis=0), weights, components) for shares in partitions]


def prior_scales(X: Array, components: int, *, weights: Array, priors: Priors) -> Named:
    check_exchangeable(priors)
    groups = _clusterings(compress(X, components, weights=weights), components)[0]
    scale = np.linalg.inv(np.average(np.linalg.inv(groups.within(X, weights)), axis=0, weights=groups.rows))
    spread = covariance_scales(np.tile((scale + scale.T) / 2, (components, 1, 1)), priors)
    return {"alpha": concentration("weight", [components], priors), **mean_scales(X, weights, components), **spread}


def compress(X: Array, components: int, *, weights: Array) -> Named:
    first, totals = distinct_rows(X, weights)
    order = np.lexsort(X[first].T[::-1])
    return {"X": X[first[order]], "weights": totals[order]}


def starts(rows: Named, scales: Named) -> list[Named]:
    return [bayes_classifier.start_from(groups, scales) for groups in _clusterings(rows, len(scales["alpha"]))]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    if len(scales["alpha"]) == 1:
        return bayes_classifier.improper({**rows, "y": np.zeros(len(rows["X"]), dtype=int)}, scales, priors)
    if any(priors.improper("mu", 1)) or (priors.preset == "flat" and not priors.group("cov")):
        return Improper(
            "a component may be empty, and under a flat prior an empty component can be anywhere", has_mode=True
        )
    return None


def component_order(values: Named, scales: Named) -> Array:
    """By the mean of the first column."""
    return np.argsort(values["mu"][:, 0])
