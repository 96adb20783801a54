"""An adapter needs no table, and does just what its capabilities declare."""

import numpy as np
import pytest

from reports import InputError, fitting
from reports.core.catalogue import MODELS
from reports.core.request import Request
from reports.inputs import Column
from reports.models.adapter import adapter_class
from reports.models.capabilities import HasGroups, Predicts
from reports.models.design_capabilities import HasDesign


def test_a_regression_from_arrays_and_labels():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(30), rng.normal(size=30)])
    y = X @ [1, 2] + rng.normal(size=30)
    model = adapter_class("linear")(Request("linear"), (Column("one"), Column("x"), Column("y")), (X, y))
    assert model.layout.names == ["beta[one]", "beta[x]", "sigma"]
    assert model.subject == "y on one, x"
    np.testing.assert_allclose(model.estimate().values["beta"], np.linalg.lstsq(X, y)[0])


@pytest.mark.parametrize("name", MODELS)
def test_capabilities_are_honest(name):
    comparison = fitting.fit_both(*fitting.demo_model(name, only="mle"))
    model, data = comparison.run.model, MODELS[name].demo["data"]
    if isinstance(model, Predicts):
        assert len(comparison.predict(data)) == comparison.result["rows"]["read"]
    else:
        with pytest.raises(InputError, match="nothing to predict"):
            comparison.predict(data)
    if isinstance(model, HasGroups):
        p = model.class_probabilities(model.data[0], comparison.mle)
        assert p.shape == (len(model.data[0]), len(model.classes))
        np.testing.assert_allclose(p.sum(axis=1), 1)
        assert model.group_sizes(comparison.mle).sum() == pytest.approx(model.size)
    simulated = model.simulate(comparison.mle, model.data, np.random.default_rng(0))
    assert np.array_equal(simulated[0], model.data[0]) == isinstance(model, HasDesign)
