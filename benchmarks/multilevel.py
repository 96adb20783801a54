"""The multilevel MLE against lme4 and statsmodels, and its posterior against textbook PyMC. lme4's row needs R."""

import json
import time
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import Benchmark, Measurement, best_time, run_process
from mle_reference import multilevel

PREDICTORS = ["x0", "x1", "x2", "x3"]
FORMULA = f"y ~ {' + '.join(PREDICTORS)} + (1 | g)"

# Only the fit is timed, and it skips the derivatives that lme4 needs for its convergence warnings alone.
LME4 = f"""
suppressMessages(library(lme4))
table <- read.csv(commandArgs(TRUE)[1]); table$g <- factor(table$g)
control <- lmerControl(calc.derivs = FALSE)
seconds <- system.time(fit <- lmer({FORMULA}, table, REML = FALSE, control = control))[["elapsed"]]
numbers <- c(seconds, logLik(fit), fixef(fit), sqrt(VarCorr(fit)$g[1]), sigma(fit))
cat("[", paste(sprintf("%.15g", numbers), collapse = ","), "]")
"""


def grouped_table(rows: int, groups: int, seed: int = 0) -> pd.DataFrame:
    """Groups of uneven size, with predictors that vary both within and between them."""
    rng = np.random.default_rng(seed)
    g = np.concatenate([np.arange(groups), rng.integers(groups, size=rows - groups)])
    X = rng.normal(size=(rows, len(PREDICTORS))) + 0.5 * rng.normal(size=(groups, len(PREDICTORS)))[g]
    y = 2 + X @ rng.normal(0, 0.5, len(PREDICTORS)) + rng.normal(0, 0.8, groups)[g] + rng.normal(size=rows)
    return pd.DataFrame(X, columns=PREDICTORS).assign(g=g, y=y).round(5).sample(frac=1, random_state=rng)


def _arrays(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return np.column_stack([np.ones(len(table)), table[PREDICTORS]]), table["y"].to_numpy(), table["g"].to_numpy()


def _beside(table: pd.DataFrame, name: str, seconds: float, log_likelihood: float, estimates: Any) -> Measurement:
    """Our time for ML and REML together, once our maximum is seen to be the peer's."""
    arrays = _arrays(table)
    ours, fit = best_time(lambda: multilevel.fit(*arrays))
    np.testing.assert_allclose(np.hstack(fit.params), estimates, rtol=1e-3, atol=1e-4)
    assert -1e-6 < fit.log_likelihood - log_likelihood < 0.01
    return Measurement(ours, seconds, name, "ours includes REML")


def against_lme4() -> Measurement:
    table = grouped_table(500_000, 100_000)
    with TemporaryDirectory() as folder:
        table.to_csv(f"{folder}/table.csv", index=False)
        output = run_process(["Rscript", "-e", LME4, f"{folder}/table.csv"]).output
    seconds, log_likelihood, *estimates = json.loads(output)
    return _beside(table, "lme4", seconds, log_likelihood, estimates)


def against_statsmodels() -> Measurement:
    """On a twentieth of the rows and groups, since statsmodels would take minutes on them all."""
    from statsmodels.regression.mixed_linear_model import MixedLM

    table = grouped_table(25_000, 5_000)
    X, y, group = _arrays(table)
    seconds, fit = best_time(lambda: MixedLM(y, X, group).fit(reml=False), repeats=1)
    estimates = [*fit.fe_params, np.sqrt(fit.cov_re.item()), np.sqrt(fit.scale)]
    return _beside(table, "statsmodels", seconds, fit.llf, estimates)


def against_pymc() -> Measurement:
    """Seconds for each effective draw of the worst of the coefficients, tau and sigma. The peer's cache is warm."""
    import arviz

    from benchmarks import textbook
    from reports import compare

    table = grouped_table(50_000, 10_000)
    X, y, group = _arrays(table)
    import_module("ppl_models.inference")
    seconds, ours = best_time(lambda: compare("multilevel", table, formula=FORMULA), repeats=1)
    reported = ["intercept", "slopes", "tau", "sigma"]
    model = textbook.multilevel(X[:, 1:], y, group)
    textbook.sample(model, draws=5, tune=5, var_names=reported, compute_convergence_checks=False)
    start = time.perf_counter()
    trace = textbook.sample(model, var_names=reported)
    peer_seconds = time.perf_counter() - start

    rows = ours.table.drop("beta[Intercept]")  # the peer's is centred
    means = np.hstack([trace.posterior[name].mean(("chain", "draw")) for name in reported[1:]])
    assert (np.abs(rows["mean"] - means) < 0.2 * rows["sd"]).all()
    ess = ours.table["ess_bulk"].min()
    peer_ess = min(float(values.min()) for values in arviz.ess(trace, var_names=reported).data_vars.values())
    note = (
        f"{ess / seconds:,.0f} ESS/s in {seconds:.2f} s, against {peer_ess / peer_seconds:,.0f} in {peer_seconds:.0f} s"
    )
    return Measurement(seconds / ess, peer_seconds / peer_ess, "PyMC with nutpie", note)


BENCHMARKS = [
    Benchmark("multilevel-lme4", "`multilevel.fit`, 500,000 rows in 100,000 groups", 20, against_lme4),
    Benchmark("multilevel-statsmodels", "`multilevel.fit`, 25,000 rows in 5,000 groups", 20, against_statsmodels),
    Benchmark("compare-multilevel", "`compare`, multilevel, 50,000 rows in 10,000 groups", 50, against_pymc),
]
