"""Text from the user's table, made fit for a figure."""

from rich.cells import cell_len, set_cell_size

from reports.core.errors import printable


def label(text: str, most: int = 40) -> str:
    """The text on one line, at most so many letters wide. The middle is cut, since names differ more at their ends."""
    text = printable(text).replace("\n", " ")
    if cell_len(text) <= most:
        return text
    start = set_cell_size(text, most // 2)
    end = set_cell_size(text[::-1], (most - 1) // 2)[::-1]
    return f"{start.rstrip()}…{end.lstrip()}"
