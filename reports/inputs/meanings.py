"""What a regression's coefficient compares, and where the other predictors must be for that to hold."""

from typing import NamedTuple

from reports.inputs.coding import Part
from reports.inputs.design import Design


class Meaning(NamedTuple):
    steps: tuple[str, ...]  # what changes, by one unit or from its reference level; two or more make an interaction
    conditions: tuple[str, ...]  # such as "sex = female" or "age = 0"


def meanings(design: Design) -> list[Meaning | None]:
    """One for each column of the design; None if its coefficient compares nothing on its own.

    That is so for the intercept, a level that has no reference, a spline's basis, and x beside x².
    """
    factors = design.formula.predictors
    uses = [name for factor in factors.values() for name in factor.columns]
    not_alone = {
        k for k, factor in factors.items() if len(factor.suffixes) > 1 or any(uses.count(x) > 1 for x in factor.columns)
    }
    interactions = {frozenset(part.factor for part in parts): parts for parts in design.products if len(parts) > 1}
    found: list[Meaning | None] = []
    for parts in design.products:
        own = {part.factor for part in parts}
        steps = tuple(part.name for part in parts if _is_step(design, part))
        if not steps or own & not_alone:
            found.append(None)
            continue
        others = [
            part for term, larger in interactions.items() if own < term for part in larger if part.factor not in own
        ]
        held = [part for part in parts if not _is_step(design, part)]
        conditions = dict.fromkeys(_condition(design, part) for part in [*held, *others])
        found.append(Meaning(steps, tuple(conditions)))
    return found


def _coding(design: Design, part: Part) -> str:
    """What stands in the brackets of a level's name: "T.b" against a reference, "S.b" against the mean, or "b"."""
    return part.name.removeprefix(design.formula.factors[part.factor].label)[1:-1]


def _is_step(design: Design, part: Part) -> bool:
    return not part.is_level or _coding(design, part) != design.levels(part.factor)[part.position]


def _condition(design: Design, part: Part) -> str:
    """Where a factor is held: at the part's own level if it has no reference, and otherwise where the part is zero."""
    label = design.formula.factors[part.factor].label
    if not part.is_level:
        return f"{label} = 0"
    if not _is_step(design, part):
        return f"{label} = {_coding(design, part)}"
    if _coding(design, part).startswith("S."):
        return f"{label} averaged"
    return f"{label} = {design.reference_level(part.factor)}"
