"""`compare` on large tables against the faster of textbook PyMC and MCMCpack, which needs R.

The measure is seconds for each effective draw of the worst parameter. Ours is the whole first call in the process,
after importing PyMC and ArviZ: reading the frame, the MLE, the MAP, the draws and the checks.

The peers run chains on all the cores. To save time those are short, so a peer is charged only for its kept draws, and
for its default share of warm-up at their pace. Its compiling, its set-up and its slow first steps are free.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.tables import MIXTURE_MEANS, mixture_table, regression_table
from benchmarks.timing import Benchmark, Measurement, run_process

GOAL = 30
NUTPIE_WARM_UP = 400 / 1000  # its default warm-up, over its default draws
MCMCPACK_WARM_UP = 1000 / 10_000
MCMCPACK_ITERATIONS = {"linear": 2000, "logistic": 6000, "poisson": 6000}


class Peer(NamedTuple):
    name: str
    seconds: float
    ess: float
    draws: np.ndarray  # (chain, draw, parameter), of the parameters that are compared with ours


def _ess(draws: np.ndarray) -> np.ndarray:
    """The bulk ESS of each parameter, from an array (chain, draw, parameter)."""
    from arviz_stats.base import array_stats

    return array_stats.ess(draws, chain_axis=0, draw_axis=1)


def _pymc(model: Any, compared: str, draws: int, **options: Any) -> Peer:
    import arviz

    from benchmarks import textbook

    trace = textbook.sample(model, tune=150, draws=draws, discard_tuned_samples=False, **options)
    kept_steps = float(trace.sample_stats["n_steps"].sum())
    all_steps = kept_steps + float(trace.warmup_sample_stats["n_steps"].sum())
    seconds = trace.posterior.attrs["sampling_time"] * kept_steps / all_steps * (1 + NUTPIE_WARM_UP)
    ess = min(float(values.min()) for values in arviz.ess(trace).data_vars.values())
    values = trace.posterior[compared].values
    return Peer("PyMC with nutpie", seconds, ess, values.reshape(*values.shape[:2], -1))


def _mcmcpack(model: str, table: pd.DataFrame) -> Peer:
    chains = min(os.cpu_count() or 1, 4)
    script = Path(__file__).with_name("mcmcpack.R")
    with TemporaryDirectory() as folder:
        table.to_csv(f"{folder}/table.csv", index=False)
        arguments = [model, f"{folder}/table.csv", f"{folder}/draws.csv", str(MCMCPACK_ITERATIONS[model]), str(chains)]
        seconds = float(run_process(["Rscript", str(script), *arguments], OPENBLAS_NUM_THREADS="1").output)
        draws = pd.read_csv(f"{folder}/draws.csv").to_numpy().reshape(chains, MCMCPACK_ITERATIONS[model], -1)
    slopes = draws[..., 1 : table.shape[1]]
    return Peer("MCMCpack", seconds * (1 + MCMCPACK_WARM_UP), float(_ess(draws).min()), slopes)


def _side_by_side(
    model: str, table: pd.DataFrame, options: dict, compared: str, run_peers: Callable[[], list[Peer]]
) -> Measurement:
    """`compared` begins the names of our parameters whose means each peer must match."""
    from reports import compare

    import_module("ppl_models.inference")
    import_module("arviz_stats.base")
    start = time.perf_counter()
    ours = compare(model, table, **options)
    seconds = time.perf_counter() - start
    assert ours.verdict == "agree"
    ess = ours.table["ess_bulk"].min()

    peers = run_peers()
    rows = ours.table[ours.table.index.str.startswith(compared)]
    for peer in peers:
        monte_carlo_error = rows["sd"] * np.sqrt(1 / ess + 1 / _ess(peer.draws))
        assert (np.abs(rows["mean"] - peer.draws.mean(axis=(0, 1))) < 5 * monte_carlo_error).all(), peer.name
    fastest = min(peers, key=lambda peer: peer.seconds / peer.ess)
    rates = ", ".join(f"{peer.name} {peer.ess / peer.seconds:,.0f}" for peer in peers)
    note = f"{ess / seconds:,.0f} ESS/s in {seconds:.2f} s, against {rates}"
    return Measurement(seconds / ess, fastest.seconds / fastest.ess, fastest.name, note)


def regression(model: str, rows: int) -> Measurement:
    from benchmarks import textbook

    table, formula = regression_table(model, rows, 10)
    X, y = table.drop(columns="y").to_numpy(), table["y"].to_numpy()

    def run_peers() -> list[Peer]:
        return [_pymc(textbook.regression(model, X, y), "slopes", draws=400), _mcmcpack(model, table)]

    return _side_by_side(model, table, {"formula": formula}, "beta[x", run_peers)


def mixture(rows: int, draws: int) -> Measurement:
    from benchmarks import textbook

    table = mixture_table(rows)

    def run_peers() -> list[Peer]:
        model = textbook.mixture(table.to_numpy(), 3)
        return [_pymc(model, "mu", draws, initvals={"mu": MIXTURE_MEANS}, var_names=["mu", "weight"])]

    return _side_by_side("gaussian-mixture", table, {"columns": ["a", "b"], "components": 3}, "mu[", run_peers)


BENCHMARKS = [
    Benchmark("compare-linear", "`compare`, linear, 200,000 × 10", GOAL, partial(regression, "linear", 200_000)),
    Benchmark("compare-logistic", "`compare`, logistic, 100,000 × 10", GOAL, partial(regression, "logistic", 100_000)),
    Benchmark("compare-poisson", "`compare`, poisson, 100,000 × 10", GOAL, partial(regression, "poisson", 100_000)),
    Benchmark("compare-mixture", "`compare`, gaussian-mixture, 10,000 × 2, K = 3", GOAL, partial(mixture, 10_000, 400)),
    Benchmark(
        "compare-mixture-large", "`compare`, gaussian-mixture, 200,000 × 2, K = 3", GOAL, partial(mixture, 200_000, 250)
    ),
]
