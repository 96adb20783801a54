"""Linear regression with a random intercept. Frequentist twin: mle_reference.multilevel.

    β ~ as in linear regression
    τ ~ HalfNormal(2.5 sd(y))
    σ ~ Exponential(mean 2.5 sd(y))
    u ~ Normal(0, τ), for each group
    y ~ Normal(X β + u[group], σ), or with each row's known standard error in place of σ

Sampling u beside τ gives the funnel in which samplers diverge: as τ falls to 0, so must every u. So u is integrated
out. `preparation.rotation` turns each group into its mean and contrasts about it, which are independent, and
`summaries.group_effects` draws u afterwards. With standard errors, sd(y)² has their mean square added.
"""

import numpy as np
import pymc as pm

from ppl_models.arrays import Array, Named, as_columns, row_weights
from ppl_models.parts import MvNormal, coefficients, containers, positive, weighted
from ppl_models.preparation import propriety
from ppl_models.preparation.regression import coefficient_scales, intercept_column
from ppl_models.preparation.requirements import require_scale
from ppl_models.preparation.rotation import compressed_rows, independent_rows
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks
from ppl_models.samplers.random_intercept import factors


def build(
    X: Array,
    y: Array,
    group: Array,
    se: Array | None = None,
    *,
    weights: Array | None = None,
    priors: Priors = DEFAULT,
    scales: Named | None = None,
) -> pm.Model:
    """The PyMC model of a response y, given a design X (n, p), each row's group and any known standard errors."""
    X = as_columns(X)
    y = np.asarray(y, dtype=float)
    counts = row_weights(weights, len(y))
    scales = scales or prior_scales(X, y, group, se, weights=counts, priors=priors)
    rows = independent_rows(X, y, group, se, counts)
    rotated_counts = rows.pop("weights")
    with pm.Model() as model:
        data = containers(**rows, **scales)
        beta = coefficients("beta", data.beta_mean, MvNormal(data.beta_root), data=data, priors=priors)
        tau = positive("tau", pm.HalfNormal, 2.5 * data.sd, priors=priors, jeffreys=0)  # 1/τ has no posterior
        if se is None:
            sigma = positive("sigma", pm.Exponential, 1 / (2.5 * data.sd), priors=priors, jeffreys=-1)
        else:
            sigma = data.noise
        pm.Normal("y", data.X @ beta, pm.math.sqrt(sigma**2 + data.size * tau**2), observed=data.y)
    return weighted(model, None if weights is None else rotated_counts)


def prior_scales(X: Array, y: Array, group: Array, se: Array | None = None, *, weights: Array, priors: Priors) -> Named:
    """The standard deviation of y, and the mean and root of β's prior."""
    centre = 0.0 if intercept_column(X) is None else np.average(y, weights=weights)
    squares = (y - centre) ** 2 if se is None else (y - centre) ** 2 + se**2
    sd = np.sqrt(np.average(squares, weights=weights))
    require_scale(sd)
    return {"sd": sd, **coefficient_scales(X, weights, centre, 10 * sd, priors)}


def starts(rows: Named, scales: Named) -> list[Named]:
    """Two weighted least-squares fits, for τ/σ = 0 and 10. Each takes its τ and σ from its residuals."""
    found = []
    for variance in (np.ones(len(rows["y"])), 1 + 100 * rows["size"]):
        scale = np.sqrt(rows["weights"] / variance)
        Q, R = np.linalg.qr(rows["X"] * scale[:, None])
        beta = np.linalg.solve(R, Q.T @ (rows["y"] * scale))
        squares = (rows["y"] - rows["X"] @ beta) ** 2
        between = rows["weights"] * (rows["size"] > 0)
        within = rows["weights"] - between
        tau = np.sqrt(between @ squares / (between @ rows["size"]))
        sigma = np.sqrt(within @ squares / max(within.sum(), 1))
        found.append({"beta": beta, "tau": tau or scales["sd"], "sigma": sigma or scales["sd"]})
    return found


HOOKS = Hooks(prior_scales, starts, compressed_rows, propriety.of_random_intercept, factors=factors)
