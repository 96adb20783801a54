"""CSV and its relatives. Every cell is read as text; what it means is decided when its column is used."""

import codecs
import csv
import io
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from statistics import mode

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from reports.core.errors import InputError
from reports.inputs.body import NO_ROWS
from reports.inputs.decimal_marks import mark_shown
from reports.inputs.files import dialect
from reports.inputs.files.layout import OPENING_ROWS, find_header
from reports.inputs.names import show
from reports.inputs.table import Cells, Note, Reading, Table

# A table has too few words to tell code pages apart: given them all, chardet misreads half of the Western files.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
BLOCK = 1 << 18  # bytes
ARROW_BLOCK = 1 << 20
LONG_FILE = 4 * ARROW_BLOCK  # from here on, it pays to split the rows on every core
UNREADABLE = (
    "The file is not a table in a known format, or its text is in another code page; name that with --encoding, "
    "or save the file as CSV in UTF-8."
)
CANNOT_SPLIT = "The file cannot be split into rows; close any open quote, and save it in UTF-8."


def read_delimited(data: bytes, reading: Reading) -> Table:
    encoding = (
        reading.encoding or chardet.detect(_sample(data), include_encodings=ENCODINGS, max_bytes=2 * BLOCK)["encoding"]
    )
    try:
        "".encode(encoding or "ascii")
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {show(encoding)}; use a name such as utf-8 or cp1250.") from None
    if encoding is None:
        raise InputError(UNREADABLE)
    try:
        with dialect.cells_of_any_length():
            return _table(data, codecs.lookup(encoding).name, reading)
    except UnicodeError:
        raise InputError(UNREADABLE) from None
    except csv.Error:
        raise InputError(CANNOT_SPLIT) from None


def _sample(data: bytes) -> bytes:
    """The part of a file that can show its encoding: from the first block that is not ASCII, or else the start."""
    start = next((start for start in range(0, len(data), BLOCK) if not data[start : start + BLOCK].isascii()), 0)
    return data[start : start + 3 * BLOCK]


def _table(data: bytes, encoding: str, reading: Reading) -> Table:
    assumed = "Windows-1252" if encoding == "cp1252" and not reading.encoding else None
    notes = []
    if assumed:
        notes.append(Note("reading", f"The file is not UTF-8, and is read as {assumed}; --encoding names another."))
    if encoding.startswith(("utf-16", "utf-32")):
        data, encoding = data.decode(encoding).encode(), "utf-8"
    if encoding in ("ascii", "utf-8", "utf-8-sig"):
        encoding = "utf-8-sig"
    lines = list(islice(io.TextIOWrapper(io.BytesIO(data), encoding), OPENING_ROWS))
    if sum(not line.isspace() for line in lines) < 2:
        raise InputError(NO_ROWS)
    if (spaced := dialect.header_of_spaced_columns(lines, reading.columns)) is not None:
        data, encoding = dialect.with_tabs(data.decode(encoding), spaced).encode(), "utf-8-sig"
    delimiter = dialect.find_delimiter(lines) if spaced is None else "\t"
    opening, ends = _opening_rows(data, encoding, delimiter)
    header = find_header(opening) if spaced is None or len(opening[spaced]) > 1 else spaced
    body = [row for row in opening[header + 1 :] if row]
    headings = [name.strip() for name in opening[header]]
    if _has_row_names(headings, body, delimiter, lines[min(ends[header], len(lines) - 1)]):
        headings.insert(0, "")
        notes.append(Note("reading", "The header is one name short, so the first column is read as row names."))
    width = max(len(headings), mode(len(row) for row in [headings, *body]))
    text = _Text(data, encoding, delimiter, tuple(headings), width, header + 1, ends[header], body[0])
    return Table(
        tuple(headings),
        text.fetch,
        len(data) * len(body) // sum(len(cell) + 1 for row in body for cell in row) + 1,
        is_grid=True,
        blank_lines=text.blank_lines,
        decimal_marks=tuple(map(mark_shown, zip_longest(*body, fillvalue=""))),
        delimiter=delimiter,
        assumed_encoding=assumed,
        hint=f" (the file is read as {assumed}; --encoding names another code page)" if assumed else "",
        notes=tuple(notes),
    )


