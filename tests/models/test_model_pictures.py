import base64
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from latex2mathml.converter import convert
from matplotlib.colors import to_hex
from scipy.special import expit

from reports import compare
from reports.core import catalogue
from reports.core.errors import InputError
from reports.figures import canvas
from reports.models.adapter import adapter_class
from reports.output.report import picture

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning:matplotlib")


def drawn(comparison):
    with canvas.styled():
        figure, caption = picture(comparison.run)
        svg = base64.b64decode(canvas.data_uri(figure).partition(",")[2]).decode()
    assert len(svg) < 150_000
    return figure, caption, svg


@pytest.mark.parametrize("name", catalogue.MODELS)
def test_each_demo_shows_both_fits(demo, name):
    figure, caption, _ = drawn(demo(name))
    for axes in figure.axes:
        if axes.get_xlabel() != "% of rows":  # the responsibilities have a panel for each fit
            assert {canvas.MLE, canvas.POSTERIOR} <= {line.get_color() for line in axes.lines}
    assert "There is no" not in caption


@pytest.mark.parametrize("name", catalogue.MODELS)
def test_derivations_convert_to_mathml(name):
    steps = adapter_class(name).derivation
    assert 2 <= len(steps) <= 4
    for _, latex in steps:
        assert "\\" not in "".join(ElementTree.fromstring(convert(latex)).itertext())


def test_adapters_do_not_import_matplotlib():
    code = (
        "import sys; from reports.core.catalogue import MODELS; from reports.models.adapter import adapter_class; "
        "list(map(adapter_class, MODELS)); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "reports.models.linear" in modules
    assert "matplotlib" not in modules


@pytest.mark.parametrize(
    ("name", "options", "phrase"),
    [
        ("linear", {"formula": "y ~ 1"}, "The mean of y, with 95% confidence intervals."),
        ("linear", {"formula": "y ~ log(x) + g + z", "counts": "k"}, "against x and z"),
        ("logistic", {"formula": "split ~ z"}, "no maximum"),
        ("mvnormal", {"columns": ["z", "twice"]}, "no maximum likelihood fit"),
        ("mvnormal", {"columns": ["x", "y", "z", "k"]}, "the first 3"),
        ("bayes-classifier", {"columns": ["z"], "target": "g"}, "Thin lines"),
        ("naive-bayes", {"columns": ["x", "z", "k", "twice"], "target": "split"}, "these two columns alone"),
        ("naive-bayes", {"columns": ["won", "z"], "target": "split", "categorical": ["won"]}, "within each class"),
        ("gaussian-mixture", {"columns": ["won"], "components": 2}, "The histogram of won. There is no"),
        ("latent-class", {"columns": ["won", "split"], "components": 2}, "one of many"),
    ],
)
def test_captions_follow_the_run(table, name, options, phrase):
    _, caption, svg = drawn(compare(name, table, only="mle", **options))
    assert phrase in caption
    assert "posterior" not in caption
    assert canvas.POSTERIOR.lower() not in svg


def test_the_curve_is_the_fit_with_the_other_predictor_at_its_median(table):
    comparison = compare("linear", table, formula="y ~ log(x) + z", only="mle")
    x, y = next(line for line in drawn(comparison)[0].axes[0].lines if line.get_color() == canvas.MLE).get_data()
    a, b, c = comparison.mle["beta"]
    np.testing.assert_allclose(y, a + b * np.log(x) + c * table.z.quantile(0.5, interpolation="lower"))


def test_a_large_table_is_subsampled_repeatably_and_its_ellipse_holds_the_level():
    from matplotlib.path import Path

    X = np.random.default_rng(0).normal(size=(50_000, 2)) @ [[1, -30], [0, 20]]
    comparison = compare("mvnormal", pd.DataFrame(X, columns=["a", "b"]), columns=["a", "b"], only="mle", level=0.8)
    figure, caption, svg = drawn(comparison)
    assert "700 of the 50,000" in caption
    assert svg == drawn(comparison)[2]
    outline = figure.axes[0].lines[1].get_xydata()[:-1]
    assert Path(outline).contains_points(X).mean() == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("linear", {"formula": "y ~ g"}),
        ("categorical", {"columns": ["g"]}),
        ("bayes-classifier", {"columns": ["y", "z"], "target": "g"}),
    ],
)
def test_labels_show_as_typed(table, name, options):
    labels = ["<b>", "$5-$10", "_中文", "bell\x07", "long " * 60 + "end"]
    svg = drawn(compare(name, table.assign(g=labels * 18), only="mle", **options))[2]
    text = "".join(ElementTree.fromstring(svg).itertext())
    assert all(label in text for label in [*labels[:3], "bell\\x07", "…", "end"])


