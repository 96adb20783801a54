"""How a text file is split into cells: its separator, and whether its quotes are closed."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from statistics import mode

from reports.core.errors import InputError
from reports.inputs.names import fold, show
from reports.inputs.numbers import is_figure

DELIMITERS = (",", ";", "\t", "|")
ONE_COLUMN = "\x1f"  # a separator that text does not hold
MOST_TITLES = 10  # lines above the header of columns that are separated by spaces
WORD = re.compile(r'"(?:[^"]|"")*+"(?!\S)|\S+')


@contextmanager
def cells_of_any_length() -> Iterator[None]:
    usual = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def find_delimiter(lines: list[str]) -> str:
    """The separator of the opening lines."""
    text = "".join(line for line in lines if not is_figure(line.strip()))  # the comma of a lone 1,5 separates nothing
    candidates = [mark for mark in DELIMITERS if mark in text]
    even = [mark for mark in candidates if _splits_evenly(lines, mark)]
    if len(even) == 1 or not candidates:
        return even[0] if even else ONE_COLUMN
    from clevercsv import Detector

    # What is in quotes says nothing of the separator, and a sample that ends within them would mislead.
    sample = re.sub(r'(?<![^,;\t|\n])"(?:[^"]|"")*+"(?![^,;\t|\n])', '"a"', "".join(lines))
    dialect = Detector().detect(sample[:20_000].replace("\0", ""), delimiters=candidates)
    if dialect is None:
        raise InputError("The separator between the file's columns is unclear; save it as CSV with commas.")
    return dialect.delimiter or ONE_COLUMN


def _splits_evenly(lines: list[str], delimiter: str) -> bool:
    """Whether every row has the same number of cells, and more than one. The last may be cut short."""
    widths = [len(row) for row in split_rows(lines, delimiter) if row]
    return len(widths) > 2 and widths[0] > 1 and len(set(widths[:-1])) == 1


def header_of_spaced_columns(lines: list[str], names: Sequence[str]) -> int | None:
    """The position of the header, if the columns are separated by spaces. One of `names` is never split."""
    written = [i for i, line in enumerate(lines) if line.strip()]
    for titles, position in enumerate(written[: min(MOST_TITLES, len(written) // 2)]):
        if fold(lines[position]) in map(fold, names) or any(_splits_evenly(lines[position:], d) for d in ",;|"):
            return None
        header = WORD.findall(lines[position].removeprefix("# "))
        rows = [WORD.findall(lines[i]) for i in written[titles + 1 :]]
        if _heads_spaced_rows(header, rows, is_first=not titles):
            return None if _is_tab_separated([lines[i] for i in written[titles:]]) else position
    return None


def _heads_spaced_rows(header: list[str], rows: list[list[str]], is_first: bool) -> bool:
    """Whether the words of a line are names, with one for each word of most rows, apart from R's row names."""
    has_row_names = all(len(row) == len(header) + 1 for row in rows) and (
        all(row[0].startswith('"') for row in rows) or (is_first and len(header) > 1 and is_figure(rows[0][-1]))
    )
    fitting = [row for row in rows if has_row_names or len(row) == len(header)]
    if 3 * len(fitting) < 2 * len(rows) or len(fitting[0]) < 2:
        return False
    if any(re.search("[,;|]", word) and not _is_quoted(word) for word in header):
        return False
    if any(re.search("[,;|]", word) and not (_is_quoted(word) or is_figure(word)) for row in fitting for word in row):
        return False
    return is_first or (
        len(rows[0]) == len(fitting[0]) and any(map(is_figure, rows[0])) and not any(map(is_figure, header))
    )


def _is_quoted(word: str) -> bool:
    return re.fullmatch(r'"(?:[^"]|"")*"', word) is not None


def _is_tab_separated(lines: list[str]) -> bool:
    """Whether there are tabs, and they are not mere padding: no row has more of them than the header allows."""
    counts = [line.rstrip().count("\t") for line in lines]
    has_spaced_numbers = any(re.search(r"(^|\t)[\d.-]+ +[\d.-]+(\t|$)", line) for line in lines)
    is_even = len(set(counts[1:])) == 1
    return counts[0] > 0 and max(counts) <= counts[0] + 1 and (is_even or not has_spaced_numbers)


def with_tabs(text: str, header: int) -> str:
    """Columns that are separated by spaces, with tabs between them instead, and empty lines above the header."""
    lines = re.split(r"\r\n|\r|\n", text)[header:]
    lines[0] = lines[0].removeprefix("# ")
    rows = [WORD.findall(line) if '"' in line else line.split() for line in lines]
    width = mode(len(row) for row in rows[1:200] if row)
    for position, row in enumerate(rows):
        if position and row and len(row) != width:
            if any(len(below) == width for below in rows[position:]) or (len(row) < width and any(map(is_figure, row))):
                raise InputError(
                    f"Row {header + position + 1} has {len(row)} values, and the others {width}; between spaces, "
                    "write NA for a missing value, and put quotes around one that holds a space."
                )
            rows[position] = [" ".join(row)]  # a note below the table
    return "\n" * header + "\n".join(map("\t".join, rows))


def refuse_open_quote(data: bytes, encoding: str, delimiter: str, model_row: list[str]) -> None:
    """Refuse a quote that swallows the rows below it. `data` is in an encoding that extends ASCII.

    A cell may run over several lines. Its quote is a mistake if nothing closes it at the end of a cell, or if its lines
    are rows like `model_row`, with numbers in the same columns.
    """
    edge = re.escape(delimiter).encode() + rb"\r\n"
    numeric = [is_figure(cell.strip()) for cell in model_row]
    quoted = re.compile(rb'"(?<![^%s]")((?:[^"]++|"")*+)("[ \t]*(?![^%s])|"|)' % (edge, edge))
    hidden_lines = 0
    for cell in quoted.finditer(data):
        if b"\n" not in cell[1] and b"\r" not in cell[1]:
            continue
        first, *rest = cell[1].decode(encoding, "replace").rstrip().splitlines() or [""]
        is_closed = bool(cell[2]) and data[cell.end() : cell.end() + 1] in (b"", b"\r", b"\n", delimiter.encode())
        rows = [[is_figure(part.strip()) for part in line.split(delimiter)] for line in rest]
        are_rows = any(numeric) and numeric in rows and all(row == numeric[: len(row)] for row in rows)
        if rest and (are_rows or not is_closed):
            line = len(data[: cell.end(0) - len(cell[0]) + 1].splitlines()) - hidden_lines
            raise InputError(
                f"Row {line}: the quote before {show(first)} is not closed, so the rows below it read as one cell; "
                "close or remove it."
            )
        hidden_lines += len(cell[0].splitlines()) - 1
