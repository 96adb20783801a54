"""Rows of a study as text, for the terminal and the page. A Monte Carlo error is shown beside its number."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from reports.core.numbers import MISSING, show

HEADERS = {
    "rmse": "RMSE",
    "rmse_ratio": "RMSE ÷ MLE's",
    "lowest_for": "for",
    "short": "parameters short",
    "p_value": "p-value",
    "least_p_value": "least p-value",
}
SHARES = {"coverage", "mean_coverage", "lowest", "error_rate", "reached", "chance_of_best", "discarded"}
UNSHOWN = {"replicates", "lowest_trials"}


def as_table(rows: Sequence[Mapping[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """The headers, and the cells of each row."""
    fields = [field for field in rows[0] if not field.endswith("_mcse") and field not in UNSHOWN]
    headers = [HEADERS.get(field, field.replace("_", " ")) for field in fields]
    return headers, [[_cell(row, field) for field in fields] for row in rows]


def _cell(row: Mapping[str, Any], field: str) -> str:
    value, error = row[field], row.get(f"{field}_mcse")
    if value is None:
        return "∞" if field == "bits" and row.get("infinite") else MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str | int):
        return value if isinstance(value, str) else f"{value:,}"
    if field in SHARES:
        return _share(value, error or 0)
    if error and error > 1e-9 * abs(value):
        return f"{show(value, error)} ± {show(error, error)}"
    return f"{value:,.0f}" if abs(value) >= 1000 and abs(value) < 1e9 else f"{value:.4g}"


def _share(value: float, error: float) -> str:
    """With enough decimals that the error does not read as zero."""
    if error < 1e-9:
        return f"{value:.1%}"
    decimals = max(1, -math.floor(math.log10(100 * error)))
    return f"{value:.{decimals}%} ± {error:.{decimals}%}"
