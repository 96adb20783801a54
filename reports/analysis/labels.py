"""What the page calls a regression's coefficients and their ratios. Everywhere else they keep their names."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from reports.analysis.run import Run
from reports.inputs.labels import labels
from reports.models.capabilities import Classifies
from reports.models.formula_origins import FormulaOrigin


def labelled(run: Run) -> Run:
    """The run, with those labels in its result."""
    model, layout = run.model, run.model.layout
    if not isinstance(run.origin, FormulaOrigin):
        return run
    of_columns = labels(run.origin.design)
    found = {}
    for j, (*classes, column) in zip(layout.positions_of("beta"), np.ndindex(layout.blocks["beta"].shape), strict=True):
        found[layout.names[j]] = of_columns[column]
        if classes and isinstance(model, Classifies):
            found[layout.names[j]] += f" ({model.classes[1 + classes[0]]} vs {model.classes[0]})"
    for row in run.result.derived:
        if row.coefficient in found:
            found[row.name] = f"{row.name.partition('[')[0]} for {found[row.coefficient]}"
    everything = [*found.values(), *layout.names]
    if len(set(everything)) < len(everything):  # as when a column is called sigma
        return run
    return dataclasses.replace(run, result=replace(run.result, labels=found))
