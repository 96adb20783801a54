"""The rows that a model sees: checked numbers and level codes, with their weights."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reports.core.errors import InputError
from reports.inputs.fingerprint import fingerprint
from reports.inputs.names import fold, listing, resolve, show
from reports.inputs.table import Note

BLOCK = 4096  # rows of a matrix that are filled at a time, to stay in the processor's cache


@dataclass(frozen=True)
class Column:
    name: str
    levels: tuple[str, ...] | None = None  # None for numbers
    variables: tuple[str, ...] = field(default=(), compare=False)  # of a design's column: the table's that make it
    unit: str = field(default="", compare=False)  # that the cells were written with: "%", a currency, or "days"


@dataclass(frozen=True, eq=False)
class Rows:
    columns: tuple[Column, ...]
    values: dict[str, np.ndarray]  # float64 numbers, or int64 positions in the levels; float64 if any is NaN
    weights: np.ndarray | None  # how many observations each row stands for
    lines: np.ndarray  # each row's number as the user sees it
    read: int  # rows in the table, used or not
    dropped: dict[str, int]  # missing cells, for each column that has any
    notes: tuple[Note, ...] = ()  # on how they were read

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def loss(self) -> str:
        """A sentence to end a refusal with, if rows were dropped, since that may be its cause; or else ""."""
        if not self.dropped:
            return ""
        causes = ", ".join(f"{show(name)}: {count:,}" for name, count in self.dropped.items())
        return f" Only {len(self):,} of the {self.read:,} rows are used; the others have missing values ({causes})."

    @property
    def gaps(self) -> dict[str, int]:
        """The number of missing values in each column that has any. Only a model that allows them has such rows."""
        return {name: count for name, x in self.values.items() if (count := int(np.count_nonzero(np.isnan(x))))}

    def column(self, name: str) -> Column:
        names = [column.name for column in self.columns]
        return self.columns[names.index(resolve(name, names))]

    def matrix(self, names: Sequence[str]) -> np.ndarray:
        """The named columns side by side, as floats."""
        columns = [self.values[self.column(name).name] for name in names]
        matrix = np.empty((len(self), len(columns)))
        for start in range(0, len(self), BLOCK):
            for j, column in enumerate(columns):
                matrix[start : start + BLOCK, j] = column[start : start + BLOCK]
        return matrix

    def take(self, indices: np.ndarray | Sequence[int]) -> "Rows":
        """Some of the rows, with the same levels."""
        values = {name: column[indices] for name, column in self.values.items()}
        weights = None if self.weights is None else self.weights[indices]
        return replace(self, values=values, weights=weights, lines=self.lines[indices])

    def holding(self, held: dict[str, float]) -> "Rows":
        """The same rows, where each of these columns has one value throughout."""
        return replace(self, values=self.values | {name: np.full(len(self), value) for name, value in held.items()})

    def without_unseen_levels(self, names: Iterable[str]) -> "Rows":
        """The same rows, where the named columns have lost the declared levels that no row has."""
        columns = {column.name: column for column in self.columns}
        values, notes = dict(self.values), list(self.notes)
        for name in names:
            levels = np.array(columns[name].levels or (), object)
            if len(levels) and not (is_seen := np.bincount(values[name], minlength=len(levels)) > 0).all():
                columns[name] = Column(name, tuple(levels[is_seen]))
                values[name] = (np.cumsum(is_seen) - 1)[values[name]]
                unseen = listing(levels[~is_seen].tolist())
                notes.append(
                    Note("empty-cell", f"No row used has {unseen} in column {show(name)}, so the model omits it.")
                )
        return replace(self, columns=tuple(columns.values()), values=values, notes=tuple(notes))

    def digest(self, names: Sequence[str] | None = None) -> str:
        """A fingerprint of the observations, in all the columns or the named ones."""
        columns = self.columns if names is None else {self.column(name) for name in names}
        in_order = sorted(columns, key=lambda column: (fold(column.name), column.name))
        return fingerprint([(self.values[column.name], column.levels) for column in in_order], self.weights, len(self))

    def to_saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """A description for JSON, and numeric arrays under keys that do not depend on the user's names."""
        columns = [{"name": c.name, "levels": c.levels and list(c.levels), "unit": c.unit} for c in self.columns]
        arrays = {f"column_{j}": self.values[column.name] for j, column in enumerate(self.columns)}
        arrays["lines"] = self.lines
        if self.weights is not None:
            arrays["weights"] = self.weights
        described = {"columns": columns, "read": self.read, "dropped": self.dropped, "counts": "weights" in arrays}
        return described | {"gaps": self.gaps}, arrays

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Rows":
        """The rows that `to_saved` described, after checking every part."""
        try:
            columns = tuple(_saved_column(**column) for column in saved["columns"])
            lines = np.asarray(arrays["lines"]).astype(np.int64, casting="safe")
            gaps = saved.get("gaps", {})  # format 1 has none
            values = {
                c.name: _saved_values(arrays[f"column_{j}"], c, len(lines), gaps.get(c.name, 0))
                for j, c in enumerate(columns)
            }
            weights = _saved_values(arrays["weights"], Column("weights"), len(lines)) if saved["counts"] else None
            dropped = {str(name): int(count) for name, count in saved["dropped"].items()}
            if lines.ndim != 1 or len(values) != len(columns) or (weights is not None and np.any(weights <= 0)):
                raise ValueError
            return cls(columns, values, weights, lines, int(saved["read"]), dropped)
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            raise InputError("The data saved with this run is damaged; run the fit again.") from None


def _saved_column(name: str, levels: list[str] | None, unit: str = "") -> Column:
    if not isinstance(levels, list | None) or not all(isinstance(text, str) for text in [name, unit, *(levels or [])]):
        raise TypeError
    return Column(name, None if levels is None else tuple(levels), unit=unit)


def _saved_values(array: np.ndarray, column: Column, length: int, gaps: int = 0) -> np.ndarray:
    dtype = np.float64 if column.levels is None or gaps else np.int64
    values = np.asarray(array).astype(dtype, casting="safe", copy=False)
    valid = np.isfinite(values) if column.levels is None else np.isin(values, np.arange(len(column.levels)))
    if values.shape != (length,) or np.count_nonzero(~valid) != gaps or not np.isnan(values[~valid]).all():
        raise ValueError
    return values
