"""ArviZ's functions of plain arrays, imported on first use."""

from typing import Any


def array_stats() -> Any:
    """ArviZ's `array_stats`. The first call takes longer than a small table takes to fit."""
    import arviz_base  # noqa: F401  # it inspects the call stack as it loads, which is slow from deep in arviz_stats
    from arviz_stats.base import array_stats

    return array_stats
