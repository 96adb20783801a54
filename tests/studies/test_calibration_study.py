import numpy as np
import pymc as pm
import pytest

from ppl_models import exponential, problem
from ppl_models.parts import containers, positive, weighted
from reports import InputError, compare, fitting, study
from reports.studies.kinds import calibration


def calibrate(replicates, **options):
    return study("calibration", "exponential", sizes=20, replicates=replicates, workers=1, **options)


def test_a_right_model_passes_under_every_sampler(tmp_path):
    found = calibrate(30, out=tmp_path)
    assert set(found.table.method) == {"auto", "independence", "nuts"}
    assert set(found.table.parameter) == {"rate", "log-likelihood"}
    assert found.table.calibrated.all()
    assert (found.table.ranked + found.table.declined + found.table.failures == 30).all()
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<figure>") == 3


def test_a_wrong_likelihood_is_caught_under_every_sampler(monkeypatch):
    def build(x, *, priors, scales, weights=None):
        with pm.Model() as model:
            data = containers(x=x, **scales)
            rate = positive("rate", pm.Exponential, data.mean / 2.5, priors=priors, jeffreys=-1)
            pm.Exponential("x", 1.5 * rate, observed=data.x)
        return weighted(model, weights)

    monkeypatch.setattr(exponential, "build", build)
    monkeypatch.setattr(problem, "_graphs", {})
    found = calibrate(15)
    assert not found.table.query("parameter == 'rate'").calibrated.any()
    assert "miscalibrated" in found.conclusion


def test_the_numbering_of_components_changes_no_quantity():
    model, _ = fitting.demo_model("gaussian-mixture")
    values = model.estimate().values
    first, swapped = calibration.quantities(model, {name: np.array([v, v[::-1]]) for name, v in values.items()})
    np.testing.assert_allclose(first, swapped, rtol=1e-12)


def test_an_improper_prior_is_refused():
    with pytest.raises(InputError, match="infinite mass"):
        study("calibration", compare("normal", "demo:nile", columns="volume", priors="flat", only="mle"))
