"""Data sets simulated from a model, beside the real one."""

import numpy as np

from reports.core.parameters import Values, draw_count, one_draw
from reports.models.adapter import Adapter
from reports.models.origin import Data


def spaced(draws: Values, count: int) -> list[Values]:
    """`count` evenly spaced draws, from arrays (draw, …)."""
    return [one_draw(draws, i * draw_count(draws) // count) for i in range(count)]


def replicate(model: Adapter, real: Data, values: list[Values], rng: np.random.Generator) -> list[Data]:
    """The real data, and then one simulated set for each of `values`."""
    return [real, *(model.simulate(value, real, rng) for value in values)]
