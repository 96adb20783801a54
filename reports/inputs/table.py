"""A table as it was read: named columns of cells that nobody has interpreted yet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from reports.core.errors import InputError
from reports.core.request import Request
from reports.inputs.names import fold, resolve, show

# Unused columns help to tell observations from other rows. They are read, from the left, up to this many cells.
CONTEXT_CELLS = 2_000_000
CONTEXT_COLUMNS = 200


@dataclass(frozen=True)
class Reading:
    """The user's options for reading a table. Each is the option of `fit` with the same name."""

    sheet: str | int | None = None
    encoding: str | None = None
    decimal: str | None = None  # "." or ","
    missing: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()  # each as "C=a,b,c"
    keep_na: bool = False
    keep_rows: bool = False
    columns: tuple[str, ...] = ()  # a header line that is one of these names is not split at its spaces

    @classmethod
    def of(cls, request: Request) -> "Reading":
        return cls(
            sheet=request.sheet,
            encoding=request.encoding,
            decimal={"point": ".", "comma": ","}.get(request.decimal or ""),
            missing=request.missing,
            levels=request.levels,
            keep_na=request.keep_na,
            keep_rows=request.keep_rows,
            columns=request.columns,
        )


class Note(NamedTuple):
    """Something that the user should know about how the table was read."""

    code: Literal["reading", "skipped-rows", "empty-cell", "all-columns"]
    message: str


class Convention(NamedTuple):
    """What is known of a column's decimal mark before its own cells are read."""

    given: str | None = None  # by the user
    shown: str | None = None  # by most of the other columns
    delimiter: str = ","  # a file with semicolons has decimal commas by custom


@dataclass(frozen=True, eq=False)
class Cells:
    """One column, with what its source declares about it, and what is needed to point at any of its cells."""

    name: str
    data: pa.ChunkedArray  # text, numbers, booleans or dates
    lines: np.ndarray  # each row's number as the user sees it
    declared: Literal["text", "category", "unusable"] | None = None
    levels: tuple[str, ...] | None = None  # declared, in their order
    value_labels: Mapping[float, str] = field(default_factory=dict)  # of Stata and SPSS
    convention: Convention = field(default_factory=Convention)

    @property
    def is_text(self) -> bool:
        return self.data.type == pa.string()

    def text(self, position: int) -> str:
        value = self.data[int(position)].as_py()
        return "" if value is None else str(value).strip()

    def take(self, positions: np.ndarray) -> "Cells":
        """The cells at these rising positions."""
        if len(positions) and positions[-1] - positions[0] == len(positions) - 1:
            span = slice(int(positions[0]), int(positions[-1]) + 1)
            return replace(self, data=self.data[span], lines=self.lines[span])
        return replace(self, data=self.data.take(positions), lines=self.lines[positions])

    def fault(self, position: int, cause: str) -> InputError:
        return InputError(f"Row {self.lines[position]}, column {show(self.name)}: {show(self.text(position))} {cause}.")


@dataclass(frozen=True, eq=False)
class Table:
    """A header, and a way to read some of the columns below it. Memory follows the columns that are loaded."""

    headings: tuple[str, ...]  # one for each column, "" where it has no name
    fetch: Callable[[list[int]], list[Cells]] = field(repr=False)  # the columns at these positions
    height: int  # the number of rows, or an estimate of it
    is_grid: bool = False  # whether it is a sheet or a text file, where an empty row is only spacing
    blank_lines: Callable[[], list[int]] = list  # the numbers of the rows that have not even a separator
    decimal_marks: tuple[str | None, ...] = ()  # the one that each column shows in its first rows
    delimiter: str = ","
    assumed_encoding: str | None = None  # a code page that nothing in the file confirms
    hint: str = ""  # where else to look for a column that is not here
    notes: tuple[Note, ...] = ()
    reading: Reading = field(default_factory=Reading)
    sha256: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, self.headings))

    def resolve(self, name: str) -> str:
        """The table's spelling of a column's name."""
        name = str(name)
        if (
            "," in name
            and fold(name) not in (known := set(map(fold, self.names)))
            and known & set(map(fold, name.split(",")))
        ):
            raise InputError(
                f"There is no column {show(name)}; separate names with spaces, not commas (in Python, give a list)."
            )
        return resolve(name, self.names, hint=self.hint)

    def load(self, names: Sequence[str]) -> list[Cells]:
        """The named columns, and as many of the others as are cheap to read, in the table's order."""
        used = {self.headings.index(name) for name in names}
        affordable = min(CONTEXT_CELLS // max(self.height, 1), CONTEXT_COLUMNS, len(self.headings))
        positions = sorted(used | set(range(affordable)))
        columns = []
        for position, cells in zip(positions, self.fetch(positions), strict=True):
            if cells.declared != "unusable":
                columns.append(replace(cells, convention=self._convention(position)))
            elif position in used:
                raise InputError(f"Column {show(cells.name)} holds {cells.data.type} values; use numbers or text.")
        return columns

    def _convention(self, position: int) -> Convention:
        others = self.decimal_marks[:position] + self.decimal_marks[position + 1 :]
        points, commas = others.count("."), others.count(",")
        shown = None if points == commas else "." if points > commas else ","
        return Convention(self.reading.decimal, shown, self.delimiter)
