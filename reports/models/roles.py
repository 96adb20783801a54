"""Columns that an option gives a role of their own, beside the model's variables: an exposure, say."""

from collections.abc import Callable, Mapping

from reports.core.errors import InputError
from reports.core.options import flag
from reports.core.request import Request
from reports.inputs import Kind

type Roles = dict[str, str]  # from an option of the request, to the table's name for the column that it gives

# The options that name such a column, and how it is read.
KINDS: dict[str, Kind] = {
    "se": "number",
    "cluster": "group",
    "exposure": "number",
    "trials": "number",
    "status": "either",
}
CONFLICTS = ({"number", "category"}, {"number", "group"})


def roles_of(request: Request, resolve: Callable[[str], str]) -> Roles:
    """The roles that the request gives. `resolve` turns a name as typed into the table's own."""
    typed = {option: getattr(request, option) for option in KINDS}
    return {option: resolve(name) for option, name in typed.items() if name is not None}


def with_roles(kinds: Mapping[str, Kind], roles: Roles, *, may_share: bool) -> dict[str, Kind]:
    """How to read the model's variables, and after them each column with a role.

    If `may_share`, such a column can be a variable too, as a formula's predictors can. It is read once for both uses.
    """
    kinds = dict(kinds)
    for option, name in roles.items():
        if option == "cluster" and name in kinds:  # a predictor's numbers tell clusters apart as well as levels do
            continue
        as_variable, in_role = kinds.get(name, "either"), KINDS[option]
        if (name in kinds and not may_share) or {as_variable, in_role} in CONFLICTS:
            raise InputError(f"{flag(option)} names {name!r}, which the model has another use for; give it one role.")
        kinds[name] = in_role if as_variable == "either" else as_variable
    return kinds
