"""Linear regression. Frequentist twin: mle_reference.linear.

    β ~ Normal(mean(y) for the intercept and 0 for the slopes, (10 sd(y))² (XᵀX / n)⁻¹)
    σ ~ Gamma(shape ½, mean 5 sd(y))
    y ~ Normal(X β, σ)

Without an intercept nothing is centred: mean(y) becomes 0, and sd(y) the root mean square.
"""

import numpy as np
import pymc as pm

from ppl_models.arrays import Array, Named, as_columns, row_weights
from ppl_models.engine.sampling import Map
from ppl_models.parts import MvNormal, coefficients, containers, positive, weighted
from ppl_models.preparation import propriety
from ppl_models.preparation.propriety import Improper
from ppl_models.preparation.regression import (
    LeastSquares,
    coefficient_scales,
    intercept_column,
    least_squares,
    triangular_rows,
)
from ppl_models.preparation.requirements import require_scale
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks, Problem
from ppl_models.samplers import general, lasso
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
    fit = least_squares(rows)
    return [{"beta": fit.beta, "sigma": fit.sigma or scales["sd"]}]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    """With no residuals, and β integrated out, the likelihood grows as σ^−(rows − rank) near σ = 0."""
    fit = least_squares(rows)
    n = rows["weights"].sum().round(6)
    if _peaks_at_zero(fit, priors) and (n > fit.rank or priors.is_jeffreys("sigma")[0]):
        return Improper("the residuals are zero, so all of its mass runs off to sigma = 0", has_mode=False)
    return propriety.of_normal_sigma(n, priors.improper("beta", len(fit.beta)).sum(), priors)


def find_map(problem: Problem) -> Map | None:
    if _peaks_at_zero(least_squares(problem.rows), problem.priors):
        return None
    if (funnel := lasso.lasso_of(problem)) is not None:
        return lasso.find_map(problem, funnel)
    return general.find_map(problem)


def _peaks_at_zero(fit: LeastSquares, priors: Priors) -> bool:
    """Whether the joint density grows without limit as σ falls to 0, at a β that leaves no residual."""
    return fit.sigma == 0 and not priors.avoids_zero("sigma", 0, by_default=False)


HOOKS = Hooks(
    prior_scales,
    starts,
    triangular_rows,
    improper,
    find_map=find_map,
    factors=regression,
    first_attempts=lasso.attempts,
    is_concave=True,
)
