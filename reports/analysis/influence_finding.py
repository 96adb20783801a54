"""The finding `influential-rows`, in words."""

import numpy as np

from reports.analysis.influence import MATERIAL, Influence
from reports.analysis.run import Run
from reports.core.numbers import show
from reports.core.results import Finding


def influence_finding(run: Run, influence: Influence) -> Finding:
    """The rows, and the estimates that change most without them. Slopes and means come before spreads."""
    rows, without = run.result.parameters, influence.without
    with np.errstate(all="ignore"):
        shifts = np.nan_to_num(np.abs(np.array([row.mle for row in rows], float) - without.estimates) / without.se)

    def importance(j: int) -> tuple[bool, float]:
        kind = run.model.layout.block_of(rows[j].name).kind
        is_main = kind in ("coefficient", "location", "rate") and not rows[j].name.endswith("Intercept]")
        return is_main and shifts[j] >= MATERIAL, shifts[j]

    first, *others = sorted(range(len(rows)), key=importance, reverse=True)
    changes = []
    for j in [first, *(j for j in others[:1] if shifts[j] >= MATERIAL)]:
        row, se = rows[j], without.se[j]
        change = f"{row.name} is {show(without.estimates[j], se)}"
        changes.append(change if row.mle is None else f"{change} instead of {show(row.mle, se)}")
    clues = f" ({'; '.join(influence.clues)})" if influence.clues else ""
    message = f"Without {influence.named_rows}{clues}, the MLE of {', and '.join(changes)}."
    if influence.has_total:
        message += " A row holds about the sum of the others; if it is a total, delete it."
    if influence.missing_code is not None:
        message += f" If {influence.missing_code:g} means missing, fit again with --missing={influence.missing_code:g}."
    return Finding("influential-rows", message)
