"""Logistic regression. Frequentist twin: mle_reference.logistic.

    centred intercept ~ Normal(0, 10)
    slopes            ~ StudentT(3, 0, s² cov(predictors)⁻¹), jointly, with s = max(1, 2.5 / √predictors)
    a factor's levels ~ Normal(0, 2) each, less the reference level's
    y                 ~ Bernoulli(sigmoid(X β))

`preparation.log_odds` gives the reasons. Jeffreys' prior is √det(XᵀWX) with W = p (1 − p). Its MAP is
Firth's estimate.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Named, Tensor, as_columns, row_weights
from ppl_models.engine.hamiltonian import Gradient
from ppl_models.parts import MvNormal, MvStudentT, coefficients, containers, weighted
from ppl_models.preparation import propriety
from ppl_models.preparation.compression import rows_to_keep
from ppl_models.preparation.log_odds import JEFFREYS, preset_scales
from ppl_models.preparation.near_maximum import near_maximum
from ppl_models.preparation.propriety import Improper
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks, Problem
from ppl_models.samplers import linear_predictor
from ppl_models.summaries import families


def build(
    X: Array, y: Array, *, weights: Array | None = None, priors: Priors = DEFAULT, scales: Named | None = None
) -> pm.Model:
    """The PyMC model of outcomes y, each 0 or 1, given a design X (n, p) that includes any intercept."""
    X = as_columns(X)
    y = np.asarray(y, dtype=int)
    scales = scales or prior_scales(X, y, weights=row_weights(weights, len(y)), priors=priors)
    with pm.Model() as model:
        data = containers(X=X, y=y, **scales)
        intercept_and_levels = MvNormal(data.beta_root)
        slopes = MvStudentT(3.0, data.beta_t_root)
        beta = coefficients(
            "beta", data.beta_mean, intercept_and_levels, slopes, data=data, priors=priors, jeffreys=JEFFREYS
        )
        if priors.preset == "jeffreys":
            pm.Potential("jeffreys", log_det_information(data.design @ beta, data.orthogonal) / 2)
        pm.Bernoulli("y", logit_p=data.X @ beta, observed=data.y)
    return weighted(model, weights)


def log_det_information(logit: Tensor, orthogonal: Tensor) -> Tensor:
    """log det(XᵀWX), up to a constant. It is taken on the orthogonalised design, where it is well conditioned."""
    variance = pt.sigmoid(logit) * pt.sigmoid(-logit)
    return pt.log(pt.linalg.det((4 * variance * orthogonal.T) @ orthogonal))


def prior_scales(X: Array, y: Array, *, weights: Array, priors: Priors) -> Named:
    return preset_scales(X, weights, priors)


def compress(X: Array, y: Array, *, weights: Array) -> Named:
    """The distinct rows, each with its total weight."""
    rows, totals = rows_to_keep(X, y, weights)
    return {"X": X[rows], "y": y[rows], "weights": totals}


def starts(rows: Named, scales: Named) -> list[Named]:
    beta = np.zeros(rows["X"].shape[1])
    if scales["beta_carry"].size:  # the user's priors may be in conflict with the data, so find where those point
        beta = near_maximum(families.bernoulli, rows["X"], rows["y"], weights=rows["weights"], start=beta)
    return [{"beta": beta}]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    flat, one_sided = propriety.flat_coefficients(scales, priors)
    if flat and propriety.separable(rows["X"][:, flat], rows["y"], one_sided):
        return Improper("the classes are separated along coefficients whose prior is flat", has_mode=False)
    return None


def sigmoid(logit: Array) -> Array:
    return 1 / (1 + np.exp(-logit))


def rough_gradient(problem: Problem, centre: Array) -> Gradient | None:
    return linear_predictor.rough_gradient(problem, centre, mean=sigmoid)


HOOKS = Hooks(
    prior_scales,
    starts,
    compress,
    improper,
    rough_gradient=rough_gradient,
    family=families.bernoulli,
    is_concave=True,
)
