"""Reading a call such as `log(x + 1)` into a Factor. Only the functions and operators listed here are allowed."""

import ast
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from reports.core.errors import InputError
from reports.inputs.expressions import Apply, Expression, Factor, IsLevel, Stateful
from reports.inputs.names import show
from reports.inputs.transforms import Polynomial, Scale, Spline, Transform

FUNCTIONS: dict[str, np.ufunc] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "expm1": np.expm1,
    "sqrt": np.sqrt,
    "square": np.square,
    "power": np.power,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
    "floor": np.floor,
    "ceil": np.ceil,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "abs": np.abs,
}
TRANSFORMS: dict[str, Callable[..., Transform]] = {
    "center": lambda: Scale(scale=False),
    "scale": Scale,
    "standardize": partial(Scale, ddof=0),
    "poly": Polynomial,
    "bs": Spline,
}
OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.BitAnd: np.logical_and,
    ast.BitOr: np.logical_or,
}
GIVEN_AS_OPTIONS = {  # R's functions that say what kind of response a model has
    "cbind": "put the successes alone on the left, and name the column of all trials: logistic --trials COLUMN",
    "offset": "name the column of exposures, without its log: poisson --exposure COLUMN",
    "Surv": "for censored times with no predictors, use exponential --columns TIME --status COLUMN",
}
MAX_LENGTH = 500
OTHER_NAMES_FOR_C = re.compile(r"(?:(?:as[._])?factor|ordered|category|(?:pd\.)?Categorical|c)\s*\((`[^`]*`|[^,]*).*\)")

SUM = r"(?:Sum|contr\.sum)"

# Strings, numbers, functions and keywords are passed over, which leaves the columns, with backticks or without.
WORD = re.compile(
    r"""(?:'[^']*'|"[^"]*"|\.?\d[\w.]*|(?:True|False|np\.pi)\b(?![.\w])|[\w.]+\s*(?:\(|=(?!=)))"""
    r"|`(?P<quoted>[^`]*)`|(?P<bare>[^\W\d][\w.]*)"
)


