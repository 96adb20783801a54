from xml.etree import ElementTree

import pandas as pd

from reports import compare
from reports.cli import main


def words(svg):
    return " ".join(ElementTree.fromstring(svg).itertext())


def test_every_figure_becomes_a_file_with_its_title_and_key(flat_logistic, tmp_path, capsys):
    page = (flat_logistic.save(tmp_path) / "report.html").read_text(encoding="utf-8")
    assert main(["figures", str(tmp_path)]) == 0
    written = {path.stem: words(path.read_bytes()) for path in (tmp_path / "figures").iterdir()}
    assert len(written) == page.count("<img") == len(capsys.readouterr().out.splitlines())
    assert {"picture", "gap", "estimate-beta-intercept"} <= set(written)
    for phrase in ("prior (improper)", "likelihood", "posterior", "the MLE and confidence interval"):
        assert phrase in written["estimate-beta-x"]


def test_names_are_safe_and_distinct_and_titles_stay_text():
    frame = pd.DataFrame({"c": ["../<b>", "b!", "B?"] * 3})
    figures = compare("categorical", frame, columns="c", only="mle").figures()
    assert list(figures) == ["picture", "estimate-p-b", "estimate-p-b-2", "estimate-p-b-3"]
    assert any("p[../<b>]" in words(svg) for svg in figures.values())


def test_only_earlier_figures_are_replaced(tmp_path, capsys):
    compare("exponential", "demo:strikes", columns="days", only="mle", out=tmp_path / "run")
    command = ["figures", str(tmp_path / "run"), "--out", str(tmp_path), "--name"]
    assert main([*command, "picture"]) == main([*command, "picture"]) == 0
    assert main([*command, "estimate"]) == 2
    assert "choose from picture, estimate-rate" in capsys.readouterr().err
    (tmp_path / "picture.svg").write_text("mine")
    assert main([*command, "picture"]) == 2
    assert (tmp_path / "picture.svg").read_text() == "mine"
