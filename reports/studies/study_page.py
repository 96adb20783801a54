"""A study's page: the conclusion, the figures, the tables, and how to run it again."""

from collections.abc import Callable, Iterator

from reports.figures.canvas import data_uri, styled
from reports.output.document import page_with_glossary
from reports.studies.plots import (
    calibration_plots,
    classifiers_plots,
    coding_plots,
    coverage_plots,
    descent_plots,
    em_starts_plots,
    stopping_plots,
)
from reports.studies.plots.over_sizes import Captioned
from reports.studies.records.calibration_records import CalibrationResults
from reports.studies.records.classifiers_records import ClassifierResults
from reports.studies.records.coding_records import CodingResults
from reports.studies.records.common import Header, Results
from reports.studies.records.coverage_records import CoverageResults
from reports.studies.records.descent_records import DescentResults
from reports.studies.records.em_starts_records import StartsResults
from reports.studies.records.stopping_records import StoppingResults
from reports.studies.row_text import as_table

MOST_ROWS = 2000  # in the table of details

# Each function takes the results and the request.
PLOTS: dict[type[Results], Callable[..., Iterator[Captioned]]] = {
    CoverageResults: coverage_plots.figures,
    CalibrationResults: calibration_plots.figures,
    DescentResults: descent_plots.figures,
    StartsResults: em_starts_plots.figures,
    ClassifierResults: classifiers_plots.figures,
    CodingResults: coding_plots.figures,
    StoppingResults: stopping_plots.figures,
}


def render(header: Header, results: Results) -> str:
    """Return the page as one HTML document, with its figures inside it."""
    with styled():
        drawn = PLOTS[type(results)](results, header.request)
        figures = [(data_uri(figure), caption) for figure, caption in drawn]
    details = results.details()
    return page_with_glossary(
        "study.html",
        title=header.title,
        header=header,
        results=results,
        figures=figures,
        overview=as_table(results.overview()),
        details=as_table(details[:MOST_ROWS]) if details else None,
        truth=results.true_values(),
    )
