"""What a model's file must provide, what it may leave out, and what its graph is shared with."""

from dataclasses import replace
from types import ModuleType, SimpleNamespace

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from ppl_models import normal
from ppl_models.engine.sampling import Settings
from ppl_models.inference import infer
from ppl_models.parts import containers, real, weighted
from ppl_models.priors import DEFAULT
from ppl_models.problem import Hooks, Problem

x = np.random.default_rng(0).normal(size=30)


def as_model(build, hooks):
    model = ModuleType("model")
    model.build = build
    model.HOOKS = hooks
    return model


def build_location(x, errors, *, weights=None, priors=DEFAULT, scales=None):
    with pm.Model() as model:
        data = containers(x=x, **scales)
        mu = real("mu", pm.Normal, 0.0, data.sd, priors=priors)
        {"normal": pm.Normal, "cauchy": pm.Cauchy}[errors]("x", mu, 1.0, observed=data.x)
    return weighted(model, weights)


LOCATION = as_model(build_location, Hooks(lambda *_, **__: {"sd": 10.0}, lambda *_: [{"mu": 0.0}]))


def test_an_option_of_build_gets_a_graph_of_its_own():
    for errors, distribution in (("normal", stats.norm), ("cauchy", stats.cauchy)):
        found = Problem(LOCATION, (x, errors)).density.terms(np.array([[0.3]]))[0, 0]
        assert found == pytest.approx(distribution(0.3).logpdf(x).sum())


def test_other_rows_share_the_graph():
    assert Problem(LOCATION, (x, "normal")).graph is Problem(LOCATION, (2 * x[:9], "normal")).graph


def test_a_model_needs_no_compression_and_no_test_of_propriety():
    weights = np.arange(30.0)
    posterior = infer(Problem(LOCATION, (x, "normal"), weights))
    assert posterior.map["mu"] == pytest.approx(weights @ x / (weights.sum() + 1 / 10**2))


def test_the_exact_sampler_is_used_unless_another_is_named():
    problem = Problem(normal, (x,))
    assert infer(problem).sample.chains.sampler == "exact"
    assert infer(problem, Settings("independence")).sample.chains.sampler == "independence"


def test_the_general_samplers_take_over_if_exact_draws_fail():
    failing = SimpleNamespace(draw=lambda *_: None, mode=lambda: None)
    hooks = replace(normal.HOOKS, factors=lambda _: [failing])
    sample = infer(Problem(as_model(normal.build, hooks), (x,))).sample
    assert sample.chains.sampler == "independence"
    assert [attempt.partition(":")[0] for attempt in sample.attempts] == ["exact"]
