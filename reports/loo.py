"""Leave-one-out cross-validation."""

from typing import Any

from reports.comparison import Comparison


def leave_one_out(comparison: Comparison) -> dict[str, Any] | None:
    return None
