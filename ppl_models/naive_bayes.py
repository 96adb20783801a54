"""Features that are independent within each class. Frequentist twin: mle_reference.naive_bayes.

weight       ~ Dirichlet(smoothing)
pₖ           ~ Dirichlet(smoothing), for each categorical column
μₖ           ~ Normal(mean(X), 2.5 sd(X)), for each numeric column
σₖ           ~ InverseGamma(2, the sd within the class), which vanishes at 0
y            ~ Categorical(weight)
category | y ~ Categorical(p_y)
number | y   ~ Normal(μ_y, σ_y)
"""

from collections.abc import Sequence

import numpy as np
import pymc as pm

from ppl_models.arrays import Array, Named, Tensor, as_columns, row_weights
from ppl_models.parts import data, dirichlet, dirichlet_tables, positive, real, weighted
from ppl_models.parts.probabilities import concentration, indicator_draws, indicators, table_of_level, table_sums
from ppl_models.preparation import propriety
from ppl_models.preparation.compression import mean_and_sd
from ppl_models.preparation.groups import mean_scales
from ppl_models.preparation.propriety import Improper
from ppl_models.priors import DEFAULT, Priors


def build(
    X: Array,
    y: Array,
    levels: Sequence[int] | None = None,
    *,
    weights: Array | None = None,
    priors: Priors = DEFAULT,
    scales: Named | None = None,
) -> pm.Model:
    """`levels` gives each categorical column's number of levels, and 0 for a numeric column (the default)."""
    X, y = as_columns(X), np.asarray(y, dtype=int)
    levels = levels or [0] * X.shape[1]
    scales = scales or prior_scales(X, y, levels, weights=row_weights(weights, len(y)), priors=priors)
    numbers, codes, sizes = _split(X, levels)
    with pm.Model() as model:
        d = data(numbers=numbers, marks=indicators(codes, sizes), y=y, **scales)
        weight = dirichlet("weight", d.alpha)
        label = pm.Categorical("y", weight, observed=d.y)
        if sizes:
            log_p = dirichlet_tables("p", d.p_alpha, d.table)
            pm.CustomDist(
                "marks", log_p[label], d.table, logp=_logp, random=_draw, signature="(n,l),(l)->(n,l)", observed=d.marks
            )
        if numbers.size:
            mu = real("mu", pm.Normal, d.centre, d.reach, priors=priors)
            sigma = positive("sigma", pm.InverseGamma, 2.0, d.within, priors=priors, jeffreys=-1)
            pm.Normal("numbers", mu[label], sigma[label], observed=d.numbers)
    return weighted(model, weights)


def _logp(marks: Tensor, log_p: Tensor, table: Tensor) -> Tensor:
    return (marks * log_p).sum(axis=1)


def _draw(log_p: Array, table: Array, rng: np.random.Generator, size: object) -> Array:
    return indicator_draws(rng, log_p, table)


def _split(X: Array, levels: Sequence[int]) -> tuple[Array, Array, list[int]]:
    numeric = np.array(levels) == 0
    return X[:, numeric], X[:, ~numeric].astype(int), [size for size in levels if size]


def _by_class(numbers: Array, y: Array, weights: Array, classes: int) -> tuple[Array, Array, Array]:
    """Each class's rows, means and standard deviations. A class with no rows is given the moments of all."""
    rows = np.bincount(y, weights, classes)
    members = [y == k if rows[k] else slice(None) for k in range(classes)]
    mean, sd = zip(*(mean_and_sd(numbers[member], weights[member]) for member in members), strict=True)
    return rows, np.array(mean), np.array(sd)


def prior_scales(X: Array, y: Array, levels: Sequence[int], *, weights: Array, priors: Priors) -> Named:
    (numbers, _, sizes), classes = _split(X, levels), int(y.max()) + 1
    rows, _, sd = _by_class(numbers, y, weights, classes)
    pooled = np.sqrt(rows @ sd**2 / rows.sum())
    pooled = np.where(pooled > 0, pooled, mean_and_sd(numbers, weights)[1])
    return {
        "alpha": concentration("weight", [classes], priors),
        "p_alpha": concentration("p", sizes, priors, stack=(classes,)),
        "table": table_of_level(sizes),
        "within": np.where((sd > 0) & (rows[:, None] >= 4), sd, pooled),
        **mean_scales(numbers, weights, classes),
    }


def compress(X: Array, y: Array, levels: Sequence[int], *, weights: Array) -> Named:
    """Two rows for each class: mean ± sd in the numeric columns, and each level's share in place of its indicator."""
    numbers, codes, sizes = _split(X, levels)
    rows, mean, sd = _by_class(numbers, y, weights, int(y.max()) + 1)
    tables = [
        np.bincount(y * size + column, weights, len(rows) * size).reshape(-1, size)
        for column, size in zip(codes.T, sizes, strict=True)
    ]
    counts, k = np.hstack([np.zeros((len(rows), 0)), *tables]), np.flatnonzero(rows)
    return {
        "numbers": np.vstack([(mean - sd)[k], (mean + sd)[k]]),
        "marks": np.tile(counts[k] / rows[k, None], (2, 1)),
        "y": np.tile(k, 2),
        "weights": np.tile(rows[k] / 2, 2),
    }


def starts(rows: Named, scales: Named) -> list[Named]:
    classes = len(scales["alpha"])
    n, mean, sd = _by_class(rows["numbers"], rows["y"], rows["weights"], classes)
    counts = ((rows["y"] == np.arange(classes)[:, None]) * rows["weights"]) @ rows["marks"] + scales["p_alpha"]
    weight, p = (n + scales["alpha"]) / (n + scales["alpha"]).sum(), counts / table_sums(counts, scales["table"])
    return [{"weight": weight, "p": p, "mu": mean, "sigma": np.where(sd > 0, sd, scales["within"])}]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    n, _, sd = _by_class(rows["numbers"], rows["y"], rows["weights"], len(scales["alpha"]))
    constant = np.flatnonzero((sd == 0) & (n[:, None] > 1)).tolist()
    if not all(priors.avoids_zero("sigma", at, by_default=True) for at in constant):
        return Improper(
            "a numeric column is constant within a class, so all of its mass runs off to sigma = 0", has_mode=False
        )
    flat_means = np.reshape(priors.improper("mu", sd.size), sd.shape)
    return propriety.of_normal_spread(np.broadcast_to(n[:, None], sd.shape), flat_means, priors)
