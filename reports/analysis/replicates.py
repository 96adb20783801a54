"""Data sets simulated from a fitted model, beside the real one."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reports.core.counts import rows_holding
from reports.core.parameters import Values, draw_count, one_draw
from reports.inputs import Column
from reports.models.adapter import Adapter
from reports.models.capabilities import Classifies, HasComponents, HasDesign
from reports.models.origin import Data

MOST_ROWS = 2000
MOST_CELLS = 40_000  # in one simulated table, which keeps a wide table quick
MOST_COLUMNS = 24


class FixedDesign(NamedTuple):
    X: np.ndarray  # the same in every set
    response_kind: str  # as the model declares it


@dataclass(frozen=True)
class Replicates:
    """Along the first axis of each array, the real data come first and the simulated sets follow."""

    sets: list[Data]
    outcomes: dict[Column, np.ndarray]  # arrays (set, row)
    design: FixedDesign | None  # a regression's
    classes: np.ndarray | None = None  # each row's class, or its most probable component
    forecasts: np.ndarray | None = None  # a classifier's probability of that class


def sample_rows(model: Adapter, rng: np.random.Generator) -> Data:
    """The observations one by one, a count of 3 being three rows; a random subset of them if there are many."""
    width = len(model.outcomes(model.data))
    most = min(MOST_ROWS, max(60, MOST_CELLS // width))
    observations = np.arange(model.size) if model.size <= most else np.sort(rng.choice(model.size, most, replace=False))
    rows = rows_holding(observations, model.weights)
    return tuple(part[rows] for part in model.data)


def some_outcomes(model: Adapter, data: Data) -> dict[Column, np.ndarray]:
    """The outcomes to check. Of a wide table: the first columns and the last, which is a classifier's target."""
    *others, last = model.outcomes(data).items()
    return dict([*others[: MOST_COLUMNS - 1], last])


def spaced(draws: Values, count: int) -> list[Values]:
    """`count` evenly spaced draws, from arrays (draw, …)."""
    return [one_draw(draws, i * draw_count(draws) // count) for i in range(count)]


def replicate(model: Adapter, real: Data, values: list[Values], rng: np.random.Generator) -> Replicates:
    """The real data, and one simulated set for each of `values`."""
    sets = [real, *(model.simulate(value, real, rng) for value in values)]
    tables = [some_outcomes(model, data) for data in sets]
    outcomes = {column: np.array([table[column] for table in tables], dtype=float) for column in tables[0]}
    design = FixedDesign(real[0], model.response_kind) if isinstance(model, HasDesign) else None
    return Replicates(sets, outcomes, design)


def with_groups(replicates: Replicates, model: Adapter, values: Values) -> Replicates:
    """The replicates with what the model says of each row's group at these values, if it models features by group."""
    if isinstance(model, Classifies) and not isinstance(model, HasDesign):
        classes = np.array([y for _, y in replicates.sets], dtype=int)
        forecasts = [model.class_probabilities(X, values)[np.arange(len(y)), y] for X, y in replicates.sets]
        return replace(replicates, classes=classes, forecasts=np.array(forecasts))
    if isinstance(model, HasComponents) and not any(column.levels for column in replicates.outcomes):
        components = [model.class_probabilities(X, values).argmax(axis=1) for (X,) in replicates.sets]
        return replace(replicates, classes=np.array(components))
    return replicates
