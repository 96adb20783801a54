"""Work on many rows, a block at a time, so that an array of rows by draws stays in the processor's cache."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import numpy as np

from ppl_models.arrays import Array

NUMBERS_AT_ONCE = 2**17
LEAST_ROWS = 32
BLOCKS_FOR_A_THREAD = 16  # fewer are not worth starting one for
MOST_THREADS = 4


def by_blocks(function: Callable[..., Array], *arrays: Array, width: int) -> Array:
    """`function(*arrays)`, where rows lie along the first axis of each array and along the last axis of the result.

    `width` is about how many numbers the function holds for each row. NumPy releases the interpreter's lock, so
    threads share the blocks.
    """
    size = max(NUMBERS_AT_ONCE // width, LEAST_ROWS)
    starts = range(0, max(len(arrays[0]), 1), size)
    context = copy_context()  # it holds the caller's np.errstate

    def of_block(start: int) -> Array:
        return context.copy().run(function, *(array[start : start + size] for array in arrays))

    threads = min(os.cpu_count() or 1, MOST_THREADS, len(starts) // BLOCKS_FOR_A_THREAD)
    if threads < 2:
        return np.concatenate([of_block(start) for start in starts], axis=-1)
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(of_block, starts)), axis=-1)
