"""The page's tables, as text."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from reports.analysis import gap
from reports.analysis.gap import AveragingCause, Gap
from reports.analysis.sensitivity import is_prior_sensitive
from reports.analysis.verdict import differs, interval_gap
from reports.checks.verdicts import Check
from reports.core.numbers import MISSING, fixed, show
from reports.core.results import DerivedRow, ParameterRow, Result
from reports.output import answer_tables, arm_tables, fields
from reports.output.fields import Field
from reports.output.gap_sentences import AVERAGING

MOST_OPEN = 30  # rows in view; a longer table leads with what matters most, and folds the rest away
MOST_LISTED = 500
NAME = fields.name("parameter")


class Table(NamedTuple):
    fields: list[Field]
    rows: list[tuple[bool, list[str]]]  # whether the row is marked, and its cells
    in_view: int
    left_out: int

    @property
    def short(self) -> bool:
        """Whether every cell is best kept on one line."""
        return all(len(cell) <= 32 for _, cells in self.rows for cell in cells)


def table[R](
    items: Sequence[R], columns: Sequence[Field[R]], marked: Callable[[R], bool] | None = None, in_view: int = MOST_OPEN
) -> Table | None:
    """A table with a row for each item. An empty column is dropped, and a table with nothing but names is None."""
    listed = items[:MOST_LISTED]
    texts = [(field, [field.cell(item) for item in listed]) for field in columns]
    texts = [(field, cells) for field, cells in texts if set(cells) - {MISSING}]
    if len(texts) < 2:
        return None
    rows = [(bool(marked and marked(item)), [cells[i] for _, cells in texts]) for i, item in enumerate(listed)]
    return Table([field for field, _ in texts], rows, in_view, len(items) - len(listed))


def by_importance(rows: Sequence[ParameterRow]) -> Sequence[ParameterRow]:
    """The rows in the model's order if they are few, and otherwise with the largest gaps between intervals first."""
    return rows if len(rows) <= MOST_OPEN else sorted(rows, key=gap.excess, reverse=True)


def estimates(result: Result) -> Table | None:
    confidence, credible = fields.intervals(result.request.level)
    columns: list[Field[ParameterRow]] = [NAME, fields.MLE, fields.WITHOUT, *fields.ALTERNATIVES, fields.SE, confidence]
    columns += [fields.P_VALUE, fields.MAP, fields.MEAN, fields.SD, credible, fields.above_zero(result)]
    columns += [Field("endpoints differ (sd)", _ends_apart)]
    return table(by_importance(result.parameters), columns, differs)


def _ends_apart(row: ParameterRow) -> str:
    ends = interval_gap(row)
    return fixed(ends.distance) if ends else MISSING


def robust(result: Result) -> Table | None:
    columns = [NAME, fields.MLE, fields.SE, fields.ROBUST_SE, *fields.robust_intervals(result.request.level)]
    return table(fields.robust_rows(result), columns)


def derived(result: Result) -> Table | None:
    confidence, credible = fields.intervals(result.request.level)
    columns: list[Field[DerivedRow]] = [NAME.headed("quantity"), fields.MLE, fields.FIRTH_RATIO, confidence]
    return table(result.derived, [*columns, fields.MEDIAN, credible, fields.above_zero(result)], in_view=12)


def of_answers(block: answer_tables.Block | arm_tables.Block) -> Table | None:
    return table(block.rows, [block.name, *block.frequentist, *block.bayesian])


def terms(result: Result) -> Table | None:
    return table(answer_tables.unasked_terms(result), answer_tables.TERM_FIELDS)


def gaps(found: Sequence[Gap], causes: Mapping[str, AveragingCause]) -> Table | None:
    columns: list[Field[Gap]] = [
        Field("parameter", lambda one: one.name),
        Field("mean − MLE", lambda one: fixed(one.total, "+.2f")),
        Field("prior pull", lambda one: fixed(one.pull, "+.2f"), "prior"),
        Field("mode-to-mean shift", lambda one: fixed(one.averaging, "+.2f"), "posterior"),
        Field("Monte Carlo error", lambda one: fixed(one.error)),
        Field("cause of the shift", lambda one: AVERAGING[causes[one.name]].name, "text"),
    ]
    return table(found, columns, in_view=12)


def checks(found: Sequence[Check]) -> Table | None:
    columns: list[Field[Check]] = [
        Field("what was checked", lambda check: check.subject),
        Field("check", lambda check: check.aspect, "text"),
        Field("z", lambda check: fixed(check.z, "+.1f")),
        Field("adjusted p", lambda check: fixed(check.p_value, ".3f")),
    ]
    return table(found[:60], columns, lambda check: check.failed, in_view=6)


def priors(rows: Sequence[ParameterRow]) -> Table | None:
    columns: list[Field[ParameterRow]] = [
        NAME,
        Field("prior", lambda row: row.prior or MISSING, "prior text"),
        Field("prior sensitivity", lambda row: fixed(row.prior_sensitivity, ".3f")),
        Field("likelihood sensitivity", lambda row: fixed(row.likelihood_sensitivity, ".3f")),
    ]
    ordered = rows if len(rows) <= 12 else sorted(rows, key=lambda row: -(row.prior_sensitivity or 0))
    return table(ordered, columns, is_prior_sensitive, in_view=12)


def diagnostics(rows: Sequence[ParameterRow]) -> Table | None:
    columns: list[Field[ParameterRow]] = [
        NAME,
        Field("R-hat", lambda row: fixed(row.r_hat, ".3f")),
        Field("bulk ESS", lambda row: fixed(row.ess_bulk, ",.0f")),
        Field("tail ESS", lambda row: fixed(row.ess_tail, ",.0f")),
        Field("MC error of mean", lambda row: show(row.mcse, row.mcse)),
    ]
    return table(rows, columns, in_view=6)
