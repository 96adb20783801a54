"""A multivariate normal sample. Frequentist twin: mle_reference.mvnormal.

μ ~ Normal(mean(X), 10 sd(X)), for each column
Σ ~ InverseWishart(d − ½, diagonal with twice each column's variance given the others)
x ~ Normal(μ, Σ)
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Named, Tensor, as_columns, row_weights
from ppl_models.engine.sampling import Factor
from ppl_models.parts import containers, inverse_wishart, real, weighted
from ppl_models.parts.covariance import covariance_scales
from ppl_models.parts.normal_rows import normal_draws, normal_logp
from ppl_models.preparation import propriety
from ppl_models.preparation.compression import matching_moments
from ppl_models.preparation.groups import as_one_group, blended_covariances, weak_inverse_wishart
from ppl_models.preparation.propriety import Improper
from ppl_models.preparation.requirements import require_scale
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks, Problem
from ppl_models.samplers.covariances import normal_groups


def build(X: Array, *, weights: Array | None = None, priors: Priors = DEFAULT, scales: Named | None = None) -> pm.Model:
    """The PyMC model of the rows of X, an array (n, d)."""
    X = as_columns(X)
    scales = scales or prior_scales(X, weights=row_weights(weights, len(X)), priors=priors)
    with pm.Model() as model:
        data = containers(X=X, **scales)
        mu = real("mu", pm.Normal, data.mean, 10 * data.sd, priors=priors)
        cov = inverse_wishart("cov", data.cov_nu, data.cov_scale, priors)
        variance = pt.diagonal(cov.matrix)
        pm.Deterministic("corr", cov.matrix / pt.sqrt(variance) / pt.sqrt(variance)[:, None])
        # This is pm.MvNormal("X", mu, cov.matrix), without factorising the covariance again: see parts.normal_rows.
        parameters = (mu, cov.whitener, cov.log_det)
        pm.CustomDist("X", *parameters, logp=_logp, random=_draw, signature="(d),(d,d),()->(d)", observed=data.X)
    return weighted(model, weights)


def _logp(X: Tensor, mu: Tensor, whitener: Tensor, log_det: Tensor) -> Tensor:
    return normal_logp(X, mu, whitener, log_det).squeeze()


def _draw(mu: Array, whitener: Array, log_det: Array, rng: np.random.Generator, size: tuple[int, ...]) -> Array:
    return normal_draws(rng, np.broadcast_to(mu, (*size, mu.shape[-1])), whitener)


def prior_scales(X: Array, *, weights: Array, priors: Priors) -> Named:
    """The mean and standard deviations of X, and the parameters of Σ's prior."""
    group = as_one_group(X, weights)
    require_scale(np.diag(group.cov[0]))
    nu, scale = weak_inverse_wishart(group, X, weights)
    of_cov = covariance_scales(scale[0], priors, nu[0])
    return {"mean": group.mean[0], "sd": np.sqrt(np.diag(group.cov[0])), **of_cov}


def compress(X: Array, *, weights: Array) -> Named:
    """2d weighted rows with the same mean and covariance."""
    points, shares = matching_moments(X, weights)
    return {"X": points, "weights": shares}


def starts(rows: Named, scales: Named) -> list[Named]:
    group = as_one_group(rows["X"], rows["weights"])
    return [{"mu": group.mean[0], "cov": blended_covariances(group, scales["cov_scale"])[0]}]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    return propriety.of_covariances(as_one_group(rows["X"], rows["weights"]), priors)


def factors(problem: Problem) -> list[Factor] | None:
    """The posterior of μ and Σ, if μ's priors are normal or flat."""
    factor = normal_groups(problem, as_one_group(problem.rows["X"], problem.rows["weights"]))
    return [factor] if factor else None


HOOKS = Hooks(prior_scales, starts, compress, improper, factors=factors)
