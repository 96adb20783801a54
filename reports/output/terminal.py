"""Results and progress in the terminal. Users' text is never read as markup or as control codes."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from reports.core.errors import printable
from reports.core.numbers import interval, scale_of, show
from reports.output.headline import headline

MOST_ROWS = 60
COLOURS = {"agree": "green", "differ": "yellow", None: "default"}


def console(file: Any = None) -> Console:
    """When the output is not a terminal, lines are as long as they need to be."""
    made = Console(file=file, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = 1000
    return made


def say(out: Console, text: str, style: str = "") -> None:
    out.print(Text(printable(text), style=style))


def grid(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """Names on the left and numbers on the right. A cell that does not fit wraps, and is never cut."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for j, header in enumerate(headers):
        table.add_column(Text(header), justify="right" if j else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def _estimates(rows: Sequence[Mapping[str, Any]], title: str, headers: Mapping[str, str]) -> Table:
    def cells(row: Mapping[str, Any]) -> list[str]:
        scale = scale_of(row)
        ends = {field: interval(row, kind, scale) for field in headers if (kind := re.sub("_low$", "", field)) != field}
        return [row["name"], *(ends.get(field) or show(row.get(field), scale) for field in headers)]

    table = grid([title, *headers.values()], map(cells, rows[:MOST_ROWS]))
    if len(rows) > MOST_ROWS:
        table.caption = f"… and {len(rows) - MOST_ROWS:,} more, on the page and in result.json"
    return table


def _print_estimates(out: Console, rows: Sequence[Mapping[str, Any]], title: str, level: float) -> None:
    """The two schools side by side or, if the terminal is too narrow for that, one above the other."""
    schools = (
        {"mle": "MLE", "firth": "Firth", "smoothed": "smoothed", "ci_low": f"{level:.4g}% confidence"},
        {"map": "MAP", "mean": "post. mean", "median": "post. median", "cri_low": f"{level:.4g}% credible"},
    )
    known = {"mle"} | {field for row in rows for field, value in row.items() if value is not None}
    first, second = ({field: text for field, text in school.items() if field in known} for school in schools)
    both = _estimates(rows, title, first | second)
    fits = out.measure(both, options=out.options.update_width(10_000)).maximum <= out.width
    for table in [both] if fits or not second else [_estimates(rows, title, first), _estimates(rows, title, second)]:
        out.print(table, "")


def print_result(out: Console, result: Mapping[str, Any]) -> None:
    rows, level = result["rows"], 100 * result["request"]["level"]
    counted = f", {rows['observations']:,} observations" if rows["observations"] != rows["used"] else ""
    say(out, f"{result['model']}: {result['subject']} ({rows['used']:,} rows{counted})\n", "bold")
    _print_estimates(out, result["parameters"], "parameter", level)
    if result["derived"]:
        _print_estimates(out, result["derived"], "derived", level)
    for statement in result["statements"]:
        say(out, statement)
    for finding in result["findings"]:
        say(out, f"{finding['code']}: {finding['message']}")
    if result["verdict"]:
        say(out, f"Verdict: {result['verdict']}", f"bold {COLOURS.get(result['verdict'], 'red')}")
    say(out, " ".join(headline(result)))
    if result.get("misfit"):
        say(out, result["misfit"], "bold yellow")


def as_text(result: Mapping[str, Any]) -> str:
    text = io.StringIO()
    print_result(console(text), result)
    return text.getvalue()


@contextmanager
def progress_bar() -> Iterator[Any]:
    """A function (task, share done) that draws on standard error, if that is a terminal."""
    errors = Console(stderr=True)
    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=errors, transient=True, disable=not errors.file.isatty()) as bar:
        task = bar.add_task("Reading the table", total=1.0)
        yield lambda description, done: bar.update(task, description=description, completed=min(done, 0.999))
