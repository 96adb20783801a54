"""Has the answer changed by more than Monte Carlo error? Exit status 1 if so."""

from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path

from reports.core.errors import InputError, printable

TABLES: tuple[str, ...] = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq")
TABLES += (".feather", ".arrow", ".dta", ".sav", ".gz", ".zip")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("baseline", type=Path, metavar="BASELINE", help="a run folder, or its result.json by any name")
    parser.add_argument(
        "other", type=Path, nargs="?", metavar="RUN", help="the same (default: run the baseline's request again)"
    )
    parser.add_argument("--data", help="the table to run it on (default: the baseline's own, wherever it is now)")


def run(baseline: Path, other: Path | None, data: str | None) -> int:
    if other and data:
        raise InputError("--data is for running the baseline again; give either RUN or --data.")
    from reports import fitting
    from reports.output.check_report import check
    from reports.output.progress import progress_bar
    from reports.storage import run_folder

    if other and other.is_file() and other.suffix.lower() in TABLES:
        raise InputError(f"{other} is a table, not a saved run; to run the baseline on it, write --data {other}.")
    old = run_folder.read_result(baseline)
    if other:
        new = run_folder.read_result(other)
        source = f"Compared {other} with {baseline}."
    else:
        with progress_bar() as progress:
            model, origin, source = fitting.baseline_model(old, baseline, data)
            new = fitting.fit_both(model, origin, progress).run.result
    outcome = check(old, new)
    with suppress(BrokenPipeError):  # the exit status matters even if nobody reads on
        print(outcome, printable(source), sep="\n")
    return 1 if outcome.changes else 0
