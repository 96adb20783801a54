"""A table as it was read: named columns of cells that nobody has interpreted yet."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa

from reports.core.errors import InputError
from reports.inputs.names import fold, resolve, show

# The decimal mark that a file shows elsewhere, which settles "1,234" and "1.234". ";" is a semicolon file that shows
# neither, where a comma is decimal by custom.
type DecimalMark = Literal[".", ",", ";"]


@dataclass(frozen=True)
class Cells:
    """One column, with what is needed to point at any of its cells."""

    name: str
    data: pa.ChunkedArray  # text, numbers or booleans
    lines: np.ndarray
    decimal: DecimalMark = "."
    declared_category: bool = False

    def fault(self, position: int, cause: str) -> InputError:
        value = str(self.data[int(position)].as_py()).strip()
        return InputError(f"Row {self.lines[position]}, column {show(self.name)}: {show(value)} {cause}.")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns are converted when they are asked for, so an unused one can hold anything."""

    headings: tuple[str, ...]  # one for each column, "" where it has no name
    fetch: Callable[[int], pa.ChunkedArray] = field(repr=False)
    lines: np.ndarray = field(repr=False)  # each row's number as the user sees it
    decimal: DecimalMark = "."
    hint: str = ""  # where else to look for a column that is not here
    sha256: str | None = None

    def __len__(self) -> int:
        return len(self.lines)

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

    def cells(self, name: str) -> Cells:
        """The cells of the named column."""
        name = self.resolve(name)
        data = self.fetch(self.headings.index(name))
        declared = pa.types.is_dictionary(data.type)
        try:
            return Cells(name, _plain(data), self.lines, self.decimal, declared)
        except pa.ArrowException:
            raise InputError(f"Column {show(name)} holds {data.type} values; use numbers or text.") from None


def _plain(data: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column with numbers and booleans as they are, and all else as text."""
    kind = data.type
    if pa.types.is_dictionary(kind):
        chunks = [_plain(pa.chunked_array([chunk.dictionary])).take(chunk.indices) for chunk in data.chunks]
        return pa.chunked_array([piece for chunk in chunks for piece in chunk.chunks])
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return data
    if pa.types.is_duration(kind):  # as text it would be a bare count of some unit
        return pa.chunked_array([[None if span is None else str(span) for span in data.to_pylist()]], pa.string())
    return data.cast(pa.string())
