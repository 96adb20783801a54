"""A limit of one thread for BLAS.

Blocked solvers make thousands of small BLAS calls. Threads gain nothing on those, and on a busy machine their waiting
for one another makes a fit ten times slower.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import LibController, ThreadpoolController


@cache
def _blas_libraries() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def one_thread() -> Iterator[None]:
    """A context, or a decorator, within which BLAS uses one thread.

    The limit belongs to the whole process. A library that has one thread already is left alone, because a fit in
    another thread may have limited it, and restoring that 1 afterwards would make it last.
    """
    limited = {library: threads for library in _blas_libraries() if (threads := library.num_threads) > 1}
    try:
        for library in limited:
            library.set_num_threads(1)
        yield
    finally:
        for library, threads in limited.items():
            library.set_num_threads(threads)
