"""Which items to show, when there are too many. Each function gives their positions, in ascending order."""

import numpy as np


def largest(sizes: np.ndarray, most: int) -> np.ndarray:
    """Those of the `most` largest sizes. Of equal ones, the earlier are kept."""
    return np.sort(np.argsort(-sizes, kind="stable")[:most])


def evenly_spaced(count: int, most: int) -> np.ndarray:
    """At most `most` of `count` positions, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
