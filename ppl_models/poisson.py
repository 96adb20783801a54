"""Poisson regression. Frequentist twin: mle_reference.poisson.

    centred intercept ~ Normal(log(all events / all exposure), 2.5)
    slopes            ~ StudentT(3, 0, s² cov(predictors)⁻¹), jointly, with s = max(1, 2.5 / √predictors)
    a factor's levels ~ Normal(0, 2) each, less the reference level's
    y                 ~ Poisson(exposure × exp(X β))

A log rate ratio has no unit, and is about as large as a log odds ratio, so the slopes have `logistic`'s prior. Rows
count by their exposure in it, so that merging rows with the same predictors changes nothing. Jeffreys' prior is
√det(XᵀWX), with the means in W. Its MAP is Firth's estimate.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Named, as_columns, row_weights
from ppl_models.engine.hamiltonian import Gradient
from ppl_models.parts import MvNormal, MvStudentT, coefficients, containers, weighted
from ppl_models.preparation import propriety
from ppl_models.preparation.compression import distinct_totals
from ppl_models.preparation.log_odds import JEFFREYS, preset_scales
from ppl_models.preparation.near_maximum import near_maximum
from ppl_models.preparation.propriety import Improper
from ppl_models.preparation.regression import constant_coefficients
from ppl_models.preparation.requirements import require_scale
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks, Problem
from ppl_models.samplers import linear_predictor
from ppl_models.summaries import families

INTERCEPT_SD = 2.5


def build(
    X: Array,
    y: Array,
    exposure: Array | None = None,
    *,
    weights: Array | None = None,
    priors: Priors = DEFAULT,
    scales: Named | None = None,
) -> pm.Model:
    """The PyMC model of counts y, given a design X (n, p) that includes any intercept, and each row's exposure."""
    X, y, exposure = _arrays(X, y, exposure)
    scales = scales or prior_scales(X, y, exposure, weights=row_weights(weights, len(y)), priors=priors)
    with pm.Model() as model:
        data = containers(X=X, y=y, exposure=exposure, **scales)
        intercept_and_levels = MvNormal(data.beta_root)
        slopes = MvStudentT(3.0, data.beta_t_root)
        beta = coefficients(
            "beta", data.beta_mean, intercept_and_levels, slopes, data=data, priors=priors, jeffreys=JEFFREYS
        )
        if priors.preset == "jeffreys":
            relative_rate = pt.exp(data.design @ (beta - data.beta_mean))
            pm.Potential("jeffreys", pt.log(pt.linalg.det((relative_rate * data.orthogonal.T) @ data.orthogonal)) / 2)
        pm.Poisson("y", pt.exp(data.X @ beta + pt.log(data.exposure)), observed=data.y)
    return weighted(model, weights)


def _arrays(X: Array, y: Array, exposure: Array | None) -> tuple[Array, Array, Array]:
    exposure = np.ones(len(y)) if exposure is None else np.asarray(exposure, dtype=float)
    return as_columns(X), np.asarray(y, dtype=float), exposure  # PyMC would hold whole numbers in 32 bits


def prior_scales(X: Array, y: Array, exposure: Array | None = None, *, weights: Array, priors: Priors) -> Named:
    """The mean and root of β's prior. The mean gives every row the overall rate, if the columns can."""
    X, y, exposure = _arrays(X, y, exposure)
    rate = weights @ y / (weights @ exposure)
    require_scale(rate)
    scales = preset_scales(X, weights * exposure, priors, INTERCEPT_SD)
    constant = constant_coefficients(X)
    constant[list(priors.own("beta", scales["slopes"]))] = 0  # the user's priors have means of their own
    return scales | {"beta_mean": np.where(constant == 0, 0.0, np.log(rate) * constant)}


def compress(X: Array, y: Array, exposure: Array | None = None, *, weights: Array) -> Named:
    """The distinct rows, each with its total weight."""
    X, y, exposure = _arrays(X, y, exposure)
    rows, totals = distinct_totals(X, y, exposure, weights)
    return {"X": X[rows], "y": y[rows], "exposure": exposure[rows], "weights": totals}


def starts(rows: Named, scales: Named) -> list[Named]:
    """Near the likelihood's maximum, since an exponential is too steep to be searched from afar."""
    X, y, exposure, weights = (rows[name] for name in ("X", "y", "exposure", "weights"))
    overall = np.log((weights @ y + 0.5) / (weights @ exposure)) * constant_coefficients(X)
    return [{"beta": near_maximum(families.poisson, X, y, exposure, weights=weights, start=overall)}]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    """It is improper if flat coefficients can lower the rates of rows without events, and change no other row's."""
    flat, one_sided = propriety.flat_coefficients(scales, priors)
    X, has_events = rows["X"][:, flat], rows["y"] > 0
    may_rise = np.repeat([0, 1], [len(X), has_events.sum()])
    if flat and propriety.separable(np.vstack([X, X[has_events]]), may_rise, one_sided):
        return Improper("some rows have no events, and their rate can fall for ever under a flat prior", has_mode=False)
    return None


def rough_gradient(problem: Problem, centre: Array) -> Gradient | None:
    return linear_predictor.rough_gradient(problem, centre, mean=np.exp, sizes=problem.rows["exposure"])


HOOKS = Hooks(
    prior_scales,
    starts,
    compress,
    improper,
    rough_gradient=rough_gradient,
    family=families.poisson,
    is_concave=True,
)
