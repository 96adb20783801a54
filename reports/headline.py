"""The verdict in a few plain sentences, computed from a result."""

from collections.abc import Mapping
from typing import Any


def headline(result: Mapping[str, Any]) -> list[str]:
    return [f"Verdict: {result['verdict']}."]
