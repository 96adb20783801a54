"""A multivariate normal for each class. Frequentist twin: mle_reference.bayes_classifier.

weight ~ Dirichlet(smoothing)
μₖ     ~ Normal(mean(X), 10 sd(X)), for each column
Σₖ     ~ InverseWishart(d − ½, diagonal with twice each column's variance given the others, within the class)
y      ~ Categorical(weight)
x | y  ~ Normal(μ_y, Σ_y)

A `structure` of "tied" has one Σ for all, and "diagonal" the same prior with d = 1 on each variance.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Named, Tensor, as_columns, row_weights
from ppl_models.engine.sampling import Factor
from ppl_models.parts import containers, dirichlet, real, weighted
from ppl_models.parts.normal_rows import normal_draws, normal_logp
from ppl_models.parts.probabilities import concentration
from ppl_models.preparation import propriety
from ppl_models.preparation.compression import matching_moments
from ppl_models.preparation.covariance_structures import named, structure_in
from ppl_models.preparation.groups import mean_scales, summarise
from ppl_models.preparation.propriety import Improper
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks, Problem
from ppl_models.samplers.covariances import normal_groups
from ppl_models.samplers.tables import one_table


def build(
    X: Array,
    y: Array,
    structure: str = "full",
    *,
    weights: Array | None = None,
    priors: Priors = DEFAULT,
    scales: Named | None = None,
) -> pm.Model:
    """The PyMC model of features X, an array (n, d), and their classes y, coded from 0."""
    X = as_columns(X)
    y = np.asarray(y, dtype=int)
    scales = scales or prior_scales(X, y, structure, weights=row_weights(weights, len(y)), priors=priors)
    with pm.Model() as model:
        data = containers(X=X, y=y, **scales)
        weight = dirichlet("weight", data.alpha)
        mu = real("mu", pm.Normal, data.mu_mean, data.mu_sd, priors=priors)
        cov = named(structure).declare("cov", data.cov_nu, data.cov_scale, priors)
        label = pm.Categorical("y", weight, observed=data.y)
        # This is pm.MvNormal("X", mu[label], cov.matrix[label]), without factorising a covariance for each row:
        # see parts.normal_rows. The signature gives each argument's shape, for n rows, k classes and d columns.
        parameters = (label, mu, cov.whitener, cov.log_det)
        signature = "(n),(k,d),(k,d,d),(k)->(n,d)"
        pm.CustomDist("X", *parameters, logp=_logp, random=_draw, signature=signature, observed=data.X)
    return weighted(model, weights)


def _logp(X: Tensor, y: Tensor, mu: Tensor, whitener: Tensor, log_det: Tensor) -> Tensor:
    own_class = pt.eq(y, pt.arange(mu.shape[0])[:, None])
    return pt.where(own_class, normal_logp(X, mu, whitener, log_det), 0.0).sum(axis=0)


def _draw(y: Array, mu: Array, whitener: Array, log_det: Array, rng: np.random.Generator, size: object) -> Array:
    return normal_draws(rng, mu[y], whitener[y])


def prior_scales(X: Array, y: Array, structure: str = "full", *, weights: Array, priors: Priors) -> Named:
    """The parameters of the priors on the classes' weights, means and covariances."""
    classes = int(y.max()) + 1
    nu, scale = named(structure).weak_prior(summarise(X, y, weights, classes), X, weights)
    alpha = concentration("weight", [classes], priors)
    return {"alpha": alpha} | mean_scales(X, weights, classes, 10) | named(structure).scales(nu, scale, priors)


def compress(X: Array, y: Array, structure: str = "full", *, weights: Array) -> Named:
    """For each class, 2d weighted rows with its mean and covariance."""
    classes = np.flatnonzero(np.bincount(y, weights))
    points, shares = zip(*(matching_moments(X[y == k], weights[y == k]) for k in classes), strict=True)
    return {"X": np.vstack(points), "y": np.repeat(classes, 2 * X.shape[1]), "weights": np.concatenate(shares)}


def starts(rows: Named, scales: Named) -> list[Named]:
    classes = summarise(rows["X"], rows["y"], rows["weights"], len(scales["alpha"]))
    return [structure_in(scales).start(classes, scales)]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    classes = summarise(rows["X"], rows["y"], rows["weights"], len(scales["alpha"]))
    return propriety.of_covariances(structure_in(scales).as_groups(classes), priors)


def factors(problem: Problem) -> list[Factor] | None:
    """The posterior of the weights, and that of each class's μ and Σ, unless μ's priors or a shared Σ spoil it."""
    X, y, weights = (problem.rows[name] for name in ("X", "y", "weights"))
    alpha = problem.scales["alpha"]
    classes = normal_groups(problem, summarise(X, y, weights, len(alpha)))
    return [one_table("weight", y, weights, alpha), classes] if classes else None


HOOKS = Hooks(prior_scales, starts, compress, improper, factors=factors)
