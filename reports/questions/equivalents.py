"""Other ways to write the same function or hypothesis, so that an answer does not depend on how it was typed."""

from collections.abc import Callable

from reports.questions.trees import INVERSES, Call, Tree, call, is_positive

LOGARITHMS = ("log", "log2", "log10")


def simplified(tree: Tree) -> Tree:
    """The same function, with its monotone steps moved outwards. A lift (b − a)/a becomes b/a − 1."""
    if not isinstance(tree, Call):
        return tree
    arguments = [simplified(argument) for argument in tree.arguments]
    match tree.operation, *arguments:
        case "*", x, float(c):
            return call("*", c, x)
        case ("+" | "-") as sign, Call("*", (float(c), x)), Call("*", (float(d), y)) if c == d:
            return call("*", c, simplified(call(sign, x, y)))
        case "-", Call(f, (x,)), Call(g, (y,)) if f == g and f in LOGARITHMS:
            return call(f, _quotient(x, y))
        case "*", Call("exp", (x,)), Call("exp", (y,)):
            return call("exp", call("+", x, y))
        case "/", x, y if not isinstance(y, float):
            return _quotient(x, y)
    return call(tree.operation, *arguments)


def _quotient(above: Tree, below: Tree) -> Tree:
    match above, below:
        case Call("*", (float(c), x)), y:
            return call("*", c, _quotient(x, y))
        case x, Call("*", (float(c), y)) if c:
            return call("/", _quotient(x, y), c)
        case float(c), y if c != 1:
            return call("*", c, call("/", 1.0, y))
        case Call("exp", (x,)), Call("exp", (y,)):
            return call("exp", call("-", x, y))
        case Call("-", (x, y)), _ if y == below:
            return call("-", _quotient(x, y), 1.0)
        case Call("-", (y, x)), _ if y == below:
            return call("-", 1.0, _quotient(x, y))
    return call("/", above, below)


def with_same_sign(tree: Tree, of_name: Callable[[str], bool]) -> Tree:
    """The simplest function that always has this one's sign. `of_name` says whether a parameter is positive."""
    match tree:
        case Call("/", (x, y)) if is_positive(y, of_name) and not is_positive(x, of_name):
            return with_same_sign(x, of_name)
        case Call("-", (Call(f, (x,)), Call(g, (y,)))) if f == g and f in INVERSES:  # which are all increasing
            return with_same_sign(call("-", x, y), of_name)
    return tree


def with_same_zero(tree: Tree, of_name: Callable[[str], bool]) -> Tree:
    """The simplest function that is zero just where this one is."""
    match tree:
        case Call("abs", (x,)):
            return with_same_zero(x, of_name)
        case Call("^", (x, float(power))) if power > 0:
            return with_same_zero(x, of_name)
    return with_same_sign(tree, of_name)
