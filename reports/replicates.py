"""Data sets simulated from a fitted model, beside the real one."""

from dataclasses import dataclass

import numpy as np

from reports.inputs import Column
from reports.models.adapter import Adapter, Data
from reports.parameters import Values, one_draw

MOST_ROWS = 2000
MOST_CELLS = 40_000  # in one simulated table, which keeps a wide table quick
MOST_COLUMNS = 24


@dataclass(frozen=True)
class Replicates:
    """Along the first axis of each array, the real data come first and the simulated sets follow."""

    outcomes: dict[Column, np.ndarray]  # arrays (set, row)
    predictors: np.ndarray | None  # the matrix that a regression holds fixed
    forecasts: np.ndarray | None  # a generative classifier's probability of each row's true class, (set, row)


def sample_rows(model: Adapter, rng: np.random.Generator) -> Data:
    """The observations one by one, a count of 3 being three rows; a random subset of them if there are many."""
    width = len(model.outcomes(tuple(part[:1] for part in model.data)))
    most = min(MOST_ROWS, max(100, MOST_CELLS // width))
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
    return [one_draw(draws, i) for i in np.arange(count) * available // count]


def replicate(
    model: Adapter, real: Data, values: list[Values], rng: np.random.Generator, judge: Values | None = None
) -> Replicates:
    """One simulated set for each of `values`. A classifier with the parameters `judge` makes the forecasts."""
    tables, forecasts, data = [], [], real
    for value in (None, *values):
        data = real if value is None else model.simulate(value, real, rng)
        tables.append({column: array.astype(float) for column, array in some_outcomes(model, data).items()})
        if judge and model.classifies and len(model.outcomes(data)) > 1:
            p = model.class_probabilities(data[0], judge)  # type: ignore[attr-defined]
            forecasts.append(p[np.arange(len(p)), data[1].astype(int)])
    outcomes = {column: np.array([table[column] for table in tables]) for column in tables[0]}
    return Replicates(outcomes, real[0] if data[0] is real[0] else None, np.array(forecasts) if forecasts else None)
