"""A function of the parameters, as a small tree that is walked and never given to `eval`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

type Tree = float | str | Call  # a str is a parameter's name


@dataclass(frozen=True)
class Call:
    operation: str
    arguments: tuple[Tree, ...]


# Each of these also takes complex numbers, as `gradient` needs.
FUNCTIONS: dict[str, Callable] = {
    "exp": np.exp,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "abs": lambda x: x * np.sign(np.real(x)),
    "logit": lambda p: np.log(p / (1 - p)),
    "expit": lambda x: 1 / (1 + np.exp(-x)),
}
OPERATORS: dict[str, Callable] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
INVERSES: dict[str, Callable] = {
    "exp": np.log,
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda y: np.power(10.0, y),
    "sqrt": lambda y: np.where(y < 0, np.nan, np.square(y)),
    "logit": FUNCTIONS["expit"],
    "expit": FUNCTIONS["logit"],
}


def call(operation: str, *arguments: Tree) -> Tree:
    """The operation's tree or, if its arguments are all numbers, its value."""
    tree = Call(operation, arguments)
    return float(evaluate(tree, {})) if all(isinstance(argument, float) for argument in arguments) else tree


def evaluate(tree: Tree, values: Mapping[str, Any]) -> Any:
    """The function's value, given a number or an array of draws for each name. It is NaN where it has none."""
    if isinstance(tree, Call):
        arguments = [evaluate(argument, values) for argument in tree.arguments]
        with np.errstate(all="ignore"):
            return (FUNCTIONS | OPERATORS)[tree.operation](*arguments)
    return values[tree] if isinstance(tree, str) else tree


def names_in(tree: Tree) -> list[str]:
    """The parameters that it uses, each once."""
    if isinstance(tree, Call):
        return list(dict.fromkeys(name for argument in tree.arguments for name in names_in(argument)))
    return [tree] if isinstance(tree, str) else []


def gradient(tree: Tree, values: Mapping[str, float]) -> np.ndarray:
    """The derivatives in `names_in(tree)`. As f(x + ih) = f(x) + ih f'(x) for a tiny h, they lose no digits."""
    names = names_in(tree)
    steps = np.array([1e-30 * (abs(values[name]) or 1) for name in names])
    moved = {name: values[name] + 1j * step for name, step in zip(names, np.diag(steps), strict=True)}
    return np.where(np.isfinite(evaluate(tree, values)), np.imag(evaluate(tree, moved)) / steps, np.nan)


class Linear(NamedTuple):
    """Σ factor × parameter + offset."""

    factors: dict[str, float]
    offset: float = 0.0

    def times(self, number: float) -> "Linear":
        return Linear({}).plus(self, number)

    def plus(self, other: "Linear", times: float = 1.0) -> "Linear":
        names = self.factors | other.factors
        sums = {name: self.factors.get(name, 0) + times * other.factors.get(name, 0) for name in names}
        return Linear({name: total for name, total in sums.items() if total}, self.offset + times * other.offset)


def as_linear(tree: Tree) -> Linear | None:
    """The function as a linear one, if it is."""
    if not isinstance(tree, Call):
        return Linear({tree: 1.0}) if isinstance(tree, str) else Linear({}, tree)
    match tree.operation, *map(as_linear, tree.arguments):
        case "+", Linear() as a, Linear() as b:
            return a.plus(b)
        case "-", Linear() as a, Linear() as b:
            return a.plus(b, -1)
        case "*", Linear() as a, Linear() as b if not (a.factors and b.factors):
            return a.times(b.offset) if a.factors else b.times(a.offset)
        case "/", Linear() as a, Linear() as b if b.offset and not b.factors:
            return a.times(1 / b.offset)
    return None


def as_ratio(tree: Tree) -> tuple[Linear, Linear] | None:
    """The numerator and the denominator, if the function is a ratio of linear ones."""
    if isinstance(tree, Call) and tree.operation == "/":
        above, below = map(as_linear, tree.arguments)
        if above and below and below.factors:
            return above, below
    return None


def is_positive(tree: Tree, of_name: Callable[[str], bool]) -> bool:
    """Whether its form keeps the function from being negative, given which parameters cannot be."""
    if not isinstance(tree, Call):
        return of_name(tree) if isinstance(tree, str) else tree > 0
    if tree.operation in ("+", "*", "/"):
        return all(is_positive(argument, of_name) for argument in tree.arguments)
    if tree.operation == "^":
        return is_positive(tree.arguments[0], of_name)
    return tree.operation in ("exp", "expit", "sqrt")


def is_share(tree: Tree) -> bool:
    """Whether it has the form a/(a + b), which for positive a and b is between 0 and 1."""
    match tree:
        case Call("/", (part, Call("+", parts))):
            return part in parts
    return False


class Step(NamedTuple):
    """A monotone function of one number."""

    forward: Callable
    inverse: Callable
    is_increasing: bool = True


class Peeled(NamedTuple):
    """A function, as monotone steps applied to a core. The core's interval and tests carry over to it exactly."""

    core: Tree
    steps: tuple[Step, ...]  # the outermost first

    @property
    def is_increasing(self) -> bool:
        return sum(not step.is_increasing for step in self.steps) % 2 == 0

    def from_core(self, value: Any) -> Any:
        with np.errstate(all="ignore"):
            for step in reversed(self.steps):
                value = step.forward(value)
        return value

    def sorted_from_core(self, values: Iterable[Any]) -> np.ndarray:
        """The function at some ascending values of the core, such as an interval's ends, in ascending order."""
        converted = self.from_core(np.array(list(values)))
        return converted if self.is_increasing else converted[::-1]

    def to_core(self, value: float) -> float:
        """The core's value where the function has this one; not finite if it never has."""
        with np.errstate(all="ignore"):
            for step in self.steps:
                value = step.inverse(np.float64(value))
        return float(value)


def peeled(tree: Tree, of_name: Callable[[str], bool]) -> Peeled:
    """The function without its outer monotone steps. `of_name` says whether a parameter is positive."""
    steps = []
    while isinstance(tree, Call) and (found := _outer_step(tree, of_name)):
        tree, step = found
        steps.append(step)
    return Peeled(tree, tuple(steps))


def _outer_step(tree: Call, of_name: Callable[[str], bool]) -> tuple[Tree, Step] | None:
    """The argument and the step, if the last operation is monotone in one argument, and any other is a number."""
    match tree.operation, *tree.arguments:
        case name, x if name in INVERSES:
            return x, Step(FUNCTIONS[name], INVERSES[name])
        case ("+", float(c), x) | ("+", x, float(c)):
            return x, Step(lambda v: v + c, lambda y: y - c)
        case "-", x, float(c):
            return x, Step(lambda v: v - c, lambda y: y + c)
        case "-", float(c), x:
            return x, Step(lambda v: c - v, lambda y: c - y, False)
        case ("*", float(c), x) | ("*", x, float(c)) if c:
            return x, Step(lambda v: v * c, lambda y: y / c, c > 0)
        case "/", x, float(c) if c:
            return x, Step(lambda v: v / c, lambda y: y * c, c > 0)
        case "/", float(c), x if c and is_positive(x, of_name):
            return x, Step(lambda v: np.divide(c, v), lambda y: c / y, c < 0)
        case "^", x, float(c) if c and is_positive(x, of_name):
            return x, Step(lambda v: np.power(v, c), lambda y: y ** (1 / c) if y >= 0 else np.nan, c > 0)
        case "^", float(c), x if 0 < c != 1:
            return x, Step(lambda v: np.power(c, v), lambda y: np.log(y) / np.log(c), c > 1)
    return None
