"""Reading a function of the parameters, or a hypothesis about one."""

import ast
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from reports.core.errors import InputError
from reports.core.parameters import Layout
from reports.core.wording import closest, loosely
from reports.questions import equivalents, trees
from reports.questions.trees import FUNCTIONS, Peeled, Tree

MOST_TOKENS = 300
NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
WORD = re.compile(r"[^\W\d][\w.]*")
SYMBOL = re.compile(r"\*\*|[<>=]=|[-+*/^()<>=−×≤≥]")
IN_PYTHON = {"^": "**", "=": "==", "−": "-", "×": "*", "≤": "<", "≥": ">", "<=": "<", ">=": ">"}
OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
POSITIVE_KINDS = ("rate", "scale", "probability")


class Expression(NamedTuple):
    """A function of the parameters. A hypothesis says that it `equals` a number, or that it lies `within` two."""

    text: str
    tree: Tree
    peeled: Peeled
    equals: float | None = None
    within: tuple[float, float] | None = None  # one of them may be infinite


def read(text: str, layout: Layout) -> Expression:
    """The expression or hypothesis that the text spells. Raises InputError, with the nearest valid question."""
    source, names = _in_python(text, layout)
    example = names[0] if names else layout.names[0]
    try:
        node = ast.parse(source, mode="eval").body
        parts = [node.left, *node.comparators] if isinstance(node, ast.Compare) else [node]
        signs = [type(sign) for sign in node.ops] if isinstance(node, ast.Compare) else []
        tree, equals, within = _hypothesis([_tree(part, names) for part in parts], signs)
    except SyntaxError:
        forms = f"'{example}', '{example} = 0.5', '{example} > 0.5' or '0.1 < {example} < 0.9'"
        raise InputError(f"Cannot read the question {text!r}; write it like {forms}.") from None
    simplified = equivalents.simplified(tree)
    if isinstance(simplified, float) or _cancels(simplified):
        what = "The question" if trees.as_linear(tree) else "Part of the question"
        raise InputError(f"{what} {text!r} does not depend on any parameter; did you mean '{example}'?")
    peeled = trees.peeled(simplified, lambda name: is_positive(name, layout))
    found = Expression(text, tree, peeled, equals, within)
    _check_values(found, layout)
    return found


def _cancels(tree: Tree) -> bool:
    """Whether the parameters cancel out of some part of it, as in a − a or a/a."""
    if not isinstance(tree, trees.Call):
        return False
    if linear := trees.as_linear(tree):
        return not linear.factors
    if tree.operation in ("-", "/") and tree.arguments[0] == tree.arguments[1]:
        return True
    return any(map(_cancels, tree.arguments))


def simplest_hypothesis(question: Expression, layout: Layout) -> Expression | None:
    """The same hypothesis about a simpler function, as `mu = 0` is for `mu / sigma = 0`; None if there is none."""
    text, _, peeled, equals, within = question
    values = [value for value in within or [equals] if value is not None and math.isfinite(value)]
    if len(values) != 1 or peeled.to_core(values[0]) != 0:
        return None
    simplest = equivalents.with_same_sign if within else equivalents.with_same_zero
    core = simplest(peeled.core, lambda name: is_positive(name, layout))
    match core:
        case trees.Call("-", (str(a), str(b))) if _is_spread(a, layout) and _is_spread(b, layout):
            core = trees.call("log", trees.call("/", a, b))  # whose test is exact
    if core == peeled.core:
        return None
    if within:
        is_above_zero = math.isfinite(within[0]) == peeled.is_increasing
        within = (0.0, math.inf) if is_above_zero else (-math.inf, 0.0)
    inner = trees.peeled(core, lambda name: is_positive(name, layout))
    return Expression(text, core, inner, None if within else 0.0, within)


def _is_spread(name: str, layout: Layout) -> bool:
    return layout.block_of(name).kind in ("scale", "covariance") and is_positive(name, layout)


def is_positive(name: str, layout: Layout) -> bool:
    """Whether a parameter cannot be negative."""
    block = layout.block_of(name)
    if block.kind == "covariance":
        row, column = divmod(layout.elements[name][1], block.shape[-1])
        return row % block.shape[-1] == column
    return block.kind in POSITIVE_KINDS


def _in_python(text: str, layout: Layout) -> tuple[str, list[str]]:
    """The text in Python's syntax, with x0, x1, … for the parameters; and their names."""
    pieces: list[str] = []
    names: list[str] = []
    at = 0
    while at < len(text):
        if text[at].isspace():
            at += 1
        elif number := NUMBER.match(text, at):
            pieces.append(repr(float(number[0])))
            at = number.end()
        elif symbol := SYMBOL.match(text, at):
            pieces.append(IN_PYTHON.get(symbol[0], symbol[0]))
            at = symbol.end()
        elif (word := WORD.match(text, at)) and text[word.end() :].lstrip().startswith("("):
            pieces.append(_function(text, word))
            at = word.end()
        elif word:
            name, at = _parameter(text, word, layout.names)
            pieces.append(f"x{len(names)}")
            names.append(name)
        else:
            raise _unknown_symbol(text, at)
        if len(pieces) > MOST_TOKENS:
            raise InputError(f"A question can have at most {MOST_TOKENS} names, numbers and signs; shorten it.")
    return " ".join(pieces), names


