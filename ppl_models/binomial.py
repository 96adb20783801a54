"""Logistic regression for totals. Frequentist twin: mle_reference.binomial.

    β ~ as in `logistic`
    y ~ Binomial(trials, sigmoid(X β))

Rows count by their trials in the prior, so the posterior is the same as from a table with a row for each trial.
"""

import numpy as np
import pymc as pm

from ppl_models import logistic
from ppl_models.arrays import Array, Named, as_columns, row_weights
from ppl_models.engine.hamiltonian import Gradient
from ppl_models.parts import MvNormal, MvStudentT, coefficients, containers, weighted
from ppl_models.preparation.compression import distinct_totals
from ppl_models.preparation.log_odds import JEFFREYS, preset_scales
from ppl_models.preparation.propriety import Improper
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks, Problem
from ppl_models.samplers import linear_predictor
from ppl_models.summaries import families


def build(
    X: Array,
    y: Array,
    trials: Array,
    *,
    weights: Array | None = None,
    priors: Priors = DEFAULT,
    scales: Named | None = None,
) -> pm.Model:
    """The PyMC model of y successes in so many trials, given a design X (n, p) that includes any intercept."""
    X = as_columns(X)
    y, trials = np.asarray(y, dtype=float), np.asarray(trials, dtype=float)  # PyMC would hold integers in 32 bits
    scales = scales or prior_scales(X, y, trials, weights=row_weights(weights, len(y)), priors=priors)
    with pm.Model() as model:
        data = containers(X=X, y=y, trials=trials, **scales)
        intercept_and_levels = MvNormal(data.beta_root)
        slopes = MvStudentT(3.0, data.beta_t_root)
        beta = coefficients(
            "beta", data.beta_mean, intercept_and_levels, slopes, data=data, priors=priors, jeffreys=JEFFREYS
        )
        if priors.preset == "jeffreys":
            pm.Potential("jeffreys", logistic.log_det_information(data.design @ beta, data.orthogonal) / 2)
        pm.Binomial("y", data.trials.astype("int64"), logit_p=data.X @ beta, observed=data.y)
    return weighted(model, weights)


def prior_scales(X: Array, y: Array, trials: Array, *, weights: Array, priors: Priors) -> Named:
    return preset_scales(X, weights * trials, priors)


def compress(X: Array, y: Array, trials: Array, *, weights: Array) -> Named:
    """The distinct rows, each with its total weight."""
    y, trials = np.asarray(y, dtype=float), np.asarray(trials, dtype=float)
    rows, totals = distinct_totals(X, y, trials, weights)
    return {"X": X[rows], "y": y[rows], "trials": trials[rows], "weights": totals}


def _as_outcomes(rows: Named) -> Named:
    """The rows for `logistic`: one for a row's failures, and one for its successes, if it has any."""
    counts = np.array([rows["trials"] - rows["y"], rows["y"]])
    outcome, row = np.nonzero(counts)
    return {"X": rows["X"][row], "y": outcome, "weights": rows["weights"][row] * counts[outcome, row]}


def starts(rows: Named, scales: Named) -> list[Named]:
    return logistic.starts(_as_outcomes(rows), scales)


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    return logistic.improper(_as_outcomes(rows), scales, priors)


def rough_gradient(problem: Problem, centre: Array) -> Gradient | None:
    return linear_predictor.rough_gradient(problem, centre, mean=logistic.sigmoid, sizes=problem.rows["trials"])


HOOKS = Hooks(
    prior_scales,
    starts,
    compress,
    improper,
    rough_gradient=rough_gradient,
    family=families.binomial,
    is_concave=True,
)
