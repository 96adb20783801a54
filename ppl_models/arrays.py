"""Names for what is passed around: arrays, and dictionaries of them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]
type Named = dict[str, Any]  # arrays or numbers by name: rows, prior scales, parameter values or draws
type Tensor = Any  # a symbolic PyTensor array


def row_weights(weights: ArrayLike | None, rows: int) -> Array:
    """Each row's weight as a float, and 1 by default. A row of weight w counts as w rows."""
    return np.ones(rows) if weights is None else np.asarray(weights, dtype=float)


def as_columns(values: ArrayLike, dtype: type = float) -> Array:
    """A matrix with one row for each observation, even for a single column."""
    array: Array = np.asarray(values, dtype=dtype)
    return array.reshape(len(array), -1)
