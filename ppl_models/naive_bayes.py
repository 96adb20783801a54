"""Features that are independent within each class. Frequentist twin: mle_reference.naive_bayes.

weight       ~ Dirichlet(smoothing)
pₖ           ~ Dirichlet(smoothing), for each categorical column
μₖ           ~ Normal(mean(X), 10 sd(X)), for each numeric column
σₖ           ~ InverseGamma(½, ½ the sd within the class), which vanishes at 0
y            ~ Categorical(weight)
category | y ~ Categorical(p_y)
number | y   ~ Normal(μ_y, σ_y)
"""

from collections.abc import Sequence

import numpy as np
import pymc as pm

from ppl_models.arrays import Array, Named, Tensor, as_columns, row_weights
from ppl_models.engine.sampling import Factor
from ppl_models.parts import containers, dirichlet, dirichlet_tables, positive, real, weighted
from ppl_models.parts.probabilities import as_indicators, concentration, indicator_draws, table_of_level, table_sums
from ppl_models.preparation import propriety
from ppl_models.preparation.features import (
    ClassMoments,
    class_moments,
    level_counts,
    scales_of_numbers,
    split,
    two_rows_for_each_class,
)
from ppl_models.preparation.propriety import Improper
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks, Problem
from ppl_models.samplers.normal_means import normal_samples
from ppl_models.samplers.tables import Tables, one_table


def build(
    X: Array,
    y: Array,
    levels: Sequence[int] | None = None,
    *,
    weights: Array | None = None,
    priors: Priors = DEFAULT,
    scales: Named | None = None,
) -> pm.Model:
    """The PyMC model of features X and their classes y, coded from 0.

    `levels` gives each categorical column's number of levels, and 0 for a numeric column (the default).
    NaN is a missing value, which is summed out: its factor is left out of the row's likelihood.
    """
    X = as_columns(X)
    y = np.asarray(y, dtype=int)
    levels = levels or [0] * X.shape[1]
    scales = scales or prior_scales(X, y, levels, weights=row_weights(weights, len(y)), priors=priors)
    features = split(X, levels)
    indicators = as_indicators(features.codes, features.levels)
    with pm.Model() as model:
        data = containers(
            numbers=features.numbers, known=features.known.astype(float), indicators=indicators, y=y, **scales
        )
        weight = dirichlet("weight", data.alpha)
        label = pm.Categorical("y", weight, observed=data.y)
        if features.levels:
            log_p = dirichlet_tables("p", data.p_alpha, data.table)
            # This is one pm.Categorical for each column. As a single variable, a thousand columns are as quick to
            # build as one. Each of the n rows holds an indicator for each of the l levels of all the columns.
            parameters = (log_p[label], data.table)
            signature = "(n,l),(l)->(n,l)"
            pm.CustomDist(
                "indicators", *parameters, logp=_logp, random=_draw, signature=signature, observed=data.indicators
            )
        if features.numbers.size:
            mu = real("mu", pm.Normal, data.mu_mean, data.mu_sd, priors=priors)
            sigma = positive("sigma", pm.InverseGamma, 0.5, 0.5 * data.within, priors=priors, jeffreys=-1)
            # This is pm.Normal("numbers", mu[label], sigma[label]), for the values that are known.
            of_rows = (mu[label], sigma[label], data.known)
            pm.CustomDist("numbers", *of_rows, logp=_normal_logp, random=_normal_draw, observed=data.numbers)
    return weighted(model, weights)


def _logp(indicators: Tensor, log_p: Tensor, table: Tensor) -> Tensor:
    return (indicators * log_p).sum(axis=1)


def _draw(log_p: Array, table: Array, rng: np.random.Generator, size: object) -> Array:
    return indicator_draws(rng, log_p, table)


def _normal_logp(numbers: Tensor, mu: Tensor, sigma: Tensor, known: Tensor) -> Tensor:
    return known * pm.logp(pm.Normal.dist(mu, sigma), numbers)


def _normal_draw(mu: Array, sigma: Array, known: Array, rng: np.random.Generator, size: tuple | None) -> Array:
    return rng.normal(mu, sigma, size)


def prior_scales(X: Array, y: Array, levels: Sequence[int], *, weights: Array, priors: Priors) -> Named:
    """The parameters of the priors on the classes' weights, tables, means and standard deviations."""
    features = split(X, levels)
    classes = int(y.max()) + 1
    return {
        "alpha": concentration("weight", [classes], priors),
        "p_alpha": concentration("p", features.levels, priors, stack=(classes,)),
        "table": table_of_level(features.levels),
        **scales_of_numbers(features, y, weights, classes, 10),
    }


def _moments(rows: Named, classes: int) -> ClassMoments:
    return class_moments(rows["numbers"], rows["known"], rows["y"], rows["weights"], classes)


def starts(rows: Named, scales: Named) -> list[Named]:
    classes = len(scales["alpha"])
    _, mean, sd = _moments(rows, classes)
    sizes = np.bincount(rows["y"], rows["weights"], classes) + scales["alpha"]
    counts = level_counts(rows, classes) + scales["p_alpha"]
    p = counts / table_sums(counts, scales["table"])
    return [{"weight": sizes / sizes.sum(), "p": p, "mu": mean, "sigma": np.where(sd > 0, sd, scales["within"])}]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    n, _, sd = _moments(rows, len(scales["alpha"]))
    constant = np.flatnonzero((sd == 0) & (n.round(6) > 1)).tolist()
    if not all(priors.avoids_zero("sigma", at, by_default=True) for at in constant):
        return Improper(
            "a numeric column is constant within a class, so all of its mass runs off to sigma = 0", has_mode=False
        )
    flat_means = np.reshape(priors.improper("mu", sd.size), sd.shape)
    return propriety.of_normal_sigma(n.round(6), flat_means, priors)


def factors(problem: Problem) -> list[Factor] | None:
    """The posteriors of the weights, of the tables, and of each μ and σ, if μ's priors are normal or flat."""
    rows, scales = problem.rows, problem.scales
    classes = len(scales["alpha"])
    found: list[Factor] = [one_table("weight", rows["y"], rows["weights"], scales["alpha"])]
    if scales["table"].size:
        found.append(Tables("p", level_counts(rows, classes), scales["p_alpha"], scales["table"]))
    if scales["within"].size:
        n, mean, sd = _moments(rows, classes)
        numbers = normal_samples(problem, n, mean, sd, scales["within"])
        if numbers is None:
            return None
        found.append(numbers)
    return found


HOOKS = Hooks(prior_scales, starts, two_rows_for_each_class, improper, factors=factors)
