"""Naive Bayes with the class hidden and summed out. Frequentist twin: mle_reference.latent_class.

weight ~ Dirichlet(smoothing)
pₖ     ~ Dirichlet(smoothing), for each column
x      ~ Σₖ weightₖ Πⱼ Categorical(xⱼ | pₖⱼ)
"""

from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Named, Tensor, as_columns
from ppl_models.mixtures.classes import Classes
from ppl_models.mixtures.mixture import Mixture
from ppl_models.parts import containers, dirichlet, dirichlet_tables, weighted
from ppl_models.parts.mixing import check_exchangeable, component_draws, log_sum_exp
from ppl_models.parts.probabilities import as_indicators, concentration, indicator_draws, table_of_level, table_sums
from ppl_models.preparation.compression import distinct_rows
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks


def build(
    X: Array,
    components: int,
    levels: Sequence[int] | None = None,
    *,
    weights: Array | None = None,
    priors: Priors = DEFAULT,
    scales: Named | None = None,
) -> pm.Model:
    """The PyMC model of X, which holds codes from 0, or NaN for no answer. `levels` has each column's number."""
    X = as_columns(X)
    levels = levels or (np.nanmax(X, axis=0).astype(int) + 1).tolist()
    scales = scales or prior_scales(X, components, levels, weights=weights, priors=priors)
    with pm.Model() as model:
        data = containers(indicators=as_indicators(X, levels), **scales)
        weight = dirichlet("weight", data.alpha)
        log_p = dirichlet_tables("p", data.p_alpha, data.table)
        # This is a pm.Mixture over k classes of one pm.Categorical for each column. PyMC has no component that is a
        # product of tables of different sizes. Each row holds an indicator for each of the l levels of all the columns.
        parameters = (weight, log_p, data.table)
        signature = "(k),(k,l),(l)->(l)"
        pm.CustomDist(
            "indicators", *parameters, logp=_logp, random=_draw, signature=signature, observed=data.indicators
        )
    return weighted(model, weights)


def _logp(indicators: Tensor, weight: Tensor, log_p: Tensor, table: Tensor) -> Tensor:
    return log_sum_exp(pt.log(weight)[..., None] + log_p @ indicators.T)


def _draw(weight: Array, log_p: Array, table: Array, rng: np.random.Generator, size: tuple) -> Array:
    return indicator_draws(rng, log_p.reshape(log_p.shape[-2:])[component_draws(rng, weight, size)], table.ravel())


def prior_scales(X: Array, components: int, levels: Sequence[int], *, weights: Array | None, priors: Priors) -> Named:
    """The Dirichlet parameters of the classes' weights and of their tables."""
    check_exchangeable(priors)
    return {
        "alpha": concentration("weight", [components], priors),
        "p_alpha": concentration("p", levels, priors, stack=(components,)),
        "table": table_of_level(levels),
    }


def compress(X: Array, components: int, levels: Sequence[int], *, weights: Array) -> Named:
    """The distinct rows as indicators, each with its total weight."""
    first, totals = distinct_rows(np.nan_to_num(X, nan=-1), weights)
    return {"indicators": as_indicators(X[first], levels), "weights": totals}


def starts(rows: Named, scales: Named) -> list[Named]:
    """One start, in which every class has the tables of all the rows. The mixture's search adds random ones."""
    counts = rows["weights"] @ rows["indicators"] + scales["p_alpha"]
    return [{"weight": scales["alpha"] / scales["alpha"].sum(), "p": counts / table_sums(counts, scales["table"])}]


def component_order(values: Named, scales: Named) -> Array:
    """The classes in order of the probability of the first column's last level."""
    return np.argsort(values["p"][:, np.sum(scales["table"] == 0) - 1])


def mixture(rows: Named, scales: Named, priors: Priors) -> Mixture | None:
    """The posterior for Gibbs sampling, or None for one class."""
    if len(scales["alpha"]) == 1:
        return None
    return Mixture(Classes(scales["p_alpha"], scales["table"]), scales["alpha"], rows["indicators"], rows["weights"])


HOOKS = Hooks(prior_scales, starts, compress, component_order=component_order, mixture=mixture)
