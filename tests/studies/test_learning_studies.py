"""The optimizers, classifiers and coding studies."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reports import InputError, compare, load_study, study
from reports.studies.kinds import coders
from reports.studies.kinds.classifiers import score
from reports.studies.plots.descent_plots import figures as descent_figures
from reports.studies.plots.em_starts_plots import figures as em_figures
from reports.studies.records.coding_records import CODERS


def saved(tmp_path, *arguments, **options):
    """Through a folder, so that each kind's page is drawn and its JSON read back."""
    study(*arguments, workers=1, out=tmp_path, **options)
    assert "<figure>" in (tmp_path / "report.html").read_text(encoding="utf-8")
    return load_study(tmp_path)


@pytest.mark.parametrize(
    ("kind", "model", "options", "message"),
    [
        ("optimizers", "linear", {}, "only one solver"),
        ("classifiers", "gaussian-mixture", {}, "does not predict a class"),
        ("classifiers", "logistic", {"sizes": [944]}, "none to hold out"),
        ("coding", "normal", {}, "column of categories"),
        ("coverage", "linear", {"sizes": [5]}, "at least 6"),
    ],
)
def test_a_study_that_does_not_suit_is_refused(kind, model, options, message):
    with pytest.raises(InputError, match=message):
        study(kind, model, **options)


def test_solvers_and_learning_rates(tmp_path):
    formula = "sex ~ scale(bill_length_mm) + scale(bill_depth_mm)"
    run = compare("logistic", "demo:gentoo", formula=formula, only="mle")
    found = saved(tmp_path, "optimizers", run, sizes=119, replicates=2)
    rows = found.table.fillna({"learning_rate": 0}).set_index(["method", "learning_rate"])
    assert rows.epochs["newton", 0] < rows.epochs["gd", 0]
    assert rows.shortfall["gd", 0] < rows.shortfall["gd", 2] < rows.shortfall["gd", 0.2]
    assert rows.algorithm["gd", 0] == "adaptive gradient descent"
    assert rows.algorithm["sgd", 0.02] == "plain SGD"
    plain = compare("logistic", "demo:gentoo", formula=formula, only="mle", solver="gd", learning_rate=0.2, epochs=100)
    solver = plain.result["frequentist"]
    assert rows.shortfall["gd", 0.2] == pytest.approx(solver["log_likelihood"] + 119 * solver["loss"])
    assert rows.updates["sgd", 0] == 119 * rows.epochs["sgd", 0]
    assert found.rows == study("optimizers", run, sizes=119, replicates=2, workers=1).rows  # no times in them
    _, (by_rate, _) = descent_figures(found.records, found.header.request)
    of_gd, of_sgd = ({line.get_label(): line.get_color() for line in ax.lines} for ax in by_rate.axes)
    assert all(of_gd[name] == of_sgd[name] for name in ("adaptive", "rate 0.2", "rate 2"))
    assert of_gd["rate 20"] not in (of_sgd["rate 0.02"], of_sgd["rate 0.2"], of_sgd["rate 2"])


def test_more_starts_of_em_find_the_best_more_often(tmp_path):
    run = compare("gaussian-mixture", "demo:penguins", columns="bill_length_mm", components=3, only="mle")
    found = saved(tmp_path, "optimizers", run, sizes=60, replicates=2)
    rows = found.table.set_index("method")
    for method in "plain-em", "accelerated-em":
        chances = rows.chance_of_best[method]
        assert chances.is_monotonic_increasing
        assert 0 < chances.iloc[0] < chances.iloc[-1] <= 1
    assert 3 * rows.iterations["accelerated-em"].max() < rows.iterations["plain-em"].min()
    best, *poorer = found.result["maxima"]["shown"]
    assert np.ravel(best["means"]) == pytest.approx(run.mle["mu"].ravel(), rel=1e-4)
    assert poorer
    assert all(maximum["below_best"] > 0 for maximum in poorer)


