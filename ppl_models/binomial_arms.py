"""The rate of success in each arm, from rows of totals. Frequentist twin: mle_reference.binomial_arms.

    pₐ      ~ as in `arms`, over (failure, success)
    y | arm ~ Binomial(trials, p_arm)

The posterior is the same as from a table with a row for each trial.
"""

from dataclasses import replace

import numpy as np
import pymc as pm
from scipy.special import betaln

from ppl_models import arms
from ppl_models.arrays import Array, Named
from ppl_models.engine.sampling import Factor
from ppl_models.parts import containers, dirichlet_tables, weighted
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks, Problem


def build(
    arm: Array,
    y: Array,
    trials: Array,
    levels: tuple[int, int] | None = None,
    *,
    weights: Array | None = None,
    priors: Priors = DEFAULT,
    scales: Named | None = None,
) -> pm.Model:
    """The PyMC model of y successes in so many trials, given the arms' codes. `levels` is (the number of arms, 2)."""
    arm = arms.as_codes(arm)
    y, trials = np.asarray(y, dtype=float), np.asarray(trials, dtype=float)  # PyMC would hold integers in 32 bits
    levels = levels or (int(arm.max()) + 1, 2)
    scales = scales or prior_scales(arm, y, trials, levels, weights=weights, priors=priors)
    with pm.Model() as model:
        data = containers(arm=arm, y=y, trials=trials, **scales)
        log_p = dirichlet_tables("p", data.alpha, data.table)
        log_odds = log_p[:, 1] - log_p[:, 0]
        pm.Binomial("y", data.trials.astype("int64"), logit_p=log_odds[data.arm], observed=data.y)
    return weighted(model, weights)


def prior_scales(
    arm: Array, y: Array, trials: Array, levels: tuple[int, int], *, weights: Array | None, priors: Priors
) -> Named:
    return arms.prior_scales(arm, y, levels, weights=weights, priors=priors)


def compress(arm: Array, y: Array, trials: Array, levels: tuple[int, int], *, weights: Array) -> Named:
    """The rows as they are. Merging an arm's rows would change the likelihood's constant."""
    y, trials = np.asarray(y, dtype=float), np.asarray(trials, dtype=float)
    return {"arm": arms.as_codes(arm), "y": y, "trials": trials, "weights": weights}


def _as_outcomes(rows: Named) -> Named:
    """The rows for `arms`: one for a row's failures, and one for its successes."""
    counts = np.array([rows["trials"] - rows["y"], rows["y"]]) * rows["weights"]
    return {"arm": np.tile(rows["arm"], 2), "y": np.repeat([0, 1], len(rows["y"])), "weights": counts.ravel()}


def starts(rows: Named, scales: Named) -> list[Named]:
    return arms.starts(_as_outcomes(rows), scales)


def factors(problem: Problem) -> list[Factor]:
    rows = problem.rows
    log_choices = -np.log1p(rows["trials"]) - betaln(rows["y"] + 1, rows["trials"] - rows["y"] + 1)
    return [replace(arms.posterior(_as_outcomes(rows), problem.scales), log_constant=rows["weights"] @ log_choices)]


HOOKS = Hooks(prior_scales, starts, compress, factors=factors)
