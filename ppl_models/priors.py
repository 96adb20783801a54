"""Which priors to use: a preset, and single priors written as text. The text is parsed and never evaluated."""

import ast
import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ppl_models.arrays import Array

PRESETS = ("default", "flat", "jeffreys")
LOG_ODDS_INTERCEPT_SD = 10.0  # of the default prior, with the predictors at their means
LOG_ODDS_LEVEL_SD = 2.0  # of each level's effect under the default prior, the reference's included

# PyMC's names and argument order. After "=" stands PyMC's default; "+" marks what must be positive.
SIGNATURES = {
    "Flat": "",
    "Normal": "mu=0 +sigma=1",
    "StudentT": "+nu mu=0 +sigma=1",
    "Cauchy": "alpha +beta",
    "Laplace": "mu +b",
    "Logistic": "mu=0 +s=1",
    "Uniform": "lower=0 upper=1",
    "TruncatedNormal": "mu=0 +sigma=1 lower=-inf upper=inf",
    "HalfFlat": "",
    "HalfNormal": "+sigma=1",
    "HalfCauchy": "+beta",
    "HalfStudentT": "+nu +sigma=1",
    "Exponential": "+lam=1",
    "Gamma": "+alpha +beta",
    "InverseGamma": "+alpha +beta=1",
    "LogNormal": "mu=0 +sigma=1",
    "Weibull": "+alpha +beta",
    "ChiSquared": "+nu",
    "Beta": "+alpha +beta",
    "Dirichlet": "+a",
    "InverseWishart": "+nu scale",
}
ON_THE_WHOLE_LINE = ("Flat", "Normal", "StudentT", "Cauchy", "Laplace", "Logistic")
TAKES_LISTS = {("Dirichlet", "a"), ("InverseWishart", "scale")}
LONGEST_TEXT = 20_000


class PriorError(ValueError):
    """A prior that cannot be read, or that does not fit its parameter or model."""


class Prior(NamedTuple):
    family: str
    arguments: dict[str, Any]

    def __str__(self) -> str:
        shown = {name: str(value).removesuffix(".0") for name, value in self.finite_arguments.items()}
        if self.family == "TruncatedNormal":  # either bound may be left out, so positions would be ambiguous
            shown = {name: f"{name}={value}" for name, value in shown.items()}
        return f"{self.family}({', '.join(shown.values())})"

    @property
    def finite_arguments(self) -> dict[str, Any]:
        infinite = {name for name, value in self.arguments.items() if isinstance(value, float) and math.isinf(value)}
        return {name: value for name, value in self.arguments.items() if name not in infinite}

    @property
    def lower(self) -> float:
        """Where the support begins."""
        return -math.inf if self.family in ON_THE_WHOLE_LINE else self.arguments.get("lower", 0.0)

    @property
    def upper(self) -> float:
        """Where the support ends."""
        return 1.0 if self.family == "Beta" else self.arguments.get("upper", math.inf)

    @property
    def heavy_tailed(self) -> bool:
        """Whether the density falls as a power on both sides, so that data far away can overrule it."""
        return self.family in ("StudentT", "Cauchy")

    @property
    def log_concave(self) -> bool:
        """Whether the log density is concave on the whole line."""
        return self.family in ("Normal", "Laplace", "Logistic")

    @property
    def improper(self) -> bool:
        return self.family in ("Flat", "HalfFlat")


