"""Making the origin that a request calls for, from the user's table or from a saved run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reports.core.catalogue import MODELS
from reports.core.errors import InputError
from reports.core.numbers import count
from reports.core.request import Request
from reports.inputs import Design, Formula, Kind, Rows, Table, select
from reports.inputs.table import Note
from reports.models.column_origins import ArmOrigin, ColumnOrigin
from reports.models.formula_origins import FormulaOrigin, GroupedOrigin
from reports.models.origin import Origin
from reports.models.roles import Roles, roles_of, with_roles


def read_origin(
    table: Table, request: Request, wanted: Sequence[tuple[str, Kind]], *, classifies: bool, keeps_gaps: bool = False
) -> Origin:
    """The rows that the request's formula needs or, if it has none, those of the `wanted` columns.

    A declared level with no rows is left out where it would need parameters of its own: in a formula, and in the
    target of a model that `classifies`. A model that `keeps_gaps` is also given the rows that lack some of --columns.
    """
    roles = roles_of(request, table.resolve)
    if request.formula is None:
        kinds = with_roles(_kinds(table, request, wanted), roles, may_share=False)
        may_lack = [table.resolve(name) for name in request.columns] if keeps_gaps else []
        rows = select(table, kinds, counts=request.counts, may_lack=may_lack)
        if request.has_arms:  # an outcome that never occurs keeps its probability, but an arm needs rows
            rows = rows.without_unseen_levels(map(table.resolve, request.columns))
            return ArmOrigin(rows, has_response=True, roles=roles).with_note_on_empty_arms()
        if classifies and request.target is not None:
            rows = rows.without_unseen_levels([table.resolve(request.target)])
        return ColumnOrigin(rows, has_response=request.target is not None, roles=roles)
    counts = [request.counts] if request.counts else []
    formula = Formula.parse(request.formula, table, request.categorical, exclude=[*counts, *roles.values()])
    _check_group_term(formula, request.model)
    kinds = with_roles(formula.wanted, roles, may_share=True)
    rows = select(table, kinds, counts=request.counts)
    if size := request.exposure or request.trials:
        rows = _without_unobserved(rows, table.resolve(size), formula.response.columns)
    if formula.group is not None:  # a group with no rows takes nothing from the model, so it needs no note
        rows = replace(rows.without_unseen_levels([formula.group]), notes=rows.notes)
    rows = rows.without_unseen_levels(formula.wanted)
    design = Design.learn(formula, rows)
    return _with_design(replace(rows, notes=(*rows.notes, *design.notes)), design, roles)


def restore_origin(request: Request, rows: Rows, encoding: Any) -> Origin:
    """The origin of a saved run."""
    roles = roles_of(request, lambda typed: rows.column(typed).name)
    if request.has_arms:
        return ArmOrigin(rows, has_response=True, roles=roles)
    if request.formula is None:
        return ColumnOrigin(rows, has_response=request.target is not None, roles=roles)
    return _with_design(rows, Design.from_json(encoding, rows.columns), roles)


def _without_unobserved(rows: Rows, size: str, responses: Sequence[str]) -> Rows:
    """The rows, less those with no events in no exposure or no trials. Their likelihood is 1, whatever the model."""
    names = [size, *responses]
    if any(rows.column(name).levels for name in names):  # the model refuses these
        return rows
    is_empty = (rows.matrix(names) == 0).all(axis=1)
    if not is_empty.any() or is_empty.all():
        return rows
    message = (
        f"Left out {count(int(is_empty.sum()), 'row')} where both {size!r} and the response are 0, since nothing was "
        f"observed there (the first is row {rows.lines[is_empty][0]})."
    )
    return replace(rows.take(np.flatnonzero(~is_empty)), notes=(*rows.notes, Note("skipped-rows", message)))


def _with_design(rows: Rows, design: Design, roles: Roles) -> FormulaOrigin:
    group = design.formula.group
    if group is None:
        return FormulaOrigin(rows, design, roles=roles)
    return GroupedOrigin(rows, design, roles=roles | {"group": group})


def _check_group_term(formula: Formula, model: str) -> None:
    """Raise InputError unless the formula has a term (1 | g) just when the model needs one."""
    if formula.group is None and MODELS[model].has_group_term:
        raise InputError(f"{model} needs a term that names the column of groups, as in 'y ~ x + (1 | g)'.")
    if formula.group is not None and not MODELS[model].has_group_term:
        raise InputError(
            f"{model} takes no group term such as (1 | {formula.group}); use multilevel for a numeric response with a "
            f"random intercept, or drop the term and give --cluster {formula.group} to allow for the groups."
        )


def _kinds(table: Table, request: Request, wanted: Sequence[tuple[str, Kind]]) -> dict[str, Kind]:
    """How to read each wanted column, under the table's own name for it."""
    kinds: dict[str, Kind] = {}
    for typed, kind in wanted:
        name = table.resolve(typed)
        if name in kinds:
            raise InputError(f"Column {name!r} is named twice; use each column once.")
        kinds[name] = kind
    for name in map(table.resolve, request.categorical):
        if kinds.get(name, "number") == "number":
            raise InputError(f"--categorical names {name!r}, which this model does not use as a category.")
        if kinds[name] != "group":  # which is a category already
            kinds[name] = "category"
    return kinds