def _opening_rows(data: bytes, encoding: str, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the number of the line on which each ends."""
    reader = csv.reader(io.TextIOWrapper(io.BytesIO(data), encoding), delimiter=delimiter, skipinitialspace=True)
    rows, ends = [], []
    for row in islice(reader, OPENING_ROWS):
        rows.append(row)
        ends.append(reader.line_num)
    return rows, ends


def _has_row_names(headings: list[str], body: list[list[str]], delimiter: str, first_line: str) -> bool:
    """Whether each row begins with a name of its own that has no heading, as R's write.table leaves it."""
    if any(len(row) != len(headings) + 1 for row in body) or not any(row[-1].strip() for row in body):
        return False
    may_be_decimal_comma = delimiter == "," and not first_line.startswith('"')
    if may_be_decimal_comma and any(all(row[j].strip().isdigit() for row in body) for j in range(1, len(body[0]))):
        return False
    names = {row[0].strip() for row in body}
    return len(names) == len(body) and not any(re.fullmatch(r"-?\d*[.,]\d+|", name) for name in names)


@dataclass(frozen=True)
class _Text:
    """The text below a header."""

    data: bytes
    encoding: str
    delimiter: str
    headings: tuple[str, ...]
    width: int  # of most rows, which may end in empty cells with no heading
    header_row: int
    header_lines: int  # the lines up to the end of the header
    first_row: list[str]

    def count_lines(self) -> int:
        data = self.data
        ends = data.count(b"\n") + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)
        return ends + (not data.endswith((b"\n", b"\r"))) - self.header_lines

    def blank_lines(self) -> list[int]:
        with dialect.cells_of_any_length():
            lines = io.TextIOWrapper(io.BytesIO(self.data), self.encoding, errors="replace")
            rows = enumerate(dialect.split_rows(lines, self.delimiter), 1)
            return [number for number, row in rows if len(row) < 2 and not "".join(row).strip()]

    def fetch(self, positions: list[int]) -> list[Cells]:
        unnamed = list(range(len(self.headings), self.width))
        try:
            columns, ragged = self._split([*positions, *unnamed])
        except UnicodeError:
            raise InputError(UNREADABLE) from None
        except pa.ArrowInvalid as error:
            raise InputError(UNREADABLE if "UTF8" in str(error) else CANNOT_SPLIT) from None
        if b'"' in self.data and len(columns[0]) + len(ragged) < self.count_lines():
            dialect.refuse_open_quote(self.data, self.encoding, self.delimiter, self.first_row)
        if ragged:
            columns = self._put_back(columns, [*positions, *unnamed], ragged)
        for column in columns[len(positions) :]:
            if (position := pc.index(pc.match_substring_regex(column, r"\S"), True).as_py()) >= 0:
                raise self._extra_value(position, column[position].as_py())
        lines = np.arange(len(columns[0])) + self.header_row + 1
        return [Cells(self.headings[j], column, lines) for j, column in zip(positions, columns, strict=False)]

    def _split(self, positions: list[int]) -> tuple[list[pa.ChunkedArray], dict[int, str]]:
        """The columns at these positions, and the text of each row that has too few or too many cells."""
        if len(self.data) > LONG_FILE:
            with suppress(pa.ArrowInvalid):
                return self._read(positions, ARROW_BLOCK, set_aside=None), {}
        ragged: dict[int, str] = {}

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            ragged[row.number - self.header_lines - 1] = row.text
            return "skip"

        try:
            return self._read(positions, ARROW_BLOCK, set_aside), ragged
        except pa.ArrowInvalid:  # a row must fit in one block
            ragged.clear()
            return self._read(positions, min(len(self.data) * 3, 2**31 - 2), set_aside), ragged

    def _read(
        self, positions: list[int], block_size: int, set_aside: Callable[[arrow_csv.InvalidRow], str] | None
    ) -> list[pa.ChunkedArray]:
        """With no `set_aside`, every core is used, and a ragged row is an error."""
        names = [str(j) for j in positions]
        read = arrow_csv.ReadOptions(
            use_threads=set_aside is None,  # with threads, Arrow does not number the rows that it sets aside
            block_size=block_size,
            skip_rows=self.header_lines,
            column_names=[str(j) for j in range(self.width)],
            encoding="utf8" if self.encoding == "utf-8-sig" else self.encoding,
        )
        parse = arrow_csv.ParseOptions(
            delimiter=self.delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        )
        convert = arrow_csv.ConvertOptions(
            include_columns=names,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        )
        return arrow_csv.read_csv(pa.BufferReader(self.data), read, parse, convert).columns

    def _put_back(
        self, columns: list[pa.ChunkedArray], positions: list[int], ragged: dict[int, str]
    ) -> list[pa.ChunkedArray]:
        """The columns with the ragged rows in their places."""
        kept = []
        with dialect.cells_of_any_length():
            for position, text in ragged.items():
                row = next(dialect.split_rows([text], self.delimiter))
                if extra := "".join(row[self.width :]).strip():
                    raise self._extra_value(position, extra)
                kept.append([row[j] or None if j < len(row) else None for j in positions])
        is_ragged = np.zeros(len(columns[0]) + len(kept), bool)
        is_ragged[list(ragged)] = True
        order = np.argsort(np.argsort(is_ragged, kind="stable"))
        return [
            pa.chunked_array([*column.chunks, pa.array(cells, pa.string())]).take(order)
            for column, cells in zip(columns, zip(*kept, strict=True), strict=True)
        ]

    def _extra_value(self, position: int, value: str) -> InputError:
        return InputError(
            f"Row {self.header_row + 1 + position} has more values than the header has names ({show(value)} is left "
            f"over); name every column, and put quotes around any value that holds {show(self.delimiter)}."
        )
