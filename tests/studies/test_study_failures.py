"""Rows that have no answer are counted as failures. A bug is not: it stops the study."""

import numpy as np
import pytest

from mle_reference import exponential, gaussian_mixture, logistic
from ppl_models import inference
from reports import study
from reports.core.catalogue import MODELS
from reports.studies import replicate_fits
from reports.studies.source import Source


def broken(error):
    def function(*arguments, **keywords):
        raise error("a bug")

    return function


@pytest.mark.parametrize("error", [ValueError, np.linalg.LinAlgError, RuntimeError])
@pytest.mark.parametrize(
    ("kind", "model", "module", "function"),
    [
        ("coverage", "exponential", exponential, "fit"),
        ("coverage", "exponential", inference, "infer"),
        ("calibration", "exponential", inference, "infer"),
        ("classifiers", "logistic", logistic, "fit"),
        ("optimizers", "logistic", logistic, "fit"),
        ("optimizers", "gaussian-mixture", gaussian_mixture, "fit"),
    ],
)
def test_a_bug_in_a_solver_or_sampler_stops_the_study(kind, model, module, function, error, monkeypatch):
    source = Source.open(model)  # the real rows are fitted before the bug comes in
    monkeypatch.setattr(Source, "open", lambda given: source)
    monkeypatch.setattr(module, function, broken(error))
    with pytest.raises(error, match="a bug"):
        study(kind, model, sizes=60, replicates=1, workers=1)


@pytest.mark.parametrize("name", MODELS)
def test_very_few_rows_give_an_estimate_or_none_but_no_error(name):
    source = Source.open(name)
    rng = np.random.default_rng(0)
    for n in (2, 3, 6, 8):
        for _ in range(3):
            with np.errstate(all="ignore"):
                estimate = replicate_fits.maximum(replicate_fits.frequentist(source.simulated(n, rng)))
            assert estimate is None or np.isfinite(estimate.log_likelihood)


@pytest.mark.parametrize("name", ["naive-bayes", "bayes-classifier"])
@pytest.mark.parametrize("absent", [0, 2])
def test_a_sample_that_lacks_a_class_fails_on_both_sides(name, absent):
    model = Source.open(name).model
    X, y = model.data
    lacking = model.with_data((X[y != absent], y[y != absent]))
    assert replicate_fits.frequentist(lacking) is None
    assert replicate_fits.bayesian(lacking, seed=1) is None
