"""The design matrix of a formula, for the fitted rows and for new ones."""

import itertools
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import msgspec
import numpy as np

from reports.core.errors import InputError
from reports.inputs.coding import Part, Product, name_of
from reports.inputs.empty_cells import EmptyCells
from reports.inputs.expressions import Factor, State, evaluate, find_level, outside_spline, require_finite
from reports.inputs.formula import Formula
from reports.inputs.levels import is_number
from reports.inputs.names import show
from reports.inputs.rows import BLOCK, Column, Rows
from reports.inputs.table import Note
from reports.inputs.terms import MAX_COEFFICIENTS, TOO_MANY, TermColumns, count_coefficients, full_rank_coding

MAX_BYTES = 4e9
MAX_CANDIDATES = 100_000  # columns, before those of empty cells are left out


class Design:
    """A formula, the levels of its categories and the state of its transforms."""

    def __init__(self, formula: Formula, columns: Sequence[Column], state: State, empty: EmptyCells | Rows) -> None:
        """`empty` is the saved record of the combinations of levels with no rows, or the rows to find them in."""
        self.formula = formula
        self._state = state
        known = {column.name: column for column in columns}
        self._columns = {name: known[name] for name in formula.wanted}
        in_c = {name for factor in formula.predictors.values() for name in factor.categories} - {*formula.categorical}
        if formula.group in formula.predictor_columns and formula.group not in formula.categorical:
            in_c.add(formula.group)  # as in y ~ year + (1 | year)
        self._also_numbers = {name for name in in_c if all(map(is_number, known[name].levels or ()))}
        products = self._column_parts()
        bare = {k: self._bare_column(factor) for k, factor in formula.predictors.items()}
        categories = {k: column for k, column in bare.items() if column and column.levels}
        self._empty = EmptyCells.find(formula.terms, categories, products, empty) if isinstance(empty, Rows) else empty
        omitted = set(self._empty.omitted)
        self.products = [product for product in products if name_of(product) not in omitted]
        if len(self.products) > MAX_COEFFICIENTS:
            raise InputError(TOO_MANY)
        self.names = tuple(map(name_of, self.products))
        self.response = formula.response.label
        self.response_column = self._bare_column(formula.response)
        self.predictor_columns = formula.predictor_columns
        if len(set(self.names)) < len(self.names):
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise InputError(f"Two coefficients would be called {show(twice)}; rename a column.")

    @classmethod
    def learn(cls, formula: Formula, rows: Rows) -> "Design":
        """The design whose transforms are learnt from these rows. Every term must be finite on them."""
        design = cls(formula, rows.columns, {}, rows)
        design._refuse_huge(rows)
        response = formula.response
        require_finite(design._values(response, rows, learn=True), response.label, response.columns, rows)
        values = {k: design._values(factor, rows, learn=True) for k, factor in formula.predictors.items()}
        for term in filter(None, formula.terms):
            factors = [formula.factors[k] for k in term]
            with np.errstate(all="ignore"):
                largest = reduce(
                    np.multiply, (values[k] if values[k].ndim == 1 else abs(values[k]).max(1) for k in term)
                )
            label = ":".join(factor.label for factor in factors)
            names = [name for factor in factors for name in factor.columns]
            require_finite(largest, label, names, rows)
        return design

    def matrix(self, rows: Rows, columns: Sequence[int] | None = None) -> np.ndarray:
        """The design matrix, or some `columns` of it. A row is all NaN if it has no finite value, or an empty cell."""
        products = self.products if columns is None else [self.products[j] for j in columns]
        self._refuse_huge(rows)
        values = {k: self._values(factor, rows) for k, factor in self.formula.predictors.items()}
        unknown = np.any([np.isnan(rows.values[name]) for name in self.predictor_columns], axis=0)
        for is_in_empty_cell, _ in self._empty.rows_within(rows):
            unknown |= is_in_empty_cell
        matrix = np.empty((len(rows), len(products)))
        with np.errstate(all="ignore"):
            for start in range(0, len(rows), BLOCK):
                span = slice(start, start + BLOCK)
                block = matrix[span]
                for j, parts in enumerate(products):
                    pieces = [part.of(values[part.factor][span]) for part in parts]
                    block[:, j] = reduce(np.multiply, pieces) if pieces else 1.0
                if not (finite := np.isfinite(block)).all():
                    block[~finite.all(axis=1)] = np.nan
        if unknown.any():
            matrix[unknown] = np.nan
        return matrix

    def why_undefined(self, rows: Rows) -> np.ndarray:
        """For each row that has its predictors, why its row of the matrix is NaN, or else ""."""
        causes = np.full(len(rows), "", object)
        causes[np.isnan(self.matrix(rows)).any(axis=1)] = "a term of the formula has no finite value for this row"
        with np.errstate(all="ignore"):
            splines = [
                outside_spline(factor.expression, rows, self._state) for factor in self.formula.predictors.values()
            ]
        for mask, cause in [*filter(None, splines), *self._empty.rows_within(rows)]:
            causes[mask] = cause
        return causes

    @property
    def notes(self) -> list[Note]:
        return self._empty.notes(self._columns)

    def response_values(self, rows: Rows) -> np.ndarray:
        """The response of each row: a number, or a level's code if the response is a category."""
        return self._values(self.formula.response, rows).reshape(len(rows))

    def variables(self, column: int) -> tuple[str, ...]:
        """The columns of the table that one column of the matrix is made from."""
        factors = (self.formula.factors[part.factor] for part in self.products[column])
        return tuple(dict.fromkeys(name for factor in factors for name in factor.columns))

    def columns_using(self, name: str) -> list[int]:
        """The columns of the matrix that one column of the table goes into."""
        return [j for j in range(len(self.names)) if name in self.variables(j)]

    def terms(self) -> list[TermColumns]:
        """The terms that have columns, except the intercept."""
        columns: dict[frozenset[int], list[int]] = {frozenset(term): [] for term in self.formula.terms}
        for j, parts in enumerate(self.products):
            own = frozenset(part.factor for part in parts)  # a:b also supplies the columns of b, if no term b does
            columns[own if own in columns else next(term for term in columns if own < term)].append(j)
        found = []
        for term in self.formula.terms:
            own = frozenset(term)
            if term and columns[own]:
                label = ":".join(self.formula.factors[k].label for k in term)
                containing = [j for other in columns if own < other for j in columns[other]]
                found.append(TermColumns(label, np.array(columns[own]), np.array(containing, dtype=int)))
        return found

    def levels(self, factor: int) -> tuple[str, ...]:
        """The levels of one of the formula's factors; none if it is numeric."""
        column = self._bare_column(self.formula.factors[factor])
        return (column.levels or ()) if column else ()

    def reference_level(self, factor: int) -> str:
        """The level of a category that its other levels are compared with."""
        compared = {part.position for part in self._parts(factor, reduced=True)}
        return next(level for j, level in enumerate(self.levels(factor)) if j not in compared)

    def removal(self, column: int) -> str:
        """Advice on how to remove one column of the matrix, which the formula may not name."""
        parts = self.products[column]
        term = ":".join(self.formula.factors[part.factor].label for part in parts)
        if any(part.is_level for part in parts):
            return f"drop the term {show(term)}, merge levels, or remove the rows of a level that causes it"
        if term and term != self.names[column]:
            return f"drop the term {show(term)}, or give it fewer columns"
        return f"drop the term {show(term)} from the formula" if len(parts) > 1 else "drop it from the formula"

    def to_json(self) -> dict[str, Any]:
        saved = {
            "formula": self.formula.text,
            "mentioned": list(self.formula.mentioned),
            "others": list(self.formula.others),
            "categorical": list(self.formula.categorical),
            "levels": {name: list(column.levels) for name, column in self._columns.items() if column.levels},
            "state": self._state,
            "names": list(self.names),
        }
        return saved | {"empty_cells": msgspec.to_builtins(self._empty)} if self._empty.interactions else saved

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], columns: Sequence[Column]) -> "Design":
        """The saved design. Its formula passes the same checks as a typed one, and all else must agree with it."""
        try:
            formula = Formula.restore(saved["formula"], saved["mentioned"], saved["others"], saved["categorical"])
            state = {label: [float(number) for number in numbers] for label, numbers in saved["state"].items()}
            design = cls(formula, columns, state, msgspec.convert(saved.get("empty_cells", {}), EmptyCells))
            trial = Rows(tuple(columns), {c.name: np.zeros(1) for c in columns}, None, np.ones(1, np.int64), 1, {})
            design.matrix(trial)
            design.response_values(trial)
            if design.to_json() != saved or not all(np.isfinite(numbers).all() for numbers in state.values()):
                raise ValueError
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
            raise InputError("The formula saved with this run is damaged; run the fit again.") from None
        return design

    def _bare_column(self, factor: Factor) -> Column | None:
        """The column whose values a factor takes as they are, or None if the factor computes its values.

        If a formula has both C(k) and k, the column is read as a category, and plain k computes numbers from it.
        """
        if not isinstance(factor.expression, str):
            return None
        if factor.expression in self._also_numbers and not factor.categories:
            return None
        return self._columns[factor.expression]

    def _values(self, factor: Factor, rows: Rows, learn: bool = False) -> np.ndarray:
        if column := self._bare_column(factor):
            return rows.values[column.name]
        with np.errstate(all="ignore"):
            return evaluate(factor.expression, rows, self._state, learn)

    def _column_parts(self) -> list[Product]:
        """The parts of each column, in formulaic's order: the first factor of a term varies fastest."""
        terms, factors = self.formula.terms, self.formula.predictors
        parts = {(k, reduced): self._parts(k, reduced) for k in factors for reduced in (False, True)}
        categories = {k for k in factors if parts[k, False][0].is_level}
        crosses_categories = any(len(categories.intersection(term)) > 1 for term in terms)
        limit = MAX_CANDIDATES if crosses_categories else MAX_COEFFICIENTS
        if count_coefficients(terms, categories, {k: len(parts[k, True]) for k in factors}) > limit:
            raise InputError(TOO_MANY)
        blocks = [[parts[key] for key in block] for block in full_rank_coding(terms, categories)]
        return [product[::-1] for block in blocks for product in itertools.product(*block[::-1])]

    def _parts(self, k: int, reduced: bool) -> list[Part]:
        """The columns of factor k. A `reduced` category has none for its reference level."""
        factor = self.formula.factors[k]
        column = self._bare_column(factor)
        if column is None or column.levels is None:
            return [Part(factor.label + suffix, k, j, False) for j, suffix in enumerate(factor.suffixes)]
        if factor.sums_to_zero and reduced:
            last = len(column.levels) - 1
            return [Part(f"{factor.label}[S.{level}]", k, j, True, last) for j, level in enumerate(column.levels[:-1])]
        reference = 0 if factor.reference is None else find_level(column, factor.reference)
        prefix = "T." if reduced else ""
        return [
            Part(f"{factor.label}[{prefix}{level}]", k, j, True)
            for j, level in enumerate(column.levels)
            if not (reduced and j == reference)
        ]

    def _refuse_huge(self, rows: Rows) -> None:
        if (size := 8 * len(rows) * len(self.names)) > MAX_BYTES:
            raise InputError(
                f"{len(rows):,} rows by {len(self.names):,} coefficients need {size / 1e9:.1f} GB, and the limit is "
                f"{MAX_BYTES / 1e9:.0f} GB; use fewer terms or rows."
            )
