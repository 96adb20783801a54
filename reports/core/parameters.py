"""From named arrays to one labelled row of numbers: the only place where parameters are flattened."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from reports.core.errors import InputError

type Values = dict[str, Any]  # an array for each parameter: one value, or with axes of draws in front

MOST_PARAMETERS = 20_000


class Block(NamedTuple):
    """One parameter, and the labels along each of its axes."""

    name: str
    axes: Mapping[str, Sequence[str]] = {}
    triangle: int | None = None  # of a symmetric matrix, list the entries this far above the diagonal, and beyond

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(labels) for labels in self.axes.values())


class Layout:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = {block.name: block for block in blocks if math.prod(block.shape)}
        size = sum(math.prod(block.shape) // (1 if block.triangle is None else 2) for block in blocks)
        if size > MOST_PARAMETERS:
            raise InputError(
                f"This model would have {size:,} parameters, and the limit is {MOST_PARAMETERS:,}; "
                "use fewer columns, levels or groups."
            )

    @cached_property
    def elements(self) -> dict[str, tuple[str, int]]:
        """For each reported name, such as `cov[a, b]`: its block, and its position there in C order."""
        found: dict[str, tuple[str, int]] = {}
        for block in self.blocks.values():
            for position, cell in enumerate(itertools.product(*map(enumerate, block.axes.values()))):
                if block.triangle is None or cell[-1][0] - cell[-2][0] >= block.triangle:
                    name = f"{block.name}[{', '.join(label for _, label in cell)}]" if cell else block.name
                    if found.setdefault(name, (block.name, position)) != (block.name, position):
                        raise InputError(f"Two parameters would be called {name}; rename a level that holds a comma.")
        return found

    @cached_property
    def names(self) -> list[str]:
        return list(self.elements)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        return {name: [at for block, at in self.elements.values() if block == name] for name in self.blocks}

    def flatten(self, values: Mapping[str, Any], leading: int = 0, fill: Any = np.nan) -> np.ndarray:
        """An array whose last axis follows `names`. `leading` axes are kept, and a missing block is `fill`."""
        front = next((np.shape(value)[:leading] for value in values.values()), ())
        pieces = []
        for name, block in self.blocks.items():
            value = np.asarray(values.get(name, fill))
            whole = value if value.ndim else np.full((*front, *block.shape), value)
            pieces.append(whole.reshape(*front, -1)[..., self._positions[name]])
        return np.concatenate(pieces, axis=-1)

    def shaped(self, values: Mapping[str, Any], leading: int = 0) -> Values:
        """The same numbers in the shapes of the blocks."""
        return {
            name: np.reshape(value, (*np.shape(value)[:leading], *self.blocks[name].shape))
            for name, value in values.items()
            if name in self.blocks
        }


def one_draw(draws: Values, index: int) -> Values:
    return {name: values[index] for name, values in draws.items()}


def thinned(draws: Values, most: int) -> Values:
    """At most `most` evenly spaced draws, from arrays (draw, …)."""
    count = len(next(iter(draws.values())))
    return {name: values[:: -(-count // most)] for name, values in draws.items()}
