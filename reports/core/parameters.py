"""From named arrays to one labelled row of numbers: the only place where parameters are flattened."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from reports.core.errors import InputError
from reports.core.json_numbers import finite

type Values = dict[str, Any]  # an array for each parameter: one value, or with axes of draws in front

# A "derived" block is a function of other blocks, as correlations are of a covariance.
type BlockKind = Literal["coefficient", "location", "rate", "scale", "covariance", "probability", "derived"]

MOST_PARAMETERS = 20_000
COUNTED_AS_FULL = " if its covariances were full, as they are in memory"


class Block(NamedTuple):
    """One parameter, and the labels along each of its axes."""

    name: str
    kind: BlockKind
    axes: Mapping[str, Sequence[str]] = {}
    triangle: int | None = None  # of a symmetric matrix, list the entries this far above the diagonal, and beyond
    tables: tuple[int, ...] = ()  # of probabilities: the sizes of the runs that sum to one, if the whole block does not
    per_group: bool = False  # whether each class or component, along the first axis, has parameters of its own
    shared: bool = False  # whether the first axis only repeats one value, so that names leave it out
    diagonal: bool = False  # whether a matrix is 0 off its diagonal, so that those entries are no parameters

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(labels) for labels in self.axes.values())

    @property
    def table_numbers(self) -> np.ndarray:
        """For each probability in C order, the number of its table. Those of one table sum to one."""
        size = math.prod(self.shape)
        sizes = self.tables or (size // self.shape[0] if self.per_group else size,)
        repeats = size // sum(sizes)
        return np.repeat(np.arange(repeats * len(sizes)), np.tile(sizes, repeats))

    def reports(self, index: Sequence[int]) -> bool:
        """Whether the element at this index is a parameter in its own right, and not a copy of one or a fixed 0."""
        if self.shared and index[0]:
            return False
        if self.diagonal:
            return index[-1] == index[-2]
        return self.triangle is None or index[-1] - index[-2] >= self.triangle

    def distinct(self, values: np.ndarray) -> np.ndarray:
        """Values or draws, without the first axis if it is `shared`, and without the last if it is `diagonal`."""
        if self.shared:
            return values.take(0, axis=-len(self.axes))
        return values.diagonal(axis1=-2, axis2=-1) if self.diagonal else values

    @property
    def distinct_axes(self) -> dict[str, Sequence[str]]:
        axes = list(self.axes.items())
        if self.shared:
            return dict(axes[1:])
        return dict(axes[:-1] if self.diagonal else axes)

    def whole(self, distinct: np.ndarray) -> np.ndarray:
        """The inverse of `distinct`."""
        if self.shared:
            return np.stack([distinct] * self.shape[0], axis=-len(self.axes))
        return distinct[..., None] * np.eye(self.shape[-1]) if self.diagonal else distinct


class Layout:
    """The blocks of a model, and the order in which their elements are reported."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = {block.name: block for block in blocks if math.prod(block.shape)}
        size = sum(math.prod(block.shape) // (1 if block.triangle is None else 2) for block in blocks)
        if size > MOST_PARAMETERS:
            as_full = COUNTED_AS_FULL if any(block.shared or block.diagonal for block in blocks) else ""
            raise InputError(
                f"This model would have {size:,} parameters{as_full}, and the limit is {MOST_PARAMETERS:,}; "
                "use fewer columns, levels or groups."
            )

    @cached_property
    def elements(self) -> dict[str, tuple[str, int]]:
        """For each reported name, such as `cov[a, b]`: its block, and its position there in C order."""
        found: dict[str, tuple[str, int]] = {}
        for block in self.blocks.values():
            for position, cell in enumerate(itertools.product(*map(enumerate, block.axes.values()))):
                if block.reports([index for index, _ in cell]):
                    labels = [label for _, label in (cell[1:] if block.shared else cell)]
                    name = f"{block.name}[{', '.join(labels)}]" if labels else block.name
                    if found.setdefault(name, (block.name, position)) != (block.name, position):
                        raise InputError(f"Two parameters would be called {name}; rename a level that holds a comma.")
        return found

    @cached_property
    def names(self) -> list[str]:
        return list(self.elements)

    def block_of(self, name: str) -> Block:
        """The block that holds a reported parameter."""
        return self.blocks[self.elements[name][0]]

    def index_of(self, name: str) -> tuple[int, ...]:
        """Where a reported parameter is in its block."""
        return tuple(map(int, np.unravel_index(self.elements[name][1], self.block_of(name).shape)))

    def group_of(self, name: str) -> int | None:
        """The class or component that a parameter belongs to; None if it is of all the rows."""
        block = self.block_of(name)
        return self.elements[name][1] // math.prod(block.shape[1:]) if block.per_group else None

    def table_of(self, name: str) -> list[str]:
        """The probabilities that sum to one with this one, itself included."""
        block, position = self.block_of(name), self.elements[name][1]
        table = block.table_numbers
        return [other for other, (of, at) in self.elements.items() if of == block.name and table[at] == table[position]]

    def positions_of(self, block: str) -> list[int]:
        """Where in `names` the elements of a block are."""
        return [j for j, (name, _) in enumerate(self.elements.values()) if name == block]

    def zeros_in(self, block: str, values: Values) -> list[str]:
        """The names of a block's elements whose value is exactly 0."""
        flat = self.flatten(values)
        return [self.names[j] for j in self.positions_of(block) if flat[j] == 0]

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

    def unflatten(self, flat: np.ndarray) -> Values:
        """An array for each block, from one vector that follows `names`. An element that is not reported is NaN."""
        values = {name: np.full(block.shape, np.nan) for name, block in self.blocks.items()}
        for value, (name, position) in zip(flat, self.elements.values(), strict=True):
            values[name].flat[position] = value
        return values

    def shaped(self, values: Mapping[str, Any], leading: int = 0) -> Values:
        """The same numbers in the shapes of the blocks."""
        return {
            name: np.reshape(value, (*np.shape(value)[:leading], *self.blocks[name].shape))
            for name, value in values.items()
            if name in self.blocks
        }


def one_draw(draws: Values, index: int) -> Values:
    return {name: values[index] for name, values in draws.items()}


def draw_count(draws: Values) -> int:
    """How many draws there are in arrays (draw, …)."""
    return len(next(iter(draws.values())))


def pooled(chains: Values | None) -> Values | None:
    """Arrays (draw, …), from arrays (chain, draw, …)."""
    return chains and {name: values.reshape(-1, *values.shape[2:]) for name, values in chains.items()}


def mean_of(draws: Values) -> Values:
    """Each parameter's mean, from arrays (draw, …)."""
    return {name: values.mean(axis=0) for name, values in draws.items()}


def thinned(draws: Values, most: int) -> Values:
    """At most `most` evenly spaced draws, from arrays (draw, …)."""
    step = math.ceil(draw_count(draws) / most)
    return {name: values[::step] for name, values in draws.items()}


def credible_interval(draws: np.ndarray, level: float) -> np.ndarray:
    """The ends of the equal-tailed interval as an array (2, …), from draws (draw, …)."""
    return np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)


def median_and_interval(draws: np.ndarray, level: float) -> list[float | None]:
    """The median of one quantity's draws, and the ends of its equal-tailed interval. None is for what is not finite."""
    with np.errstate(invalid="ignore"):
        return [finite(value) for value in np.quantile(draws, [0.5, (1 - level) / 2, (1 + level) / 2])]
