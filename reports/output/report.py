"""The page of one comparison, and its short form for a notebook."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reports.analysis import gap
from reports.comparison import Comparison
from reports.output import tables
from reports.output.document import document
from reports.output.headline import headline

MOST_EXPLAINED = 3
MOST_BARS = 8
RANK_PANELS = 3


def fragment(comparison: Comparison) -> str:
    """The verdict and the table, with no figure and no further computation."""
    return document("fragment.html", **_opening(comparison.result))


def render(comparison: Comparison) -> str:
    return render_with_misfit(comparison)[0]


def render_with_misfit(comparison: Comparison) -> tuple[str, str | None]:
    """The page, and its statement that the model does not fit, if it makes one."""
    from latex2mathml.converter import convert

    from reports.analysis.replicates import sample_rows
    from reports.figures import parameter_figures
    from reports.figures.canvas import data_uri, styled
    from reports.output import criticism

    model, result, draws = comparison.model, comparison.result, _varying_draws(comparison)
    (rng,) = np.random.default_rng(model.request.seed).spawn(1)  # the seed's own stream may have made the data
    real = sample_rows(model, rng)
    drawable = [row for row in result["parameters"] if row["name"] in draws or row["ci_low"] != row["ci_high"]]
    mixing = sorted((row for row in result["parameters"] if row["name"] in draws), key=_least_ess)
    with styled(), np.errstate(all="ignore"):
        figure, caption = model.picture(comparison)
        fit = criticism.fit_section(comparison, real, rng)
        prior = criticism.prior_section(comparison, draws, real, fit["shown"], rng) if result["bayesian"] else None
        shown = tables.by_importance(drawable)[: tables.MOST_OPEN]
        page = document(
            "report.html",
            **_opening(result),
            intervals=parameter_figures.intervals(shown, draws, model.request.level),
            undrawn=len(drawable) - len(shown),
            signs=tables.signs(result),
            account=_account(comparison, draws),
            picture={"image": data_uri(figure), "caption": caption},
            fit=fit,
            prior=prior,
            paths=parameter_figures.solver_paths(comparison.state, result["frequentist"]["solver"]),
            mixing=mixing,
            diagnostics=tables.diagnostics(mixing),
            ranks=parameter_figures.ranks({r["name"]: draws[r["name"]] for r in mixing[:RANK_PANELS]}) if draws else [],
            derivation=[(sentence, convert(latex, display="block")) for sentence, latex in model.derivation],
            command=model.request.command(),
        )
    return page, fit["statement"]


def _opening(result: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "title": f"{result['model']}: {result['subject']}",
        "result": result,
        "headline": headline(result),
        "estimates": tables.estimates(result),
        "derived": tables.derived(result),
        "changed": gap.changed_conclusions(result),
    }


def _varying_draws(comparison: Comparison) -> dict[str, np.ndarray]:
    """Arrays (chain, draw) by parameter, without those that are constants of the model."""
    if comparison.chains is None:
        return {}
    flat = np.moveaxis(comparison.model.layout.flatten(comparison.chains, leading=2), -1, 0)
    rows = zip(comparison.result["parameters"], flat, strict=True)
    return {row["name"]: draws for row, draws in rows if row["sd"] and row["r_hat"] is not None}


def _least_ess(row: Mapping[str, Any]) -> float:
    return min(row["ess_bulk"] or 0, row["ess_tail"] or 0)


def _account(comparison: Comparison, draws: Mapping[str, np.ndarray]) -> dict[str, Any] | None:
    from reports.figures.parameter_figures import gap_bars

    rows = {row["name"]: row for row in comparison.result["parameters"] if row["name"] in draws}
    found = gap.gaps(list(rows.values()))
    if not found:
        return None
    causes, unsplit = {}, len(draws) - len(found)
    for one in found[: tables.MOST_LISTED]:
        expected = comparison.model.expected_averaging(one.name, rows[one.name]["map"], comparison.mle)
        causes[one.name] = gap.averaging_cause(rows[one.name], one, expected, draws[one.name])
    return {
        "overview": gap.overview(found, unsplit),
        "sentences": {g.name: gap.explain(g, causes[g.name]) for g in found[:MOST_EXPLAINED] if g.size > g.floor},
        "causes": [text for cause, text in gap.AVERAGING.items() if cause in causes.values() and cause != "noise"],
        "bars": gap_bars(found[:MOST_BARS]),
        "more": len(found) > MOST_BARS,
        "table": tables.gaps(found, causes),
    }
