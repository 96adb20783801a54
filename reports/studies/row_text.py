"""Rows of a study as text, for the terminal and the page. A Monte Carlo error is shown beside its number."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import UNSET
from msgspec.structs import asdict

from reports.core.numbers import MISSING, show
from reports.studies.records.common import Record

HEADERS = {
    "rmse": "RMSE",
    "rmse_ratio": "RMSE ÷ MLE's",
    "lowest_for": "for",
    "short": "parameters short",
    "p_value": "p-value",
    "least_p_value": "smallest p-value",
    "declined": "handed over",
}
PERCENTAGES = {"coverage", "mean_coverage", "lowest", "error_rate", "reached", "chance_of_best", "discarded"}
PERCENTAGES |= {"false_alarms", "power"}
HIDDEN = {"replicates", "lowest_trials"}


class TextTable(NamedTuple):
    headers: list[str]
    cells: list[list[str]]  # (row, column)


def as_table(rows: Sequence[Record]) -> TextTable:
    """Return records of one type as text, with a column for each field that is shown."""
    present = [field for field, value in asdict(rows[0]).items() if value is not UNSET]
    fields = [field for field in present if not field.endswith("_mcse") and field not in HIDDEN]
    headers = [HEADERS.get(field, field.replace("_", " ")) for field in fields]
    cells = [[_cell(values, field) for field in fields] for values in map(asdict, rows)]
    return TextTable(headers, cells)


def _cell(values: dict[str, Any], field: str) -> str:
    value = values[field]
    mcse = values.get(f"{field}_mcse") or 0
    if value is None:
        return "∞" if field in ("bits", "extra_bits") and values.get("infinite") else MISSING
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if field in PERCENTAGES:
        return _percentage(value, mcse)
    if mcse > 1e-9 * abs(value):
        return f"{show(value, mcse)} ± {show(mcse, mcse)}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def _percentage(share: float, mcse: float) -> str:
    """Return a share and its error, with enough decimals that the error does not read as zero."""
    if mcse < 1e-9:
        return f"{share:.1%}"
    decimals = max(1, -math.floor(math.log10(100 * mcse)))
    return f"{share:.{decimals}%} ± {mcse:.{decimals}%}"
