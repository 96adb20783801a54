"""Identical rows, so that what is costly is computed once for each."""

import numpy as np
import pandas as pd

from reports.inputs.rows import Rows


def distinct(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The first position of each distinct row, and for every row the number of the distinct row that it equals.

    Rows are compared by a 64-bit hash.
    """
    frame = pd.DataFrame(rows.values or {"": np.zeros(len(rows))}, copy=False)
    codes, hashes = pd.factorize(pd.util.hash_pandas_object(frame, index=False).to_numpy())
    first = np.full(len(hashes), len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first, codes
