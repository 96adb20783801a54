"""One table, two fits, one result."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mle_reference.numerics.errors import NoEstimate
from ppl_models.engine.sampling import Progress, silent
from reports.analysis.bayesian import Bayesian, fit_bayesian, problem_of, settings_of
from reports.analysis.component_choice import chosen_fit
from reports.analysis.conclusions import conclude
from reports.analysis.identifying_priors import require_identifying_priors
from reports.analysis.prior_sensitivity import with_sensitivity
from reports.analysis.run import Run
from reports.analysis.user_priors import priors_of
from reports.comparison import Comparison
from reports.core import catalogue
from reports.core.errors import InputError
from reports.core.request import Request
from reports.core.results import Result
from reports.inputs import Reading, Table, read_table
from reports.inputs.all_columns import all_columns
from reports.inputs.bundled import BUNDLED, located
from reports.models.adapter import Adapter, adapter_class
from reports.models.capabilities import Classifies, Predicts
from reports.models.origin import Origin
from reports.models.read_origin import read_origin
from reports.models.roles import roles_of
from reports.questions.parsing import parse_all
from reports.storage import data_path, run_folder

__all__ = ["BUNDLED", "baseline_model", "compare", "demo_model", "fit_both", "fit_to_verdict", "read_model"]


def compare(model: str, data: Any, *, out: str | Path | None = None, **options: Any) -> Comparison:
    """Fit `model` to a file or a frame, both ways. The options are those of `ppl-compare fit`, as keywords.

    compare("logistic", "trial.csv", formula="cured ~ dose + age", prior={"beta[dose]": "Normal(0, 1)"})
    """
    request = Request.checked(model, **options)
    if out is not None:
        run_folder.check_destination(Path(out))
    comparison = fit_both(*read_model(request, data))
    if out is not None:
        comparison.save(out)
    return comparison


def fit_both(model: Adapter, origin: Origin, progress: Progress = silent) -> Comparison:
    """The comparison of the MLE with the posterior, or the MLE alone if the request says so."""
    return fit_to_verdict(model, origin, progress).completed()


class Decided(NamedTuple):
    """A comparison whose estimates, verdict and advice are final.

    Where the two sides agree, the sensitivity to the prior changes none of those. It is then left for `completed`,
    because it needs ArviZ, which takes longer to import than a small table takes to fit.
    """

    comparison: Comparison
    unmeasured: Bayesian | None = None

    def completed(self) -> Comparison:
        if self.unmeasured is None:
            return self.comparison
        return replace(self.comparison, run=with_sensitivity(self.comparison.run, self.unmeasured))


def fit_to_verdict(model: Adapter, origin: Origin, progress: Progress = silent) -> Decided:
    """As much of `fit_both` as the verdict and the advice need."""
    if not model.request.only:
        settings_of(model)  # a refusal comes before any work
    progress("Maximising the likelihood", 0.0)
    try:
        model, estimate, candidates = chosen_fit(model, origin.rows, progress)
    except NoEstimate as error:
        raise model.refusal(error, origin) from None
    if candidates:
        parse_all(model.request.ask, model, origin)
    if model.request.only:
        result = conclude(model, origin, estimate, None, None, candidates)
        return Decided(Comparison.of(Run(result, estimate.values, estimate.state, None, model, origin, {})))
    progress("Building the PyMC model", 0.0)
    problem = problem_of(model)
    bayesian = fit_bayesian(model, problem, settings_of(model), estimate, progress)
    result = conclude(model, origin, estimate, bayesian, problem, candidates)
    progress("Checking the model", 0.0)
    run = Run(result, estimate.values, estimate.state, bayesian.draws, model, origin, bayesian.sample_stats)
    if result.verdict == "agree" and not result.has_finding("prior-sensitive"):
        return Decided(Comparison.of(run, bayesian.map), bayesian)
    return Decided(Comparison.of(with_sensitivity(run, bayesian), bayesian.map))


def read_model(request: Request, source: Any) -> tuple[Adapter, Origin]:
    """The model on the rows of a file or a frame, and those rows, after every check that needs no fit."""
    table = read_table(located(source), Reading.of(request))
    request = replace(request, data=str(source) if isinstance(source, str | Path) else None, sha256=table.sha256)
    adapter = adapter_class(request.variant)
    if request.formula is None and not request.columns:
        request, origin = _on_all_columns(table, request, adapter)
    else:
        origin = _origin(table, request, adapter)
    model = adapter.from_origin(request, origin)
    model.check(origin.rows)
    model.pictured(origin)
    priors_of(model)
    require_identifying_priors(model, origin)
    if len(request.component_range) < 2:  # else the parameters are not known yet
        parse_all(request.ask, model, origin)
    return model, origin


def _origin(table: Table, request: Request, adapter: type[Adapter]) -> Origin:
    classifies = issubclass(adapter, Classifies)
    keeps_gaps = issubclass(adapter, Predicts) and adapter.skips_missing
    return read_origin(table, request, adapter.wanted(request), classifies=classifies, keeps_gaps=keeps_gaps)


def _on_all_columns(table: Table, request: Request, adapter: type[Adapter]) -> tuple[Request, Origin]:
    """The request with the columns that it left out filled in, and their rows."""
    named = [table.resolve(name) for name in (request.target, request.given, request.counts) if name]
    taken = {*named, *roles_of(request, table.resolve).values()}
    (_, kind), *_ = adapter.wanted(replace(request, columns=("any",)))
    columns, note = all_columns(table, taken, only_numbers=kind == "number")
    request = replace(request, columns=columns)
    try:
        origin = _origin(table, request, adapter)
    except InputError as error:
        raise InputError(f"{error} {note.message} Name the ones that you want with --columns.") from None
    return request, replace(origin, rows=replace(origin.rows, notes=(note, *origin.rows.notes)))


def demo_model(name: str, **options: Any) -> tuple[Adapter, Origin]:
    """As `read_model`, for a demo with any options changed."""
    demo = catalogue.DEMOS[catalogue.demo_name(name)]
    keywords = demo.request | options
    data = keywords.pop("data")
    return read_model(Request.checked(demo.model, **keywords), data)


def baseline_model(baseline: Result, path: Path, data: str | None = None) -> tuple[Adapter, Origin, str]:
    """As `read_model`, for the request of the baseline at `path` on today's data; and where those were found."""
    request = baseline.request.rechecked()
    file = run_folder.manifest_path(path)
    if data is None and (request.data or "").startswith("demo:"):
        data = request.data
    if source := data or data_path.find(baseline.request, file):
        return *read_model(request, source), f"Ran the request again on {source}."
    lost = f"{request.data_name} was not found" if data_path.names_a_file(request.data) else "did not come from a file"
    if not (file.parent / run_folder.ARRAYS).is_file():
        raise InputError(f"Cannot run {path} again, because its data {lost}; give the table with --data.")
    saved = run_folder.open_run(path)
    return saved.model, saved.origin, f"The data {lost}, so the request ran on the rows saved in the folder."