def boundary_lines(axes):
    """The points of each of maximum likelihood's decision boundaries."""
    dashed = [one for one in axes.collections if to_hex(one.get_edgecolor()[0]) == canvas.MLE.lower()]
    return [one.get_paths()[0].vertices for one in dashed]


@pytest.mark.parametrize(("name", "threshold"), [("logistic", 0), ("linear", 0.5), ("softmax", 0)])
def test_the_decision_boundary_is_where_the_fit_is_undecided(table, name, threshold):
    comparison = compare(name, table, formula="won ~ x + z + k", picture=["Z", "x"], only="mle")
    figure, caption, _ = drawn(comparison)
    ((z, x),) = (line.T for line in boundary_lines(figure.axes[0]))
    a, b, c, d = comparison.mle["beta"].ravel()
    np.testing.assert_allclose(
        a + b * x + c * z + d * table.k.quantile(0.5, interpolation="lower"), threshold, atol=1e-9
    )
    assert "in the plane of z and x" in caption


def test_separation_has_several_boundaries_and_each_divides_the_rows(table):
    figure, caption, _ = drawn(compare("logistic", table, formula="split ~ y + z", only="mle"))
    lines = [np.polyfit(*line.T, 1) for line in boundary_lines(figure.axes[0])]
    assert len({tuple(line.round(4)) for line in lines}) == 6
    assert all(((table.z > np.polyval(line, table.y)) == table.split).all() for line in lines)
    assert "equally well" in caption
    assert figure.legends[0].get_texts()[0].get_text() == "equally good fits (no MLE)"


@pytest.mark.parametrize(
    ("name", "response", "inverse_link"),
    [("linear", "y", np.array), ("logistic", "won", expit), ("poisson", "k", np.exp)],
)
def test_the_robust_interval_at_the_reference_level_is_the_intercepts(table, name, response, inverse_link):
    comparison = compare(name, table, formula=f"{response} ~ g", robust=True, only="mle")
    (axes,) = drawn(comparison)[0].axes
    intervals = next(line for line in axes.lines if line.get_color() == "black")
    intercept = comparison.run.result.parameters[0]
    np.testing.assert_allclose(intervals.get_ydata()[:2], inverse_link([intercept.robust_low, intercept.robust_high]))


def test_no_mark_hides_a_short_interval():
    rows = pd.DataFrame({"y": np.random.default_rng(0).normal(size=2000), "g": ["a", "b"] * 1000})
    (axes,) = drawn(compare("linear", rows, formula="y ~ g", only="mle"))[0].axes
    assert {line.get_marker() for line in axes.lines if line.get_color() == canvas.MLE} == {"None", "_"}


def test_the_equally_good_fits_reach_the_ceiling_when_only_one_class_is_cut_off(penguins):
    run = compare("softmax", penguins, formula="species ~ bill_depth_mm + flipper_length_mm", only="mle").run
    reached = run.model.total_log_likelihood(run.model.equally_good_fits(6))
    np.testing.assert_allclose(reached, run.result.frequentist.log_likelihood, atol=1e-5)


def test_softmax_has_a_page_though_some_probabilities_round_to_one(penguins):
    comparison = compare("softmax", penguins, formula="species ~ bill_depth_mm + bill_length_mm", only="mle")
    assert len(boundary_lines(drawn(comparison)[0].axes[0])) == 2


def test_a_column_of_zeros_and_ones_is_drawn_as_two_categories(table):
    comparison = compare("linear", table, formula="y ~ split", only="mle")
    (axes,) = drawn(comparison)[0].axes
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["0", "1"]
    marks = next(line for line in axes.lines if line.get_color() == canvas.MLE and line.get_marker() == "o")
    np.testing.assert_allclose(marks.get_ydata(), table.groupby("split").y.mean())


@pytest.mark.parametrize(("chosen", "labels"), [(["k", "x"], ("k", "x")), (["z"], ("z", "density"))])
def test_the_user_chooses_a_classifiers_columns(table, chosen, labels):
    comparison = compare("bayes-classifier", table, columns=["x", "z", "k"], target="g", picture=chosen, only="mle")
    (axes,) = drawn(comparison)[0].axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == labels


@pytest.mark.parametrize(("chosen", "message"), [(["y"], "choose from 'x', 'z'"), (["x", "z", "x"], "one or two")])
def test_a_picture_that_cannot_be_drawn_is_refused_before_the_fit(table, chosen, message):
    with pytest.raises(InputError, match=message):
        compare("linear", table, formula="y ~ x + z", picture=chosen)
