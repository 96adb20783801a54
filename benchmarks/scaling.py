"""Every model through every interface, as rows and parameters grow: python -m benchmarks.scaling [MODEL…].

The command runs first, so the other columns find the compile cache warm; run it twice to warm that for the command too.
"""

import sys
import time
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import best_time, run_process
from benchmarks.whole_process import PRODUCT
from reports import InputError, fitting
from reports.core.catalogue import MODELS
from reports.core.request import Request

ROWS, NEW_ROWS = (5_000, 50_000), 10_000
# Columns, levels or components: a usual number, then about ten times as many parameters or more.
WIDTHS = {"mvnormal": (5, 18), "linear": (20, 200), "logistic": (20, 200), "categorical": (6, 20)}
WIDTHS |= {"multilevel": (5, 50)}
WIDTHS |= {"bayes-classifier": (4, 15), "naive-bayes": (20, 1000), "gaussian-mixture": (3, 10), "latent-class": (3, 10)}
WIDTHS |= {"poisson": (20, 200), "softmax": (10, 100)}


def simulated(model: str, rows: int, width: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    rng, needs = np.random.default_rng(7), MODELS[model].needs
    groups, columns = (width, 3 if model == "gaussian-mixture" else 30) if "components" in needs else (2, width)
    k = rng.integers(groups, size=rows)
    X = rng.normal(size=(rows, columns)) @ (np.eye(columns) + 0.5 / columns)
    if model == "exponential":
        X = X**2
    elif model == "categorical":
        X = rng.integers(width, size=(rows, 2))
    elif model == "latent-class":
        X = (rng.random(X.shape) < rng.uniform(0.1, 0.9, (groups, columns))[k]).astype(int)
    elif "components" in needs or "target" in needs:
        X += rng.normal(0, 6 if "components" in needs else 0.3, (groups, columns))[k]
    table = pd.DataFrame(X.round(5)).add_prefix("x")
    options = {"columns": list(table), "formula": "y ~ .", "target": "y", "components": groups}
    y = X.sum(axis=1) / np.sqrt(columns) + rng.logistic(size=rows)
    table["y"] = k if "target" in needs else y.round(5) if model == "linear" else (y > 0).astype(int)
    if MODELS[model].has_group_term:
        group = rng.integers(rows // 10, size=rows)
        table = table.assign(g=group, y=(y + rng.normal(size=rows // 10)[group]).round(5))
        options["formula"] = "y ~ . + (1 | g)"
    if model == "poisson":
        table["y"] = rng.poisson(np.exp(X.sum(axis=1) / np.sqrt(columns) / 2))
    if model == "softmax":
        table["y"] = (X[:, :3] + rng.gumbel(size=(rows, 3))).argmax(axis=1)
    return table, {name: options[name] for name in needs}


def measure(model: str, rows: int, width: int) -> Iterator[str]:
    table, options = simulated(model, rows, width)
    with TemporaryDirectory() as folder:
        table.to_csv(f"{folder}/table.csv", index=False)
        request = Request.checked(model, **options)
        flags = request.flags(request.options())
        command = run_process([*PRODUCT, "fit", model, f"{folder}/table.csv", *flags, "--out", f"{folder}/run"])
    marks: dict[str, float] = {}
    start = time.perf_counter()
    bound = fitting.read_model(request, table)
    found = fitting.fit_both(*bound, lambda task, _: marks.setdefault(task, time.perf_counter()))
    end, (solving, sampling, *_) = time.perf_counter(), marks.values()
    try:
        predicting = f"{best_time(lambda: found.predict(table.sample(NEW_ROWS, replace=True)), 1)[0]:.2f}"
    except InputError:
        predicting = "–"
    yield from (model, f"{rows:,}", f"{len(found.table):,}", found.result["bayesian"]["sampler"])
    yield from (f"{seconds:.2f}" for seconds in (sampling - solving, end - sampling, end - start))
    yield from (predicting, f"{command.seconds:.1f}")


def main() -> None:
    fitting.fit_both(*fitting.demo_model("normal"))  # imports are not what is measured here
    print("| Model | Rows | Parameters | Sampler | MLE side | Bayesian side | `compare` | `predict` | `fit` |")
    print("| --- " * 9 + "|")
    for model in sys.argv[1:] or MODELS:
        usual, *wide = WIDTHS.get(model, (1,))
        for rows, width in [*((rows, usual) for rows in ROWS), *((ROWS[0], width) for width in wide)]:
            print(f"| {' | '.join(measure(model, rows, width))} |", flush=True)


if __name__ == "__main__":
    main()
