"""A table of counts, with its cells in one row. Frequentist twin: mle_reference.categorical.

p    ~ Dirichlet(smoothing)
cell ~ Categorical(p)
"""

import math
from collections.abc import Sequence

import numpy as np
import pymc as pm

from ppl_models.arrays import Array, Named, as_columns
from ppl_models.engine.sampling import Factor
from ppl_models.parts import containers, dirichlet, weighted
from ppl_models.parts.probabilities import concentration
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks, Problem
from ppl_models.samplers.tables import one_table


def build(
    x: Array,
    levels: Sequence[int] | None = None,
    *,
    weights: Array | None = None,
    priors: Priors = DEFAULT,
    scales: Named | None = None,
) -> pm.Model:
    """The PyMC model of x, which holds codes from 0 in one column or several. `levels` counts each column's levels."""
    levels = levels or (as_columns(x, int).max(axis=0) + 1).tolist()
    scales = scales or prior_scales(x, levels, weights=weights, priors=priors)
    with pm.Model() as model:
        data = containers(cell=_cells(x, levels), **scales)
        p = dirichlet("p", data.alpha)
        pm.Categorical("cell", p, observed=data.cell)
    return weighted(model, weights)


def _cells(x: Array, levels: Sequence[int]) -> Array:
    """Each row's cell in the flattened table."""
    return np.asarray(np.ravel_multi_index(tuple(as_columns(x, int).T), levels))


def prior_scales(x: Array, levels: Sequence[int], *, weights: Array | None, priors: Priors) -> Named:
    """The Dirichlet's parameters, one for each cell."""
    return {"alpha": concentration("p", [math.prod(levels)], priors)}


def compress(x: Array, levels: Sequence[int], *, weights: Array) -> Named:
    """One row for each occupied cell, weighted by its count."""
    counts = np.bincount(_cells(x, levels), weights)
    return {"cell": np.flatnonzero(counts), "weights": counts[counts > 0]}


def starts(rows: Named, scales: Named) -> list[Named]:
    counts = np.bincount(rows["cell"], rows["weights"], len(scales["alpha"])) + scales["alpha"]
    return [{"p": counts / counts.sum()}]


def factors(problem: Problem) -> list[Factor]:
    """The posterior, Dirichlet(counts + α)."""
    return [one_table("p", problem.rows["cell"], problem.rows["weights"], problem.scales["alpha"])]


HOOKS = Hooks(prior_scales, starts, compress, factors=factors)
