"""The definitions that a page carries, from glossary.toml.

A template puts `<!-- terms -->` after a passage. That becomes a line of the terms that the passage uses, as buttons
that open their definitions. The passage itself is never changed, so the user's own words in it are never marked up.
"""

import html
import re
import tomllib
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

AFTER_PASSAGE = "<!-- terms -->"
ALL_DEFINITIONS = "<!-- glossary -->"
# The title, commands and equations are skipped whole. So is a table's first column, which holds the user's names.
NOT_PROSE = re.compile(r"<(head|h1|nav|pre|code|math)\b.*?</\1>|<tr[^>]*><td.*?</td>|<[^>]*>", re.DOTALL)
WORD = re.compile(r"[^\W\d_]\w*")


class Term(NamedTuple):
    name: str
    definition: str
    phrases: list[str]  # a page that has any of these uses the term

    @property
    def anchor(self) -> str:
        return "term-" + "-".join(WORD.findall(self.name.lower()))


@cache
def terms() -> list[Term]:
    """Every term, in alphabetical order."""
    entries = tomllib.loads(files("reports.output").joinpath("glossary.toml").read_text(encoding="utf-8"))
    found = []
    for name, entry in entries.items():
        phrases = [_words(phrase) for phrase in [name, *entry.get("also", [])]]
        found.append(Term(name, entry["definition"].replace("\n", " "), phrases))
    return found


def _words(text: str) -> str:
    """The words alone, with a space before each. All are in lower case except abbreviations, so "map" is not "MAP"."""
    return "".join(f" {word if word[1:].isupper() else word.lower()}" for word in WORD.findall(text))


def used_in(passage: str) -> list[Term]:
    """The terms that a passage of HTML uses."""
    text = _words(html.unescape(NOT_PROSE.sub(" ", passage))) + " "
    return [term for term in terms() if any(f"{phrase} " in text or f"{phrase}s " in text for phrase in term.phrases)]


def with_definitions(page: str, line_of: Callable[[list[Term]], str], section_of: Callable[[list[Term]], str]) -> str:
    """The page with its marks filled in. The functions give the HTML of a line of terms, and of their definitions."""
    *passages, rest = page.split(AFTER_PASSAGE)
    used = [used_in(passage) for passage in passages]
    on_page = [term for term in terms() if any(term in some for some in used)]
    marked = "".join(f"{passage}{line_of(some)}" for passage, some in zip(passages, used, strict=True))
    return marked + rest.replace(ALL_DEFINITIONS, section_of(on_page))
