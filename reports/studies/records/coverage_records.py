"""The records of a coverage study."""

from typing import Annotated

from reports.core.json_numbers import Count, Number
from reports.studies.records.common import NOT_EMPTY, Positive, Record, Results, Share, Truth


class CoverageRow(Record, frozen=True):
    """How one method does on one parameter at one size, over the replicates in which it has an estimate."""

    n: Positive
    parameter: str
    method: str
    bias: Number | None
    bias_mcse: Number | None
    rmse: Number | None
    rmse_mcse: Number | None
    coverage: Share | None  # None, like the next four, for a method without intervals
    coverage_mcse: Number | None
    width: Number | None
    width_mcse: Number | None
    no_interval: Count | None  # estimates without an interval, which count as misses
    failures: Count
    replicates: Positive

    @property
    def trials(self) -> int:
        """The number of replicates with an estimate."""
        return self.replicates - self.failures


class MethodSummary(Record, frozen=True):
    """How one method does at one size, over all the parameters."""

    n: Positive
    method: str
    mean_coverage: Share | None  # None, like the next six, for a method without intervals
    lowest: Share | None  # the lowest coverage of any parameter
    lowest_mcse: Number | None
    lowest_for: str | None  # that parameter
    lowest_trials: Count | None
    short: Count | None  # parameters whose coverage falls short
    mean_coverage_mcse: Number | None
    rmse_ratio: Number | None  # the median over the parameters of RMSE ÷ the MLE's RMSE
    failures: Count  # the most for any parameter
    replicates: Positive


class MeanGap(Record, frozen=True):
    """|posterior mean − MLE| in posterior standard deviations, averaged over parameters and replicates."""

    n: Positive
    gap: Number | None
    gap_mcse: Number | None


class CoverageResults(Results, frozen=True):
    rows: Annotated[list[CoverageRow], NOT_EMPTY]
    summary: Annotated[list[MethodSummary], NOT_EMPTY]
    truth: Truth
    gaps: list[MeanGap]

    def overview(self) -> list[MethodSummary]:
        return self.summary

    def details(self) -> list[CoverageRow]:
        return self.rows

    def true_values(self) -> Truth | None:
        return self.truth if self.truth.values else None
