"""Data inside a model: containers whose shapes stay free, and weights on the rows."""

from types import SimpleNamespace

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from ppl_models.arrays import Tensor

SUFFIX = "_data"


def data(**arrays: ArrayLike) -> SimpleNamespace:
    """Each array as `pm.Data` called NAME_data, so that one compiled function serves every data set."""
    return SimpleNamespace(**{name: pm.Data(name + SUFFIX, np.asarray(value)) for name, value in arrays.items()})


def by_row(terms: list[Tensor]) -> Tensor:
    """Add up the observed variables' log-densities within each row."""
    first, *others = (term.sum(axis=tuple(range(1, term.ndim))) if term.ndim > 1 else term for term in terms)
    return sum(others, first)


def weighted(model: pm.Model, weights: ArrayLike | None) -> pm.Model:
    """Make each row count `weights` times. The observed variables count it once already."""
    if weights is not None:
        with model:
            rows = by_row([pm.logp(rv, model.rvs_to_values[rv]) for rv in model.observed_RVs])
            pm.Potential("row_weights", (data(weights=weights).weights - 1) @ rows)
    return model
