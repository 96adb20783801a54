"""Where a model's arrays came from: the rows of the user's table, and the way from such rows to a matrix."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mle_reference.numerics.errors import Collinear, NoEstimate
from mle_reference.random_effects.variance_ratio import NoNoise, NoReplication, TooFewGroups
from reports.core.catalogue import MODELS
from reports.core.errors import InputError
from reports.core.request import Request
from reports.inputs import Column, Design, Formula, Kind, Rows, Table, select
from reports.inputs.table import Note
from reports.models.roles import Roles, roles_of, with_roles

type Data = tuple[np.ndarray, ...]  # as the twins' `log_likelihood` takes them


@dataclass(frozen=True, eq=False)
class Origin(ABC):
    rows: Rows
    roles: Roles = field(default_factory=dict, kw_only=True)

    def role(self, option: str) -> tuple[Column, np.ndarray] | None:
        """The column that an option such as "exposure" names, with each row's value; None if it was not given."""
        name = self.roles.get(option)
        return None if name is None else (self.rows.column(name), self.rows.values[name])

    @property
    def clusters(self) -> np.ndarray | None:
        """For each row, a number that the rows of its cluster share; None without --cluster."""
        name = self.roles.get("cluster")
        return None if name is None else self.rows.values[name]

    @property
    @abstractmethod
    def predictors(self) -> list[Column]:
        """The columns of the table that the matrix is made from."""

    @abstractmethod
    def matrix(self, rows: Rows) -> np.ndarray:
        """The model's matrix for these rows, fitted or new. NaN marks what is missing."""

    @abstractmethod
    def arrays(self) -> tuple[tuple[Column, ...], Data]:
        """The matrix of the fitted rows and their response, if there is one, after a label for each column of them."""

    @property
    def needed_to_predict(self) -> list[Column]:
        """The columns that new rows must have."""
        return self.predictors

    def matrix_to_predict(self, rows: Rows) -> np.ndarray:
        """New rows as the model's `predict` takes them."""
        return self.matrix(rows)

    @property
    @abstractmethod
    def response_columns(self) -> list[Column]:
        """The columns of the table that the response is made from; none if the model has no response."""

    @abstractmethod
    def response(self, rows: Rows) -> tuple[np.ndarray, tuple[str, ...] | None]:
        """The response of these rows, fitted or new, and the levels that it is the code of, if any."""

    def remarks(self, rows: Rows) -> np.ndarray:
        """For each new row, what was done about a cell that could not be used, or else ""."""
        return np.full(len(rows), "", object)

    def why_undefined(self, rows: Rows) -> np.ndarray:
        """For each new row that has all its predictors, why it has no row in the matrix, or else ""."""
        return np.full(len(rows), "", object)

    def encoding(self) -> Any:
        """What `restore_origin` needs besides the rows, as JSON."""
        return None

    def refusal(self, error: NoEstimate) -> InputError:
        """Why these rows cannot be fitted, in the user's terms."""
        return InputError(f"These rows have no estimate: {error}")


@dataclass(frozen=True, eq=False)
class ColumnOrigin(Origin):
    """The columns are used as they are. A response is the last of them."""

    has_response: bool

    @property
    def _variables(self) -> tuple[Column, ...]:
        return tuple(column for column in self.rows.columns if column.name not in self.roles.values())

    @property
    def predictors(self) -> list[Column]:
        return list(self._variables[:-1] if self.has_response else self._variables)

    def matrix(self, rows: Rows) -> np.ndarray:
        return rows.matrix([column.name for column in self.predictors])

    @property
    def response_columns(self) -> list[Column]:
        return list(self._variables[-1:]) if self.has_response else []

    def response(self, rows: Rows) -> tuple[np.ndarray, tuple[str, ...] | None]:
        (column,) = self.response_columns
        return rows.values[column.name], column.levels

    def arrays(self) -> tuple[tuple[Column, ...], Data]:
        columns, X = self._variables, self.matrix(self.rows)
        return columns, (X, self.rows.values[columns[-1].name]) if self.has_response else (X,)


