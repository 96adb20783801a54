"""A multivariate normal sample. Frequentist twin: mle_reference.mvnormal.

μ ~ Normal(mean(X), 2.5 sd(X)), for each column
Σ ~ InverseWishart(d + 2, cov(X))
x ~ Normal(μ, Σ)
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Named, Tensor, as_columns, row_weights
from ppl_models.parts import data, inverse_wishart, real, weighted
from ppl_models.parts.covariance import covariance_scales, normal_draws, normal_logp
from ppl_models.preparation import propriety
from ppl_models.preparation.compression import matching_moments
from ppl_models.preparation.groups import Groups, summarise
from ppl_models.preparation.propriety import Improper
from ppl_models.preparation.requirements import require_scale
from ppl_models.priors import DEFAULT, Priors


def build(X: Array, *, weights: Array | None = None, priors: Priors = DEFAULT, scales: Named | None = None) -> pm.Model:
    X = as_columns(X)
    scales = scales or prior_scales(X, weights=row_weights(weights, len(X)), priors=priors)
    with pm.Model() as model:
        d = data(X=X, **scales)
        mu = real("mu", pm.Normal, d.mean, 2.5 * d.sd, priors=priors)
        cov = inverse_wishart("cov", d.cov_nu, d.cov_scale, priors)
        variance = pt.diagonal(cov.matrix)
        pm.Deterministic("corr", cov.matrix / pt.sqrt(variance) / pt.sqrt(variance)[:, None])
        parameters, signature = (mu, cov.whitener, cov.log_det), "(d),(d,d),()->(d)"
        pm.CustomDist("X", *parameters, logp=_logp, random=_draw, signature=signature, observed=d.X)
    return weighted(model, weights)


def _logp(X: Tensor, mu: Tensor, whitener: Tensor, log_det: Tensor) -> Tensor:
    return normal_logp(X, mu, whitener, log_det).squeeze()


def _draw(mu: Array, whitener: Array, log_det: Array, rng: np.random.Generator, size: tuple[int, ...]) -> Array:
    return normal_draws(rng, np.broadcast_to(mu, (*size, mu.shape[-1])), whitener)


def _as_group(X: Array, weights: Array) -> Groups:
    return summarise(X, np.zeros(len(X), dtype=int), weights, 1)


def prior_scales(X: Array, *, weights: Array, priors: Priors) -> Named:
    group = _as_group(X, weights)
    require_scale(np.diag(group.cov[0]))
    spread = covariance_scales(group.within(X, weights)[0], priors)
    return {"mean": group.mean[0], "sd": np.sqrt(np.diag(group.cov[0])), **spread}


def compress(X: Array, *, weights: Array) -> Named:
    points, shares = matching_moments(X, weights)
    return {"X": points, "weights": shares}


def starts(rows: Named, scales: Named) -> list[Named]:
    n, mean, cov = (part[0] for part in _as_group(rows["X"], rows["weights"]))
    return [{"mu": mean, "cov": (n * cov + scales["cov_scale"]) / (n + 1)}]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    return propriety.of_covariances(_as_group(rows["X"], rows["weights"]), priors)
