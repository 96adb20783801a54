"""How often the model checks raise a false alarm, how often they find each kind of misfit, and how long they take.

python -m benchmarks.misfit_power [PATTERN…] [--runs 100] [--rows 100 300] [--times]
"""

import argparse
import re
import time

import numpy as np
import pandas as pd

from benchmarks.misfit_cases import FITTING, MISFITTING
from benchmarks.tables import regression_table
from reports import compare
from reports.analysis.misfit import ModelChecks, check_model
from reports.core.request import Request
from reports.fitting import read_model

TIMED = ((100, 3), (2000, 3), (200_000, 10), (1_000_000, 20), (20_000, 100))


def checks_of(case, rows: int, seed: int) -> ModelChecks:
    """The checks of one simulated table."""
    model, columns, options = case(np.random.default_rng(seed), rows)
    fitted, _ = read_model(Request.checked(model, **options), pd.DataFrame(columns))
    estimate = fitted.estimate()
    return check_model(fitted, estimate.values if estimate.exists else None, None)


def print_row(name: str, cells: list[str]) -> None:
    print("|", " | ".join([name, *cells]), "|", flush=True)


def print_times() -> None:
    for rows, columns in TIMED:
        for model in ("linear", "logistic"):
            table, formula = regression_table(model, rows, columns)
            run = compare(model, table, formula=formula, only="mle").run
            seconds = []
            for _ in range(5):
                start = time.process_time()
                check_model(run.model, run.mle, None)
                seconds.append(time.process_time() - start)
            print_row(f"{model}, {rows:,} × {columns}", [f"{1000 * np.median(seconds):.0f} ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", metavar="PATTERN", help="only the cases whose name matches one of these")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 300])
    parser.add_argument("--times", action="store_true", help="time the checks of regressions instead")
    arguments = parser.parse_args()
    if arguments.times:
        print_times()
        return
    print_row("data", [*(f"{rows} rows" for rows in arguments.rows), "fault named first, at the most rows"])
    cases = {name: (case, ()) for name, case in FITTING.items()} | MISFITTING
    for name, (case, aspects) in cases.items():
        if arguments.words and not any(re.search(word, name) for word in arguments.words):
            continue
        found = [[checks_of(case, rows, seed).failed for seed in range(arguments.runs)] for rows in arguments.rows]
        cells = [f"{np.mean([bool(failed) for failed in at_size]):.0%}" for at_size in found]
        named = [failed[0].aspect in aspects for failed in found[-1] if failed]
        print_row(name, [*cells, f"{np.mean(named):.0%}" if aspects and named else ""])


if __name__ == "__main__":
    main()
