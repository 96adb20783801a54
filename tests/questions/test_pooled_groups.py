"""`means` and `effect` of a multilevel model's groups."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reports import InputError, compare
from reports.fitting import BUNDLED


def test_the_plug_in_answers_solve_hendersons_equations():
    rows = pd.read_csv(BUNDLED / "seatbelts.csv").iloc[5:]  # so that the months differ in size
    fit = compare("multilevel", rows, formula="van_drivers_killed ~ year + (1 | month)", only="mle")
    tau, sigma = fit.table.loc[["tau", "sigma"], "mle"]
    design = np.column_stack([np.ones(len(rows)), rows.year - rows.year.mean(), np.eye(12)[rows.month - 1]])
    covariance = np.linalg.inv(design.T @ design / sigma**2 + np.diag([0, 0, *np.full(12, tau**-2)]))
    solution = covariance @ design.T @ rows.van_drivers_killed / sigma**2
    intercept, _, january, february, *_ = np.eye(14)
    answers = fit.ask("means(month)", "effect(month)").set_index("label")
    for label, function in [("2", intercept + february), ("2 - 1", february - january)]:
        assert answers.loc[label, "mle"] == pytest.approx(function @ solution)
        assert answers.loc[label, "se"] == pytest.approx(np.sqrt(function @ covariance @ function))


def test_the_posterior_of_a_difference_matches_quadrature_over_tau():
    schools = pd.read_csv(BUNDLED / "schools.csv")
    fit = compare("multilevel", schools, formula="effect ~ 1 + (1 | school)", se="se", priors="flat")
    y, noise = schools.effect.to_numpy(), schools.se.to_numpy() ** 2
    tau = np.arange(0.025, 100, 0.05)[:, None]
    precision = 1 / (noise + tau**2)
    total = precision.sum(axis=1)
    residuals = y - (precision @ y / total)[:, None]
    density = np.sqrt(precision.prod(axis=1) / total) * np.exp(-0.5 * (precision * residuals**2).sum(axis=1))
    kept = tau**2 * precision
    c_less_a = np.eye(8)[2] - np.eye(8)[0]
    variance = (kept * noise) @ c_less_a**2 + (kept @ c_less_a) ** 2 / total
    expected = np.average(stats.norm.cdf((kept * residuals) @ c_less_a / np.sqrt(variance)), weights=density)

    answer = fit.ask("effect(school)").set_index("label").loc["C - A"]
    assert answer["probability"] == pytest.approx(expected, abs=0.03)
    assert answer["mle"] == 0
    assert np.isnan(answer["ci_low"])


def test_too_many_groups_to_compare_are_refused():
    rows = pd.DataFrame({"g": np.arange(120) // 2, "y": np.random.default_rng(0).normal(size=120)})
    with pytest.raises(InputError, match="60 groups"):
        compare("multilevel", rows, formula="y ~ 1 + (1 | g)", ask=["effect(g)"], only="mle")
