"""A mixture of normals, with the hidden labels summed out. Frequentist twin: mle_reference.gaussian_mixture.

    weight ~ Dirichlet(smoothing)
    μₖ     ~ Normal(mean(X), 2.5 sd(X)), for each column
    Σₖ     ~ InverseWishart(d + 2, Ψ)
    x      ~ Σₖ weightₖ Normal(μₖ, Σₖ)

Ψ comes from a rough clustering of the rows. It makes the prior's mean precision, (d + 2) Ψ⁻¹, equal to that of the
clusters. Under a tighter prior, the posterior would merge real clusters. All components share Ψ, so it is made smaller
if it would outweigh the rows of a small, tight cluster.

A `structure` of "tied" has one Σ for all, and "diagonal" the same prior with d = 1 on each variance.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Named, Tensor, as_columns, row_weights
from ppl_models.mixtures.mean_prior import mean_prior
from ppl_models.mixtures.mixture import Mixture
from ppl_models.mixtures.normals import Normals
from ppl_models.parts import containers, dirichlet, real, weighted
from ppl_models.parts.mixing import check_exchangeable, component_draws, log_sum_exp
from ppl_models.parts.normal_rows import normal_draws, normal_logp
from ppl_models.parts.probabilities import concentration
from ppl_models.preparation import clustering, propriety
from ppl_models.preparation.compression import distinct_rows
from ppl_models.preparation.covariance_structures import named, structure_in
from ppl_models.preparation.groups import as_one_group, mean_scales
from ppl_models.preparation.propriety import Improper
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks

ROWS_FOR_FULL_WEIGHT = 30  # in the prior's mean precision; a smaller cluster may be an accident, and counts for less


def build(
    X: Array,
    components: int,
    structure: str = "full",
    *,
    weights: Array | None = None,
    priors: Priors = DEFAULT,
    scales: Named | None = None,
) -> pm.Model:
    """The PyMC model of the rows of X, an array (n, d)."""
    X = as_columns(X)
    scales = scales or prior_scales(X, components, structure, weights=row_weights(weights, len(X)), priors=priors)
    with pm.Model() as model:
        data = containers(X=X, **scales)
        weight = dirichlet("weight", data.alpha)
        mu = real("mu", pm.Normal, data.mu_mean, data.mu_sd, priors=priors)
        cov = named(structure).declare("cov", data.cov_nu, data.cov_scale, priors)
        # This is pm.Mixture("X", weight, pm.MvNormal.dist(mu, cov.matrix)), with a far quicker gradient: see
        # parts.normal_rows. The signature gives each argument's shape, for k components and d columns.
        parameters = (weight, mu, cov.whitener, cov.log_det)
        signature = "(k),(k,d),(k,d,d),(k)->(d)"
        pm.CustomDist("X", *parameters, logp=_logp, random=_draw, signature=signature, observed=data.X)
    return weighted(model, weights)


def _logp(X: Tensor, weight: Tensor, mu: Tensor, whitener: Tensor, log_det: Tensor) -> Tensor:
    return log_sum_exp(normal_logp(X, mu, whitener, log_det + pt.log(weight)))


def _draw(weight: Array, mu: Array, whitener: Array, log_det: Array, rng: np.random.Generator, size: tuple) -> Array:
    k = component_draws(rng, weight, size)
    return normal_draws(rng, mu.reshape(mu.shape[-2:])[k], whitener.reshape(whitener.shape[-3:])[k])


def prior_scales(X: Array, components: int, structure: str = "full", *, weights: Array, priors: Priors) -> Named:
    """The parameters of the priors on the components' weights, means and covariances."""
    check_exchangeable(priors)
    rows = compress(X, components, weights=weights)
    groups = clustering.gaussian_groups(rows["X"], rows["weights"], components)[0]
    restriction = named(structure)
    block_size = restriction.block_size(X.shape[1])
    scale = _covariance_scale(restriction.restricted(groups.within(X, weights), groups.rows), groups.rows, block_size)
    of_cov = restriction.scales(np.array(block_size + 2.0), np.tile(scale, (components, 1, 1)), priors)
    return {"alpha": concentration("weight", [components], priors), **mean_scales(X, weights, components), **of_cov}


def _covariance_scale(covariances: Array, rows: Array, d: int) -> Array:
    """Ψ, as a multiple of the harmonic mean of the clusters' covariances. d is the size of their blocks."""
    precisions = np.linalg.inv(covariances)
    harmonic = np.linalg.inv(np.average(precisions, axis=0, weights=np.minimum(rows, ROWS_FOR_FULL_WEIGHT)))
    # Ψ is added to each cluster's scatter. While it adds no more than 1 + √n rows would, that is within noise.
    rows_worth = np.trace(precisions @ harmonic, axis1=1, axis2=2) / len(harmonic)
    harmless = (1 + np.sqrt(rows)) / rows_worth
    multiple = max(1.0, harmless[rows >= 2 * d + 2].min(initial=d + 2))
    return multiple * (harmonic + harmonic.T) / 2


def compress(X: Array, components: int, structure: str = "full", *, weights: Array) -> Named:
    """The distinct rows in sorted order, each with its total weight."""
    first, totals = distinct_rows(X, weights)
    order = np.lexsort(X[first].T[::-1])
    return {"X": X[first[order]], "weights": totals[order]}


def starts(rows: Named, scales: Named) -> list[Named]:
    partitions = clustering.gaussian_groups(rows["X"], rows["weights"], len(scales["alpha"]))
    return [structure_in(scales).start(groups, scales) for groups in partitions]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    structure = structure_in(scales)
    of_one_component = propriety.of_covariances(structure.as_groups(as_one_group(rows["X"], rows["weights"])), priors)
    if len(scales["alpha"]) == 1:
        return of_one_component
    has_flat_covariances = priors.preset == "flat" and not priors.group("cov") and not structure.is_shared
    if any(priors.improper("mu", 1)) or has_flat_covariances:
        return Improper(
            "a component may be empty, and under a flat prior an empty component can be anywhere", has_mode=True
        )
    return of_one_component


def component_order(values: Named, scales: Named) -> Array:
    """The components in order of the mean of the first column."""
    return np.argsort(values["mu"][:, 0])


def mixture(rows: Named, scales: Named, priors: Priors) -> Mixture | None:
    """The posterior for Gibbs sampling. None for one component, or if the clusters' scales differ too much for it."""
    X, weights = rows["X"], rows["weights"]
    of_means = mean_prior(scales["mu_mean"][0], scales["mu_sd"][0], priors)
    normals = Normals(np.median(X, axis=0), scales["cov_nu"], scales["cov_scale"][0], of_means, structure_in(scales))
    if len(scales["alpha"]) == 1 or not normals.is_accurate_on(X, weights):
        return None
    return Mixture(normals, scales["alpha"], X, weights)


HOOKS = Hooks(prior_scales, starts, compress, improper, component_order, mixture)
