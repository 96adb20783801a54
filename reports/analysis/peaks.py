"""Whether a parameter's posterior has more than one peak, in which case its mean is no summary."""

import numpy as np

BINS = 36
WINDOW = 3  # neighbouring bins that are added up
DEPTH = 4  # standard errors by which a valley must lie below the lower of its two peaks
LEAST_HEIGHT = 0.1  # of that peak, as a share of the higher one


def two_peaks(draws: np.ndarray, ess: float) -> tuple[float, float]:
    """The peaks on either side of the histogram's deepest valley; NaN if chance could have made it.

    Counts are scaled to the effective sample size. The square root of a count has variance ¼, whatever its size.
    """
    low, high = np.quantile(draws, [0.005, 0.995])
    if not (ess > 0 and high - low > 1e-9 * abs(high)):
        return np.nan, np.nan
    counts, edges = np.histogram(draws, BINS, (low, high))
    heights = np.convolve(counts, np.ones(WINDOW), "same") * min(ess / len(draws), 1)
    rims = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    depths = np.where(rims > LEAST_HEIGHT * heights.max(), (np.sqrt(rims) - np.sqrt(heights)) * np.sqrt(2), 0)
    valley = depths.argmax()
    if depths[valley] < DEPTH:
        return np.nan, np.nan
    centres = (edges[:-1] + edges[1:]) / 2
    return centres[heights[:valley].argmax()], centres[valley + heights[valley:].argmax()]


def peak_columns(draws: np.ndarray, ess: np.ndarray) -> dict[str, np.ndarray]:
    """Each parameter's lower and upper peak, from draws (draw, parameter); NaN if it has only one."""
    low, high = np.transpose([two_peaks(*pair) for pair in zip(draws.T, ess, strict=True)])
    return {"peak_low": low, "peak_high": high}
