"""Pieces of sentences."""

import difflib
from collections.abc import Iterable, Sequence


def listed(names: Sequence[str], most: int = 4) -> str:
    """The first `most` names with commas between, and how many more there are."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def loosely(name: str) -> str:
    """A parameter's name without its spaces and letter case, for matching what a user typed."""
    return "".join(name.split()).casefold()


def closest(typed: str, names: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The name most like the typed one, or None if none is at least `cutoff` alike, on a scale from 0 to 1."""
    matches = difflib.get_close_matches(typed, list(names), n=1, cutoff=cutoff)
    return matches[0] if matches else None


def suggestion(typed: str, names: Sequence[str], cutoff: float = 0.6) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    if close := closest(typed, names, cutoff):
        return f"did you mean {close}?"
    return f"choose from {', '.join(names)}."
