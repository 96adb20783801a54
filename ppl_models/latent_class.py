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
from ppl_models.parts import data, dirichlet, dirichlet_tables, weighted
from ppl_models.parts.mixing import check_exchangeable, component_draws, log_sum_exp
from ppl_models.parts.probabilities import concentration, indicator_draws, indicators, table_of_level, table_sums
from ppl_models.preparation import clustering
from ppl_models.preparation.compression import distinct_rows
from ppl_models.preparation.propriety import Improper
from ppl_models.priors import DEFAULT, Priors


def build(
    X: Array,
    components: int,
    levels: Sequence[int] | None = None,
    *,
    weights: Array | None = None,
    priors: Priors = DEFAULT,
    scales: Named | None = None,
) -> pm.Model:
    """X holds codes from 0; `levels` is the number of levels in each column."""
    X = as_columns(X, int)
    levels = levels or (X.max(axis=0) + 1).tolist()
    scales = scales or prior_scales(X, components, levels, weights=weights, priors=priors)
    with pm.Model() as model:
        d = data(marks=indicators(X, levels), **scales)
        weight = dirichlet("weight", d.alpha)
        log_p = dirichlet_tables("p", d.p_alpha, d.table)
        parameters, signature = (weight, log_p, d.table), "(k),(k,l),(l)->(l)"
        pm.CustomDist("marks", *parameters, logp=_logp, random=_draw, signature=signature, observed=d.marks)
    return weighted(model, weights)


def _logp(marks: Tensor, weight: Tensor, log_p: Tensor, table: Tensor) -> Tensor:
    return log_sum_exp(pt.log(weight)[..., None] + log_p @ marks.T)


def _draw(weight: Array, log_p: Array, table: Array, rng: np.random.Generator, size: tuple) -> Array:
    return indicator_draws(rng, log_p.reshape(log_p.shape[-2:])[component_draws(rng, weight, size)], table.ravel())


def prior_scales(X: Array, components: int, levels: Sequence[int], *, weights: Array | None, priors: Priors) -> Named:
    check_exchangeable(priors)
    return {
        "alpha": concentration("weight", [components], priors),
        "p_alpha": concentration("p", levels, priors, stack=(components,)),
        "table": table_of_level(levels),
    }


def compress(X: Array, components: int, levels: Sequence[int], *, weights: Array) -> Named:
    first, totals = distinct_rows(X, weights)
    return {"marks": indicators(X[first], levels), "weights": totals}


def starts(rows: Named, scales: Named) -> list[Named]:
    marks, weights = clustering.representatives(rows["marks"], rows["weights"])
    found = []
    for shares in clustering.categorical_shares(marks, weights, len(scales["alpha"])):
        sizes, counts = shares @ weights + scales["alpha"], (shares * weights) @ marks + scales["p_alpha"] / 20
        found.append({"weight": sizes / sizes.sum(), "p": counts / table_sums(counts, scales["table"])})
    return found


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    """Never: every prior on offer is a proper Dirichlet."""
    return None


def component_order(values: Named, scales: Named) -> Array:
    """By the probability of the first column's last level."""
    return np.argsort(values["p"][:, np.sum(scales["table"] == 0) - 1])
