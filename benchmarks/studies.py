"""A coverage study of a small linear regression, beside the loops that one would write by hand.

Both sides use one core and fit the same model, with priors scaled to each replicate's own rows. The study also finds
the MLE, the MAP and every interval, and checks convergence. The peers run fewer replicates, and their time is scaled
to the study's number; nutpie's one compile is left out.
"""

import logging
import time
from collections.abc import Callable
from functools import cache

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
from numpy.testing import assert_array_less
from threadpoolctl import threadpool_limits

from benchmarks.timing import Benchmark, Measurement, best_time
from reports import Comparison, compare, study
from reports.studies import replicate_fits
from reports.studies.source import Source

REPLICATES = 1000
ROWS = 30


@cache
def small_run() -> Comparison:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(ROWS, 2)), columns=["a", "b"])
    frame["y"] = 1 + 2 * frame.a - frame.b + rng.normal(size=ROWS)
    return compare("linear", frame, formula="y ~ a + b", only="mle")


@cache
def time_study() -> float:
    seconds, found = best_time(lambda: study("coverage", small_run(), sizes=ROWS, replicates=REPLICATES, workers=1), 1)
    assert not found.table.failures.any()
    return seconds


def textbook_model(y: np.ndarray) -> pm.Model:
    """Return the PyMC model with the default priors, on orthogonal columns, which also suits NUTS best."""
    with pm.Model() as model:
        observed = pm.Data("observed", y)
        X = small_run().run.model.data[0]
        Q, R = np.linalg.qr(X / np.sqrt(ROWS))
        z = pm.Normal("z", 0, 2.5, shape=X.shape[1])
        sigma = pm.Exponential("sigma", 1 / observed.std())
        pm.Deterministic("beta", np.eye(len(R))[0] * observed.mean() + observed.std() * (np.linalg.inv(R) @ z))
        pm.Normal("y", observed.mean() + observed.std() * (np.sqrt(ROWS) * Q @ z), sigma, observed=observed)
    return model


def time_loop(sample: Callable[[np.ndarray, int], np.ndarray], replicates: int, name: str) -> Measurement:
    """Return the study's time beside that of a loop of `sample`, whose first call is not timed.

    `sample` takes a response and a seed, and returns draws of beta.
    """
    source = Source.open(small_run())
    rng = np.random.default_rng(1)
    seconds = []
    with threadpool_limits(1):
        for seed in range(1, replicates + 2):
            model = source.simulated(ROWS, rng)
            start = time.perf_counter()
            theirs = sample(model.data[1], seed)
            seconds.append(time.perf_counter() - start)
            ours = replicate_fits.converged_draws(replicate_fits.bayesian(model, seed))["beta"]
            assert_array_less(np.abs(ours.mean(axis=0) - theirs.mean(axis=0)), 0.4 * ours.std(axis=0))
    note = f"the peer ran {replicates} replicates, and its time is scaled to {REPLICATES:,}"
    return Measurement(time_study(), float(np.mean(seconds[1:])) * REPLICATES, name, note)


def against_pm_sample() -> Measurement:
    def sample(y: np.ndarray, seed: int) -> np.ndarray:
        trace = pm.sample(model=textbook_model(y), cores=1, random_seed=seed, progressbar=False)
        return trace.posterior["beta"].to_numpy().reshape(-1, 3)

    logging.getLogger("pymc").setLevel(logging.ERROR)
    return time_loop(sample, 3, "a loop of pm.sample")


def against_nutpie() -> Measurement:
    compiled = nutpie.compile_pymc_model(textbook_model(small_run().run.model.data[1]))

    def sample(y: np.ndarray, seed: int) -> np.ndarray:
        options = {"draws": 1000, "tune": 150, "chains": 1, "cores": 1, "save_warmup": False, "progress_bar": False}
        return nutpie.sample(compiled.with_data(observed=y), seed=seed, **options).posterior["beta"].to_numpy()[0]

    return time_loop(sample, 50, "a nutpie with_data loop, one chain of 1,000 draws after 150 tuning steps")


WORK = f"{REPLICATES:,} replicates of a linear fit, {ROWS} rows and 3 coefficients"
BENCHMARKS = [
    Benchmark("study-pymc", WORK, 100, against_pm_sample),
    Benchmark("study-nutpie", WORK, 2, against_nutpie),
]
