"""Whole `ask` commands on saved runs, against budgets in seconds."""

from functools import partial
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.tables import regression_table
from benchmarks.timing import Benchmark, Measurement, run_process
from benchmarks.whole_process import PRODUCT


def against_budget(rows: int, questions: list[str], budget: float) -> Measurement:
    table, formula = regression_table("logistic", rows, 10)
    table["arm"] = np.random.default_rng(1).choice(list("abcde"), rows)
    with TemporaryDirectory() as folder:
        data, run = f"{folder}/table.parquet", f"{folder}/run"
        table.to_parquet(data)
        run_process([*PRODUCT, "fit", "logistic", data, "--formula", f"{formula} + arm", "--out", run])
        seconds = min(run_process([*PRODUCT, "ask", run, *questions]).seconds for _ in range(2))
    return Measurement(seconds, budget, f"the budget of {budget:g} s", "")


BENCHMARKS = [
    Benchmark(
        "ask-small",
        "`ask` of a saved `logistic`, 300 rows: `terms`, `effect` and a Bayes factor",
        1,
        partial(against_budget, 300, ["terms", "effect(arm)", "beta[x1] = 0"], 2),
    ),
    Benchmark(
        "ask-million",
        "`ask` of a saved `logistic`, a million rows: `effect` of five levels",
        1,
        partial(against_budget, 1_000_000, ["effect(arm)"], 10),
    ),
]
