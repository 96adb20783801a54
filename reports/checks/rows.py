"""Which observations of a large table are checked."""

import numpy as np

from reports.checks.design import orthonormal
from reports.core.counts import rows_holding

MOST_ROWS = 2000
LEAST_ROWS = 100  # however wide the table is
MOST_CELLS = 20_000  # in one simulated table, which keeps a wide table quick
MOST_CELLS_SEARCHED = 250_000  # of a design, for rows with a high leverage
ROWS_FOR_EACH_COEFFICIENT = 3
SORTING_COLUMNS = 4


def at_random(size: int, weights: np.ndarray | None, most: int, rng: np.random.Generator) -> np.ndarray:
    """The row of each observation, a count of 3 being three of them; or of a random `most`, if there are more."""
    observations = np.arange(size) if size <= most else np.sort(rng.choice(size, most, replace=False, shuffle=False))
    return rows_holding(observations, weights)


def for_width(width: int) -> int:
    """How many rows to simulate, of so many columns."""
    return min(MOST_ROWS, max(LEAST_ROWS, MOST_CELLS // width))


def by_leverage(X: np.ndarray, size: int, weights: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """As `at_random`, but favouring the rows that decide some coefficient, such as those of a rare level.

    The choice does not look at the response, so the model holds for the chosen rows if it holds for all.
    """
    most = max(MOST_ROWS, ROWS_FOR_EACH_COEFFICIENT * X.shape[1])
    rows = at_random(size, weights, max(most, MOST_CELLS_SEARCHED // X.shape[1]), rng)
    if len(rows) <= most:
        return rows
    basis, _ = orthonormal(X[rows])
    leverage = np.einsum("ij,ij->i", basis, basis)
    arrivals = rng.exponential(size=len(rows)) / (leverage + leverage.mean())
    return rows[np.argpartition(arrivals, most)[:most]]


def in_standard_order(data: tuple[np.ndarray, ...], rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """These rows of each array, sorted by their values, so that the table's own order has no effect."""
    parts = [part[rows] for part in data]
    keys = [column for part in parts for column in part.reshape(len(rows), -1).T[:SORTING_COLUMNS]]
    order = np.lexsort(keys[::-1])
    return tuple(part[order] for part in parts)
