import io

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from reports import compare
from reports.core import numbers
from reports.output import terminal


@pytest.mark.parametrize(("width", "tables"), [(80, 2), (160, 1)])
def test_a_narrow_terminal_gets_a_table_for_each_school_and_no_broken_names(width, tables):
    result = compare("naive-bayes", "demo:penguins", target="species", columns=["sex", "bill_depth_mm"]).run.result
    text = io.StringIO()
    terminal.print_result(Console(file=text, width=width), result)
    assert text.getvalue().count("\nsigma[Chinstrap, bill_depth_mm]") == tables
    assert "95% credible" in text.getvalue()


def test_in_a_notebook_the_text_is_returned_and_not_displayed(flat_logistic, monkeypatch):
    plain = repr(flat_logistic)
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    assert repr(flat_logistic) == plain


def test_many_groups_do_not_bury_the_coefficients():
    rng = np.random.default_rng(0)
    group = np.arange(150) // 3
    table = pd.DataFrame({"g": group, "y": rng.normal(size=50)[group] + rng.normal(size=150)})
    text = str(compare("multilevel", table, formula="y ~ 1 + (1 | g)", only="mle"))
    assert "and 30 more, on the page" in text


def test_a_ratio_very_near_one_has_no_exponent():
    assert numbers.ratio(1.00000006, 1e-7) == "1.00000006"
    assert numbers.ratio(0.99999729, 9e-7) == "0.99999729"
