"""The records of a calibration study."""

import math
from typing import Annotated, Literal

from reports.core.json_numbers import Count, Number
from reports.studies.records.common import NOT_EMPTY, Positive, Record, Results, Share

type Sampler = Literal["auto", "independence", "nuts"]

SAMPLER_NAMES: dict[Sampler, str] = {
    "auto": "The default sampler",
    "independence": "Independence Metropolis",
    "nuts": "NUTS",
}


class CalibrationRow(Record, frozen=True):
    """The test that one quantity's ranks are uniform. Each replicate is ranked, handed over, or a failure."""

    n: Positive
    parameter: str
    method: Sampler
    p_value: Number | None  # None, like `calibrated`, if there were too few ranks to test
    calibrated: bool | None
    ranked: Count
    declined: Count  # replicates that this sampler handed over to another
    failures: Count
    replicates: Positive


class SamplerSummary(Record, frozen=True):
    """One sampler's test with the least p-value, at one size."""

    n: Positive
    method: Sampler
    calibrated: bool | None
    least_p_value: Number | None
    lowest_for: str | None  # the quantity that has it
    ranked: Count
    declined: Count
    failures: Count
    replicates: Positive


class Ranks(Record, frozen=True):
    """The truth's fractional rank among the draws, in each replicate that was ranked."""

    n: Positive
    method: Sampler
    parameter: str
    u: list[Share]


class CalibrationResults(Results, frozen=True):
    rows: Annotated[list[CalibrationRow], NOT_EMPTY]
    summary: Annotated[list[SamplerSummary], NOT_EMPTY]
    ranks: list[Ranks]
    alarm_below: Share  # the p-value under which a test fails

    def overview(self) -> list[SamplerSummary]:
        return self.summary

    def details(self) -> list[CalibrationRow]:
        return self.rows


def by_p_value(row: CalibrationRow) -> float:
    """Return the key that sorts rows by increasing p-value, with untested ones last."""
    return math.inf if row.p_value is None else row.p_value
