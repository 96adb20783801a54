"""Identical rows, so that what is costly is computed once for each."""

import numpy as np
import pandas as pd

from reports.inputs import Rows


def distinct(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The first position of each distinct row, and each row's place among those. Rows are told by a 64-bit hash."""
    frame = pd.DataFrame(rows.values or {"": np.zeros(len(rows))}, copy=False)
    places, hashes = pd.factorize(pd.util.hash_pandas_object(frame, index=False).to_numpy())
    first = np.full(len(hashes), len(places))
    np.minimum.at(first, places, np.arange(len(places)))
    return first, places
