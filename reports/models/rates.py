"""Conditional rates: how often an outcome occurs among the rows of each level of another column."""

from collections.abc import Sequence

import numpy as np

from mle_reference.uncertainty.proportions import wilson
from reports.core.answer_records import Rate
from reports.core.json_numbers import finite
from reports.core.parameters import credible_interval
from reports.inputs import Column


def rates(
    given: Column, target: Column, outcomes: Sequence[int], counts: np.ndarray, draws: np.ndarray | None, level: float
) -> list[Rate]:
    """A row for each of the `outcomes` at each level of `given` that has rows.

    `counts` is an array (level of `given`, level of `target`), and `draws` holds such tables of probabilities.
    """
    names, outcome_names = given.levels or (), target.levels or ()
    found = []
    for a in np.flatnonzero(counts.any(axis=1)):
        size = counts[a].sum()
        _, ci_low, ci_high, _ = wilson(counts[a] / size, size, level)
        mean = cri_low = cri_high = np.full(len(outcome_names), np.nan)
        if draws is not None:
            shares = draws[:, a] / draws[:, a].sum(axis=1, keepdims=True)
            mean = shares.mean(axis=0)
            cri_low, cri_high = credible_interval(shares, level)
        for j in outcomes:
            rate = Rate(
                given=given.name,
                level=names[a],
                outcome=f"{target.name} = {outcome_names[j]}",
                events=round(counts[a, j]),
                size=round(size),
                mle=float(counts[a, j] / size),
                ci_low=float(ci_low[j]),
                ci_high=float(ci_high[j]),
                mean=finite(mean[j]),
                cri_low=finite(cri_low[j]),
                cri_high=finite(cri_high[j]),
            )
            found.append(rate)
    return found


def rates_of_table(columns: Sequence[Column], counts: np.ndarray, draws: np.ndarray | None, level: float) -> list[Rate]:
    """Those of a table of two columns: the last level of each that has two, given the other column.

    If neither has two levels, they are all of the second column's, given the first.
    """
    first, second = columns
    if 2 not in counts.shape:
        return rates(first, second, range(counts.shape[1]), counts, draws, level)
    found = []
    if counts.shape[1] == 2:
        found += rates(first, second, [1], counts, draws, level)
    if counts.shape[0] == 2:
        found += rates(second, first, [1], counts.T, None if draws is None else draws.swapaxes(1, 2), level)
    return found
