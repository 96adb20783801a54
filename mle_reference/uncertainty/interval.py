"""What every model's `intervals` returns for each parameter."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mle_reference.numerics.arrays import Array


class Interval(NamedTuple):
    """Arrays of the parameter's shape. NaN stands where a number does not exist, as on a boundary."""

    se: Array
    low: Array
    high: Array
    method: str | NDArray[np.str_]  # an array where the entries differ in method
