"""Every lesson is listed and tested, and a quotation is held to its words and numbers."""

from pathlib import Path

import pytest

from docs.lessons.tools.excerpts import excerpt, still_holds
from docs.lessons.tools.pages import FOLDER, LESSONS

OUTPUT = """\
parameter   MLE  post. mean
───────────────────────────
p[heads]   0.70        0.66
p[tails]   0.30        0.34

zero-count: None.
Verdict: agree
The ends are 0.31 apart.
Advice: either
"""


@pytest.mark.parametrize("page", LESSONS, ids=lambda page: page.stem)
def test_a_lesson_is_in_the_index_and_has_an_exercise_and_tests(page):
    assert f"]({page.name})" in (FOLDER / "README.md").read_text(encoding="utf-8")
    assert "\n## Exercise\n" in page.read_text(encoding="utf-8")
    tests = Path(__file__).with_name(f"test_{page.stem.replace('-', '_')}.py")
    assert "lesson.assert_page_is_current()" in tests.read_text(encoding="utf-8")


def test_an_excerpt_keeps_a_row_with_its_header_and_a_label_with_its_sentences():
    lines = OUTPUT.splitlines()
    assert excerpt(OUTPUT, ["p[tails]", "Verdict"]).splitlines() == [lines[i] for i in (0, 1, 3, 4, 6, 7)]
    assert excerpt(OUTPUT, ["parameter"]).splitlines() == lines[:4]
    assert excerpt(OUTPUT, []) == OUTPUT
    with pytest.raises(ValueError, match="begins with 'sigma'"):
        excerpt(OUTPUT, ["sigma"])


@pytest.mark.parametrize(
    ("old", "new", "holds"),
    [
        ("0.70", "0.71", True),
        ("0.70", "0.73", False),
        ("0.66", "0.69", True),
        ("0.66", "0.663", True),
        ("0.66", "0.80", False),
        ("0.31", "0.33", True),
        ("0.31", "-0.31", False),
        ("agree", "differ", False),
        ("p[tails]   0.30        0.34\n", "", False),
    ],
)
def test_a_quotation_allows_for_rounding_and_monte_carlo_error_alone(old, new, holds):
    assert still_holds(OUTPUT, OUTPUT.replace(old, new)) == holds
