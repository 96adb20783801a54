"""The usual calls of ArviZ and PyMC on every model's draws: right, or an error."""

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest

from ppl_models.parts.rows import UNCOMPILED
from reports import InputError, compare
from reports.analysis import datatrees
from reports.core.catalogue import MODELS

pytestmark = pytest.mark.filterwarnings("error::pymc.exceptions.ImplicitFreezeWarning")


@pytest.mark.parametrize("name", MODELS)
def test_loo_is_ours_or_an_error(demo, name):
    comparison = demo(name)
    with pytest.raises((TypeError, ValueError, KeyError), match=r"log.likelihood"):
        az.loo(comparison.posterior)
    tree = comparison.to_arviz(draws=100)
    pointwise = next(iter(tree["log_likelihood"].data_vars.values()))
    assert pointwise.shape == (4, 100, comparison.result["rows"]["observations"])
    # Leaving out by importance sampling, with no smoothing, is the harmonic mean. Its error is about √(p / draws).
    elpd = -np.log(np.exp(-pointwise).mean(("chain", "draw"))).sum()
    assert float(elpd) == pytest.approx(comparison.loo["elpd"], abs=4 * np.sqrt(comparison.loo["p"] / 100) + 0.5)
    for column, observed in tree["observed_data"].data_vars.items():
        assert tree["posterior_predictive"][column].shape == (4, 100, *observed.shape)


@pytest.mark.parametrize("name", MODELS)
def test_pymc_goes_on_from_our_draws(demo, name):
    """Each reported parameter, computed by PyMC from the free variables in the tree, is the draw that we reported."""
    comparison = demo(name)
    tree, model = comparison.to_arviz(draws=2), comparison.to_pymc()
    assert {variable.name for variable in model.free_RVs} <= set(tree["posterior"].data_vars)
    options = {"model": model, "progressbar": False, "compile_kwargs": {"mode": UNCOMPILED}}
    computed = pm.compute_deterministics(tree["posterior"].dataset, **options) if model.deterministics else {}
    for parameter in set(computed) & set(comparison.run.chains):
        ours = comparison.run.chains[parameter]
        step = -(-ours.shape[1] // 2)
        np.testing.assert_allclose(computed[parameter].values.ravel(), ours[:, ::step].ravel(), rtol=1e-7, atol=1e-12)
    predictive = pm.sample_posterior_predictive(tree, random_seed=0, **options)["posterior_predictive"]
    assert {variable.name for variable in model.observed_RVs} == set(predictive.data_vars)


def test_pymcs_predictive_draws_have_the_posteriors_spread(demo):
    comparison = demo("linear")
    options = {"random_seed": 0, "progressbar": False, "compile_kwargs": {"mode": UNCOMPILED}}
    drawn = pm.sample_posterior_predictive(comparison.to_arviz(draws=50), comparison.to_pymc(), **options)
    sd = drawn["posterior_predictive"]["y"].std(("chain", "draw")).mean()
    assert float(sd) == pytest.approx(comparison.table.loc["sigma", "mean"], rel=0.05)


@pytest.mark.parametrize("name", MODELS)
def test_the_usual_plots(demo, name):
    tree = demo(name).posterior
    few = {dim: slice(3) for dim in tree["posterior"].dims if dim not in ("chain", "draw")}
    posterior = tree["posterior"].dataset.isel(few | {"draw": slice(100), "chain": slice(2)})
    small = type(tree).from_dict({"posterior": posterior.isel({dim: slice(2) for dim in few})})
    assert len(az.summary(small))
    for plot in (az.plot_forest, az.plot_dist, az.plot_trace_dist):
        assert plot(small, backend="none").viz
    plt.close("all")


def test_arviz_compares_checks_and_scales(table):
    trees = {
        terms: compare("linear", table, formula=f"y ~ {terms}", draws=250).to_arviz() for terms in ("z", "log(x) + z")
    }
    assert az.compare(trees).index[0] == "log(x) + z"
    assert az.psense_summary(trees["z"], var_names=["beta", "sigma"]).shape[0] == 3
    for plot in (az.plot_ppc_dist, az.plot_loo_pit):
        assert plot(trees["z"], backend="none").viz
    assert az.plot_prior_posterior(trees["z"], var_names=["beta"], backend="none").viz


def test_a_count_is_that_many_observations_and_any_name_will_do():
    frame = pd.DataFrame({"draw": list("abab"), "x/y": list("uuvv"), "n": [30, 12, 8, 9]})
    comparison = compare("categorical", frame, columns=["draw", "x/y"], counts="n")
    tree = comparison.to_arviz()
    assert list(tree["observed_data"].data_vars) == ["draw_", "x_y"]
    assert tree["posterior"]["p"]["cell"].values.tolist() == ["a, u", "a, v", "b, u", "b, v"]
    assert az.loo(tree).elpd == pytest.approx(comparison.loo["elpd"], abs=0.01)


def test_a_tree_that_is_too_large_is_refused(demo, monkeypatch):
    monkeypatch.setattr(datatrees, "MOST_NUMBERS", 80_000)
    with pytest.raises(InputError, match=r"to_arviz\(draws=100\)"):
        demo("normal").to_arviz()
    assert demo("normal").to_arviz(draws=100)["posterior"].sizes["draw"] == 100
