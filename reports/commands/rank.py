"""Rank saved runs of the same rows by AIC, BIC and LOO."""

from argparse import ArgumentParser
from pathlib import Path

HEADERS = {"aic": "AIC", "d_aic": "ΔAIC", "bic": "BIC", "d_bic": "ΔBIC", "looic": "LOOIC", "d_looic": "ΔLOOIC"}
HEADERS |= {"d_looic_se": "its SE"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, metavar="RUN", help="two or more run folders")


def run(folders: list[Path]) -> None:
    from reports import ranking
    from reports.core.numbers import show
    from reports.output import terminal
    from reports.output.rank_sentences import conclusion

    table = ranking.rank(folders)
    console = terminal.console()
    rows = (
        [str(name), str(row["parameters"]), *(show(row[field], 1.0) for field in HEADERS)]
        for name, row in table.iterrows()
    )
    console.print(terminal.grid(["run", "parameters", *HEADERS.values()], rows), "")
    for name, row in table.iterrows():
        status = f" ({row['status']})" if row["status"] else ""
        terminal.say(console, f"{name}: {row['model']}, {row['subject']}{status}")
    terminal.say(console, "\n" + "\n".join(conclusion(table)))