def test_a_size_with_no_maximum_has_no_panel():
    found = study("optimizers", "gaussian-mixture", sizes=[5, 60], replicates=1, workers=1)
    assert "At n = 5, no data set had a maximum." in found.conclusion
    titles = [ax.get_title() for figure, _ in em_figures(found.records, found.header.request) for ax in figure.axes]
    assert "plain EM, n = 60" in titles
    assert not [title for title in titles if title.endswith("n = 5")]


def test_a_zero_count_costs_infinitely_much_unless_smoothed(tmp_path):
    """Each class has one row with the other's colour. Held out, it is impossible under the MLE."""
    frame = pd.DataFrame({"y": list("aabb"), "colour": ["red", "blue", "red", "blue"], "count": [29, 1, 1, 29]})
    run = compare("naive-bayes", frame, target="y", columns="colour", counts="count", only="mle")
    rows = saved(tmp_path, "classifiers", run, sizes=20, replicates=6).table.set_index(["classifier", "method"])
    assert set(rows.index.get_level_values(0)) == {"naive-bayes", "bayes-classifier", "logistic"}
    plug_in, smoothed, posterior = (rows.loc["naive-bayes", method] for method in ("mle", "smoothed", "posterior"))
    assert plug_in.infinite > 0
    assert np.isnan(plug_in.bits)
    assert "∞" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert smoothed.infinite == posterior.infinite == 0
    assert posterior.bits == pytest.approx(smoothed.bits, abs=posterior.bits_mcse)  # Laplace's rule, nearly


def test_three_classes_are_learnt_by_every_classifier():
    rows = study("classifiers", "bayes-classifier", sizes=200, replicates=1).table.query("method == 'posterior'")
    assert len(rows) == 3
    assert (rows.error_rate < 0.15).all()  # always guessing the commonest species gives 0.56


def test_scores_tell_a_tiny_probability_from_zero():
    labels = np.array([0])
    assert score(np.array([[-2000.0], [0]]), labels) == pytest.approx((1, 2000 / math.log(2)))
    assert score(np.array([[-np.inf], [0]]), labels) == (1, np.inf)
    assert score(np.array([[-3.0], [-3]]), labels) == pytest.approx((0.5, 1))


def test_the_bayesian_code_is_as_long_as_minus_the_log_marginal_likelihood(tmp_path):
    counts = np.array([70, 25, 4, 1])
    frame = pd.DataFrame({"letter": list("abcd"), "count": counts})
    run = compare("categorical", frame, columns="letter", counts="count", smoothing=0.5, only="mle")
    rows = saved(tmp_path, "coding", run, sizes=[100, 400], replicates=2).table
    assert rows.restored.all()
    real = rows.query("n == 100").set_index("method")
    orders = math.log2(math.factorial(100) // math.prod(map(math.factorial, counts)))
    ideal = orders - stats.dirichlet_multinomial.logpmf(counts, np.full(4, 0.5), 100) / math.log(2)
    assert real.marginal_bits["posterior"] == pytest.approx(ideal)
    assert ideal <= real.bits["posterior"] < ideal + 2
    entropy, body = 100 * stats.entropy(counts, base=2), real.bits - real.model_bits
    assert real.entropy_bits["mle"] == pytest.approx(entropy)
    assert entropy <= body["mle"] < entropy + 2
    assert body["huffman"] == counts @ [1, 2, 3, 3]


@given(st.lists(st.integers(0, 4), min_size=1, max_size=60), st.sampled_from(CODERS))
def test_any_column_is_restored_from_its_bits_alone(symbols, coder):
    agreed = coders.Agreed(len(symbols), 5, 1.0)
    bits = coders.compress(coder, symbols, np.bincount(symbols, minlength=5).tolist(), agreed)
    assert coders.restore(coder, bits, agreed) == symbols


def test_the_header_numbers_every_split_without_gaps():
    splits = [list(split) for split in itertools.product(range(7), repeat=3) if sum(split) == 6]
    numbers = [int(coders.write_counts(split, coders.Agreed(6, 3, 1.0)), 2) for split in splits]
    assert sorted(numbers) == list(range(len(splits)))
