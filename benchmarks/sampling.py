"""`compare` on large tables against textbook PyMC, in seconds for each effective draw of the worst parameter.

Each side is timed on its first call in the process, after its imports. The peer's compile cache is warm.
"""

import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.tables import MIXTURE_MEANS, mixture_table, regression_table
from benchmarks.timing import Benchmark, Measurement


def _side_by_side(
    model: str, table: Any, options: dict, peer: Callable[..., Any], names: tuple[str, str]
) -> Measurement:
    import arviz

    from reports import compare

    import_module("ppl_models.inference")
    start = time.perf_counter()
    ours = compare(model, table, **options)
    seconds = time.perf_counter() - start
    peer(draws=5, tune=5, compute_convergence_checks=False)
    start = time.perf_counter()
    trace = peer()
    peer_seconds = time.perf_counter() - start

    rows = ours.table[ours.table.index.str.startswith(names[0])]
    means = trace.posterior[names[1]].mean(("chain", "draw")).values.ravel()
    assert ours.verdict == "agree"
    assert (np.abs(rows["mean"] - means) < 0.2 * rows["sd"]).all()
    ess = ours.table["ess_bulk"].min()
    peer_ess = min(float(values.min()) for values in arviz.ess(trace).data_vars.values())
    note = (
        f"{ess / seconds:,.0f} ESS/s in {seconds:.2f} s, against {peer_ess / peer_seconds:,.0f} in {peer_seconds:.0f} s"
    )
    return Measurement(seconds / ess, peer_seconds / peer_ess, "PyMC with nutpie", note)


def regression(model: str, rows: int) -> Measurement:
    from benchmarks import textbook

    table, formula = regression_table(model, rows, 10)
    X, y = table.drop(columns="y").to_numpy(), table["y"].to_numpy()

    def peer(**options: Any) -> Any:
        return textbook.sample(textbook.regression(model, X, y), **options)

    return _side_by_side(model, table, {"formula": formula}, peer, ("beta[x", "slopes"))


def mixture() -> Measurement:
    from benchmarks import textbook

    table = mixture_table(10_000)

    def peer(**options: Any) -> Any:
        model = textbook.mixture(table.to_numpy(), 3)
        return textbook.sample(model, initvals={"mu": MIXTURE_MEANS}, var_names=["mu", "weight"], **options)

    return _side_by_side("gaussian-mixture", table, {"columns": ["a", "b"], "components": 3}, peer, ("mu[", "mu"))


BENCHMARKS = [
    Benchmark("compare-linear", "`compare`, linear, 200,000 × 10", 50, partial(regression, "linear", 200_000)),
    Benchmark("compare-logistic", "`compare`, logistic, 100,000 × 10", 20, partial(regression, "logistic", 100_000)),
    Benchmark("compare-mixture", "`compare`, gaussian-mixture, 10,000 × 2, K = 3", 10, mixture),
]
