import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mle_reference import em, mvnormal
from mle_reference.mixtures import gaussian_starts
from mle_reference.mixtures.gaussian_steps import GaussianSteps, unpack
from mle_reference.mixtures.latent_steps import LatentSteps

problems = given(st.integers(0, 2**32), st.integers(20, 80), st.integers(1, 4), st.integers(1, 4))


class Ridge:
    """Each step closes a fixed share of the distance to the maximum at 0, in each direction."""

    rows = 1

    def __init__(self, *shares):
        self.shares = np.array(shares)

    def e_step(self, states):
        return -(states**2).sum(axis=1), states

    def m_step(self, states):
        return states * (1 - self.shares)

    def is_spurious(self, state):
        return False


def gaussian_problem(seed, n, d, components):
    rng = np.random.default_rng(seed)
    Z, w = rng.standard_t(5, (n, d)), rng.integers(1, 4, n).astype(float)
    return GaussianSteps(Z, w, np.zeros(d)), gaussian_starts.starts(Z, w, mvnormal.fit(Z).cov, components, 4, rng)


def latent_problem(seed, n, d, components):
    rng = np.random.default_rng(seed)
    model = LatentSteps(rng.integers(0, 3, (n, d)), rng.integers(1, 4, n).astype(float), [3] * d)
    return model, model.starts(components, 4, rng)


@pytest.mark.parametrize("problem", [gaussian_problem, latent_problem])
@problems
def test_the_likelihood_never_falls(problem, seed, n, d, components):
    model, states = problem(seed, n, d, components)
    for run in em.run(model, states, 20):
        assert (np.diff(run.history) >= 0).all()
        assert_allclose(run.history[-1], em.step(model, run.state[None])[0], rtol=1e-6)
    before, states = em.step(model, states)
    assert np.isfinite(before).all()
    for _ in range(10):
        with np.errstate(all="ignore"):
            after, states = em.step(model, states)
        assert not (after < before - 1e-9 * model.rows).any()
        before = after


@problems
def test_both_gaussian_e_steps_lead_to_the_weighted_fit(seed, n, d, components):
    model, states = gaussian_problem(seed, n, d, components)
    weight, mu, cov = unpack(states[0])
    joint = weight[:, None] * np.exp(mvnormal.log_likelihood(mvnormal.Params(mu, cov), model.columns.T))
    expected = [mvnormal.fit(model.columns.T, r * model.w) for r in joint / joint.sum(axis=0)]
    features = model.features
    for choice in (features, None):
        model.features = choice
        _, mu, cov = unpack(em.step(model, states[:1])[1][0])
        assert_allclose(mu, [one.mu for one in expected], atol=1e-9)
        assert_allclose(cov, [one.cov for one in expected], atol=1e-9)


def test_a_slow_ridge_is_followed_to_its_end():
    fit = em.fit(Ridge(0.5, 0.01, 1e-5), np.ones((1, 3)))
    assert fit.converged
    assert_allclose(fit.params, 0, atol=1e-4)


def test_a_wrong_m_step_is_not_called_converged():
    fit = em.fit(Ridge(-0.1), np.ones((1, 1)))
    assert not fit.converged
    assert fit.optima == []


def test_the_documented_example_finds_the_published_maximum():
    page = (Path(__file__).parents[2] / "docs" / "em.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"## Plug in.*?```python\n(.*?)```", page, re.DOTALL)[1], names)
    fit = names["fit"]
    assert fit.converged
    assert_allclose(sorted(fit.params.tolist()), [[0.3599, 1.2561], [0.6401, 2.6634]], atol=5e-5)
