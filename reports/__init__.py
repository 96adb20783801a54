"""Fit a table twice and compare the answers: `from reports import compare, load`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reports.comparison import Comparison, load
    from reports.core.errors import InputError
    from reports.fitting import compare
    from reports.studies.runner import study
    from reports.studies.saved import load_study

__all__ = ["Comparison", "InputError", "compare", "load", "load_study", "study"]

# Imported on first use, so that the command line can answer --help without loading NumPy.
_HOMES = {
    "Comparison": "comparison",
    "InputError": "core.errors",
    "compare": "fitting",
    "load": "comparison",
    "load_study": "studies.saved",
    "study": "studies.runner",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reports' has no attribute {name!r}")
    return getattr(import_module(f"reports.{_HOMES[name]}"), name)
