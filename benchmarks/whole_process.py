"""Whole commands, from starting Python to the finished page: against a peer's script, or against a budget."""

import json
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.tables import regression_table
from benchmarks.timing import Benchmark, Finished, Measurement, run_process

PRODUCT = [sys.executable, "-m", "reports"]
R_SCRIPT = Path(__file__).with_name("peer_report.R")


def _fit(model: str, folder: str, rows: int, columns: int, seed: int, *options: str, **environment: str) -> Finished:
    table, formula = regression_table(model, rows, columns, seed)
    table.to_csv(f"{folder}/table.csv", index=False)
    arguments = ["fit", model, f"{folder}/table.csv", "--formula", formula, "--out", f"{folder}/run", *options]
    return run_process([*PRODUCT, *arguments], **environment)


def _check_slopes(folder: str, their_mle: ArrayLike, their_mean: ArrayLike) -> None:
    """The peers' priors are flat or nearly so. So their means are compared with ours less the pull of our prior."""
    slopes = json.loads(Path(folder, "run/result.json").read_text())["parameters"][1:5]
    mle, mean, sd = np.array([(row["mle"], row["mean"] - row["prior_pull"], row["sd"]) for row in slopes]).T
    assert np.allclose(mle, their_mle, rtol=1e-6)
    assert (np.abs(mean - their_mean) < 0.2 * sd).all()


def verdict(model: str) -> Measurement:
    """From the start to the advice on standard output, against the whole R script. Each is the best of four tables."""
    ours, theirs = [], []
    with TemporaryDirectory() as folder:
        for seed in range(4):
            ours.append(_fit(model, folder, 300 + seed, 4, seed))
            theirs.append(run_process(["Rscript", str(R_SCRIPT), model, f"{folder}/table.csv", f"{folder}/peer"]))
            _check_slopes(folder, *np.loadtxt(theirs[-1].output.splitlines()[-2:]))
    moments = sorted(run.advice_seconds for run in ours)
    note = f"our slowest verdict took {moments[-1]:.3g} s; the whole report, {min(ours).seconds:.3g} s"
    return Measurement(moments[0], min(theirs).seconds, "an R script with MCMCpack", note)


def small_report(model: str, cold: bool) -> Measurement:
    """Each round is a new table of a new size. The first has empty compile caches; warm is the best of the others."""
    rounds = []
    with TemporaryDirectory() as folder:
        for seed in range(1 if cold else 4):
            ours = _fit(model, folder, 300 + seed, 4, seed, PYTENSOR_FLAGS=f"base_compiledir={folder}/ours")
            script = [sys.executable, "-m", "benchmarks.peer_report", model, f"{folder}/table.csv", f"{folder}/peer"]
            peer = run_process(script, PYTENSOR_FLAGS=f"base_compiledir={folder}/theirs")
            theirs = json.loads(peer.output.splitlines()[-1])
            _check_slopes(folder, theirs["mle"], theirs["mean"])
            rounds.append((ours, peer))
    ours, peer = (min(side) for side in zip(*rounds[0 if cold else 1 :], strict=True))
    note = f"{ours.peak / 1e9:.2f} GB against {peer.peak / 1e9:.2f} GB"
    return Measurement(ours.seconds, peer.seconds, "a script with statsmodels, PyMC and ArviZ", note)


def beside_logistic(model: str) -> Measurement:
    """Small reports with six coefficients each, in turn. For softmax, those are three for each of two classes."""
    with TemporaryDirectory() as folder:
        columns = 2 if model == "softmax" else 5
        rounds = [
            (_fit(model, folder, 300, columns, seed), _fit("logistic", folder, 300, 5, seed)) for seed in range(4)
        ]
    ours, peer = (min(side) for side in zip(*rounds, strict=True))
    return Measurement(ours.seconds, peer.seconds, "`fit logistic`")


def _against_budget(runs: list[Finished], seconds: float) -> Measurement:
    return Measurement(
        min(runs).seconds, seconds, "the budget", f"the command alone takes {min(runs).peak / 1e9:.2f} GB"
    )


def help_text() -> Measurement:
    return _against_budget([run_process([*PRODUCT, "fit", "--help"]) for _ in range(5)], 0.3)


def only_mle() -> Measurement:
    with TemporaryDirectory() as folder:
        return _against_budget([_fit("logistic", folder, 300, 4, seed, "--only", "mle") for seed in range(3)], 2.5)


def of_saved_runs(command: str, seconds: float) -> Measurement:
    """A command on the saved runs of two small linear fits."""
    with TemporaryDirectory() as folder:
        _fit("linear", folder, 300, 4, 0)
        run, other = f"{folder}/run", f"{folder}/other"
        run_process([*PRODUCT, "fit", "linear", f"{folder}/table.csv", "--formula", "y ~ x0", "--out", other])
        arguments = {"ask": [run, "beta[x0] > beta[x1]", "terms"], "rank": [run, other], "check": [run]}[command]
        return _against_budget([run_process([*PRODUCT, command, *arguments]) for _ in range(3)], seconds)


def demo() -> Measurement:
    with TemporaryDirectory() as folder:
        command = [*PRODUCT, "demo", "--out", f"{folder}/demo"]
        cold, warm = (run_process(command, PYTENSOR_FLAGS=f"base_compiledir={folder}/cache") for _ in range(2))
    return Measurement(warm.seconds, 60, "the budget", f"{cold.seconds:.1f} s on an empty compile cache")


def million_rows(model: str, seconds: float) -> Measurement:
    with TemporaryDirectory() as folder:
        return _against_budget([_fit(model, folder, 1_000_000, 20, 0)], seconds)


BENCHMARKS = [
    *(
        Benchmark(f"{state}-{model}", f"`fit {model}`, 300 rows, {words}", goal, partial(small_report, model, cold))
        for state, words, goal, cold in [("warm", "warm cache", 6, False), ("cold", "first run ever", 1, True)]
        for model in ("linear", "logistic")
    ),
    *(
        Benchmark(f"verdict-{model}", f"The verdict of `fit {model}`, 300 rows", 1, partial(verdict, model))
        for model in ("linear", "logistic")
    ),
    Benchmark("help", "`--help`", 1, help_text),
    Benchmark("only-mle", "`fit --only mle`, 300 rows", 1, only_mle),
    Benchmark("ask", "`ask`, of a saved run", 1, partial(of_saved_runs, "ask", 2)),
    Benchmark("rank", "`rank`, of two saved runs", 1, partial(of_saved_runs, "rank", 4)),
    Benchmark("check", "`check`, which fits again", 1, partial(of_saved_runs, "check", 4)),
    Benchmark("demo", "`demo`, every model and case", 1, demo),
    Benchmark("million-linear", "`fit linear`, 1,000,000 × 20", 1, partial(million_rows, "linear", 4)),
    Benchmark("million-logistic", "`fit logistic`, 1,000,000 × 20", 1, partial(million_rows, "logistic", 30)),
    *(
        Benchmark(f"small-{model}", f"`fit {model}`, 300 rows", 1, partial(beside_logistic, model))
        for model in ("poisson", "softmax")
    ),
    Benchmark("million-poisson", "`fit poisson`, 1,000,000 × 20", 1, partial(million_rows, "poisson", 30)),
    Benchmark("million-softmax", "`fit softmax`, 1,000,000 × 20, 3 classes", 1, partial(million_rows, "softmax", 60)),
]
