"""Design matrices in which one or two predictors vary, and each of the others is held at a typical value."""

import numpy as np

from reports.inputs import Column, Rows
from reports.models.origin import Origin


class Slices:
    """A typical value is the median, or the commonest level, among `rows`, unless those values are given."""

    def __init__(self, origin: Origin, rows: Rows, typical: dict[str, float] | None = None) -> None:
        self.origin = origin
        self.rows = rows
        self.typical = typical or {
            column.name: _typical(column, rows.values[column.name]) for column in origin.predictors
        }

    def along(self, *changes: tuple[Column, np.ndarray]) -> np.ndarray:
        """The matrix with a row for each value of each (predictor, values), one predictor after another."""
        ends = np.cumsum([len(x) for _, x in changes])
        size = ends[-1]
        values = {name: np.full(size, value, dtype=float) for name, value in self.typical.items()}
        for (column, x), end in zip(changes, ends, strict=True):
            if column.name in values:
                values[column.name][end - len(x) : end] = x
        return self._matrix(values, size)

    def together(self, changes: dict[str, np.ndarray]) -> np.ndarray:
        """The matrix in which these predictors take their values at the same time, row by row."""
        size = len(next(iter(changes.values())))
        values = {name: np.full(size, value, dtype=float) for name, value in self.typical.items()}
        return self._matrix(values | changes, size)

    def _matrix(self, values: dict[str, np.ndarray], size: int) -> np.ndarray:
        return self.origin.matrix(Rows(self.rows.columns, values, None, np.arange(size), size, {}))

    def over_quantiles(self, count: int) -> np.ndarray:
        """The matrix that takes each predictor in turn through `count` evenly spaced quantiles of its own values."""
        middles = ((np.arange(count) + 0.5) * len(self.rows) // count).astype(int)
        columns = self.origin.predictors
        return self.along(*((column, np.sort(self.rows.values[column.name])[middles]) for column in columns))

    def held(self, column: Column) -> str:
        """The value at which a predictor is held, in words."""
        value = self.typical[column.name]
        return f"{column.name} = {column.levels[int(value)] if column.levels else f'{value:.6g}'}"


def _typical(column: Column, x: np.ndarray) -> float:
    return float(np.bincount(x).argmax() if column.levels else np.sort(x)[(len(x) - 1) // 2])
