"""The versions that a run or a study records."""

from functools import cache
from importlib.metadata import version
from platform import python_version

LIBRARIES = ("ppl-compare", "numpy", "scipy", "pandas", "formulaic", "pymc", "pytensor", "nutpie", "numba", "arviz")

_version = cache(version)  # each look-up searches the disk, and reads a file


def versions() -> dict[str, str]:
    """The version of Python, of ppl-compare, and of each library that can move a number."""
    return {"python": python_version()} | {name: _version(name) for name in LIBRARIES}
