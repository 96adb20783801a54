"""Exponentials of coefficients, such as odds ratios, under names that say what they compare."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from reports.analysis.run import Run
from reports.core.json_numbers import finite
from reports.core.parameters import Values
from reports.core.results import DerivedRow, ParameterRow
from reports.inputs.meanings import Meaning, meanings
from reports.models.adapter import Adapter
from reports.models.design_capabilities import HasDesign
from reports.models.fits import derived
from reports.models.formula_origins import FormulaOrigin
from reports.models.origin import Origin


def ratio_rows(
    model: Adapter, origin: Origin, parameters: list[ParameterRow], draws: Values | None
) -> list[DerivedRow]:
    """A row for each coefficient whose exponential is a ratio. The last axis of `beta` follows the design."""
    if not (isinstance(model, HasDesign) and model.ratio_name and isinstance(origin, FormulaOrigin)):
        return []
    block = model.layout.blocks["beta"]
    *leading_axes, _ = block.axes.values()
    by_column = meanings(origin.design)
    separated = any(row.mle is None for row in parameters)
    rows = []
    for j, (*groups, column) in zip(model.layout.positions_of("beta"), np.ndindex(block.shape), strict=True):
        if meaning := by_column[column]:
            row = parameters[j]
            name = _name(model.ratio_name, [axis[k] for axis, k in zip(leading_axes, groups, strict=True)], meaning)
            with np.errstate(over="ignore"):
                mle, firth, *ends = np.exp(np.array([row.mle, row.firth, row.ci_low, row.ci_high], dtype=float))
                drawn = None if draws is None else np.exp(draws["beta"][:, *groups, column])
            found = derived(name, mle, ends, draws=drawn, level=model.request.level)
            rows.append(replace(found, firth=finite(firth) if separated else None, is_ratio=True, coefficient=row.name))
    return rows


def _name(ratio: str, groups: list[str], meaning: Meaning) -> str:
    """Such as "odds ratio[dose | sex = female]", or for an interaction "ratio of odds ratios[dose:sex[T.male]]"."""
    for _ in meaning.steps[1:]:
        ratio = f"ratio of {ratio.replace('ratio', 'ratios', 1)}"
    compared = ", ".join([*groups, ":".join(meaning.steps)])
    return f"{ratio}[{compared} | {', '.join(meaning.conditions)}]" if meaning.conditions else f"{ratio}[{compared}]"


def with_ratios_marked(run: Run) -> Run:
    """A run of release 0.1, with each "odds ratio[x]" tied to its coefficient, as such rows now are."""
    rows = [
        replace(row, is_ratio=True, coefficient=row.name.replace("odds ratio", "beta", 1))
        if row.name.startswith("odds ratio[")
        else row
        for row in run.result.derived
    ]
    return dataclasses.replace(run, result=replace(run.result, derived=rows))
