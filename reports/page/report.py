"""The page of one comparison."""

from reports.comparison import Comparison


def render(comparison: Comparison) -> str:
    return "<!doctype html>"


def fragment(comparison: Comparison) -> str:
    return ""
