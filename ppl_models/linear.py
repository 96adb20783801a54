"""Linear regression. Frequentist twin: mle_reference.linear.

    β ~ Normal(mean(y) for the intercept and 0 for the slopes, (2.5 sd(y))² (XᵀX / n)⁻¹)
    σ ~ Exponential(mean sd(y))
    y ~ Normal(X β, σ)

Without an intercept nothing is centred: mean(y) becomes 0, and sd(y) the root mean square.
"""

import numpy as np
import pymc as pm
from scipy.linalg import solve_triangular

from ppl_models.arrays import Array, Named, as_columns, row_weights
from ppl_models.parts import coefficients, data, positive, weighted
from ppl_models.parts.coefficients import coefficient_scales, intercept_column
from ppl_models.preparation import propriety
from ppl_models.preparation.compression import triangular_root
from ppl_models.preparation.propriety import Improper
from ppl_models.preparation.requirements import require_independent_columns, require_scale
from ppl_models.priors import DEFAULT, Priors


def build(
    X: Array, y: Array, *, weights: Array | None = None, priors: Priors = DEFAULT, scales: Named | None = None
) -> pm.Model:
    X, y = as_columns(X), np.asarray(y, dtype=float)
    scales = scales or prior_scales(X, y, weights=row_weights(weights, len(y)), priors=priors)
    with pm.Model() as model:
        d = data(X=X, y=y, **scales)
        beta = coefficients("beta", d, priors)
        sigma = positive("sigma", pm.Exponential, 1 / d.sd, priors=priors, jeffreys=-1)
        pm.Normal("y", d.X @ beta, sigma, observed=d.y)
    return weighted(model, weights)


def prior_scales(X: Array, y: Array, *, weights: Array, priors: Priors) -> Named:
    centre = 0.0 if intercept_column(X) is None else np.average(y, weights=weights)
    sd = np.sqrt(np.average((y - centre) ** 2, weights=weights))
    require_scale(sd)
    return {"sd": sd, **coefficient_scales(X, weights, centre, 2.5 * sd, priors)}


def compress(X: Array, y: Array, *, weights: Array) -> Named:
    """If [X y] = Q R, the p + 1 rows of R have the same residual sum of squares for every β."""
    R = triangular_root([X, y], weights)
    each = weights.sum() / len(R)
    R /= np.sqrt(each)
    return {"X": R[:, :-1], "y": R[:, -1], "weights": np.full(len(R), each)}


def _least_squares(rows: Named) -> tuple[Array, float]:
    """From the triangular rows: β, and the root mean square residual, which is 0 if it is only rounding."""
    X, y = rows["X"], rows["y"]
    require_independent_columns(X[:-1])
    beta = solve_triangular(X[:-1], y[:-1])
    rounding = 128 * np.finfo(float).eps * (np.linalg.norm(X, axis=0) @ np.abs(beta) + np.linalg.norm(y))
    return beta, y[-1] / np.sqrt(len(y)) if y[-1] > rounding else 0.0


def starts(rows: Named, scales: Named) -> list[Named]:
    beta, sigma = _least_squares(rows)
    return [{"beta": beta, "sigma": sigma or scales["sd"]}]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    beta, sigma = _least_squares(rows)
    if sigma == 0 and not priors.avoids_zero("sigma", 0, by_default=False):
        return Improper("the residuals are zero, so all of its mass runs off to sigma = 0", has_mode=False)
    return propriety.of_normal_spread(rows["weights"].sum().round(6), priors.improper("beta", len(beta)).sum(), priors)
