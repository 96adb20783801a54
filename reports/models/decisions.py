"""From class probabilities to columns of predictions."""

from collections.abc import Sequence

import numpy as np


def decisions(school: str, classes: Sequence[str], p: np.ndarray) -> dict[str, np.ndarray]:
    """Prediction columns from class probabilities: each class's, and the most probable class."""
    known = ~np.isnan(p).any(axis=1)
    choice = np.where(known, np.array(classes, dtype=object)[np.nan_to_num(p).argmax(axis=1)], np.array(None))
    return {f"{school}_p[{name}]": p[:, k] for k, name in enumerate(classes)} | {f"{school}_decision": choice}
