"""A coverage study's rows, summed up over the parameters. Low coverage counts only if chance cannot explain it."""

from collections import defaultdict

import numpy as np
from scipy.special import bdtr

from reports.studies.monte_carlo import FALSE_ALARMS
from reports.studies.records.coverage_records import CoverageRow, MethodSummary

MANY_FAILURES = 0.05  # as a share of the replicates
NOTABLE_MISSES = 1.25  # times the promised share: coverage under 93.75% in place of 95%


def summary(rows: list[CoverageRow], mcse: dict[tuple[int, str], float], level: float) -> list[MethodSummary]:
    """Return one row for each size and method. `mcse` holds the error of the mean coverage, by (n, method)."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.n, row.method].append(row)
    return [
        _method_summary(group, groups[n, "mle"], mcse.get((n, method)), level)
        for (n, method), group in list(groups.items())
    ]


def _method_summary(
    rows: list[CoverageRow], mle_rows: list[CoverageRow], mcse: float | None, level: float
) -> MethodSummary:
    coverages = {row: row.coverage for row in rows if row.coverage is not None}
    lowest = min(coverages, key=lambda row: coverages[row], default=None)
    short = [row for row in coverages if _falls_short(coverages[row], row.trials, level, tests=len(coverages))]
    return MethodSummary(
        n=rows[0].n,
        method=rows[0].method,
        mean_coverage=float(np.mean(list(coverages.values()))) if lowest else None,
        lowest=lowest.coverage if lowest else None,
        lowest_mcse=lowest.coverage_mcse if lowest else None,
        lowest_for=lowest.parameter if lowest else None,
        lowest_trials=lowest.trials if lowest else None,
        short=len(short) if lowest else None,
        mean_coverage_mcse=mcse,
        rmse_ratio=_median_rmse_ratio(rows, mle_rows),
        failures=max(row.failures for row in rows),
        replicates=rows[0].replicates,
    )


def _median_rmse_ratio(rows: list[CoverageRow], mle_rows: list[CoverageRow]) -> float | None:
    """Return the median over the parameters of a method's RMSE divided by the MLE's.

    The replicates in which an MLE exists are the easy ones, so a parameter is left out if many have none.
    """
    mle_rmse = {row.parameter: row.rmse for row in mle_rows if row.rmse and seldom_fails(row)}
    ratios = []
    for row in rows:
        if row.parameter in mle_rmse:
            if row.rmse is None:
                return None
            ratios.append(row.rmse / mle_rmse[row.parameter])
    return float(np.median(ratios)) if ratios else None


def seldom_fails(row: CoverageRow | MethodSummary) -> bool:
    """Return whether few enough replicates failed for the others to speak for the method."""
    return row.failures <= MANY_FAILURES * row.replicates


def _falls_short(coverage: float, trials: int, level: float, tests: int) -> bool:
    """Return whether coverage is low enough to matter, and a binomial test with Bonferroni's correction rejects."""
    matters = 1 - coverage > NOTABLE_MISSES * (1 - level)
    p_value = bdtr(round(coverage * trials), trials, level)
    return matters and p_value < FALSE_ALARMS / tests
