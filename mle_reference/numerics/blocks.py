"""Long arrays are worked on a block at a time, so that the temporary arrays stay in the processor's cache."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import numpy as np

from mle_reference.numerics.arrays import Array
from mle_reference.numerics.flat import parameters

CACHED_NUMBERS = 60_000


def row_blocks(rows: int, numbers_per_row: int, *, numbers: int = CACHED_NUMBERS, least: int = 256) -> list[slice]:
    """Slices that cover the rows. Each holds about `numbers` numbers, but at least `least` rows."""
    size = max(numbers // max(numbers_per_row, 1), least)
    return [slice(start, start + size) for start in range(0, rows, size)]


def design_blocks(rows: int, columns: int) -> list[slice]:
    """Slices that cover a design matrix's rows. Each is much taller than wide, which suits QR and XᵀX."""
    return row_blocks(rows, columns, numbers=40_000, least=min(16 * columns, 4096))


def in_blocks_of_draws[F: Callable[..., Array]](ndim: int) -> Callable[[F], F]:
    """A decorator that gives `log_likelihood(params, *data)` a few draws at a time. Its result is unchanged.

    `ndim` is the number of axes that the first parameter has in a single draw.
    """

    def decorate(log_likelihood: F) -> F:
        @wraps(log_likelihood)
        def blockwise(params: Any, *data: Any, **named_data: Any) -> Array:
            if np.ndim(params[0]) == ndim:
                return log_likelihood(params, *data, **named_data)
            draws = len(params[0])
            rows = len([*data, *named_data.values()][0])
            result = np.empty((draws, rows))
            for block in row_blocks(draws, rows, least=16):
                some = {name: value[block] for name, value in parameters(params).items()}
                result[block] = log_likelihood(params._replace(**some), *data, **named_data)
            return result

        return cast(F, blockwise)

    return decorate
