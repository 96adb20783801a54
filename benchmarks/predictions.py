"""Whole `predict` commands on a million new rows, from CSV to CSV with intervals and scores, against a budget."""

from functools import partial
from tempfile import TemporaryDirectory

from pyarrow import Table, csv

from benchmarks.tables import regression_table
from benchmarks.timing import Benchmark, Measurement, run_process
from benchmarks.whole_process import PRODUCT

FITTED_ROWS = 1000
NEW_ROWS = 1_000_000
BUDGET = 5  # seconds


def against_budget(model: str) -> Measurement:
    table, formula = regression_table("logistic", FITTED_ROWS + NEW_ROWS, 10)
    options = ["--formula", formula] if model == "logistic" else ["--target", "y"]
    with TemporaryDirectory() as folder:
        fitted, new, run = f"{folder}/fitted.csv", f"{folder}/new.csv", f"{folder}/run"
        table[:FITTED_ROWS].to_csv(fitted, index=False)
        csv.write_csv(Table.from_pandas(table[FITTED_ROWS:], preserve_index=False), new)
        run_process([*PRODUCT, "fit", model, fitted, *options, "--out", run])
        finished = run_process([*PRODUCT, "predict", run, new, "--out", f"{folder}/predictions.csv"])
    assert f"Scores on {NEW_ROWS:,} rows" in finished.output
    return Measurement(finished.seconds, BUDGET, f"the budget of {BUDGET} s", f"predict: {finished.peak / 1e9:.2f} GB")


BENCHMARKS = [
    Benchmark(
        f"predict-{model}",
        f"`predict` of a saved `{model}`, fitted to 1,000 × 10: a million new rows, with intervals and scores",
        1,
        partial(against_budget, model),
    )
    for model in ("logistic", "naive-bayes")
]