@dataclass(frozen=True, eq=False)
class ArmOrigin(ColumnOrigin):
    """Each combination of the predictors' levels that has rows is an arm. The matrix has one column, of arms."""

    @cached_property
    def _keys(self) -> np.ndarray:
        return np.sort(pd.unique(self._keys_of(self.rows)))

    @property
    def _shape(self) -> list[int]:
        return [len(column.levels or ()) for column in self.predictors]

    def _keys_of(self, rows: Rows) -> np.ndarray:
        """Each row's position in the table of all combinations, or −1 if it lacks a level."""
        if math.prod(self._shape) > 2**62:
            raise InputError("The columns have too many combinations of levels; name fewer with --columns.")
        codes = [rows.values[column.name] for column in self.predictors]
        keys = np.ravel_multi_index([np.nan_to_num(code).astype(int) for code in codes], self._shape)
        return np.where(np.any([np.isnan(code) for code in codes], axis=0), -1, keys)

    @cached_property
    def arms(self) -> np.ndarray:
        """Each arm's level of each predictor, as an array of codes (arm, predictor)."""
        return np.column_stack(np.unravel_index(self._keys, self._shape))

    def matrix(self, rows: Rows) -> np.ndarray:
        arms = pd.Index(self._keys).get_indexer(self._keys_of(rows))
        return np.where(arms < 0, np.nan, arms)[:, None]

    def arrays(self) -> tuple[tuple[Column, ...], Data]:
        names, target = tuple(column.name for column in self.predictors), self._variables[-1]
        arm = Column(" × ".join(names), tuple(map(self._label, self.arms.tolist())), variables=names)
        return (arm, target), (self.matrix(self.rows), self.rows.values[target.name])

    def _label(self, codes: Sequence[int]) -> str:
        return ", ".join((column.levels or ())[code] for column, code in zip(self.predictors, codes, strict=True))

    def with_note_on_empty_arms(self) -> "ArmOrigin":
        """The same origin. If some combinations of levels have no rows, a note names the first few."""
        empty = math.prod(self._shape) - len(self._keys)
        if not empty:
            return self
        first = np.setdiff1d(np.arange(len(self._keys) + min(empty, 3)), self._keys)[:3]
        labels = [repr(self._label(codes)) for codes in np.column_stack(np.unravel_index(first, self._shape))]
        more = f" or {empty - len(first):,} more" if empty > len(first) else ""
        note = Note("empty-cell", f"No row used is in the arm {' or '.join(labels)}{more}, so the model omits it.")
        return replace(self, rows=replace(self.rows, notes=(*self.rows.notes, note)))


@dataclass(frozen=True, eq=False)
class FormulaOrigin(Origin):
    """A formula makes a design matrix and a response from the columns."""

    design: Design

    @property
    def predictors(self) -> list[Column]:
        return [self.rows.column(name) for name in self.design.predictor_columns]

    def matrix(self, rows: Rows) -> np.ndarray:
        return self.design.matrix(rows)

    @property
    def response_columns(self) -> list[Column]:
        return [self.rows.column(name) for name in dict.fromkeys(self.design.formula.response.columns)]

    def response(self, rows: Rows) -> tuple[np.ndarray, tuple[str, ...] | None]:
        column = self.design.response_column
        return self.design.response_values(rows), column.levels if column else None

    def arrays(self) -> tuple[tuple[Column, ...], Data]:
        design = self.design
        response = Column(design.response, design.response_column.levels if design.response_column else None)
        terms = (Column(name, variables=design.variables(j)) for j, name in enumerate(design.names))
        return (*terms, response), (design.matrix(self.rows), design.response_values(self.rows))

    def why_undefined(self, rows: Rows) -> np.ndarray:
        return self.design.why_undefined(rows)

    def encoding(self) -> Any:
        return self.design.to_json()

    def refusal(self, error: NoEstimate) -> InputError:
        if not isinstance(error, Collinear):
            return super().refusal(error)
        names = self.design.names
        others = ", ".join(repr(names[j]) for j in error.others)
        cause = f"an exact combination of {others}" if others else "zero in every row"
        advice = self.design.removal(error.column)
        return InputError(
            f"Predictor {names[error.column]!r} is {cause}, so its coefficient cannot be told apart; {advice}."
            + self.rows.loss
        )


@dataclass(frozen=True, eq=False)
class GroupedOrigin(FormulaOrigin):
    """The formula has a term (1 | g), and g has the role "group"."""

    @property
    def needed_to_predict(self) -> list[Column]:
        return list(dict.fromkeys([*self.predictors, self.rows.column(self.roles["group"])]))

    def matrix_to_predict(self, rows: Rows) -> np.ndarray:
        """The design, and then each row's group. One that is missing, or that the fit never saw, is −1."""
        return np.column_stack([self.matrix(rows), np.nan_to_num(rows.values[self.roles["group"]], nan=-1)])

    def remarks(self, rows: Rows) -> np.ndarray:
        remarks = super().remarks(rows)
        group = self.roles["group"]
        lacks_more = np.any([np.isnan(rows.values[column.name]) for column in self.predictors], axis=0)
        new = np.flatnonzero(np.isnan(rows.values[group]) & ~lacks_more)
        is_defined = ~np.isnan(self.matrix(rows.take(new))).any(axis=1)
        remarks[new] = np.where(is_defined, "it is predicted for a new group", self.why_undefined(rows.take(new)))
        return remarks

    def refusal(self, error: NoEstimate) -> InputError:
        group, response = repr(self.roles["group"]), repr(self.design.response)
        if isinstance(error, TooFewGroups):
            message = (
                f"The predictors can fit the mean of every group of {group}, which leaves no spread between groups to "
                "estimate; drop a predictor that is constant within the groups, or use linear without the group term."
            )
        elif isinstance(error, NoReplication):
            message = (
                f"The groups of {group} have too few rows each to tell noise from differences between groups; give "
                "each row's standard error with --se, or use linear without the group term."
            )
        elif isinstance(error, NoNoise):
            message = (
                f"Within each group of {group}, {response} is constant or follows the predictors exactly, so sigma "
                "would be 0; keep one row for each group, and use linear."
            )
        else:
            return super().refusal(error)
        return InputError(message + self.rows.loss)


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
