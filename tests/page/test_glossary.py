import re
from pathlib import Path

from reports import compare
from reports.output import glossary

MANUAL = Path(__file__).parents[2] / "docs" / "glossary.md"


def names_in(passage):
    return [term.name for term in glossary.used_in(passage)]


def test_the_manual_has_the_same_definitions_in_alphabetical_order():
    sections = [text.partition("\n") for text in MANUAL.read_text(encoding="utf-8").split("\n## ")[1:]]
    in_manual = [(name, " ".join(text.split())) for name, _, text in sections]
    assert in_manual == [(term.name, term.definition) for term in glossary.terms()]
    names = [name for name, _ in in_manual]
    assert names == sorted(names, key=str.lower)


def test_a_term_is_found_as_whole_words_in_any_form():
    assert names_in("<p>Firth&#39;s penalty, and two Bayes\nfactors.</p>") == ["Bayes factor", "Firth's estimate"]
    assert names_in("<th>p-value</th>") == ["P-value"]
    assert names_in("<p>A map of them has priority.</p>") == []


def test_titles_commands_and_the_names_of_rows_are_not_searched():
    assert names_in('<h1>AIC</h1><code>BIC</code><img alt="LOO"><tr><td>REML</td><td>Wald</td></tr>') == [
        "Wald interval"
    ]


def test_a_page_defines_the_terms_that_it_uses_and_leaves_the_users_words_alone(rare_events):
    data = rare_events.rename(columns={"w": "<!-- terms -->"})
    page = compare("normal", data, columns=["<!-- terms -->"], only="mle").page()
    offered = set(re.findall(r'<button popovertarget="([^"]+)">', page))
    assert offered == set(re.findall(r'<div popover id="([^"]+)"', page))
    assert {"term-mle", "term-confidence-interval"} <= offered
    assert "term-nuts" not in offered
    assert "<h1>normal: &lt;!-- terms --&gt;</h1>" in page
    assert "<!--" not in page
