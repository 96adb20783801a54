"""From statistics to p-values that allow for how many were looked at.

Every data set, real or simulated, gets one score for each aspect: the surprise (−log p) of its most extreme statistic
there, plus the log of the aspect's weight. A statistic's p-value is the share of sets whose *highest* score is at least
its own. This is Westfall and Young's adjustment, with weights. It treats all sets alike, so many checks raise no more
false alarms than one would, and an aspect with hundreds of statistics cannot drown one that has a single statistic.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from reports.checks.statistic import Aspect, Statistic, Undermines, standardised

ALARM = 0.02
HINT = 0.10
TAIL = 0.1  # the share of the sets to which an exponential tail is fitted


class Check(NamedTuple):
    subject: str
    aspect: str
    undermines: Undermines
    z: float
    p_value: float
    symptom: str  # it follows the subject, to make a clause

    @property
    def failed(self) -> bool:
        return self.p_value <= ALARM

    @property
    def suspected(self) -> bool:
        return self.p_value <= HINT

    def is_close_call(self, sets: int) -> bool:
        """Whether the p-value, a share of this many simulated sets, is within two standard errors of a threshold."""
        error = np.sqrt(self.p_value * (1 - self.p_value) / sets)
        return any(abs(self.p_value - threshold) < 2 * error for threshold in (ALARM, HINT))


def judge(statistics: Iterable[Statistic]) -> list[Check]:
    """A check for each statistic that varies between the data sets, the most extreme first."""
    by_aspect: dict[Aspect, list[Statistic]] = defaultdict(list)
    for statistic in statistics:
        if np.isfinite(statistic.values).all() and np.ptp(statistic.values) > 1e-6:
            by_aspect[statistic.aspect].append(statistic)
    if not by_aspect:
        return []
    usable = [statistic for members in by_aspect.values() for statistic in members]
    scores = np.vstack([_surprise(members) + np.log(aspect.weight) for aspect, members in by_aspect.items()])
    real_scores = scores[:, 0]
    p_values = (scores.max(axis=0) >= real_scores[:, None] - 1e-9).mean(axis=1)
    return [_check(usable[i], float(p_values[i])) for i in np.argsort(-real_scores, kind="stable")]


def _surprise(statistics: list[Statistic]) -> np.ndarray:
    """For each statistic and set, −log of the chance that the most extreme of these statistics goes further.

    The chance is a share of the sets, except in the tail. There it falls exponentially, so that it has no floor.
    """
    z = standardised(np.array([statistic.values for statistic in statistics], dtype=float))
    two_sided = np.array([statistic.low is not None for statistic in statistics])
    extremity = np.where(two_sided[:, None], np.abs(z), z)
    maxima = np.sort(extremity.max(axis=0))
    in_tail = max(round(TAIL * len(maxima)), 1)
    threshold = maxima[-in_tail - 1]
    mean_excess = max(maxima[-in_tail:].mean() - threshold, 1e-9)
    share_beyond = 1 - maxima.searchsorted(np.minimum(extremity, threshold) - 1e-9) / len(maxima)
    return np.maximum(extremity - threshold, 0) / mean_excess - np.log(share_beyond)


def _check(statistic: Statistic, p_value: float) -> Check:
    """Its z is among the simulated sets alone, unless those are all the same."""
    real, simulated = statistic.values[0], statistic.values[1:]
    sd = simulated.std() if np.ptp(simulated) > 1e-6 else statistic.values.std()
    z = float((real - simulated.mean()) / sd)
    symptom = statistic.low if statistic.low and z < 0 else statistic.high
    return Check(statistic.subject, statistic.aspect.name, statistic.aspect.undermines, z, p_value, symptom)
