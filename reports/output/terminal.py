"""Results in the terminal. Users' text is never read as markup or as control codes."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from reports.core.answer_records import Answer
from reports.core.errors import printable
from reports.core.numbers import MISSING, count
from reports.core.results import DerivedRow, Finding, Result
from reports.output import answer_tables, arm_sentences, arm_tables, fields
from reports.output.fields import Field
from reports.output.headline import IN_HEADLINE, Counsel, counsel, headline

MOST_ROWS = 60
MOST_DERIVED = 20  # unless there are more parameters; a row for each of many groups would bury the coefficients
ADVICE_COLOURS = {"either": "green", "neither": "red"}


def console(file: Any = None) -> Console:
    """A console that reads no markup. When it is not a terminal, lines are as long as they need to be."""
    # In a notebook, Rich would otherwise display each line by itself, and write nothing to the file.
    made = Console(file=file, markup=False, emoji=False, highlight=False, force_jupyter=False)
    if not made.is_terminal:
        made.width = 1000
    return made


def say(out: Console, text: str, style: str = "") -> None:
    out.print(Text(printable(text), style=style))


def grid(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """A table with names on the left and numbers on the right. A cell that does not fit wraps, and is never cut."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for j, header in enumerate(headers):
        table.add_column(Text(header), justify="right" if j else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def _estimates[R](rows: Sequence[R], columns: Sequence[Field[R]], most: int = MOST_ROWS) -> Table:
    """A long table loses rows before its last one, which in a regression is `sigma`."""
    cells = [[field.cell(row) for field in columns] for row in [*rows[:-1][: most - 1], *rows[-1:]]]
    if len(rows) > most:
        cells.insert(-1, ["…" for _ in columns])
    table = grid([field.header for field in columns], cells)
    if len(rows) > most:
        table.caption = f"… and {len(rows) - most:,} more, on the page and in result.json"
    return table


def _print_estimates[R](
    out: Console,
    rows: Sequence[R],
    name: Field[R],
    frequentist: list[Field[R]],
    bayesian: list[Field[R]],
    most: int = MOST_ROWS,
) -> None:
    """Print the two schools side by side or, if the terminal is too narrow for that, one above the other.

    A column with nothing in it is dropped, except the MLE's.
    """

    def filled(columns: list[Field[R]]) -> list[Field[R]]:
        return [field for field in columns if field is fields.MLE or any(field.cell(row) != MISSING for row in rows)]

    first = filled(frequentist)
    second = filled(bayesian)
    both = _estimates(rows, [name, *first, *second], most)
    if not second or out.measure(both, options=out.options.update_width(10_000)).maximum <= out.width:
        out.print(both, "")
    else:
        out.print(_estimates(rows, [name, *first], most), "")
        out.print(_estimates(rows, [name, *second], most), "")


def print_result(out: Console, result: Result) -> None:
    rows = result.rows
    counted = f", {rows.observations:,} observations" if rows.observations != rows.used else ""
    say(out, f"{result.model}: {result.subject} ({count(rows.used, 'row')}{counted})\n", "bold")
    _print_arms(out, result)
    confidence, credible = fields.intervals(result.request.level)
    above_zero = fields.above_zero(result).headed("P(> 0)")
    _print_estimates(
        out,
        result.parameters,
        fields.name("parameter"),
        [fields.MLE, *fields.ALTERNATIVES, confidence, fields.P_VALUE],
        [fields.MAP, fields.MEAN.headed("post. mean"), credible, above_zero],
    )
    if result.derived:
        frequentist: list[Field[DerivedRow]] = [fields.MLE, fields.FIRTH_RATIO, confidence]
        bayesian: list[Field[DerivedRow]] = [fields.MEDIAN.headed("post. median"), credible, above_zero]
        most = min(max(MOST_DERIVED, len(result.parameters)), MOST_ROWS)
        _print_estimates(out, result.derived, fields.name("derived"), frequentist, bayesian, most)
    if robust := fields.robust_rows(result):
        sandwich, bootstrap = fields.robust_intervals(result.request.level)
        _print_estimates(
            out, robust, fields.name("robust"), [fields.MLE, fields.SE, fields.ROBUST_SE, sandwich], [bootstrap]
        )
    if terms := answer_tables.unasked_terms(result):
        out.print(_estimates(terms, answer_tables.TERM_FIELDS), "")
        if result.robust or any(row.method == "Wald" for row in terms):
            say(out, answer_tables.about_terms(result))
    if summary := answer_tables.summary_sentences(result):
        say(out, " ".join(summary) + "\n")
    _print_answers(out, result.answers, result)
    if result.candidates:
        out.print(_estimates(result.candidates, fields.candidates(result)), "")
    for statement in result.statements:
        say(out, statement)
    print_findings(out, result.findings)
    if result.verdict:
        say(out, f"Verdict: {result.verdict}", "bold")
    say(out, " ".join(headline(result)))
    advice = counsel(result)
    _print_instruction(out, advice)
    say(out, advice.reason)


def _print_instruction(out: Console, advice: Counsel) -> None:
    say(out, f"Advice: {advice.instruction}", f"bold {ADVICE_COLOURS.get(advice.quote, 'yellow')}")


def _print_arms(out: Console, result: Result) -> None:
    for block in arm_tables.blocks(result):
        _print_estimates(out, block.rows, block.name, block.frequentist, block.bayesian)
        if block.notes:
            say(out, " ".join(block.notes) + "\n")
    if conclusion := arm_sentences.conclusion(result):
        say(out, " ".join(conclusion) + "\n")


def print_findings(out: Console, findings: Sequence[Finding]) -> None:
    for finding in findings:
        if finding.code not in IN_HEADLINE:
            say(out, f"{finding.code}: {finding.message}")


def _print_answers(out: Console, answers: Sequence[Answer], result: Result) -> None:
    for block in answer_tables.blocks(answers, result):
        _print_estimates(out, block.rows, block.name, block.frequentist, block.bayesian)
        if remarks := "\n".join([block.meaning, *block.notes]).strip():
            say(out, remarks + "\n")


def print_asked(out: Console, answers: Sequence[Answer], conflict: Finding | None, result: Result) -> None:
    """Print the answers to questions about a saved run, and what the run's advice says of trusting them."""
    say(out, f"{result.model}: {result.subject}\n", "bold")
    _print_answers(out, answers, result)
    if conflict:
        say(out, f"{conflict.code}: {conflict.message}")
    advice = counsel(result)
    _print_instruction(out, advice)
    if advice.quote == "neither":
        say(out, advice.reason)


def as_text(result: Result) -> str:
    """What `print_result` would print."""
    text = io.StringIO()
    print_result(console(text), result)
    return text.getvalue()
