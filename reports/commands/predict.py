"""Predict new rows from a saved run: plug-in and posterior, side by side, as CSV, and score both if it can."""

import io
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING

from reports.core.errors import InputError, printable

if TYPE_CHECKING:
    from pandas import DataFrame


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="a run folder")
    parser.add_argument("data", metavar="DATA", help="a table with the run's predictors; and its response, for scores")
    parser.add_argument("--sheet", help="of an Excel workbook")
    parser.add_argument("--encoding", metavar="NAME", help="of a text file, such as cp1250")
    parser.add_argument("--decimal", choices=("point", "comma"), help="the decimal mark, where it is unclear")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")


def run(
    folder: Path, data: str, sheet: str | None, encoding: str | None, decimal: str | None, out: Path | None
) -> None:
    from reports.analysis import prediction, scoring
    from reports.comparison import load
    from reports.output import score_report, terminal
    from reports.storage.predictions import check_destination, write_csv

    if out:
        check_destination(out, data)
    elif sys.stdout is None:
        raise InputError("Standard output is closed; name a file for the predictions with --out.")
    fitted = load(folder).run
    prediction.require_predictions(fitted)
    table = prediction.read_new(fitted, data, sheet, encoding, decimal)
    predicted = prediction.predict(fitted, table)
    if out:
        write_csv(predicted.frame, out)
    else:
        _print_csv(predicted.frame)
    _print_notes(predicted.frame)
    if not scoring.holds_response(fitted, table):
        return
    try:
        scores = scoring.score(fitted, table, predicted)
    except InputError as error:  # the predictions stand, whatever the response's column holds
        print(printable(f"There are no scores. {error}"), file=sys.stderr)
    else:
        score_report.print_scores(
            terminal.console(sys.stdout if out else sys.stderr), scores, fitted.model.request.level
        )


def _print_csv(predictions: "DataFrame") -> None:
    from reports.storage.predictions import csv_parts

    is_terminal = sys.stdout.isatty()
    if not is_terminal and isinstance(sys.stdout, io.TextIOWrapper):  # Windows would write a file in its own code page
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    for part in csv_parts(predictions):
        text = part.decode()
        sys.stdout.write(printable(text) if is_terminal else text)
    sys.stdout.flush()


def _print_notes(predictions: "DataFrame") -> None:
    for note in predictions.attrs["notes"]:
        print(printable(note), file=sys.stderr)
    noted = predictions["note"][predictions["note"] != ""]
    if len(noted):
        summary = f"Rows with a note: {len(noted):,}. The first is row {noted.index[0]}: {noted.iloc[0]}"
        print(printable(summary), file=sys.stderr)
