"""Whole `fit` commands on hard problems, against budgets in multiples of a small linear report.

Both run on an empty compile cache, and the hard fit must converge unless its row says otherwise.
"""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.tables import mixture_table, regression_table
from benchmarks.timing import Benchmark, Finished, Measurement, run_process
from benchmarks.whole_process import PRODUCT

type Job = tuple[str, pd.DataFrame, list[str]]  # the model, its table and its options


def _labels(codes: np.ndarray) -> np.ndarray:
    return np.char.add("level", codes.astype(str))


def sparse_cells(rng: np.random.Generator) -> Job:
    a = rng.integers(20, size=500)
    b = np.where(rng.random(500) < 0.7, a, rng.integers(20, size=500))
    return "categorical", pd.DataFrame({"a": _labels(a), "b": _labels(b)}), ["--columns", "a", "b"]


def words(rng: np.random.Generator) -> Job:
    y = rng.integers(2, size=2000)
    present = rng.random((2000, 400)) < rng.beta(1, 15, size=(2, 400)).clip(0.005)[y]
    table = pd.DataFrame(np.where(present, "yes", "no")).add_prefix("word")
    return "naive-bayes", table.assign(y=_labels(y)), ["--target", "y", "--columns", *table.columns]


def many_classes(rng: np.random.Generator) -> Job:
    y = np.arange(2400) % 80
    table = pd.DataFrame(rng.normal(0, 3, (80, 3))[y] + rng.normal(size=(2400, 3))).add_prefix("x")
    return "bayes-classifier", table.assign(y=_labels(y)), ["--target", "y", "--columns", *table.columns]


def many_levels(model: str, levels: int, rng: np.random.Generator) -> Job:
    group = rng.integers(levels, size=20_000)
    x = rng.normal(size=20_000)
    predictor = rng.normal(0, 0.5, levels)[group] + 0.5 * x
    y = rng.normal(predictor) if model == "linear" else (rng.random(20_000) < expit(predictor - 4)).astype(int)
    return model, pd.DataFrame({"y": y, "x": x, "g": _labels(group)}), ["--formula", "y ~ x + g"]


def classic_mixture(name: str, components: int, rng: np.random.Generator) -> Job:
    from sklearn.datasets import load_iris

    if name == "iris":
        table = pd.DataFrame(load_iris().data).add_prefix("x")
    else:
        table = pd.read_csv(Path(__file__).parent / "data" / f"{name}.csv")
    return "gaussian-mixture", table, ["--columns", *table.columns, "--components", str(components)]


def large_mixture(rng: np.random.Generator) -> Job:
    return "gaussian-mixture", mixture_table(800_000), ["--columns", "a", "b", "--components", "3"]


def spare_classes(rng: np.random.Generator) -> Job:
    yes = rng.random((5000, 8)) < rng.beta(1, 1, size=(4, 8))[rng.integers(4, size=5000)]
    table = pd.DataFrame(np.where(yes, "yes", "no")).add_prefix("q")
    return "latent-class", table, ["--columns", *table.columns, "--components", "8"]


def _fit(job: Job) -> tuple[Finished, dict]:
    model, table, options = job
    with TemporaryDirectory() as folder:
        table.to_csv(f"{folder}/table.csv", index=False)
        command = [*PRODUCT, "fit", model, f"{folder}/table.csv", *options, "--out", f"{folder}/run"]
        finished = run_process(command, PYTENSOR_FLAGS=f"base_compiledir={folder}/cache")
        return finished, json.loads(Path(folder, "run/result.json").read_text())


@cache
def small_report_seconds() -> float:
    small, formula = regression_table("linear", 300, 4, 0)
    return min(_fit(("linear", small, ["--formula", formula]))[0].seconds for _ in range(2))


def against_budget(make: Callable[[np.random.Generator], Job], budget: float, converges: bool = True) -> Measurement:
    unit = small_report_seconds()
    finished, result = _fit(make(np.random.default_rng(0)))
    assert not converges or result["verdict"] not in ("unreliable", "no-posterior")
    note = f"{finished.seconds / unit:.1f} small reports; sampler: {result['bayesian']['sampler']}; {result['verdict']}"
    return Measurement(finished.seconds, budget * unit, f"the budget of {budget:g} small reports", note)


JOBS: dict[str, tuple[str, Callable[[np.random.Generator], Job], float]] = {
    "sparse-cells": ("`fit categorical`, 500 rows in 400 cells", sparse_cells, 2),
    "words": ("`fit naive-bayes`, 2,000 rows × 400 yes/no words", words, 4),
    "many-classes": ("`fit bayes-classifier`, 2,400 × 3, 80 classes", many_classes, 4),
    "levels-linear": ("`fit linear`, 20,000 rows, 999 levels", partial(many_levels, "linear", 999), 6),
    "levels-logistic": (
        "`fit logistic`, 20,000 rows, 2% events, 300 levels",
        partial(many_levels, "logistic", 300),
        15,
    ),
    "mixture-rows": ("`fit gaussian-mixture`, 800,000 × 2, K = 3", large_mixture, 15),
}
for data, counts in {"iris": [3], "galaxies": [2, 3, 4], "faithful": [3, 4]}.items():
    for k in counts:
        JOBS[f"{data}-{k}"] = (f"`fit gaussian-mixture`, {data}, K = {k}", partial(classic_mixture, data, k), 15)

BENCHMARKS = [Benchmark(name, work, 1, partial(against_budget, *rest)) for name, (work, *rest) in JOBS.items()]
BENCHMARKS.append(
    Benchmark(
        "spare-classes",
        "`fit latent-class`, 5,000 × 8, eight classes where there are four; need not converge",
        1,
        partial(against_budget, spare_classes, 20, converges=False),
    )
)
