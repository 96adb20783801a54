"""A smooth curve for the density of some numbers."""

import numpy as np

from reports.core.arviz_arrays import array_stats

POINTS = 128


def kernel_density(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A grid over the range of the values, and ArviZ's estimate of their density on it. Both are NaN for a constant."""
    low = values.min()
    span = np.ptp(values)
    if not span:
        return np.full(POINTS, np.nan), np.full(POINTS, np.nan)
    rule = "silverman" if np.ptp(np.quantile(values, [0.25, 0.75])) else "scott"  # Silverman's width would be 0
    grid, density, _ = array_stats().kde((values - low) / span, grid_len=POINTS, bw=rule)
    return low + span * grid, density / span