@dataclass(frozen=True)
class Priors:
    """`custom` maps a parameter, or a parameter and a position in it (in C order), to a prior in the data's units:

    Priors(custom={"sigma": "HalfCauchy(2.5)", ("beta", 1): "Normal(0, 10)"})
    """

    preset: str = "default"
    smoothing: float = 1.0
    custom: Mapping[str | tuple[str, int], str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise PriorError(f"There are no priors called {self.preset!r}; choose from {', '.join(PRESETS)}.")

    def group(self, name: str) -> Prior | None:
        """The user's prior on the whole of `name`, if there is one."""
        return parse(self.custom[name]) if name in self.custom else None

    def single(self, name: str) -> dict[int, Prior]:
        """The user's priors on single elements of `name`, by position."""
        chosen = {key[1]: text for key, text in self.custom.items() if isinstance(key, tuple) and key[0] == name}
        return {position: parse(chosen[position]) for position in sorted(chosen)}

    def own(self, name: str, group: Array) -> dict[int, Prior]:
        """The user's prior at each position that has one. A prior on the whole of `name` covers those in `group`."""
        whole = self.group(name)
        return (dict.fromkeys(group.tolist(), whole) if whole else {}) | self.single(name)

    def improper(self, name: str, size: int) -> Array:
        """For each element of a real or positive parameter, whether its prior has infinite mass."""
        group, single = self.group(name), self.single(name)
        rest = group.improper if group else self.preset != "default"
        return np.array([single[i].improper if i in single else rest for i in range(size)], dtype=bool)

    def is_jeffreys(self, name: str, size: int = 1) -> Array:
        """For each element of the parameter, whether it has the prior of the preset "jeffreys"."""
        own = self.own(name, np.arange(size))
        return np.array([self.preset == "jeffreys" and i not in own for i in range(size)], dtype=bool)

    def avoids_zero(self, name: str, position: int, by_default: bool) -> bool:
        """Whether this element's prior falls faster than any power near 0. `by_default` says if the default does."""
        own = self.single(name).get(position, self.group(name))
        if own is None:
            return by_default and self.preset == "default"
        return own.family in ("InverseGamma", "LogNormal") or own.lower > 0


DEFAULT = Priors()


def argument_names(family: str) -> list[str]:
    """The names of a family's arguments, in PyMC's order."""
    return [spec.partition("=")[0].lstrip("+") for spec in SIGNATURES[family].split()]


def parse(text: str) -> Prior:
    """The prior written in `text`, such as `Normal(0, 10)` or `HalfCauchy(beta=2.5)`."""
    try:
        call = ast.parse(text.strip(), mode="eval").body if len(text) <= LONGEST_TEXT else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        call = None
    if isinstance(call, ast.Name):
        call = ast.Call(call, [], [])
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise PriorError(f"Cannot read the prior {text[:60]!r}; write a distribution with numbers, as Normal(0, 10).")
    family = _family(call.func.id)
    prior = Prior(family, _bind(family, call))
    if prior.lower >= prior.upper:
        raise PriorError(f"In {prior}, lower must be below upper.")
    return prior


def _family(name: str) -> str:
    """The supported family of this name, whatever its case."""
    known = {family.lower(): family for family in SIGNATURES}
    if name.lower() in known:
        return known[name.lower()]
    close = difflib.get_close_matches(name.lower(), known, n=1)
    advice = f"did you mean {known[close[0]]}?" if close else f"choose from {', '.join(SIGNATURES)}."
    raise PriorError(f"{name} is not a supported prior; {advice}")


def _bind(family: str, call: ast.Call) -> dict[str, Any]:
    """The value of each of the family's arguments, from the call or by default."""
    specs = [spec.partition("=") for spec in SIGNATURES[family].split()]
    names = argument_names(family)
    usage = f"{family}({', '.join(names)})"
    given = dict(zip(names, call.args, strict=False)) | {str(word.arg): word.value for word in call.keywords}
    if len(given) != len(call.args) + len(call.keywords) or not set(given) <= set(names):
        raise PriorError(f"The arguments of {family} do not match {usage}.")
    arguments = {}
    for name, (marked, _, default) in zip(names, specs, strict=True):
        if name not in given and not default:
            raise PriorError(f"{usage} needs a value for {name}.")
        depth = 2 if (family, name) in TAKES_LISTS else 0
        label = f"{name} of {usage}"
        arguments[name] = _numbers(given[name], label, marked[0] == "+", depth) if name in given else float(default)
    return arguments


def _numbers(node: ast.expr, label: str, positive: bool, depth: int) -> Any:
    """The number that a node spells, or lists of them nested at most `depth` deep."""
    if depth and isinstance(node, ast.List | ast.Tuple):
        return [_numbers(item, label, positive, depth - 1) for item in node.elts]
    sign = 1.0
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
        sign = -1.0 if isinstance(node.op, ast.USub) else 1.0
        node = node.operand
    value = node.value if isinstance(node, ast.Constant) else None
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e150:
        raise PriorError(f"The {label} must be a plain, finite number.")
    if positive and not sign * value > 1e-150:
        raise PriorError(f"The {label} must be above zero.")
    return sign * value
