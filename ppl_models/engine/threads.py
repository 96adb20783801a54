"""BLAS threads cost more than they save on small matrices. So BLAS gets one, and threads share out the points."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from ppl_models.arrays import Array

_threads = ContextVar("threads", default=1)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A context in which BLAS has one thread, and `in_threads` may use as many threads as BLAS was allowed."""
    allowed = {library: library.num_threads for library in _blas().lib_controllers}
    token = _threads.set(min(allowed.values(), default=os.cpu_count() or 1))
    # A library that has one thread already may be limited by a fit in another thread, which will restore it.
    limited = {library: threads for library, threads in allowed.items() if threads > 1}
    try:
        for library in limited:
            library.set_num_threads(1)
        yield
    finally:
        for library, threads in limited.items():
            library.set_num_threads(threads)
        _threads.reset(token)


def allowed_threads() -> int:
    return _threads.get()


def in_threads(score: Callable[[Array], Array], points: Array, in_a_task: int) -> Array:
    """`score(points)`, computed in threads. The tasks are the same for any number of them, so rounding is too."""
    tasks = np.array_split(points, math.ceil(len(points) / in_a_task))
    pool = ThreadPoolExecutor(allowed_threads())
    try:
        return np.concatenate(list(pool.map(score, tasks)))
    finally:
        pool.shutdown(cancel_futures=True)
