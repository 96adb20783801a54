"""From class probabilities to columns of predictions."""

from collections.abc import Sequence

import numpy as np


def decisions(school: str, classes: Sequence[str], p: np.ndarray) -> dict[str, np.ndarray]:
    """A column for each class's probability and one for the most probable class, from probabilities (row, class)."""
    columns = {f"{school}_p[{name}]": p[:, k] for k, name in enumerate(classes)}
    most_probable = np.array(classes, dtype=object)[np.nan_to_num(p).argmax(axis=1)]
    columns[f"{school}_decision"] = np.where(np.isnan(p).any(axis=1), np.array(None), most_probable)
    return columns
