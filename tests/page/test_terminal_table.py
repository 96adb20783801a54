import io

import pytest
from rich.console import Console

from reports import compare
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
