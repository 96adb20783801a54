"""The docs' examples run, the README quotes real output, and links lead somewhere.

A page's `bash` and `python` blocks run in order, in one folder and one namespace. To show a block that cannot run, such
as installing or starting a cluster, fence it as `sh` or `py`. The lessons are run by `tests/lessons`.
"""

import re
from pathlib import Path

import nbformat
import pytest

from docs.lessons.tools.pages import FENCE, LESSONS, run_commands
from reports.cli import COMMANDS, build_parser

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
SAMPLED = ("P(> 0)", "post. mean", "post. median", "95% credible")


def blocks(page, *languages):
    found = FENCE.findall(page.read_text(encoding="utf-8"))
    return [(language, text) for language, _, text in found if language in languages]


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # these studies are too small to repay starting workers


@pytest.mark.parametrize(
    "page", [page for page in PAGES[1:] if page not in LESSONS and blocks(page, "bash", "python")], ids=name_of
)
def test_examples_run(page):
    namespace = {}
    for number, (language, text) in enumerate(blocks(page, "bash", "python"), start=1):
        if language == "bash":
            run_commands(text)
        else:
            exec(compile(text, f"{name_of(page)}, block {number}", "exec"), namespace)


def without_sampled_columns(output):
    """The words, however wrapped. Monte Carlo error moves the last columns of a table from one processor to another."""
    words, kept = [], None
    for line in output.strip().splitlines():
        cells = re.split(r"\s{2,}", line.strip("─ "))
        if not line.strip():
            kept = None
        elif cells[-1] in SAMPLED:
            kept = sum(cell not in SAMPLED for cell in cells)
        words += " ".join(cells[:kept]).split()
    return words


def test_the_readme_quotes_what_its_command_prints(capsys):
    (_, commands), (_, quoted) = blocks(README, "bash", "python", "text")
    run_commands(commands)
    assert without_sampled_columns(capsys.readouterr().out) == without_sampled_columns(quoted)


def test_the_notebook_runs_and_stores_no_output():
    notebook, namespace = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4), {}
    nbformat.validate(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            assert not cell.outputs
            exec(cell.source, namespace)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_relative_links_resolve(page):
    for link in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"]+)', prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_names_every_option(command, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args([command, "--help"])
    options = re.compile(r"--[a-z][a-z-]*[a-z]")
    usage = capsys.readouterr().out.partition("\n\n")[0]
    assert set(options.findall(usage)) <= set(options.findall(prose(ROOT / "docs" / "reference.md")))
