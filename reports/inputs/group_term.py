"""The term (1 | g) of a formula, which gives each level of g an intercept of its own."""

from itertools import accumulate

from formulaic.parser.types import Token

from reports.core.errors import InputError
from reports.inputs.names import show

ONLY_INTERCEPTS = "multilevel fits one random intercept, written as in 'y ~ x + (1 | g)'"


def split_off(tokens: list[Token]) -> tuple[list[Token], Token | None]:
    """The right side of a formula without its group term, and the token of the group; None if it has no bar."""
    bars = [i for i, token in enumerate(tokens) if token.kind is Token.Kind.OPERATOR and "|" in token.token]
    if not bars:
        return tokens, None
    terms = [_brackets_around(tokens, bar) for bar in bars]
    for bar, (start, end) in zip(bars, terms, strict=True):
        _refuse_other_effects(tokens[start + 1 : bar], tokens[bar + 1 : end])
    if len(bars) > 1:
        groups = " and ".join(show(tokens[bar + 1].token) for bar in bars)
        raise InputError(
            f"The formula has groups for {groups}, and crossed or nested groups are not supported: {ONLY_INTERCEPTS}. "
            "Keep one, and add any other that has few levels as a predictor, with C()."
        )
    ((start, end),) = terms
    before, after = tokens[:start], tokens[end + 1 :]
    if (before and before[-1].token != "+") or (after and after[0].token[0] not in "+-"):
        raise InputError(f"A group term must be added to the other terms with +; {ONLY_INTERCEPTS}.")
    return [*(before[:-1] or [Token("1", kind="value")]), *after], tokens[end - 1]


def _brackets_around(tokens: list[Token], bar: int) -> tuple[int, int]:
    """The positions of the brackets that hold a bar. No others may hold them."""
    steps = [{"(": 1, ")": -1}.get(token.token, 0) if token.kind is Token.Kind.CONTEXT else 0 for token in tokens]
    depths = list(accumulate(steps))
    if depths[bar] != 1 or 0 not in depths[bar:]:
        raise InputError(f"The formula has a bar outside a group term; {ONLY_INTERCEPTS}.")
    return max(i for i in range(bar) if steps[i] == depths[i] == 1), depths.index(0, bar)


def _refuse_other_effects(effects: list[Token], groups: list[Token]) -> None:
    """Refuse all but 1 before the bar, and one column after it."""
    group = " ".join(token.token for token in groups)
    if not effects or not groups:
        raise InputError(f"A group term needs 1 before its bar, and a column after it; {ONLY_INTERCEPTS}.")
    if len(groups) > 1:
        raise InputError(
            f"The groups {show(group)} are not one column, and crossed or nested groups are not supported: "
            f"{ONLY_INTERCEPTS}. Name one column; for each combination of several, make a column of the combinations."
        )
    if [(token.kind, token.token) for token in effects] != [(Token.Kind.VALUE, "1")]:
        term = f"({' '.join(token.token for token in effects)} | {group})"
        raise InputError(
            f"The term {show(term)} asks for random slopes, which are not supported: {ONLY_INTERCEPTS}. "
            f"If the slopes differ between groups, a regression with --cluster {group} allows for that."
        )
