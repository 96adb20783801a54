"""A mixture's posterior is the same under any numbering of its components. Give every draw the mode's numbering."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ppl_models.arrays import Array, Named


def relabel(draws: Named, near_mode: Named) -> Named:
    """The draws, each with its components in the order of `near_mode`'s.

    Both hold arrays (draw, component, …). `near_mode` shows where each component lies, and how widely.
    """
    features, reference = _features(draws), _features(near_mode)
    centre = np.median(reference, axis=0)
    deviation = np.median(np.abs(reference - centre), axis=0).clip(min=np.finfo(float).tiny)
    orders = np.empty(features.shape[:2], dtype=int)
    for start in range(0, len(features), 200):
        distance = (features[start : start + 200, None] - centre[:, None]) / deviation[:, None]
        costs = np.log1p(distance**2 / 9).sum(axis=-1)  # like a Student t, so that no one feature decides
        orders[start : start + 200] = [linear_sum_assignment(np.nan_to_num(cost))[1] for cost in costs]
    return {name: values[np.arange(len(orders))[:, None], orders] for name, values in draws.items()}


def _features(draws: Named) -> Array:
    """All the parameters side by side, as one array (draw, component, feature)."""
    return np.concatenate([values.reshape(*values.shape[:2], -1) for values in draws.values()], axis=-1)
