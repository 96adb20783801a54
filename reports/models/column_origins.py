"""The origins of models that take no formula: the table's columns as they are, or combined into arms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reports.core.errors import InputError
from reports.inputs import Column, Rows
from reports.inputs.table import Note
from reports.models.origin import Data, Origin


@dataclass(frozen=True, eq=False)
class ColumnOrigin(Origin):
    """The columns are used as they are. A response is the last of them."""

    has_response: bool

    @property
    def _variables(self) -> tuple[Column, ...]:
        return tuple(column for column in self.rows.columns if column.name not in self.roles.values())

    @property
    def predictors(self) -> list[Column]:
        return list(self._variables[:-1] if self.has_response else self._variables)

    def matrix(self, rows: Rows) -> np.ndarray:
        return rows.matrix([column.name for column in self.predictors])

    @property
    def response_columns(self) -> list[Column]:
        return list(self._variables[-1:]) if self.has_response else []

    def response(self, rows: Rows) -> tuple[np.ndarray, tuple[str, ...] | None]:
        (column,) = self.response_columns
        return rows.values[column.name], column.levels

    def arrays(self) -> tuple[tuple[Column, ...], Data]:
        columns, X = self._variables, self.matrix(self.rows)
        return columns, (X, self.rows.values[columns[-1].name]) if self.has_response else (X,)


@dataclass(frozen=True, eq=False)
class ArmOrigin(ColumnOrigin):
    """Each combination of the predictors' levels that has rows is an arm. The matrix has one column, of arms."""

    @cached_property
    def _keys(self) -> np.ndarray:
        return np.sort(pd.unique(self._keys_of(self.rows)))

    @property
    def _shape(self) -> list[int]:
        return [len(column.levels or ()) for column in self.predictors]

    def _keys_of(self, rows: Rows) -> np.ndarray:
        """Each row's position in the table of all combinations, or −1 if it lacks a level."""
        if math.prod(self._shape) > 2**62:
            raise InputError("The columns have too many combinations of levels; name fewer with --columns.")
        codes = [rows.values[column.name] for column in self.predictors]
        keys = np.ravel_multi_index([np.nan_to_num(code).astype(int) for code in codes], self._shape)
        return np.where(np.any([np.isnan(code) for code in codes], axis=0), -1, keys)

    @cached_property
    def arms(self) -> np.ndarray:
        """Each arm's level of each predictor, as an array of codes (arm, predictor)."""
        return np.column_stack(np.unravel_index(self._keys, self._shape))

    def matrix(self, rows: Rows) -> np.ndarray:
        arms = pd.Index(self._keys).get_indexer(self._keys_of(rows))
        return np.where(arms < 0, np.nan, arms)[:, None]

    def arrays(self) -> tuple[tuple[Column, ...], Data]:
        names, target = tuple(column.name for column in self.predictors), self._variables[-1]
        arm = Column(" × ".join(names), tuple(map(self._label, self.arms.tolist())), variables=names)
        return (arm, target), (self.matrix(self.rows), self.rows.values[target.name])

    def _label(self, codes: Sequence[int]) -> str:
        return ", ".join((column.levels or ())[code] for column, code in zip(self.predictors, codes, strict=True))

    def with_note_on_empty_arms(self) -> "ArmOrigin":
        """The same origin. If some combinations of levels have no rows, a note names the first few."""
        empty = math.prod(self._shape) - len(self._keys)
        if not empty:
            return self
        first = np.setdiff1d(np.arange(len(self._keys) + min(empty, 3)), self._keys)[:3]
        labels = [repr(self._label(codes)) for codes in np.column_stack(np.unravel_index(first, self._shape))]
        more = f" or {empty - len(first):,} more" if empty > len(first) else ""
        note = Note("empty-cell", f"No row used is in the arm {' or '.join(labels)}{more}, so the model omits it.")
        return replace(self, rows=replace(self.rows, notes=(*self.rows.notes, note)))
