"""The columns of a design, in words that a reader needs no formula syntax for."""

from reports.inputs.coding import Part
from reports.inputs.design import Design
from reports.inputs.meanings import meanings


def labels(design: Design) -> list[str]:
    """One for each column, such as "Treat: CBT vs Cont", "dose (at sex = female)" or "dose × (sex: male vs female)"."""
    references = {k: design.reference_level(k) for k in design.formula.predictors if len(design.levels(k)) > 1}
    found = []
    for parts, meaning in zip(design.products, meanings(design), strict=True):
        pieces = [_of_part(design, part, references) for part in parts]
        if len(pieces) > 1:
            pieces = [f"({piece})" if part.is_level else piece for piece, part in zip(pieces, parts, strict=True)]
        label = " × ".join(pieces) or "Intercept"
        if meaning and meaning.conditions and len(meaning.steps) == len(parts):
            label += f" (at {', '.join(meaning.conditions)})"
        found.append(label)
    return found


def _of_part(design: Design, part: Part, references: dict[int, str]) -> str:
    if not part.is_level:
        return part.name
    factor, level = design.formula.factors[part.factor], design.levels(part.factor)[part.position]
    named = f"{factor.columns[0]}: {level}"
    if part.name == f"{factor.label}[{level}]":  # every level has a coefficient
        return named
    return f"{named} vs {'the average' if factor.sums_to_zero else references[part.factor]}"
