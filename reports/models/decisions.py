"""From class probabilities and intervals to columns of predictions."""

from collections.abc import Sequence

import numpy as np


def decisions(school: str, classes: Sequence[str], p: np.ndarray) -> dict[str, np.ndarray]:
    """A column for each class's probability and one for the most probable class, from probabilities (row, class)."""
    columns = {f"{school}_p[{name}]": p[:, k] for k, name in enumerate(classes)}
    most_probable = np.where(np.isnan(p.sum(axis=1)), len(classes), p.argmax(axis=1))
    columns[f"{school}_decision"] = np.array([*classes, None], dtype=object)[most_probable]
    return columns


def limits(name: str, ends: np.ndarray) -> dict[str, np.ndarray]:
    """The columns NAME_low and NAME_high, from ends (2, row)."""
    return {f"{name}_low": ends[0], f"{name}_high": ends[1]}


def class_limits(school: str, classes: Sequence[str], ends: np.ndarray) -> dict[str, np.ndarray]:
    """The columns for the limits of each class's probability, from ends (2, class, row)."""
    columns = {}
    for k, name in enumerate(classes):
        columns[f"{school}_p_low[{name}]"], columns[f"{school}_p_high[{name}]"] = ends[:, k]
    return columns
