"""The top of a report, which is also its short form for a notebook. It needs no figure and no further computation."""

from typing import Any

from reports.analysis import gap
from reports.core.results import Result
from reports.output import tables
from reports.output.document import document
from reports.output.headline import IN_HEADLINE, counsel, headline


def fragment(result: Result) -> str:
    """The verdict and the tables, as HTML that can stand inside another page."""
    return document("fragment.html", **opening(result))


def opening(result: Result) -> dict[str, Any]:
    """What the templates need for the verdict and the tables of estimates."""
    return {
        "title": f"{result.model}: {result.subject}",
        "result": result,
        "headline": headline(result),
        "advice": counsel(result),
        "findings": [finding for finding in result.findings if finding.code not in IN_HEADLINE],
        "robust": tables.robust(result),
        "estimates": tables.estimates(result),
        "derived": tables.derived(result),
        "changed": gap.changed_conclusions(result),
    }
