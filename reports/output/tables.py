"""The page's tables, as text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from reports.analysis import gap
from reports.analysis.verdict import Row, differs, interval_gap
from reports.core.numbers import MISSING, fixed, interval, percent, probability, scale_of, show

MOST_OPEN = 30  # rows in view; a longer table leads with what matters most, and folds the rest away
MOST_LISTED = 500


class Field(NamedTuple):
    header: str
    cell: Callable[[Any], str]
    style: str = ""  # a class of the style sheet


class Table(NamedTuple):
    fields: list[Field]
    rows: list[tuple[bool, list[str]]]  # whether the row is marked, and its cells
    in_view: int
    left_out: int

    @property
    def short(self) -> bool:
        """Whether every cell is best kept on one line."""
        return all(len(cell) <= 32 for _, cells in self.rows for cell in cells)


def table(
    items: Sequence[Any], fields: list[Field], marked: Callable[[Any], bool] | None = None, in_view: int = MOST_OPEN
) -> Table | None:
    """A column with nothing in it is dropped, and so is a table with nothing but names."""
    listed = items[:MOST_LISTED]
    columns = [(field, [field.cell(item) for item in listed]) for field in fields]
    columns = [(field, cells) for field, cells in columns if set(cells) - {MISSING}]
    if len(columns) < 2:
        return None
    rows = [(bool(marked and marked(item)), [cells[i] for _, cells in columns]) for i, item in enumerate(listed)]
    return Table([field for field, _ in columns], rows, in_view, len(items) - len(listed))


NAME = Field("parameter", lambda row: row["name"])


def by_importance(rows: Sequence[Row]) -> Sequence[Row]:
    """A long list starts with the largest gaps between the intervals; a short one keeps the model's order."""
    return rows if len(rows) <= MOST_OPEN else sorted(rows, key=gap.excess, reverse=True)


def _number(header: str, field: str, style: str) -> Field:
    return Field(header, lambda row: show(row.get(field), scale_of(row)), style)


def _unitless(header: str, field: str, form: str = ".2f", style: str = "") -> Field:
    return Field(header, lambda row: fixed(row.get(field), form), style)


def _intervals(level: float) -> tuple[Field, Field]:
    return (
        Field(f"{percent(level)} confidence", lambda row: interval(row, "ci", scale_of(row)), "mle"),
        Field(f"{percent(level)} credible", lambda row: interval(row, "cri", scale_of(row)), "posterior"),
    )


def estimates(result: Mapping[str, Any]) -> Table | None:
    confidence, credible = _intervals(result["request"]["level"])
    frequentist = {"MLE": "mle", "Firth": "firth", "smoothed": "smoothed", "SE": "se"}
    bayesian = {"MAP": "map", "posterior mean": "mean", "sd": "sd"}
    fields = [NAME, *(_number(header, field, "mle") for header, field in frequentist.items()), confidence]
    fields += [*(_number(header, field, "posterior") for header, field in bayesian.items()), credible]
    fields += [Field("ends apart (sd)", lambda row: fixed((interval_gap(row) or [None])[0]))]
    return table(by_importance(result["parameters"]), fields, differs)


def derived(result: Mapping[str, Any]) -> Table | None:
    confidence, credible = _intervals(result["request"]["level"])
    centres = _number("MLE", "mle", "mle"), _number("posterior median", "median", "posterior")
    fields = [NAME._replace(header="quantity"), centres[0], confidence, centres[1], credible, _positive(result)]
    return table(result["derived"], fields, in_view=12)


def _positive(result: Mapping[str, Any]) -> Field:
    sampler = result["bayesian"] or {}
    resolution = max(0.001, 1 / ((sampler.get("chains") or 1) * (sampler.get("draws") or 1)))
    return Field("P(above 0 | data)", lambda row: probability(row.get("prob_positive"), resolution), "posterior")


def signs(result: Mapping[str, Any]) -> Table | None:
    rows = [row for row in result["parameters"] if (row.get("p_value"), row.get("prob_positive")) != (None, None)]
    p_value = Field("p-value", lambda row: probability(row.get("p_value")), "mle")
    return table(by_importance(rows), [NAME, p_value, _positive(result)], in_view=12)


def gaps(found: Sequence[gap.Gap], causes: Mapping[str, str]) -> Table | None:
    fields = [
        Field("parameter", lambda one: one.name),
        Field("mean − MLE", lambda one: fixed(one.total, "+.2f")),
        Field("prior pull", lambda one: fixed(one.pull, "+.2f"), "prior"),
        Field("averaging", lambda one: fixed(one.averaging, "+.2f"), "posterior"),
        Field("Monte Carlo error", lambda one: fixed(one.error)),
        Field("averaging reflects", lambda one: gap.AVERAGING[causes[one.name]].partition(" (")[0], "text"),
    ]
    return table(found, fields, in_view=12)


def checks(found: Sequence[Any]) -> Table | None:
    fields = [
        Field("of", lambda check: check.subject),
        Field("check", lambda check: check.aspect, "text"),
        Field("z", lambda check: fixed(check.z, "+.1f")),
        Field("adjusted p", lambda check: fixed(check.p_value, ".3f")),
    ]
    return table(found[:60], fields, lambda check: check.failed, in_view=6)


def priors(rows: Sequence[Row], sensitive: Callable[[Row], bool]) -> Table | None:
    fields = [
        NAME,
        Field("prior", lambda row: row["prior"] or MISSING, "prior text"),
        _unitless("prior sensitivity", "prior_sensitivity", ".3f"),
        _unitless("likelihood sensitivity", "likelihood_sensitivity", ".3f"),
    ]
    ordered = rows if len(rows) <= 12 else sorted(rows, key=lambda row: -(row.get("prior_sensitivity") or 0))
    return table(ordered, fields, sensitive, in_view=12)


def diagnostics(rows: Sequence[Row]) -> Table | None:
    sizes = _unitless("bulk ESS", "ess_bulk", ",.0f"), _unitless("tail ESS", "ess_tail", ",.0f")
    error = Field("MC error of mean", lambda row: show(row["mcse"], row["mcse"]))
    return table(rows, [NAME, _unitless("R-hat", "r_hat", ".3f"), *sizes, error], in_view=6)
