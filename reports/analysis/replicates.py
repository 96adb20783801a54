"""Data sets simulated from a fitted model, beside the real one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reports.core.parameters import Values, one_draw
from reports.inputs import Column
from reports.models.adapter import Adapter, Data

MOST_ROWS = 2000
MOST_CELLS = 40_000  # in one simulated table, which keeps a wide table quick
MOST_COLUMNS = 24


@dataclass(frozen=True)
class Replicates:
    """Along the first axis of each array, the real data come first and the simulated sets follow."""

    sets: list[Data]
    outcomes: dict[Column, np.ndarray]  # arrays (set, row)
    predictors: np.ndarray | None  # the matrix that a regression holds fixed
    classes: np.ndarray | None = None  # each row's class, or its most probable component
    forecasts: np.ndarray | None = None  # a classifier's probability of that class


def sample_rows(model: Adapter, rng: np.random.Generator) -> Data:
    """The observations one by one, a count of 3 being three rows; a random subset of them if there are many."""
    width = len(model.outcomes(tuple(part[:1] for part in model.data)))
    most = min(MOST_ROWS, max(60, MOST_CELLS // width))
    units = np.arange(model.size) if model.size <= most else np.sort(rng.choice(model.size, most, replace=False))
    rows = units if model.weights is None else np.searchsorted(np.cumsum(model.weights), units, side="right")
    return tuple(part[rows] for part in model.data)


def some_outcomes(model: Adapter, data: Data) -> dict[Column, np.ndarray]:
    """Of a wide table, the first columns and the last, which is a classifier's target."""
    items = list(model.outcomes(data).items())
    return dict(items[:-1][: MOST_COLUMNS - 1] + items[-1:])


def spaced(draws: Values, count: int) -> list[Values]:
    """`count` evenly spaced draws, from arrays (draw, …)."""
    available = len(next(iter(draws.values())))
    return [one_draw(draws, i * available // count) for i in range(count)]


def replicate(model: Adapter, real: Data, values: list[Values], rng: np.random.Generator) -> Replicates:
    """One simulated set for each of `values`."""
    sets = [real, *(model.simulate(value, real, rng) for value in values)]
    tables = [some_outcomes(model, data) for data in sets]
    outcomes = {column: np.array([table[column] for table in tables], dtype=float) for column in tables[0]}
    return Replicates(sets, outcomes, real[0] if sets[-1][0] is real[0] else None)


def with_groups(replicates: Replicates, model: Any, values: Values) -> Replicates:
    """Add what the model says of each row's group at these values, if it models features within groups."""
    numeric_mixture = model.exchangeable and not any(column.levels for column in replicates.outcomes)
    if replicates.predictors is not None or not (model.classifies or numeric_mixture):
        return replicates
    probabilities = (model.class_probabilities(data[0], values) for data in replicates.sets)
    if numeric_mixture:
        return replace(replicates, classes=np.array([p.argmax(axis=1) for p in probabilities]))
    classes = np.array([data[1] for data in replicates.sets], dtype=int)
    forecasts = np.array([p[np.arange(len(p)), true] for p, true in zip(probabilities, classes, strict=True)])
    return replace(replicates, classes=classes, forecasts=forecasts)
