"""Options that are declared once, for the command line and for Python.

An option is a field of a dataclass, annotated with its kind:

    draws: Annotated[int, WholeNumber("posterior draws in each chain", low=20, high=1_000_000)] = 1000

The kind says how a value is checked, how the command line takes it, and how it is written in a command.
"""

import csv
import io
import math
import re
from argparse import ArgumentParser
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, fields
from functools import cache
from numbers import Integral, Real
from typing import Any, get_args

from reports.core.errors import InputError
from reports.core.wording import closest


def flag(name: str) -> str:
    """An option's name as the command line spells it."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Option:
    """An option whose value is one piece of text. The other kinds extend it."""

    help: str
    metavar: str | None = None
    _: KW_ONLY
    group: str | None = None  # the heading that it stands under in --help

    def checked(self, name: str, value: Any) -> Any:
        """The value in the field's own type. Raises InputError if it is not allowed."""
        return str(value)

    def parsing(self) -> dict[str, Any]:
        """The keywords that argparse needs to read it."""
        return {"metavar": self.metavar}

    def words(self, name: str, value: Any) -> list[str]:
        """The words of a command line that give this value."""
        return [flag(name), str(value)]


class Switch(Option):
    """Off unless it is given."""

    def checked(self, name: str, value: Any) -> bool:
        return bool(value)

    def parsing(self) -> dict[str, Any]:
        return {"action": "store_true"}

    def words(self, name: str, value: Any) -> list[str]:
        return [flag(name)]


@dataclass(frozen=True, kw_only=True)
class Choice(Option):
    choices: tuple[str, ...]

    def checked(self, name: str, value: Any) -> str:
        if str(value).lower() not in self.choices:
            raise InputError(f"{flag(name)} must be {' or '.join(self.choices)}, not {value!r}.")
        return str(value).lower()

    def parsing(self) -> dict[str, Any]:
        return {"choices": self.choices}


@dataclass(frozen=True, kw_only=True)
class WholeNumber(Option):
    """From `low` to `high`, both included."""

    low: int
    high: int

    def checked(self, name: str, value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, Integral) or not self.low <= int(value) <= self.high:
            raise InputError(f"{flag(name)} must be a whole number from {self.low:,} to {self.high:,}, not {value!r}.")
        return int(value)

    def parsing(self) -> dict[str, Any]:
        return {"metavar": self.metavar, "type": int}


@dataclass(frozen=True, kw_only=True)
class Number(Option):
    """Strictly between `above` and `below`."""

    above: float
    below: float = math.inf
    example: float | None = None

    def checked(self, name: str, value: Any) -> float:
        limit = min(self.below, 1e30)  # a whole number may be too large for a float
        is_real = isinstance(value, Real)
        if is_real and self.above < value < limit:
            return float(value)
        allowed = f"above {self.above:g}"
        if self.below < math.inf:
            allowed += f" and below {self.below:g}"
        if self.example is not None:
            allowed += f", such as {self.example:g}"
        raise InputError(f"{flag(name)} must be a number {allowed}, not {value!r}.")

    def parsing(self) -> dict[str, Any]:
        return {"metavar": self.metavar, "type": float}


class Several(Option):
    """Any number of words after one flag. Python may give one word, a list, or a dictionary for words KEY=VALUE."""

    def checked(self, name: str, value: Any) -> tuple[str, ...]:
        if isinstance(value, Mapping):
            return tuple(f"{key}={item}" for key, item in value.items())
        if isinstance(value, Iterable) and not isinstance(value, str):
            return tuple(map(str, value))
        return (str(value),)

    def parsing(self) -> dict[str, Any]:
        return {"metavar": self.metavar, "nargs": "+", "action": "extend"}

    def words(self, name: str, value: Any) -> list[str]:
        return [flag(name), *value]


class Repeated(Several):
    """As `Several`, with the flag repeated before each word."""

    def parsing(self) -> dict[str, Any]:
        return {"metavar": self.metavar, "action": "append"}

    def words(self, name: str, value: Any) -> list[str]:
        words: list[str] = []
        for text in value:
            words += [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]
        return words


class Levels(Repeated):
    """Python may also give a dictionary from each column to a list of its levels."""

    def checked(self, name: str, value: Any) -> tuple[str, ...]:
        if isinstance(value, Mapping):
            value = {column: self._joined(levels) for column, levels in value.items()}
        return super().checked(name, value)

    @staticmethod
    def _joined(levels: Any) -> str:
        if isinstance(levels, str) or not isinstance(levels, Iterable):
            return str(levels)
        line = io.StringIO()
        csv.writer(line).writerow(levels)
        return line.getvalue().removesuffix("\r\n")


class NumberOrRange(WholeNumber):
    """A whole number, or a range of them as the text "1-6". Python may also give a `range`."""

    def checked(self, name: str, value: Any) -> Any:
        if isinstance(value, range) and value and value.step == 1:
            value = f"{value[0]}-{value[-1]}"
        if not isinstance(value, str):
            return super().checked(name, value)
        ends = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–]\s*(\d{1,9})\s*)?", value)
        if ends is None or int(ends[1]) > int(ends[2] or ends[1]):
            raise InputError(f"{flag(name)} must be a whole number, or a rising range such as 1-6, not {value!r}.")
        first = super().checked(name, int(ends[1]))
        last = super().checked(name, int(ends[2] or ends[1]))
        return first if first == last else f"{first}-{last}"

    def parsing(self) -> dict[str, Any]:
        return {"metavar": self.metavar}


@cache
def declared(record: type) -> dict[str, Option]:
    """The options of a dataclass, by name, in the order of its fields."""
    return {field.name: part for field in fields(record) for part in get_args(field.type) if isinstance(part, Option)}


def default(record: type, name: str) -> Any:
    return next(field.default for field in fields(record) if field.name == name)


def checked(record: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords for the dataclass, from those that a user gave. None stands for the default."""
    options = declared(record)
    for name, value in given.items():
        if value is not None and name not in options:
            close = closest(name, options)
            raise InputError(f"There is no option called {name!r}" + (f"; did you mean {close}?" if close else "."))
    return {name: options[name].checked(name, value) for name, value in given.items() if value is not None}


def add_to_parser(parser: ArgumentParser, record: type) -> None:
    """Give the command line each option of a dataclass. One that is left out is parsed as None, or False."""
    headings = dict.fromkeys(option.group for option in declared(record).values())
    groups = {heading: parser.add_argument_group(heading) if heading else parser for heading in headings}
    for name, option in declared(record).items():
        usual = default(record, name)
        text = f"{option.help} (default: {usual})" if usual else option.help
        groups[option.group].add_argument(flag(name), help=text.replace("%", "%%"), **option.parsing())
