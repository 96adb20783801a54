"""Why the two answers differ.

    posterior mean − MLE  =  (MAP − MLE)  +  (posterior mean − MAP)
                              prior pull         averaging

The MLE and the MAP maximise functions that differ by the log prior alone, so the first part is the prior's doing.
The second would remain under a flat prior. Both are measured in posterior standard deviations (sd).
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from reports.analysis.averaging import Expected, expected_averaging
from reports.analysis.run import Run
from reports.analysis.verdict import ERRORS_ALLOWED, TOLERANCE, interval_gap
from reports.core.results import GROUP_EFFECT, ParameterRow, Result, Row

NEGLIGIBLE = 0.05  # sd
CLOSE = 0.1  # sd from the verdict's limit
FACTOR = 2  # by which a shift may miss the size that its cause would give

type AveragingCause = Literal["degrees-of-freedom", "pseudo-counts", "boundary", "peaks", "skew", "joint-skew", "noise"]


class Gap(NamedTuple):
    name: str
    total: float
    pull: float
    averaging: float
    error: float  # the Monte Carlo standard error of the posterior mean

    @property
    def size(self) -> float:
        return max(abs(self.total), abs(self.pull), abs(self.averaging))

    @property
    def floor(self) -> float:
        """What is smaller than this needs no explanation."""
        return max(NEGLIGIBLE, ERRORS_ALLOWED * self.error)


def split(row: ParameterRow) -> Gap | None:
    """The parameter's gap in its two parts; None unless it has an MLE, a MAP and a posterior."""
    if row.prior_pull is None or row.averaging is None or row.mcse is None or not row.sd:
        return None
    pull, averaging = row.prior_pull / row.sd, row.averaging / row.sd
    return Gap(row.name, pull + averaging, pull, averaging, row.mcse / row.sd)


def gaps(rows: Sequence[ParameterRow]) -> list[Gap]:
    """The gap of each parameter that has one, the largest first."""
    return sorted(filter(None, map(split, rows)), key=lambda gap: -gap.size)


def excess(row: ParameterRow) -> float:
    """How far the intervals' ends are beyond agreement, in sd; negative if they agree."""
    ends = interval_gap(row)
    return -np.inf if ends is None else ends.excess


def is_close_call(row: ParameterRow) -> bool:
    """Whether another seed could put this parameter on the other side of the limit."""
    ends = interval_gap(row)
    if ends is None:
        return False
    monte_carlo_error = (ends.limit - TOLERANCE) / ERRORS_ALLOWED
    return abs(ends.excess) < max(CLOSE, 2 * monte_carlo_error)


def main_cause(row: ParameterRow) -> Literal["prior", "averaging", "shape"]:
    """What does most to part two intervals. "shape" stands for their widths or their lean."""
    gap, ends = split(row), interval_gap(row)
    if gap is None or ends is None or max(abs(gap.pull), abs(gap.averaging)) < max(gap.floor, ends.distance / 4):
        return "shape"
    return "prior" if abs(gap.pull) > abs(gap.averaging) else "averaging"


def is_set_by_pseudo_counts(row: ParameterRow) -> bool:
    """Whether a probability's pseudo-counts move its posterior mean more than two standard deviations from the MLE."""
    if row.smoothed is None or row.mle is None or row.mean is None or not row.sd:
        return False
    return abs(row.mean - row.mle) > 2 * row.sd


def has_several_peaks(row: ParameterRow) -> bool:
    return row.peak_low is not None


def averaging_causes(run: Run, found: Sequence[Gap], draws: Mapping[str, np.ndarray]) -> dict[str, AveragingCause]:
    """What averaging reflects in each of these gaps, by the parameter's name. `draws` holds each one's draws."""
    causes = {}
    for gap in found:
        row = run.rows[gap.name]
        expected = expected_averaging(run.model, gap.name, row.map or 0.0, run.mle)
        causes[gap.name] = averaging_cause(row, gap, expected, draws[gap.name])
    return causes


def averaging_cause(row: ParameterRow, gap: Gap, expected: Expected | None, draws: np.ndarray) -> AveragingCause:
    """Why the mean is not at the mode. What the algebra expects is named only if it gives the shift's sign and size."""
    if has_several_peaks(row):
        return "peaks"
    noise = ERRORS_ALLOWED * gap.error
    if abs(gap.averaging) < noise:
        return "noise"
    if expected and row.sd and expected.shift * gap.averaging > 0:
        size = abs(expected.shift) / row.sd
        if size / FACTOR - noise < abs(gap.averaging) < size * FACTOR + noise:
            return expected.cause
    if row.map == 0 and draws.min() >= 0:
        return "boundary"
    skewness = np.mean(((draws - draws.mean()) / draws.std()) ** 3)
    return "skew" if skewness * np.sign(gap.averaging) > 2 * np.sqrt(6) * gap.error else "joint-skew"


def changed_conclusions(result: Result) -> dict[str, list[str]]:
    """For each kind of interval, the quantities where it excludes zero while the other kind spans zero."""
    changed: dict[str, list[str]] = {"confidence": [], "credible": []}
    # Among many groups, some interval is bound to end near zero.
    derived = [row for row in result.derived if not row.name.startswith(f"{GROUP_EFFECT}[")]
    rows: list[Row] = [*result.parameters, *derived]
    for row in rows:
        if row.ci_low is None or row.ci_high is None or row.cri_low is None or row.cri_high is None:
            continue
        if (row.ci_low > 0 or row.ci_high < 0) and row.cri_low < 0 < row.cri_high:
            changed["confidence"].append(row.name)
        if (row.cri_low > 0 or row.cri_high < 0) and row.ci_low < 0 < row.ci_high:
            changed["credible"].append(row.name)
    return {kind: names for kind, names in changed.items() if names}
