"""--solver, --learning-rate and --epochs: the steps that are taken, and what is said of where they end."""

import pandas as pd
import pytest

from reports import InputError, compare, load
from reports.cli import main

FOUR_ROWS = pd.DataFrame({"x": [1, 2, 3, 6], "y": [1, 0, 1, 1]})


def fitted(**options):
    return compare("logistic", FOUR_ROWS, formula="y ~ x", only="mle", **options).result


def test_the_command_line_shows_one_step_as_it_is_by_hand(tmp_path, capsys):
    FOUR_ROWS.to_csv(tmp_path / "four.csv", index=False)
    options = ["--formula", "y ~ x", "--solver", "gd", "--learning-rate", "0.5", "--epochs", "1", "--only", "mle"]
    assert main(["fit", "logistic", str(tmp_path / "four.csv"), *options, "--out", str(tmp_path / "run")]) == 0
    assert "beta[Intercept] = 0.125, beta[x] = 0.5" in capsys.readouterr().out
    result = load(tmp_path / "run").result
    assert result["frequentist"]["stopped_at"] == [0.125, 0.5]
    assert result["parameters"] == fitted()["parameters"]


def test_totals_take_the_steps_of_their_single_trials():
    totals = pd.DataFrame({"x": [0, 1], "y": [1, 3], "m": [4, 4]})
    options = {"solver": "gd", "learning_rate": 1, "epochs": 1, "only": "mle"}
    result = compare("logistic", totals, formula="y ~ x", trials="m", **options).result
    assert result["frequentist"]["stopped_at"] == [0, 0.125]


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"solver": "gd", "learning_rate": 0.1, "epochs": 5}, "solver-stopped-short", "still falling"),
        ({"solver": "gd", "learning_rate": 1e29, "epochs": 2}, "solver-diverged", "lower --learning-rate"),
        ({"solver": "gd", "learning_rate": 1.6, "epochs": 50}, "solver-stopped-short", "overshoot"),
        ({"solver": "sgd", "learning_rate": 0.1, "epochs": 50}, "solver-stopped-short", "by chance"),
        ({"epochs": 1}, "solver-stopped-short", "more --epochs"),
    ],
)
def test_a_solver_that_misses_the_maximum_says_why(options, code, words):
    found = {finding["code"]: finding["message"] for finding in fitted(**options)["findings"]}
    assert words in found[code]


def test_plain_gradient_descent_converges_at_a_good_rate():
    result = fitted(solver="gd", learning_rate=1)
    assert not [finding for finding in result["findings"] if finding["code"].startswith("solver")]
    assert result["frequentist"]["stopped_at"] == pytest.approx([row["mle"] for row in result["parameters"]], abs=1e-4)


def test_newton_has_no_learning_rate():
    with pytest.raises(InputError, match="add --solver gd"):
        fitted(learning_rate=0.1)
