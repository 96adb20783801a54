"""An outcome's probabilities in each arm of an experiment. Frequentist twin: mle_reference.arms.

pₐ      ~ Dirichlet(smoothing), for each arm a; with two outcomes, that is a Beta
y | arm ~ Categorical(p_arm)
"""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Named
from ppl_models.engine.sampling import Factor
from ppl_models.parts import containers, dirichlet_tables, weighted
from ppl_models.parts.probabilities import concentration
from ppl_models.priors import DEFAULT, Prior, PriorError, Priors
from ppl_models.problem import Hooks, Problem
from ppl_models.samplers.tables import Tables


def build(
    arm: Array,
    y: Array,
    levels: tuple[int, int] | None = None,
    event: int = -1,
    *,
    weights: Array | None = None,
    priors: Priors = DEFAULT,
    scales: Named | None = None,
) -> pm.Model:
    """The PyMC model of the outcomes y given the arms, both coded from 0.

    `levels` is the numbers of arms and of outcomes. A Beta prior on all of p is on the outcome `event`.
    """
    arm, y = as_codes(arm), as_codes(y)
    levels = levels or (int(arm.max()) + 1, int(y.max()) + 1)
    scales = scales or prior_scales(arm, y, levels, event, weights=weights, priors=priors)
    with pm.Model() as model:
        data = containers(arm=arm, y=y, **scales)
        p = pt.exp(dirichlet_tables("p", data.alpha, data.table))
        pm.Categorical("y", p[data.arm], observed=data.y)
    return weighted(model, weights)


def as_codes(column: Array) -> Array:
    """A vector of integers, from a vector or from a matrix of one column."""
    return np.asarray(column, dtype=int).ravel()


def prior_scales(
    arm: Array, y: Array, levels: tuple[int, int], event: int = -1, *, weights: Array | None, priors: Priors
) -> Named:
    """The Dirichlets' parameters, as an array (arm, outcome). An arm's own prior replaces one on all of p."""
    arms, outcomes = levels
    alpha = np.tile(_concentration(priors.group("p"), event % outcomes, outcomes, priors), (arms, 1))
    done = set()
    for position, prior in priors.single("p").items():
        a, outcome = divmod(position, outcomes)
        if a in done:
            raise PriorError(
                "An arm's probabilities sum to 1, so they have one prior between them; keep one for each arm."
            )
        done.add(a)
        alpha[a] = _concentration(prior, outcome, outcomes, priors)
    return {"alpha": alpha, "table": np.zeros(outcomes, dtype=int)}


def _concentration(prior: Prior | None, outcome: int, outcomes: int, priors: Priors) -> Array:
    """One arm's Dirichlet parameters. A Beta is on the `outcome`, and the others share its second number equally."""
    custom: dict[str | tuple[str, int], str] = {}
    if prior is not None:
        if prior.family not in ("Beta", "Dirichlet"):
            raise PriorError(f"{prior} does not fit an arm's probabilities; use Beta(events, others) or a Dirichlet.")
        custom[("p", outcome) if prior.family == "Beta" else "p"] = str(prior)
    return concentration("p", [outcomes], replace(priors, custom=custom))


def compress(arm: Array, y: Array, levels: tuple[int, int], event: int = -1, *, weights: Array) -> Named:
    """One row for each outcome that occurs in each arm, weighted by its count."""
    counts = _counts({"arm": as_codes(arm), "y": as_codes(y), "weights": weights}, levels)
    arms, outcomes = np.nonzero(counts)
    return {"arm": arms, "y": outcomes, "weights": counts[arms, outcomes]}


def _counts(rows: Named, shape: tuple[int, int]) -> Array:
    cells = np.ravel_multi_index((rows["arm"], rows["y"]), shape)
    return np.bincount(cells, rows["weights"], shape[0] * shape[1]).reshape(shape)


def starts(rows: Named, scales: Named) -> list[Named]:
    counts = _counts(rows, scales["alpha"].shape) + scales["alpha"]
    return [{"p": counts / counts.sum(axis=1, keepdims=True)}]


def posterior(rows: Named, scales: Named) -> Tables:
    """Dirichlet(counts + α) in each arm."""
    return Tables("p", _counts(rows, scales["alpha"].shape), scales["alpha"], scales["table"])


def factors(problem: Problem) -> list[Factor]:
    return [posterior(problem.rows, problem.scales)]


HOOKS = Hooks(prior_scales, starts, compress, factors=factors)
