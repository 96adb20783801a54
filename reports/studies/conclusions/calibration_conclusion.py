"""The summary and the conclusion of a calibration study."""

from itertools import groupby

from reports.studies.records.calibration_records import SAMPLER_NAMES, CalibrationRow, SamplerSummary, by_p_value

LEAST_RANKS = 10  # for a test of uniformity


def summary(rows: list[CalibrationRow]) -> list[SamplerSummary]:
    """Return the test with the least p-value for each size and sampler, from rows that are grouped by those."""
    worst_rows = [min(group, key=by_p_value) for _, group in groupby(rows, key=lambda row: (row.n, row.method))]
    return [
        SamplerSummary(
            n=worst.n,
            method=worst.method,
            calibrated=worst.calibrated,
            least_p_value=worst.p_value,
            lowest_for=None if worst.p_value is None else worst.parameter,
            ranked=worst.ranked,
            declined=worst.declined,
            failures=worst.failures,
            replicates=worst.replicates,
        )
        for worst in worst_rows
    ]


def conclusion(summaries: list[SamplerSummary]) -> list[str]:
    """Return the verdict, and then a sentence for each size and sampler."""
    tested = [row for row in summaries if row.calibrated is not None]
    if not tested:
        verdict = f"Nothing could be tested: no sampler gave {LEAST_RANKS} converged replicates."
    elif all(row.calibrated for row in tested):
        verdict = "No miscalibration was found: the truth's ranks among the posterior draws look uniform."
    else:
        verdict = "The posterior is miscalibrated: the truth's ranks among the posterior draws are not uniform."
    return [verdict, *map(_describe_sampler, summaries)]


def _describe_sampler(row: SamplerSummary) -> str:
    verb = {True: "passes", False: "fails", None: "is untested"}[row.calibrated]
    text = f"{SAMPLER_NAMES[row.method]} {verb} at n = {row.n:,}, on {row.ranked:,} replicates"
    if row.least_p_value is not None:
        text += f"; the smallest p-value is {row.least_p_value:.2g}, for {row.lowest_for}"
    if row.declined:
        text += f". It handed {row.declined:,} more over to another sampler"
    if row.failures:
        text += f". It failed on {row.failures:,} more"
    return f"{text}."
