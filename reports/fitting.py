"""One table, two fits, one result."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import numpy as np

from ppl_models.engine.sampling import Progress, silent
from reports.analysis import summary, verdict
from reports.analysis.bayesian import Bayesian, fit_bayesian, pooled, priors_of, problem_of, settings_of
from reports.analysis.peaks import peak_columns
from reports.comparison import FORMAT, Comparison
from reports.core import catalogue
from reports.core.errors import InputError
from reports.core.request import Request
from reports.inputs import Table, read_table
from reports.models.adapter import Adapter, Estimate
from reports.storage.run_folder import check_destination

BUNDLED = Path(__file__).parent / "data"
LIBRARIES = ("ppl-compare", "numpy", "scipy", "pandas", "formulaic", "pymc", "pytensor", "nutpie", "numba", "arviz")


def compare(model: str, data: Any, *, out: str | Path | None = None, **options: Any) -> Comparison:
    """Fit `model` to a file or a frame, both ways. The options are those of `ppl-compare fit`, as keywords.

    compare("logistic", "trial.csv", formula="cured ~ dose + age", prior={"beta[dose]": "Normal(0, 1)"})
    """
    request = Request.checked(model, **options)
    if out is not None:
        check_destination(Path(out))
    comparison = run(read_model(request, data))
    if out is not None:
        comparison.save(out)
    return comparison


def open_table(source: Any, sheet: str | None = None) -> Table:
    """As `read_table`, with `demo:NAME` for a bundled data set."""
    if isinstance(source, str) and source.startswith("demo:"):
        known = {f"demo:{path.stem}": path for path in sorted(BUNDLED.glob("*.csv"))}
        if source not in known:
            raise InputError(f"There is no bundled data set {source!r}; choose from {', '.join(known)}.")
        source = known[source]
    return read_table(source, sheet)


def read_model(request: Request, source: Any) -> Adapter:
    """The model bound to its rows, after every check that needs no fit."""
    table = open_table(source, request.sheet)
    request = replace(request, data=str(source) if isinstance(source, str | Path) else None, sha256=table.sha256)
    model = catalogue.adapter_class(request.model).read(table, request)
    model.check()
    priors_of(model)
    return model


def demo_model(name: str, **options: Any) -> Adapter:
    request = Request.checked(name, **catalogue.MODELS[catalogue.model_name(name)].demo | options)
    return read_model(request, request.data)


def run(model: Adapter, progress: Progress = silent) -> Comparison:
    request, layout = model.request, model.layout
    settings = None if request.only else settings_of(model)
    progress("Maximising the likelihood", 0.0)
    estimate = model.estimate()
    columns = summary.frequentist_columns(layout, estimate)
    findings = [*verdict.dropped_findings(model.rows), *estimate.findings]
    bayesian = problem = None
    if settings:
        progress("Building the PyMC model", 0.0)
        problem = problem_of(model)
        bayesian = fit_bayesian(model, problem, settings, estimate, progress)
        columns |= _bayesian_columns(model, bayesian, columns)
    rows = summary.strict(summary.as_rows(layout.names, columns))
    if bayesian:
        findings += verdict.posterior_findings(bayesian.raw, rows, request.priors == "default" or bool(request.prior))
    extras = model.extras(estimate, pooled(bayesian.draws) if bayesian else None, problem.scales if problem else None)
    result = {
        "format": FORMAT,
        "model": request.model,
        "subject": model.subject,
        "request": request.to_json(),
        "rows": _rows_section(model),
        "verdict": verdict.decide(estimate, findings, rows) if bayesian else None,
        "parameters": rows,
        "derived": extras.derived,
        "statements": extras.statements,
        "frequentist": _frequentist_section(model, estimate),
        "bayesian": _bayesian_section(bayesian),
        **extras.sections,
        "findings": [finding._asdict() for finding in findings],
        "versions": {"python": python_version(), **{name: version(name) for name in LIBRARIES}},
    }
    draws, stats = (bayesian.draws, _sample_stats(bayesian)) if bayesian else (None, {})
    return Comparison(model, summary.strict(result), estimate.values, estimate.state, draws, stats)


def _bayesian_columns(model: Adapter, bayesian: Bayesian, frequentist: summary.Columns) -> summary.Columns:
    layout, priors = model.layout, bayesian.raw.priors | dict.fromkeys(model.fixed, "given")
    columns = {"prior": layout.flatten(priors, fill="implied"), "map": layout.flatten(bayesian.map or {})}
    columns["prior_pull"] = columns["map"] - frequentist["mle"]
    if bayesian.draws is None:
        return columns
    from reports.analysis.sensitivity import sensitivity_columns

    draws, stats = layout.flatten(bayesian.draws, leading=2).reshape(-1, len(layout.names)), _sample_stats(bayesian)
    columns |= {name: layout.flatten(values) for name, values in bayesian.diagnostics.items()}
    columns |= summary.posterior_columns(draws, model.request.level, columns["ess_tail"])
    columns |= sensitivity_columns(draws, stats["log_prior"].ravel(), stats["log_likelihood"].ravel())
    columns["averaging"] = columns["mean"] - columns["map"]
    if model.exchangeable or model.request.prior:  # overlapping components, or a prior at odds with the data
        columns |= peak_columns(draws, columns["ess_bulk"])
    if "p_value" in frequentist:
        tested = [block == "beta" for block, _ in layout.elements.values()]
        columns["prob_positive"] = np.where(tested, (draws > 0).mean(axis=0), np.nan)
    return columns


def _sample_stats(bayesian: Bayesian) -> dict[str, np.ndarray]:
    if bayesian.raw.sample is None:
        return {}
    chains = bayesian.raw.sample.chains
    return {"diverging": chains.diverging, "log_likelihood": chains.log_likelihood, "log_prior": chains.log_prior}


def _rows_section(model: Adapter) -> dict[str, Any]:
    rows = model.rows
    counted = {"observations": model.size, "dropped": rows.dropped, "digest": rows.digest()}
    return {"read": rows.read, "used": len(rows), **counted}


def _frequentist_section(model: Adapter, estimate: Estimate) -> dict[str, Any]:
    height, k = estimate.log_likelihood, model.free_parameters
    criteria = model.criteria(height)
    return {
        **{"solver": "closed-form", "converged": True, "iterations": 0},
        **estimate.solver,
        **{"exists": estimate.exists, "log_likelihood": height, "free_parameters": k},
        **(criteria if estimate.exists else dict.fromkeys(criteria)),
    }


def _bayesian_section(bayesian: Bayesian | None) -> dict[str, Any] | None:
    if bayesian is None:
        return None
    posterior, sample = bayesian.raw, bayesian.raw.sample
    section: dict[str, Any] = dict.fromkeys(("sampler", "chains", "draws", "divergences"))
    if sample:
        chains, (count, draws) = sample.chains, sample.chains.diverging.shape
        section = {"sampler": chains.sampler, "chains": count, "draws": draws, "divergences": chains.diverging.sum()}
        section |= {**chains.details, "attempts": sample.attempts}
    return section | {"map_gradient": posterior.map_gradient, "other_modes": posterior.other_modes}
