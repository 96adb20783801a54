"""All of a model's parameters as one vector, which is the order of `row_scores` and `covariance`.

The fields of `Params` come in order, each in C order (last axis fastest). `levels` is no parameter, and is left out.
"""

from typing import Any

import numpy as np

from mle_reference.numerics.arrays import Vector


def parameters(params: Any) -> dict[str, Any]:
    """The fields of `params` that are parameters, by name."""
    return {name: value for name, value in params._asdict().items() if name != "levels"}


def flatten(params: Any) -> Vector:
    """The parameters as one vector."""
    return np.concatenate([np.ravel(value) for value in parameters(params).values()], dtype=float)


def unflatten(vector: Vector, like: Any) -> Any:
    """`Params` of the same shapes as `like`, holding the values of `vector`. This undoes `flatten`."""
    fields, start = {}, 0
    for name, value in parameters(like).items():
        stop = start + np.size(value)
        fields[name] = vector[start:stop].reshape(np.shape(value))
        start = stop
    return like._replace(**fields)
