"""The versions that a run or a study records."""

from importlib.metadata import version
from platform import python_version

LIBRARIES = ("ppl-compare", "numpy", "scipy", "pandas", "formulaic", "pymc", "pytensor", "nutpie", "numba", "arviz")


def versions() -> dict[str, str]:
    """The version of Python, of ppl-compare, and of each library that can move a number."""
    return {"python": python_version()} | {name: version(name) for name in LIBRARIES}
