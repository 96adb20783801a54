"""Fits of the same rows, by AIC, BIC and LOO. All three are on the deviance scale, where lower is better."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reports.analysis import loo
from reports.analysis.comparable import in_step, require_comparable
from reports.comparison import Comparison
from reports.core.errors import InputError
from reports.core.request import flag
from reports.core.wording import listed
from reports.storage.run_folder import load

CRITERIA = {"aic": "AIC", "bic": "BIC", "looic": "LOO"}
COLUMNS = ["model", "subject", "parameters", "aic", "d_aic", "bic", "d_bic", "looic", "d_looic", "d_looic_se", "p_loo"]
TIE = 0.005


def rank(runs: Iterable[Comparison | str | Path]) -> pd.DataFrame:
    """One row for each run folder or comparison, in order of BIC and then LOO.

    A `d_` column is the distance from the best run. A value that did not converge is shown, but has no distance.
    """
    named = _named([runs] if isinstance(runs, Comparison | str | Path) else list(runs))
    for i, (name, run) in enumerate(named.items()):
        for earlier in list(named)[:i]:
            require_comparable(earlier, named[earlier].model, name, run.model)
    terms = {name: loo.pointwise(run) for name, run in named.items()}
    table = pd.DataFrame([_row(run, terms[name]) for name, run in named.items()], pd.Index(list(named), name="run"))
    table["subject"] = [_description(run, named.values()) for run in named.values()]
    for criterion in CRITERIA:
        table[criterion] = table[criterion].astype(float)
        trusted = table[criterion].where(table["sampled" if criterion == "looic" else "maximised"])
        table[f"d_{criterion}"] = trusted - trusted.min()
    table["d_looic_se"] = np.nan
    for name in (ranked := table["d_looic"].dropna().sort_values(kind="stable").index)[1:]:
        table.loc[name, "d_looic_se"] = _paired_se(named[name], terms[name], named[ranked[0]], terms[ranked[0]])
    return table[[*COLUMNS, "status"]].sort_values(["d_bic", "d_looic"], kind="stable")


def _named(runs: list[Comparison | str | Path]) -> dict[str, Comparison]:
    if len(runs) < 2:
        raise InputError("rank needs at least two runs of the same rows.")
    names = [f"run {i + 1}" if isinstance(run, Comparison) else str(run) for i, run in enumerate(runs)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{twice[0]} is given twice; name each run once.")
    return {name: run if isinstance(run, Comparison) else load(run) for name, run in zip(names, runs, strict=True)}


def _description(run: Comparison, runs: Iterable[Comparison]) -> str:
    """The subject, and the options that tell this run from others with the same one."""
    request, subject = run.model.request, run.result["subject"]
    alike = [r.model.request for r in runs if (r.model.request.model, r.result["subject"]) == (request.model, subject)]
    names = dict.fromkeys(name for other in alike for name in other.options())
    differing = [name for name in names if len({getattr(other, name) for other in alike}) > 1]
    if not differing:
        return subject
    words = request.flags(name for name in differing if name in request.options())
    return f"{subject}, with {shlex.join(words) or 'the default ' + ' and '.join(map(flag, differing))}"


def _row(run: Comparison, terms: loo.Pointwise | None) -> dict[str, Any]:
    result, frequentist = run.result, run.result["frequentist"]
    climbing = frequentist["solver"] == "em" and frequentist["exists"] and not frequentist["converged"]
    separated = any(finding["code"] == "separation" for finding in run.findings)
    criteria = run.model.criteria(frequentist["log_likelihood"]) if separated else frequentist
    problems = {
        "no MLE": criteria["aic"] is None,
        "no MLE: AIC and BIC use the likelihood's supremum": separated,
        "EM did not converge": climbing,
        "no posterior": terms is None,
        "unreliable posterior": run.verdict == "unreliable",
    }
    if terms and terms.bad:
        problems[f"high Pareto k in {terms.bad:,} row{'s' * (terms.bad > 1)}"] = True
    return {
        **{"model": result["model"], "parameters": frequentist["free_parameters"]},
        **{"aic": criteria["aic"], "bic": criteria["bic"], "maximised": not climbing},
        "looic": -2 * loo.total(terms.elpd, run.model.weights)[0] if terms else np.nan,
        "p_loo": terms.p if terms else np.nan,
        "sampled": run.verdict != "unreliable",
        "status": ", ".join(problem for problem, true in problems.items() if true),
    }


def _paired_se(run: Comparison, terms: Any, best: Comparison, best_terms: Any) -> float:
    """Of the difference in LOOIC, from each row's difference, and from subsampling if there was any."""
    if not in_step(run.model, best.model):
        return np.nan
    spread = loo.total(terms.elpd - best_terms.elpd, run.model.weights)[1]
    return 2 * float(np.linalg.norm([spread, terms.subsampling_se or 0, best_terms.subsampling_se or 0]))


def conclusion(table: pd.DataFrame) -> list[str]:
    """Which run each criterion picks, and how firmly."""
    orders = {criterion: table[f"d_{criterion}"].dropna().sort_values(kind="stable") for criterion in CRITERIA}
    sentences = [_pick(CRITERIA[criterion], order, table.index) for criterion, order in orders.items()]
    if len(orders["looic"]) > 1:
        sentences += _firmness(table.loc[orders["looic"].index])
    picks = {order.index[0] for order in orders.values() if len(order) > 1 and order.iloc[1] > TIE}
    if len(picks) > 1:
        sentences.append(_disagreement(table))
    return sentences


def _disagreement(table: pd.DataFrame) -> str:
    text = (
        "The criteria disagree. AIC and LOO estimate how well new rows would be predicted; BIC is the one for finding "
        "a true formula or number of components."
    )
    by_bic = table.index[(table["d_bic"] == 0) & _close_by_loo(table)]
    return text + (f" Prefer BIC's pick, {by_bic[0]}, since no run clearly beats it by LOO." if len(by_bic) else "")


def _close_by_loo(table: pd.DataFrame) -> pd.Series:
    """A gap under 4 is small whatever its standard error, which is itself unreliable there."""
    return table["d_looic"] < np.fmax(2 * table["d_looic_se"], 4)


def _pick(criterion: str, order: pd.Series, runs: pd.Index) -> str:
    if len(order) < 2:
        return (
            f"{criterion} picks none, since {'only one' if len(order) else 'no'} run has a value that can be trusted."
        )
    absent = [name for name in runs if name not in order.index]
    aside = f" (leaving out {listed(absent)})" * bool(absent)
    if order.iloc[1] <= TIE:
        return f"{criterion} is a tie between {listed(list(order.index[order <= TIE]))}{aside}."
    return f"{criterion} picks {order.index[0]}, by {order.iloc[1]:.2f} over {order.index[1]}{aside}."


def _firmness(by_loo: pd.DataFrame) -> list[str]:
    best, others = by_loo.index[0], by_loo.iloc[1:]
    close = others.index[_close_by_loo(others)].tolist()
    unpaired = others.index[others["d_looic_se"].isna()].tolist()
    doubtful = by_loo.index[by_loo["status"].str.contains("Pareto")].tolist()
    sentences = {
        f"LOO cannot clearly tell {best} from {listed(close)}: the gap is under 4 or two standard errors.": close,
        f"The gap to {listed(unpaired)} has no standard error: the rows are ordered or grouped differently.": unpaired,
        f"LOO may be optimistic for {listed(doubtful)}, where single rows move the posterior a long way.": doubtful,
    }
    return [sentence for sentence, runs in sentences.items() if runs]
