"""Data inside a model: containers whose shapes stay free, and weights on the rows."""

from types import SimpleNamespace

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike
from pytensor.compile.mode import Mode

from ppl_models.arrays import Named, Tensor

SUFFIX = "_data"
UNCOMPILED = Mode("py", None)  # evaluates a graph without calling any compiler


def containers(**arrays: ArrayLike) -> SimpleNamespace:
    """Each array as `pm.Data` called NAME_data, so that one compiled function serves every data set."""
    return SimpleNamespace(**{name: pm.Data(name + SUFFIX, np.asarray(value)) for name, value in arrays.items()})


def contents(model: pm.Model) -> Named:
    """The arrays in a model's containers, under the names that `containers` was given."""
    return {container.name.removesuffix(SUFFIX): container.get_value() for container in model.data_vars}


def by_row(terms: list[Tensor]) -> Tensor:
    """Each row's log-likelihood: the observed variables' log-densities, added up within the row."""
    first, *others = (term.sum(axis=tuple(range(1, term.ndim))) if term.ndim > 1 else term for term in terms)
    return sum(others, first)


def weighted(model: pm.Model, weights: ArrayLike | None) -> pm.Model:
    """The model, with each row counted `weights` times. The observed variables count it once already."""
    if weights is not None:
        with model:
            rows = by_row([pm.logp(rv, model.rvs_to_values[rv]) for rv in model.observed_RVs])
            pm.Potential("row_weights", (containers(weights=weights).weights - 1) @ rows)
    return model
