"""The part of a command's output that a lesson quotes, and whether an earlier quotation still holds."""

import re
import textwrap
from collections.abc import Iterator, Sequence

WIDTH = 110  # of a sentence's lines; a table is never wrapped
LABEL = re.compile(r"[\w-]+: ")
NUMBER = re.compile(r"(?<![\w.])[-−+]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?")
NOT_SAMPLED = {"MLE", "estimate", "SE", "smoothed", "Firth", "REML", "MAP", "95% confidence", "p-value"}
PROBABILITY_ERROR = 0.04  # by which a posterior probability may move
MONTE_CARLO_SHARE = 0.1  # any other number may move by this share of the largest number in its cell or sentence


def is_table(lines: Sequence[str]) -> bool:
    return len(lines) > 1 and set(lines[1]) == {"─"}


def paragraphs(output: str) -> list[list[str]]:
    """Return the lines of each table, and of each run of sentences."""
    lines = "\n".join(line.rstrip() for line in output.splitlines())
    return [paragraph.splitlines() for paragraph in re.split(r"\n{2,}", lines.strip("\n")) if paragraph]


def excerpt(output: str, beginnings: Sequence[str]) -> str:
    """Return the tables, rows and sentences that have one of these beginnings, or all of them if none is given."""
    for beginning in beginnings:
        if not any(_begins(line, (beginning,)) for line in output.splitlines()):
            raise ValueError(f"No line of this output begins with {beginning!r}:\n{output}")
    wanted = tuple(beginnings) or ("",)
    kept = [
        _rows(lines, wanted) if is_table(lines) else list(_sentences(lines, wanted)) for lines in paragraphs(output)
    ]
    return "\n\n".join("\n".join(lines) for lines in kept if lines) + "\n"


def _begins(line: str, wanted: tuple[str, ...]) -> bool:
    """Return whether the line has one of these beginnings, taking any run of spaces as one."""
    return " ".join(line.split()).startswith(wanted)


def _rows(table: list[str], wanted: tuple[str, ...]) -> list[str]:
    if _begins(table[0], wanted):
        return table
    rows = [row for row in table[2:] if _begins(row, wanted)]
    return table[:2] + rows if rows else []


def _sentences(lines: list[str], wanted: tuple[str, ...]) -> Iterator[str]:
    """Yield the wanted lines, wrapped. A line with a label, such as `Verdict:`, brings those up to the next label."""
    under_wanted_label = False
    for line in lines:
        is_wanted = _begins(line, wanted)
        if LABEL.match(line):
            under_wanted_label = is_wanted
        if is_wanted or under_wanted_label:
            yield from textwrap.wrap(line, WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def still_holds(quoted: str, printed: str) -> bool:
    """Return whether the words are the same, and the numbers as close as those of two processors would be."""
    old, new = list(_pieces(quoted)), list(_pieces(printed))
    if len(old) != len(new):
        return False
    return all(_agree(one, other, column) for (one, column), (other, _) in zip(old, new, strict=True))


def _pieces(output: str) -> Iterator[tuple[str, str]]:
    """Yield each cell of a table with its column's header, and each run of sentences with an empty one."""
    for lines in paragraphs(output):
        if not is_table(lines):
            yield " ".join(" ".join(lines).split()), ""
            continue
        headers, _, *rows = (re.split(r"\s{2,}", line.strip()) for line in lines)
        for cells in [headers, *rows]:
            for j, cell in enumerate(cells):
                yield cell, headers[j] if len(cells) == len(headers) else ""


def _agree(one: str, other: str, column: str) -> bool:
    if _words(one) != _words(other):
        return False
    pairs = list(zip(NUMBER.findall(one), NUMBER.findall(other), strict=True))
    if column in NOT_SAMPLED:
        allowance = 0.0
    elif column.startswith("P("):
        allowance = PROBABILITY_ERROR
    else:
        allowance = MONTE_CARLO_SHARE * max((abs(_value(old)) for old, _ in pairs), default=0)
    return all(
        abs(_value(old) - _value(new)) <= allowance + 1.01 * max(_last_digit(old), _last_digit(new))
        for old, new in pairs
    )


def _words(text: str) -> str:
    """Return the text without its numbers. A probability of 0.999 may as well print as > 0.999."""
    return NUMBER.sub("#", text).removeprefix("> ").removeprefix("< ")


def _value(number: str) -> float:
    return float(number.replace(",", "").replace("−", "-"))


def _last_digit(number: str) -> float:
    """Return what a change of one in the last digit is worth."""
    digits, _, exponent = number.partition("e")
    return 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
