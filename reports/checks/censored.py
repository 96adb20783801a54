"""Statistics of censored waiting times: arrays (set, row), with the real data first.

Run a clock that adds up the time of all the waits still going on: the total time on test. If the rate is constant, the
events fall uniformly on that clock, whatever the rate and the censoring are (Barlow and Proschan 1969).
"""

from collections.abc import Iterator

import numpy as np

from reports.checks.statistic import DISTRIBUTION, Aspect, Statistic

CONSTANT_RATE = Aspect("constant rate", 4, "model")
LEAST_EVENTS = 3


def hazard_statistics(name: str, times: np.ndarray, seen: np.ndarray) -> Iterator[Statistic]:
    """Whether the events come early or late on that clock, and whether they are uneven in any other way."""
    if seen[0].sum() < LEAST_EVENTS:
        return
    order = np.argsort(times, axis=1)
    times, seen = np.take_along_axis(times, order, 1), np.take_along_axis(seen, order, 1)
    still_waiting = np.arange(times.shape[1])[::-1]
    clock = (times.cumsum(axis=1) + still_waiting * times) / times.sum(axis=1, keepdims=True)
    events = seen.sum(axis=1).clip(min=1)

    trend = np.vecdot(seen, clock - 0.5) / np.sqrt(events)
    rises = "has a rate of events that rises as the wait goes on"
    falls = "has a rate of events that falls as the wait goes on"
    yield Statistic(name, CONSTANT_RATE, trend, rises, falls)

    evenly_spaced = (seen.cumsum(axis=1) - 0.5) / events[:, None]
    cramer_von_mises = np.vecdot(seen, (clock - evenly_spaced) ** 2) + 1 / (12 * events)
    yield Statistic(name, DISTRIBUTION, np.log(cramer_von_mises), "has events at other times than one rate would give")
