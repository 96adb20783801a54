"""Fit one model both ways: a table and verdict here, and a run folder on disk."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from reports.core import options
from reports.core.catalogue import MODELS
from reports.core.request import Request


def add_arguments(parser: ArgumentParser) -> None:
    lines = [
        f"  {name:18}{entry.summary} ({' '.join(map(options.flag, entry.needs))})" for name, entry in MODELS.items()
    ]
    parser.epilog = "\n".join(["models:", *lines])
    parser.add_argument("model", metavar="MODEL", help="one of the models below")
    parser.add_argument(
        "data", metavar="DATA", help="a table's file, such as CSV or Excel; - for standard input; or demo:NAME"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run folder (default: under ppl-compare-runs)")
    options.add_to_parser(parser, Request)


def run(model: str, data: str, out: Path | None, **given: Any) -> None:
    request = Request.checked(model, **given)
    from reports.output import terminal
    from reports.output.progress import progress_bar

    with progress_bar() as progress:
        from reports import fitting
        from reports.storage import run_folder

        adapter, origin = fitting.read_model(request, data)
        out = out or run_folder.default_folder(adapter.request, origin.rows)
        run_folder.check_destination(out)
        comparison = fitting.fit_both(adapter, origin, progress)
        progress("Drawing the page", 0.0)
        comparison.save(out)
    console = terminal.console()
    terminal.print_result(console, comparison.checked_run.result)
    terminal.say(console, f"\nReport: {out / run_folder.PAGE}")
