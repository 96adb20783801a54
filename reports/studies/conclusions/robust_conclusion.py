"""The headline of a coverage study that compares the robust intervals too. Only coefficients have those."""

from reports.studies.conclusions.coverage_summary import seldom_fails
from reports.studies.records.coverage_records import MethodSummary


def advice(by_method: dict[str, MethodSummary]) -> str | None:
    """Return what to quote if both usual intervals fall short, from one size's summaries of the coefficients alone."""
    robust, posterior = by_method["robust"], by_method["posterior"]
    usual = by_method.get("reported", by_method["mle"])
    if not (usual.short and posterior.short and seldom_fails(robust) and robust.mean_coverage is not None):
        return None
    figures = (
        f"cover {robust.mean_coverage:.1%} on average, where the usual confidence intervals cover "
        f"{usual.mean_coverage:.1%} and the credible ones {posterior.mean_coverage:.1%}."
    )
    if not robust.short:
        return f"quote the robust intervals for the coefficients: they {figures}"
    return f"no interval for the coefficients can be taken at its word: even the robust ones fall short. They {figures}"
