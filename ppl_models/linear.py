"""Linear regression. Frequentist twin: mle_reference.linear.

    β ~ Normal(mean(y) for the intercept and 0 for the slopes, (10 sd(y))² (XᵀX / n)⁻¹)
    σ ~ Gamma(shape ½, mean 5 sd(y))
    y ~ Normal(X β, σ)

Without an intercept nothing is centred: mean(y) becomes 0, and sd(y) the root mean square.
"""

import numpy as np
import pymc as pm

from ppl_models.arrays import Array, Named, as_columns, row_weights
from ppl_models.parts import MvNormal, coefficients, containers, positive, weighted
from ppl_models.preparation import propriety
from ppl_models.preparation.propriety import Improper
from ppl_models.preparation.regression import coefficient_scales, intercept_column, least_squares, triangular_rows
from ppl_models.preparation.requirements import require_scale
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks
from ppl_models.samplers.normal_means import regression


def build(
    X: Array, y: Array, *, weights: Array | None = None, priors: Priors = DEFAULT, scales: Named | None = None
) -> pm.Model:
    """The PyMC model of a response y, given a design X (n, p) that includes any intercept."""
    X = as_columns(X)
    y = np.asarray(y, dtype=float)
    scales = scales or prior_scales(X, y, weights=row_weights(weights, len(y)), priors=priors)
    with pm.Model() as model:
        data = containers(X=X, y=y, **scales)
        beta = coefficients("beta", data.beta_mean, MvNormal(data.beta_root), data=data, priors=priors)
        sigma = positive("sigma", pm.Gamma, 0.5, 0.1 / data.sd, priors=priors, jeffreys=-1)
        pm.Normal("y", data.X @ beta, sigma, observed=data.y)
    return weighted(model, weights)


def prior_scales(X: Array, y: Array, *, weights: Array, priors: Priors) -> Named:
    """The standard deviation of y, and the mean and root of β's prior."""
    centre = 0.0 if intercept_column(X) is None else np.average(y, weights=weights)
    sd = np.sqrt(np.average((y - centre) ** 2, weights=weights))
    require_scale(sd)
    return {"sd": sd, **coefficient_scales(X, weights, centre, 10 * sd, priors)}


def starts(rows: Named, scales: Named) -> list[Named]:
    beta, sigma = least_squares(rows)
    return [{"beta": beta, "sigma": sigma or scales["sd"]}]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    beta, sigma = least_squares(rows)
    if sigma == 0 and not priors.avoids_zero("sigma", 0, by_default=False):
        return Improper("the residuals are zero, so all of its mass runs off to sigma = 0", has_mode=False)
    return propriety.of_normal_sigma(rows["weights"].sum().round(6), priors.improper("beta", len(beta)).sum(), priors)


HOOKS = Hooks(prior_scales, starts, triangular_rows, improper, factors=regression)