def _unknown_symbol(text: str, at: int) -> InputError:
    cause = f"The question {text!r} cannot have {text[at]!r} there"
    if text[at] == ",":
        return InputError(f"{cause}; write decimals with a point, and ask each question on its own.")
    if text[at : at + 2] == "!=":
        return InputError(f"{cause}; did you mean {text.replace('!=', '=')!r}, which is tested against that?")
    return InputError(f"{cause}; use numbers, parameters, + - * / ^, brackets, and one of = < >.")


def _function(text: str, word: re.Match) -> str:
    if word[0].lower() in FUNCTIONS:
        return word[0].lower()
    close = "log" if word[0] == "ln" else closest(word[0], FUNCTIONS)
    way_out = f"did you mean {_replaced(text, *word.span(), close)!r}?" if close else f"use {', '.join(FUNCTIONS)}."
    raise InputError(f"There is no function {word[0]!r}; {way_out}")


def _parameter(text: str, word: re.Match, names: Sequence[str]) -> tuple[str, int]:
    """The parameter whose name begins at this word, and where it ends. A label may hold any text, brackets included."""
    start, ends = word.start(), [word.end()]
    if text[word.end() :].lstrip().startswith("["):
        ends = [at + 1 for at in range(word.end(), len(text)) if text[at] == "]"] or [len(text)]
    for key in (str, loosely):
        known = {key(name): name for name in names}
        for end in reversed(ends):
            if key(text[start:end]) in known:
                return known[key(text[start:end])], end
    end = next((end for end in ends if text.count("[", start, end) == text.count("]", start, end)), ends[-1])
    typed = text[start:end]
    holding = [name for name in names if f"[{typed.casefold()}" in name.casefold()]
    close = closest(typed, holding or names, cutoff=0) or names[0]
    raise InputError(f"This model has no parameter {typed!r}; did you mean {_replaced(text, start, end, close)!r}?")


def _replaced(text: str, start: int, end: int, new: str) -> str:
    return text[:start] + new + text[end:]


def _tree(node: ast.expr, names: list[str]) -> Tree:
    tree: Tree
    match node:
        case ast.Constant(float(number)):
            tree = number
        case ast.Name(name) if name[0] == "x":
            tree = names[int(name[1:])]
        case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
            tree = trees.call("*", -1.0 if isinstance(sign, ast.USub) else 1.0, _tree(operand, names))
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            tree = trees.call(OPERATORS[type(operator)], _tree(left, names), _tree(right, names))
        case ast.Call(ast.Name(function), [argument]) if function in FUNCTIONS:
            tree = trees.call(function, _tree(argument, names))
        case _:
            raise SyntaxError
    if isinstance(tree, float) and not math.isfinite(tree):
        raise SyntaxError
    return tree


def _hypothesis(parts: list[Tree], signs: list) -> tuple[Tree, float | None, tuple[float, float] | None]:
    """The function that the parts are about, and the number that it equals or the two that it lies within."""
    if set(signs) == {ast.Gt}:
        parts, signs = parts[::-1], [ast.Lt] * len(signs)
        is_reversed = True
    else:
        is_reversed = False
    match parts, signs:
        case [tree], []:
            return tree, None, None
        case ([tree, float(value)], [ast.Eq]) | ([float(value), tree], [ast.Eq]):
            return tree, value, None
        case [left, right], [ast.Eq]:
            return trees.call("-", left, right), 0.0, None
        case [tree, float(high)], [ast.Lt]:
            return tree, None, (-math.inf, high)
        case [float(low), tree], [ast.Lt]:
            return tree, None, (low, math.inf)
        case [smaller, larger], [ast.Lt] if is_reversed:  # the estimate is of the left side less the right, as typed
            return trees.call("-", larger, smaller), None, (0.0, math.inf)
        case [smaller, larger], [ast.Lt]:
            return trees.call("-", smaller, larger), None, (-math.inf, 0.0)
        case [float(low), tree, float(high)], [ast.Lt, ast.Lt]:
            return tree, None, (low, high)
    raise SyntaxError


def _check_values(expression: Expression, layout: Layout) -> None:
    """Raise InputError if the hypothesis names a number that the function cannot have."""
    text, _, peeled, equals, within = expression
    if within and within[0] >= within[1]:
        raise InputError(f"Nothing lies between the limits of {text!r}; put the smaller one on the side of the <.")
    core = peeled.core
    least = 0 if trees.is_positive(core, lambda name: is_positive(name, layout)) else -math.inf
    most = math.inf
    if isinstance(core, str) and layout.block_of(core).kind in ("probability", "derived"):
        least, most = max(least, -1), 1
    for value in filter(math.isfinite, within or ([] if equals is None else [equals])):
        if not (math.isfinite(of_core := peeled.to_core(value)) and least <= of_core <= most):
            low, high = sorted(float(peeled.from_core(end)) for end in (least, most))
            span = "" if math.isnan(low + high) else f", from {low:g} to {high:g}".replace("inf", "∞")
            raise InputError(f"The quantity in {text!r} can never be {value:g}; choose a value within its range{span}.")
