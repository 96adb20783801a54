"""A smooth curve for the density of some numbers."""

import math

import numpy as np

POINTS = 128


def kernel_density(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A grid over the range of the values, and a Gaussian kernel's estimate of their density on it.

    The kernel's width follows Silverman's rule. The values are binned, and reflected at both ends, so that a density
    which is highest at a bound is drawn so. SciPy's and ArviZ's estimates take a second to import.
    """
    low = values.min()
    span = np.ptp(values) or max(1.0, abs(low))
    shares = (values - low) / span
    counts, edges = np.histogram(shares, POINTS, range=(0, 1))
    quartile_range = np.ptp(np.quantile(shares, [0.25, 0.75]))
    spread = min(shares.std(), quartile_range / 1.34) or shares.std()
    bins_wide = max(0.9 * spread * len(values) ** -0.2 * POINTS, 0.5)
    margin = math.ceil(4 * bins_wide)
    kernel = np.exp(-0.5 * (np.arange(-margin, margin + 1) / bins_wide) ** 2)
    smooth = np.convolve(np.pad(counts, margin, mode="symmetric"), kernel, mode="valid")
    return low + span * (edges[:-1] + edges[1:]) / 2, smooth / smooth.mean() / span
