import os
import subprocess
import sys

import arviz
import numpy as np
import pymc as pm
import pytensor
import pytest
from threadpoolctl import threadpool_limits

from ppl_models import linear, logistic, normal
from ppl_models.engine import density, independence
from ppl_models.engine.diagnostics import diagnose
from ppl_models.engine.relabel import relabel
from ppl_models.inference import Settings, infer
from ppl_models.preparation.compression import distinct_rows
from ppl_models.priors import Priors
from ppl_models.problem import Problem

RNG = np.random.default_rng(0)
X = np.column_stack([np.ones(20_000), RNG.normal(size=(20_000, 2))])
Y = (RNG.logistic(size=20_000) < X @ [-1, 1, 0]).astype(int)
SAMPLE = RNG.normal(5, 2, 30)

NUTS_IN_A_NEW_PROCESS = """
import numpy as np
from ppl_models import exponential
from ppl_models.inference import Settings, infer
from ppl_models.problem import Problem
print(infer(Problem(exponential, (np.arange(1.0, 9),)), Settings("nuts")).sample.draws["rate"].sum().hex())
"""


WRITE_TO_THE_CACHE = """
import ppl_models
import pytensor
from pytensor.link.numba.cache import NUMBA_CACHE_PATH
for folder in (pytensor.config.compiledir, NUMBA_CACHE_PATH):
    (folder / "written").touch()
print("written")
"""


def in_a_new_process(code, cache):
    environment = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={cache}"}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout


def test_a_model_is_an_ordinary_pymc_model():
    """With PyMC's own defaults. `test_twins` also predicts from every model, without compiling."""
    y = X[:50] @ [1, 2, 3] + RNG.normal(size=50)
    with linear.build(X[:50], y):
        trace = pm.sample(draws=300, tune=300, chains=2, cores=1, random_seed=1, progressbar=False)
    assert trace.posterior["beta"].mean(("chain", "draw")).values == pytest.approx(
        np.linalg.lstsq(X[:50], y)[0], abs=0.05
    )


def test_a_fit_leaves_pytensors_settings_as_they_were():
    with pytensor.config.change_flags(cxx="a-compiler"):
        infer(Problem(normal, (SAMPLE,), priors=Priors(custom={"mu": "Cauchy(5, 1)"})))
        assert pytensor.config.cxx == "a-compiler"


def test_tiles_of_rows_add_up_to_the_whole():
    found = Problem(logistic, (X, Y)).density
    points = RNG.normal(size=(3, 3))
    assert len(X) > 2 * density.TILE_ROWS
    assert found.terms(points).sum(axis=1) == pytest.approx(found.gradients(points)[0], rel=1e-12)


def test_draws_do_not_depend_on_the_number_of_threads():
    def draws(threads):
        with threadpool_limits(threads):
            return infer(Problem(logistic, (X, Y))).sample.draws["beta"]

    assert (draws(1) == draws(2)).all()


def test_distinct_rows_do_not_depend_on_order_or_grouping():
    rows, labels = RNG.integers(3, size=(500, 2)).astype(float), RNG.integers(2, size=500)
    first, totals = distinct_rows(rows, np.ones(500), labels)
    again, same = distinct_rows(rows[first][::-1], totals[::-1], labels[first][::-1])
    assert len(first) == 18
    assert (rows[first][::-1][again] == rows[first]).all()
    assert (same == totals).all()


def test_a_poor_proposal_falls_back_to_hamiltonian_monte_carlo(monkeypatch):
    monkeypatch.setattr(independence, "LEAST_EFFICIENCY", 1.0)
    sample = infer(Problem(normal, (SAMPLE,), priors=Priors(custom={"mu": "Logistic(5, 3)"}))).sample
    assert (sample.chains.sampler, sample.diagnostics.problems, len(sample.attempts)) == ("hamiltonian", [], 2)


def test_too_few_draws_are_made_up_by_trying_harder():
    sample = infer(Problem(normal, (SAMPLE,)), Settings(draws=30)).sample
    assert sample.attempts
    assert sample.diagnostics.problems == []


@pytest.mark.parametrize("wrong", [{"sampler": "NUTS"}, {"retries": 3}])
def test_a_setting_that_no_sampler_has_is_refused(wrong):
    with pytest.raises(ValueError, match="must be"):
        Settings(**wrong)


def test_a_rule_that_cannot_be_met_is_reported():
    assert infer(Problem(normal, (SAMPLE,)), Settings("nuts", most_r_hat=0.5, retries=0)).sample.diagnostics.problems


@pytest.mark.parametrize(
    ("draws", "divergences", "words"),
    [
        (RNG.normal(size=(4, 1000)) + np.arange(4)[:, None], 0, "R-hat"),
        (RNG.normal(size=(4, 50)), 0, "effective sample size"),
        (RNG.normal(size=(4, 1000)), 1, "diverged"),
        (np.full((4, 1000), 0.3), 0, "could not be computed"),
    ],
)
def test_each_failure_to_converge_is_named(draws, divergences, words):
    assert words in " ".join(diagnose({"x": draws}, divergences, Settings()).problems)


def test_diagnostics_are_those_of_arviz_even_with_repeated_draws():
    draws = np.repeat(RNG.gamma(2, size=(4, 250, 3)).cumsum(axis=1) % 7, 2, axis=1)
    found, series = diagnose({"x": draws}, 0, Settings()), np.moveaxis(draws, -1, 0)
    assert found.r_hat["x"] == pytest.approx(arviz.rhat(series, chain_axis=1, draw_axis=2), rel=1e-4)
    for ours, theirs, options in [
        (found.ess_bulk, arviz.ess, {}),
        (found.ess_tail, arviz.ess, {"method": "tail", "prob": (0.05, 0.95)}),
        (found.mcse, arviz.mcse, {}),
        (found.mcse_sd, arviz.mcse, {"method": "sd"}),
    ]:
        assert ours["x"] == pytest.approx(theirs(series, chain_axis=1, draw_axis=2, **options), rel=1e-3)


def test_diagnostics_do_not_depend_on_units():
    draws = RNG.normal(size=(4, 500)).cumsum(axis=1)
    tiny, usual = (diagnose({"x": draws * unit}, 0, Settings()) for unit in (1e-30, 1))
    assert tiny.ess_tail["x"] == pytest.approx(usual.ess_tail["x"])
    assert tiny.mcse["x"] == pytest.approx(1e-30 * usual.mcse["x"], rel=1e-9, abs=0)


def test_swapped_labels_are_put_back():
    draws = RNG.normal([[0, 5], [0, 9], [3, 5]], 0.2, size=(600, 3, 2))
    shuffled = np.array([RNG.permutation(draw) for draw in draws])
    assert (relabel({"mu": shuffled}, {"mu": draws[:100]})["mu"] == draws).all()


def test_nuts_gives_the_same_draws_on_a_cold_warm_or_damaged_cache(tmp_path):
    cold = in_a_new_process(NUTS_IN_A_NEW_PROCESS, tmp_path)
    compiled = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")}
    assert in_a_new_process(NUTS_IN_A_NEW_PROCESS, tmp_path) == cold
    assert compiled
    assert compiled == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")}, "it was compiled again"
    for path in compiled:
        path.write_bytes(b"damaged")
    assert in_a_new_process(NUTS_IN_A_NEW_PROCESS, tmp_path) == cold


def test_an_unwritable_cache_is_replaced_by_an_empty_one(tmp_path):
    """From there on, a fit is as on a cold cache."""
    (tmp_path / "file").touch()
    assert in_a_new_process(WRITE_TO_THE_CACHE, tmp_path / "file" / "below-a-file") == "written\n"
