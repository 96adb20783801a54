"""Rows that stand for several observations."""

import numpy as np


def rows_holding(observations: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The row of each observation, where observations are numbered from 0 and a row with a count holds that many."""
    if weights is None:
        return observations.astype(int)
    return weights.cumsum().searchsorted(observations, side="right")


def weighted_sum(terms: np.ndarray, weights: np.ndarray | None) -> float:
    """The sum over the observations of a term that is given for each row."""
    return float(terms.sum() if weights is None else weights @ terms)
