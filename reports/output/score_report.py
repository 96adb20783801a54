"""Held-out scores in the terminal."""

import math

import pandas as pd
from rich.console import Console

from reports.analysis.scores import SIDES, Scores
from reports.core.errors import printable
from reports.core.numbers import count, p_value, percent, show
from reports.output.terminal import grid, say

MOST_CLASSES = 20  # in a confusion table
HEADERS = ["score", "MLE", "posterior", "difference", "its SE", "p-value"]


def print_scores(out: Console, scores: Scores, level: float) -> None:
    counted = f", {scores.observations:,} observations" if scores.observations != scores.rows else ""
    say(out, f"Scores on {count(scores.rows, 'row')}{counted}\n", "bold")
    labels = {
        "log_loss": "log loss",
        "auc": "AUC",
        "rmse": "RMSE",
        "coverage": f"{percent(level)} coverage",
        "width": "mean width",
    }
    out.print(grid(HEADERS, ([labels.get(name, name), *_cells(row)] for name, row in scores.table.iterrows())), "")
    for side, table in scores.confusion.items():
        if len(table) <= MOST_CLASSES:
            say(out, f"Decisions of {SIDES[side]}")
            rows = ([str(name), *(f"{cell:,}" for cell in cells)] for name, cells in table.iterrows())
            out.print(grid(["observed", *map(printable, table.columns)], rows), "")
    for sentence in [scores.conclusion, *scores.notes]:
        say(out, sentence)


def _cells(row: pd.Series) -> list[str]:
    """Both scores to four significant digits, and their difference to as many as its standard error supports."""

    def number(value: float, scale: float | None = None) -> str:
        return str(value).replace("inf", "∞") if math.isinf(value) else show(value, scale)

    test = None if math.isnan(row["p_value"]) else row["p_value"]
    difference = [number(row["difference"], row["se"]), number(row["se"], row["se"]), p_value(test)]
    return [number(row["mle"]), number(row["posterior"]), *difference]
