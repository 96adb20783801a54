"""A limit of one thread for BLAS.

Blocked solvers make thousands of small BLAS calls. Threads gain nothing on those, and on a busy machine their waiting
for one another makes a fit ten times slower.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """A context, or a decorator, within which BLAS uses one thread."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield
