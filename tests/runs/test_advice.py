"""Common slips get advice that can be followed, and the terminal says what the page says."""

import json

import numpy as np
import pandas as pd
import pytest

from reports import InputError, compare
from reports.analysis.advice import Evidence, advise
from reports.cli import main
from reports.core.catalogue import MODELS
from reports.core.results import Result

X = np.linspace(-1, 1, 60)
FRAME = pd.DataFrame(
    {"x": X, "y": np.exp(4 * X) + np.sin(99 * X), "g": list("abc") * 20, "copy_of_g": list("uvw") * 20}
)


@pytest.mark.parametrize(
    ("model", "options", "advice"),
    [
        ("linear", {"formula": "y ~ g + copy_of_g"}, "drop the term 'copy_of_g', merge levels"),
        ("linear", {"formula": "y ~ x + I(2 * x)"}, "drop it from the formula"),
        ("linear", {"formula": "y ~ factor(g)"}, r"write C\(g\)"),
        ("linear", {"formula": "y ~ as.factor(g)"}, r"write C\(g\)"),
        ("mvnormal", {"columns": ["x,y"]}, "spaces, not commas"),
        ("mvnormal", {"columns": ["x,", "y"]}, "spaces, not commas"),
        ("normal", {"columns": ["x"], "priors": {"mu": "Normal(0, 1)"}}, "with prior="),
        (FRAME, {}, "^The model's name comes first.*DataFrame.$"),
    ],
)
def test_a_slip_is_named(model, options, advice):
    with pytest.raises(InputError, match=advice):
        compare(model, FRAME, only="mle", **options)


def test_a_name_may_hold_a_comma():
    assert compare("normal", FRAME.assign(**{"x,y": X}), columns=["X,y"], only="mle").result["subject"] == "x,y"


def test_counts_of_things_use_the_right_noun():
    mixture = compare("gaussian-mixture", FRAME, columns=["x"], components=1, only="mle")
    assert mixture.result["statements"][0].startswith("EM made 1 start.")
    frame = pd.DataFrame({"g": list("aab"), "y": [0, 1, 1], "n": [4, 5, 30]})
    assert (
        "30 observations are"
        in compare("logistic", frame, formula="y ~ g", counts="n", only="mle").findings[0]["message"]
    )


def test_misfit_reaches_the_terminal_and_the_page(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("d.csv", index=False)
    assert main(["fit", "linear", "d.csv", "--formula", "y ~ x", "--only", "mle", "--out", "run"]) == 0
    statement = json.loads((tmp_path / "run/result.json").read_text(encoding="utf-8"))["misfit"]
    assert statement.startswith("The model does not fit.")
    assert statement in capsys.readouterr().out
    first_symptom = statement.partition(";")[0]  # the page writes a parameter's label where the rest has its name
    assert first_symptom in (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert main(["check", "run"]) == 0

    assert main(["check", "run", "d.csv"]) == 2
    assert "--data d.csv" in capsys.readouterr().err
    for name in ("p.xlsx", "p.PARQUET"):
        assert main(["predict", "run", "d.csv", "--out", name]) == 2
        assert "use --out p.csv" in capsys.readouterr().err
        assert not (tmp_path / name).exists()


def test_a_mixture_on_a_boundary_with_no_converged_posterior_has_nothing_to_quote():
    result = compare("latent-class", **MODELS["latent-class"].demo, only="mle").result
    findings = [{"code": code, "message": ""} for code in ("boundary", "unconverged")]
    advice = advise(
        Result.from_json(result | {"verdict": "unreliable", "findings": findings, "misfit": None}), Evidence()
    )
    assert advice.quote == "neither"
    assert "fewer components" in advice.reason
