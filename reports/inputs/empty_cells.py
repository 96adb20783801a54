"""Combinations of levels that have no rows, and the coefficients that cannot be estimated without them.

An interaction with an empty cell has more columns than cells. As R's lm does, the design leaves out each column that
those before it determine. The fitted values of the other cells are not changed by that.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import numpy as np
import pandas as pd
from msgspec import Struct

from reports.inputs.coding import Product, name_of
from reports.inputs.names import listing, show
from reports.inputs.rows import Column, Rows
from reports.inputs.table import Note
from reports.inputs.terms import MAX_COEFFICIENTS, Term

MOST_NAMED = 6


class Interaction(Struct):
    """Categories that a term crosses, and the combinations of their levels' codes that have rows."""

    columns: list[str]
    occupied: list[list[int]]

    @property
    def is_nested(self) -> bool:
        """Whether each level of one category occurs in one cell only."""
        return any(len(set(codes)) == len(self.occupied) for codes in zip(*self.occupied, strict=True))


class EmptyCells(Struct):
    interactions: list[Interaction] = []  # those that have an empty cell
    omitted: list[str] = []  # the names of the coefficients

    @classmethod
    def find(
        cls, terms: Sequence[Term], categories: Mapping[int, Column], products: Sequence[Product], rows: Rows
    ) -> "EmptyCells":
        """`categories` has the column of each factor that is a category."""
        interactions = []
        involved: set[int] = set()
        for factors in dict.fromkeys(tuple(k for k in term if k in categories) for term in terms):
            if len(factors) > 1:
                columns = [categories[k] for k in factors]
                occupied = _occupied(columns, rows)
                if len(occupied) < math.prod(len(column.levels or ()) for column in columns):
                    interactions.append(Interaction([column.name for column in columns], occupied.tolist()))
                    involved.update(factors)
        if not interactions:
            return cls()
        cells = dict(zip(involved, _occupied([categories[k] for k in involved], rows).T, strict=True))
        return cls(interactions, [name_of(product) for product in _redundant(products, cells)])

    def rows_within(self, rows: Rows) -> Iterator[tuple[np.ndarray, str]]:
        """For each interaction, a mask of the rows that are in its empty cells, and a phrase that says so."""
        for interaction in self.interactions:
            codes = [np.nan_to_num(rows.values[name], nan=-1).astype(np.int64) for name in interaction.columns]
            is_occupied = pd.MultiIndex.from_arrays(codes).isin(list(map(tuple, interaction.occupied)))
            yield ~is_occupied, f"the fit had no row with this combination of {listing(interaction.columns)}"

    def notes(self, columns: Mapping[str, Column]) -> list[Note]:
        if not self.omitted:
            return []
        sentences = [_empty_cells_sentence(interaction, columns) for interaction in self.interactions]
        consequence = f"The model leaves out what cannot be estimated: {listing(self.omitted, MOST_NAMED)}."
        return [Note("empty-cell", " ".join([*sentences, consequence]))]


def _occupied(columns: Sequence[Column], rows: Rows) -> np.ndarray:
    """The combinations of levels that have rows, sorted, as (cell, category)."""
    codes = pd.DataFrame({j: rows.values[column.name] for j, column in enumerate(columns)})
    return np.unique(codes.drop_duplicates().to_numpy(np.int64), axis=0)


def _redundant(products: Sequence[Product], cells: Mapping[int, np.ndarray]) -> list[Product]:
    """The products that earlier ones determine on the occupied cells, whose levels' codes are given by factor.

    Only products that multiply the same numbers are compared, by Gram-Schmidt on their indicators.
    """
    bases: dict[frozenset, np.ndarray] = {}  # orthonormal rows that span the products kept so far
    size = len(next(iter(cells.values())))
    found: list[Product] = []
    for count, product in enumerate(products):
        if count - len(found) > MAX_COEFFICIENTS:  # the design will be refused
            break
        levels = [part for part in product if part.is_level]
        if any(part.factor not in cells for part in levels):
            continue
        numbers = frozenset(product) - set(levels)
        basis = bases.setdefault(numbers, np.empty((0, size)))
        column = reduce(np.multiply, (part.of(cells[part.factor]) for part in levels), np.ones(size))
        residual = column - (basis @ column) @ basis if column.any() else column
        if (length := np.linalg.norm(residual)) < 1e-7:
            found.append(product)
        else:
            bases[numbers] = np.vstack([basis, residual / length])
    return found


def _empty_cells_sentence(interaction: Interaction, columns: Mapping[str, Column]) -> str:
    levels = [columns[name].levels or () for name in interaction.columns]
    occupied = set(map(tuple, interaction.occupied))
    empty = (cell for cell in itertools.product(*(range(len(each)) for each in levels)) if cell not in occupied)
    named = [
        " and ".join(
            f"{name} {show(each[code])}" for name, each, code in zip(interaction.columns, levels, cell, strict=True)
        )
        for cell in itertools.islice(empty, 1 if interaction.is_nested else MOST_NAMED)
    ]
    if interaction.is_nested:
        return f"The levels of {listing(interaction.columns)} are nested: for example, no row has {named[0]}."
    rest = math.prod(map(len, levels)) - len(occupied) - len(named)
    return f"No row has {', or '.join(named)}" + (f", or {rest:,} more combinations." if rest else ".")
