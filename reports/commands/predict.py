"""Predict new rows from a saved run: plug-in and posterior, side by side, as CSV."""

import io
import sys
from argparse import ArgumentParser
from pathlib import Path

from reports.core.errors import InputError, printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="a run folder")
    parser.add_argument("data", metavar="DATA", help="a table with the run's predictors")
    parser.add_argument("--sheet", help="of an Excel workbook")
    parser.add_argument("--encoding", metavar="NAME", help="of a text file, such as cp1250")
    parser.add_argument("--decimal", choices=("point", "comma"), help="the decimal mark, where it is unclear")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")


def run(
    folder: Path, data: str, sheet: str | None, encoding: str | None, decimal: str | None, out: Path | None
) -> None:
    from reports.comparison import load
    from reports.storage.predictions import as_csv, check_destination, write_csv

    if out:
        check_destination(out, data)
    elif sys.stdout is None:
        raise InputError("Standard output is closed; name a file for the predictions with --out.")
    predictions = load(folder).predict(data, sheet, encoding=encoding, decimal=decimal)
    if out:
        write_csv(predictions, out)
    elif sys.stdout.isatty():
        sys.stdout.write(printable(as_csv(predictions)))
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would write a redirected file in its own code page
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
        sys.stdout.write(as_csv(predictions))
    for note in predictions.attrs["notes"]:
        print(printable(note), file=sys.stderr)
    if noted := predictions.index[predictions["note"] != ""].tolist():
        first = predictions["note"][noted[0]]
        print(
            printable(f"Rows with a note: {len(noted):,}. The first is row {noted[0]}: {first}"),
            file=sys.stderr,
        )
