import re

from reports.cli import main
from reports.storage.index import write_index


def test_the_index_lists_earlier_runs_and_skips_damaged_ones(tmp_path, capsys):
    assert main(["demo", "exponential", "--out", str(tmp_path)]) == 0
    (tmp_path / "linear").mkdir()
    (tmp_path / "linear" / "result.json").write_text("{")
    assert main(["demo", "normal", "--out", str(tmp_path)]) == 0
    links = re.findall(r'<a href="(.*?)"', (tmp_path / "index.html").read_text(encoding="utf-8"))
    assert links == ["exponential/report.html", "normal/report.html"]
    assert str(tmp_path / "index.html") in capsys.readouterr().out


def test_somebody_elses_index_is_left_alone(tmp_path, capsys):
    (tmp_path / "index.html").write_text("mine")
    assert main(["demo", "normal", "--out", str(tmp_path)]) == 2
    assert "index.html exists" in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"index.html": "mine"}


def test_the_index_repeats_a_pages_misfit(tmp_path):
    data = tmp_path / "skewed.csv"
    data.write_text("x\n" + "\n".join(str(1.1**i) for i in range(100)))
    assert main(["fit", "normal", str(data), "--columns", "x", "--only", "mle", "--out", str(tmp_path / "normal")]) == 0
    assert "The model does not fit." in write_index(tmp_path).read_text(encoding="utf-8")
