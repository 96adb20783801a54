"""Identical rows, so that what is costly is computed once for each."""

import numpy as np
import pandas as pd

from reports.inputs.fingerprint import row_hashes
from reports.inputs.rows import Rows


def distinct(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The first position of each distinct row, and for every row the number of the distinct row that it equals.

    Rows are compared by a 64-bit hash.
    """
    columns = [(values, None) for values in rows.values.values()]
    codes, hashes = pd.factorize(row_hashes(columns, len(rows)))
    first = np.full(len(hashes), len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first, codes
