"""Fits of the same rows, by AIC, BIC and LOO. All three are on the deviance scale, where lower is better."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reports.analysis import loo
from reports.analysis.comparable import in_step, require_comparable
from reports.analysis.run import Run
from reports.comparison import Comparison
from reports.core.errors import InputError
from reports.core.numbers import count
from reports.core.options import flag
from reports.models.adapter import information_criteria
from reports.storage.run_folder import open_run

COLUMNS = ["model", "subject", "parameters", "aic", "d_aic", "bic", "d_bic", "looic", "d_looic", "d_looic_se", "p_loo"]


def rank(runs: Iterable[Comparison | str | Path]) -> pd.DataFrame:
    """One row for each run folder or comparison, in order of BIC and then LOO.

    A `d_` column is the distance from the best run. A value that did not converge is shown, but has no distance.
    The table's attrs["notes"] say what LOO left out, where that is not plain.
    """
    named = _named([runs] if isinstance(runs, Comparison | str | Path) else list(runs))
    for i, (name, run) in enumerate(named.items()):
        for earlier in list(named)[:i]:
            require_comparable(earlier, named[earlier], name, run)
    terms = {name: found for name, run in named.items() if (found := loo.pointwise(run))}
    rows = [_row(run, terms.get(name)) for name, run in named.items()]
    table = pd.DataFrame(rows, pd.Index(list(named), name="run"))
    table["subject"] = [_description(run, named.values()) for run in named.values()]
    for criterion, converged in (("aic", "maximised"), ("bic", "maximised"), ("looic", "sampled")):
        table[criterion] = table[criterion].astype(float)
        trusted = table[criterion].where(table[converged])
        table[f"d_{criterion}"] = trusted - trusted.min()
    table["d_looic_se"] = np.nan
    by_loo = table["d_looic"].dropna().sort_values(kind="stable").index
    for name in by_loo[1:]:
        table.loc[name, "d_looic_se"] = _paired_se(named[name], terms[name], named[by_loo[0]], terms[by_loo[0]])
    table = table[[*COLUMNS, "status"]].sort_values(["d_bic", "d_looic"], kind="stable")
    table.attrs["notes"] = list(dict.fromkeys(note for name in terms if (note := named[name].model.loo_note)))
    return table


def _named(runs: list[Comparison | str | Path]) -> dict[str, Run]:
    if len(runs) < 2:
        raise InputError("rank needs at least two runs of the same rows.")
    names = [f"run {i + 1}" if isinstance(run, Comparison) else str(run) for i, run in enumerate(runs)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{twice[0]} is given twice; name each run once.")
    opened = [run.run if isinstance(run, Comparison) else open_run(Path(run)) for run in runs]
    return dict(zip(names, opened, strict=True))


def _description(run: Run, runs: Iterable[Run]) -> str:
    """The subject, and the options that tell this run from others with the same one."""
    request, subject = run.result.request, run.result.subject
    alike = [
        other.result.request for other in runs if (other.result.model, other.result.subject) == (request.model, subject)
    ]
    names = dict.fromkeys(name for other in alike for name in other.options())
    differing = [name for name in names if len({other.all_options()[name] for other in alike}) > 1]
    if not differing:
        return subject
    words = request.flags(name for name in differing if name in request.options())
    return f"{subject}, with {shlex.join(words) or 'the default ' + ' and '.join(map(flag, differing))}"


def _row(run: Run, terms: loo.Pointwise | None) -> dict[str, Any]:
    result, frequentist = run.result, run.result.frequentist
    aic, bic = frequentist.aic, frequentist.bic
    problems = []
    if result.has_finding("separation") and frequentist.log_likelihood is not None:
        aic, bic = information_criteria(run.model, frequentist.log_likelihood)
        problems.append("no MLE: AIC and BIC use the likelihood's supremum")
    if aic is None:
        problems.append("no MLE")
    stopped_short = frequentist.searches and frequentist.exists and not frequentist.converged
    if stopped_short:
        problems.append("EM did not converge")
    if terms is None:
        problems.append("no posterior")
    if result.verdict == "unreliable":
        problems.append("unreliable posterior")
    if terms and terms.bad:
        problems.append(f"high Pareto k in {count(terms.bad, 'row')}")
    return {
        "model": result.model,
        "parameters": frequentist.free_parameters,
        "aic": aic,
        "bic": bic,
        "maximised": not stopped_short,
        "looic": -2 * loo.total(terms.elpd, run.model.weights)[0] if terms else np.nan,
        "p_loo": terms.p if terms else np.nan,
        "sampled": result.verdict != "unreliable",
        "status": ", ".join(problems),
    }


def _paired_se(run: Run, terms: loo.Pointwise, best: Run, best_terms: loo.Pointwise) -> float:
    """The standard error of the difference in LOOIC, from each row's difference and from any subsampling."""
    if not in_step(run, best):
        return np.nan
    groupings = [groups for one in (run, best) if (groups := one.model.dependent_groups) is not None]
    differences = terms.elpd - best_terms.elpd
    over_groups = [loo.total(differences, run.model.weights, groups)[1] for groups in groupings]
    se = max(over_groups) if over_groups else loo.total(differences, run.model.weights)[1]
    return 2 * float(np.linalg.norm([se, terms.subsampling_se or 0, best_terms.subsampling_se or 0]))