def read_factor(text: str, resolve: Callable[[str], str]) -> Factor:
    """The factor that a call such as `log(x)` stands for. `resolve` gives the table's spelling of a column."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"The term {show(text)} is over {MAX_LENGTH} characters long; compute it in the table.")
    if call := OTHER_NAMES_FOR_C.fullmatch(text):
        raise InputError(f"The term {show(text)} calls an unknown function; write C({call[1]}) for a category.")
    if advice := GIVEN_AS_OPTIONS.get(text.partition("(")[0].strip()):
        raise InputError(f"The term {show(text)} is not supported in a formula; {advice}.")
    try:
        return _Reader(text, resolve).factor()
    except InputError:
        raise
    except (SyntaxError, ValueError, RecursionError, OverflowError):
        raise InputError(f"The formula cannot be read at {show(text)}; put `backticks` around unusual names.") from None


class _Reader:
    """Turns the syntax tree of one factor into an expression, and notes the columns that it uses."""

    def __init__(self, text: str, resolve: Callable[[str], str]) -> None:
        self.text = text
        self.resolve = resolve
        self.columns: dict[str, str] = {}  # from a column as it prints to its name
        self.numbers: list[str] = []
        self.categories: list[str] = []

    def factor(self) -> Factor:
        node = self.parse()
        label = ast.unparse(node)
        match node:
            case ast.Call(ast.Name("C"), [ast.Name(shown), *options], keywords) if _is_sum([*options, *keywords]):
                return Factor(label, self.columns[shown], categories=(self.columns[shown],), sums_to_zero=True)
            case ast.Call(ast.Name("C"), [ast.Name(shown), *options], keywords):
                name = self.columns[shown]
                reference = self.reference([*options, *keywords])
                return Factor(label, name, categories=(name,), reference=reference)
            case ast.Call(ast.Name("poly" | "bs")):
                basis = self.stateful(node)
                first = 0 if getattr(basis.transform, "raw", False) else 1  # as formulaic counts them
                suffixes = tuple(f"[{first + j}]" for j in range(basis.transform.width))
                return Factor(label, basis, tuple(self.numbers), tuple(self.categories), suffixes=suffixes)
        expression = Apply(np.positive, (self.expression(node),))
        if not self.columns:
            raise self.refusal("uses no column; leave it out")
        return Factor(label, expression, tuple(self.numbers), tuple(self.categories))

    def parse(self) -> ast.expr:
        """Python's syntax tree, for which columns are hidden behind plain names, so that `class` can be one."""
        shown: dict[str, str] = {}

        def hide(word: re.Match[str]) -> str:
            is_contrast = word.end() >= len(self.text.rstrip(") ")) and re.match(rf"C\(.*,.*\b{SUM}\s*\)$", self.text)
            if word.lastgroup is None or is_contrast:
                return word[0]
            name = self.resolve(word[word.lastgroup])
            printed = name if word.lastgroup == "bare" else f"`{name}`"
            self.columns[printed] = name
            shown[f"column{len(shown)}"] = printed
            return f" column{len(shown) - 1} "

        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(WORD.sub(hide, self.text).strip(), mode="eval").body
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                node.id = shown.get(node.id, node.id)
        return tree

    def expression(self, node: ast.expr) -> Expression:
        match node:
            case ast.Constant(int(value) | float(value)):
                return float(value)
            case ast.Attribute(ast.Name("np"), "pi"):
                return np.pi
            case ast.Name(shown) if shown in self.columns:
                self.numbers.append(self.columns[shown])
                return self.columns[shown]
            case ast.Compare(ast.Name(shown), [ast.Eq() | ast.NotEq() as op], [ast.Constant(str(level))]):
                self.categories.append(self.columns[shown])
                return Apply(OPERATORS[type(op)], (IsLevel(self.columns[shown], level), 1.0))
            case ast.BinOp(op=ast.BitXor()):
                raise self.refusal("uses ^, which is not a power here; write ** instead, as in I(x**2)")
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
                if isinstance(op, ast.BitAnd | ast.BitOr) and not all(map(_is_condition, (left, right))):
                    raise self.refusal("needs a comparison in brackets on each side of & or |, as in (x > 1) & (x < 5)")
                return Apply(OPERATORS[type(op)], (self.expression(left), self.expression(right)))
            case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
                return Apply(OPERATORS[type(sign)], (self.expression(operand),))
            case ast.Call():
                return self.call(node)
        raise self.refusal("is not allowed; use columns, numbers, arithmetic, single comparisons and listed functions")

    def call(self, node: ast.Call) -> Expression:
        name = ast.unparse(node.func)
        if name in ("C", "poly", "bs"):
            raise self.refusal(f"is not allowed: {name}() must be outermost, and C() takes one column")
        if name in TRANSFORMS:
            return self.stateful(node)
        function = np.positive if name == "I" else FUNCTIONS.get(name.removeprefix("np."))
        if function is None:
            raise self.refusal(f"calls an unknown function; use {', '.join(['I', 'C', *TRANSFORMS, *FUNCTIONS])}")
        if node.keywords or len(node.args) != function.nin:
            arguments = "1 argument" if function.nin == 1 else f"{function.nin} arguments"
            raise self.refusal(f"must give {name}() exactly {arguments}")
        return Apply(function, tuple(map(self.expression, node.args)))

    def stateful(self, node: ast.Call) -> Stateful:
        name = ast.unparse(node.func)
        try:
            argument, *options = node.args
            keywords = {str(keyword.arg): _option(keyword.value) for keyword in node.keywords}
            transform = TRANSFORMS[name](*map(_option, options), **keywords)
        except InputError as cause:
            raise self.refusal(str(cause)) from None
        except (TypeError, ValueError):
            raise self.refusal(f"gives {name}() options it does not take; use a column, then plain numbers") from None
        return Stateful(ast.unparse(node), transform, self.expression(argument))

    def reference(self, options: list[ast.expr | ast.keyword]) -> str | None:
        match options:
            case []:
                return None
            case [ast.Call(function, arguments, keywords)] if ast.unparse(function) in ("Treatment", "contr.treatment"):
                return self.reference([*arguments, *keywords])
            case [ast.keyword("reference" | "base" | "ref" | "contrasts", value)]:
                return self.reference([value])
            case [ast.Constant(level)]:
                return str(level)
            case [ast.UnaryOp(ast.USub(), ast.Constant(level))]:
                return f"-{level!s}"
        raise self.refusal("is not allowed; write C(site), C(site, Treatment('b')) or C(site, Sum)")

    def refusal(self, cause: str) -> InputError:
        return InputError(f"The term {show(self.text)} {cause}.")


def _is_sum(options: list[ast.expr | ast.keyword]) -> bool:
    return len(options) == 1 and re.fullmatch(rf"(contrasts=)?{SUM}(\(\))?", ast.unparse(options[0])) is not None


def _is_condition(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare) or (
        isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd | ast.BitOr)
    )


def _option(node: ast.expr) -> Any:
    """A number, True, False, or a list of numbers."""
    match node:
        case ast.Constant(int(value) | float(value)) if abs(value) < 1e308:
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant() as operand):
            return -_option(operand)
        case ast.List(items) | ast.Tuple(items):
            return [float(_option(item)) for item in items]
    raise ValueError
