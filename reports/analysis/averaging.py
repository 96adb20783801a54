"""What a model's algebra expects averaging to do, by which a cause is tested before the page names it."""

import math
from typing import Literal, NamedTuple

import numpy as np

from ppl_models.summaries import averaging
from reports.core.parameters import Values
from reports.models.adapter import Adapter
from reports.models.capabilities import HasComponents
from reports.models.design_capabilities import HasDesign


class Expected(NamedTuple):
    cause: Literal["degrees-of-freedom", "pseudo-counts"]
    shift: float  # posterior mean − mode, in the parameter's unit


def expected_averaging(model: Adapter, name: str, mode: float, mle: Values) -> Expected | None:
    """Why a parameter's posterior mean would not be its mode; None if all there is to say is that it is skewed."""
    block = model.layout.block_of(name)
    _, position = model.layout.elements[name]
    n: float = model.observations_behind(name)
    if block.per_group and isinstance(model, HasComponents):
        n = model.group_sizes(mle)[position // math.prod(block.shape[1:])]

    if block.kind == "probability" and block.name not in model.fixed:
        tables = block.tables or (math.prod(block.shape),)
        cells = int(np.repeat(tables, tables)[position % sum(tables)])  # of the table that this one is in
        return Expected(
            "pseudo-counts", averaging.shift_of_probability(mode, n + cells * model.request.smoothing, cells)
        )
    shift = None
    if block.kind == "scale":
        means = len(model.coefficient_names) if isinstance(model, HasDesign) else 1
        shift = averaging.shift_of_standard_deviation(mode, n, means)
    elif block.kind == "covariance":
        shift = averaging.shift_of_covariance(mode, n, columns=1 if block.diagonal else block.shape[-1])
    return None if shift is None else Expected("degrees-of-freedom", shift)
