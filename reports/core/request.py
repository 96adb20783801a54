"""What was asked for: the options of `fit`, checked, and all that is needed to run it again."""

import difflib
import math
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, fields
from numbers import Integral, Real
from typing import Any

from reports.core.catalogue import MODELS, model_name
from reports.core.errors import InputError

CHOICES = {
    "solver": ("newton", "gd", "sgd"),
    "priors": ("default", "flat", "jeffreys"),
    "sampler": ("auto", "nuts", "independence"),
    "only": ("mle",),
}
WHOLE_NUMBERS = {"components": (1, 30), "draws": (20, 1_000_000), "chains": (1, 64), "seed": (0, 2**63 - 1)}
OPEN_RANGES = {"level": (0.0, 1.0), "smoothing": (0.0, math.inf)}
LISTS = ("columns", "categorical", "class_prior", "prior")


@dataclass(frozen=True)
class Request:
    model: str
    data: str | None = None  # the path as typed; None for a frame
    sha256: str | None = None
    sheet: str | None = None
    keep_na: bool = False
    formula: str | None = None
    columns: tuple[str, ...] = ()
    target: str | None = None
    given: str | None = None
    components: int = 0
    smoothing: float = 1.0
    counts: str | None = None
    solver: str = "newton"
    categorical: tuple[str, ...] = ()
    event: str | None = None
    class_prior: tuple[str, ...] = ()
    priors: str = "default"
    prior: tuple[str, ...] = ()
    level: float = 0.95
    sampler: str = "auto"
    draws: int = 1000
    chains: int = 4
    seed: int = 1
    only: str | None = None
    location: str | None = None  # where a loaded run's data file is now; not an option, and never saved

    @classmethod
    def checked(cls, model: str, **options: Any) -> "Request":
        """From keywords as a user or a saved run gives them. None stands for the default."""
        given = {name: _clean(name, value) for name, value in options.items() if value is not None}
        request = cls(model_name(model), **given)
        entry = MODELS[request.model]
        particular = {name for other in MODELS.values() for name in (*other.needs, *other.takes)}
        changed = request.options()
        if unused := sorted((particular & set(changed)) - {*entry.needs, *entry.takes}):
            wanted = " and ".join(map(flag, entry.needs))
            raise InputError(f"{request.model} does not take {flag(unused[0])}; it is chosen by {wanted}.")
        if missing := [name for name in entry.needs if name not in changed]:
            example = cls(request.model, **entry.demo).command()
            raise InputError(f"{request.model} needs {flag(missing[0])}, as in: {example}")
        return request

    def options(self) -> dict[str, Any]:
        """Those that differ from their defaults, as keywords for `compare`."""
        values = {field.name: (getattr(self, field.name), field.default) for field in _saved_fields()[3:]}
        return {name: value for name, (value, default) in values.items() if value != default}

    def command(self) -> str:
        return shlex.join(["ppl-compare", "fit", self.model, self.data or "DATA", *self.flags(self.options())])

    def flags(self, names: Iterable[str]) -> list[str]:
        """These options, as words of a command line."""
        words = []
        for name in names:
            value = getattr(self, name)
            if name == "prior":
                words += [word for text in value for word in ("--prior", text)]
            elif name in LISTS:
                words += [flag(name), *value]
            else:
                words += [flag(name)] if value is True else [flag(name), str(value)]
        return words

    def to_json(self) -> dict[str, Any]:
        saved = {field.name: getattr(self, field.name) for field in _saved_fields()}
        return saved | {name: list(saved[name]) for name in LISTS} | {"components": self.components or None}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Request":
        return cls.checked(**{field.name: saved[field.name] for field in _saved_fields() if field.name in saved})


def _saved_fields() -> list[Field[Any]]:
    return [field for field in fields(Request) if field.name != "location"]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _clean(name: str, value: Any) -> Any:
    known = [field.name for field in _saved_fields()]
    if name not in known:
        close = difflib.get_close_matches(name, known, n=1)
        raise InputError(f"There is no option called {name!r}" + (f"; did you mean {close[0]}?" if close else "."))
    if name in LISTS:
        return _as_list(value)
    if name == "priors" and (isinstance(value, Mapping | list | tuple) or "=" in str(value)):
        raise InputError(
            f"--priors chooses a preset ({', '.join(CHOICES[name])}); give your own with --prior 'mu=Normal(0, 1)', "
            "or in Python with prior={'mu': 'Normal(0, 1)'}."
        )
    if name in CHOICES:
        if str(value).lower() not in CHOICES[name]:
            raise InputError(f"{flag(name)} must be {' or '.join(CHOICES[name])}, not {value!r}.")
        return value.lower()
    if name in WHOLE_NUMBERS:
        return whole_number(name, value, *WHOLE_NUMBERS[name])
    if name in OPEN_RANGES:
        low, high = OPEN_RANGES[name]
        real = isinstance(value, Real)
        if not real or not low < value < min(high, 1e30):  # a whole number may be too large for a float
            allowed = f"above {low:g}" + (f" and below {high:g}, such as 0.95" if high < math.inf else "")
            raise InputError(f"{flag(name)} must be a number {allowed}, not {value!r}.")
        return float(value)
    return bool(value) if name == "keep_na" else str(value)


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{flag(name)} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)


def _as_list(value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        return tuple(f"{key}={item}" for key, item in value.items())
    return tuple(map(str, value)) if hasattr(value, "__iter__") and not isinstance(value, str) else (str(value),)
