"""Matching the names that people type, and showing their text safely in messages."""

import unicodedata
from collections.abc import Sequence

from reports.core.errors import InputError
from reports.core.wording import closest, listed


def fold(text: str) -> str:
    """The text in a form that ignores letter case, spacing and the way accents are encoded."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def show(text: object) -> str:
    """A user's text in quotes, on one short line, with control characters escaped."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(texts: Sequence[str], most: int = 12) -> str:
    """The first texts in quotes, and a count of the rest."""
    return listed([show(text) for text in texts], most)


def resolve(name: str, names: Sequence[str], noun: str = "column", hint: str = "") -> str:
    """The one entry of `names` that `name` means: an exact match, or else one that folds to the same text."""
    folded = fold(name)
    matches = [other for other in names if other == name] or [other for other in names if fold(other) == folded]
    if len(matches) > 1:
        raise InputError(f"{len(matches)} {noun}s are called {show(name)}; give each its own name.")
    if matches:
        return matches[0]
    spellings = {fold(other): other for other in names}
    if close := closest(folded, spellings):
        raise InputError(f"There is no {noun} {show(name)}; did you mean {show(spellings[close])}{hint}?")
    raise InputError(f"There is no {noun} {show(name)}; choose from {listing(names)}{hint}.")
