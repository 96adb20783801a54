"""The page of one comparison. It draws and words what the analyses found, and concludes nothing itself."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from latex2mathml.converter import convert
from matplotlib.figure import Figure

from ppl_models.summaries.bayes_factors import WIDTHS
from reports.analysis import curves, gap, remedies
from reports.analysis.misfit import ModelChecks
from reports.analysis.run import Run
from reports.core.answer_records import Answer
from reports.core.arviz_arrays import array_stats
from reports.core.parameters import Values
from reports.core.results import ParameterRow, Result
from reports.figures import answer_figures, parameter_curves, parameter_figures
from reports.figures.canvas import data_uri, styled
from reports.figures.panels import Panel, panel, small_axes
from reports.figures.parameter_figures import Draws
from reports.figures.sheet import Sheet
from reports.models.design_capabilities import HasDesign
from reports.output import answer_tables, arrival_section, criticism, gap_sentences, tables
from reports.output.document import load_templates, page_with_glossary
from reports.output.summary_html import opening

MOST_EXPLAINED = 3
MOST_BARS = 8
RANK_PANELS = 3
DOUBTS = ("unconverged", "no-map", "several-modes", "different-optima")  # findings about the computation
LARGEST_ROBUST_DESIGN = 100_000  # numbers
MOST_ANSWERS = 15  # in one figure, or figures of one kind


type Late = tuple[Result, Values | None]  # the result with its sensitivities and LOO, and draws from the prior


def load_ahead(with_posterior: bool) -> None:
    """Load the templates, the fonts and the libraries that the first page would otherwise wait for."""
    if with_posterior:
        array_stats()
    load_templates("report")
    with styled():
        panel("", small_axes())


def render(run: Run, checks: ModelChecks, late: Callable[[], Late]) -> str:
    """The whole page. `late` is called once, when most figures are drawn, as another process may be working on it."""
    model = run.model
    draws = _varying_draws(run)
    _, rng = np.random.default_rng(model.request.seed).spawn(2)  # the checks have the first stream
    with styled(), np.errstate(all="ignore"):
        early = _early_sections(run, draws, checks, rng)
        result, prior_draws = late()
        run = replace(run, result=result)
        mixing = sorted((row for row in result.parameters if row.name in draws), key=_least_ess)
        worst_mixing = {row.name: draws[row.name] for row in mixing[:RANK_PANELS]}
        in_doubt = _computation_in_doubt(result)
        return page_with_glossary(
            "report.html",
            **opening(result),
            **early,
            loo=result.loo,
            prior=criticism.prior_section(run, prior_draws, draws, checks, rng) if result.bayesian else None,
            mixing=mixing,
            diagnostics=tables.diagnostics(mixing),
            ranks=parameter_figures.ranks(worst_mixing) if in_doubt and draws else [],
            in_doubt=in_doubt,
            derivation=[(sentence, convert(latex, display="block")) for sentence, latex in model.derivation_steps],
            command=model.request.command(),
        )


def _early_sections(run: Run, draws: Draws, checks: ModelChecks, rng: np.random.Generator) -> dict[str, Any]:
    """What the template needs for the sections that use neither the sensitivities nor LOO."""
    figure, caption = picture(run)
    paths = [path for path in run.model.solver_paths(run) if np.count_nonzero(path.shortfall) > 1]
    return {
        "picture": {"image": data_uri(figure), "caption": caption},
        "curves": _curves_section(run, draws),
        "answer_intervals": _answer_intervals(run.result),
        "by_width": _bayes_factor_curves(run.result),
        "arrival": arrival_section.section(run),
        "account": _gap_section(run, draws),
        "fit": criticism.fit_section(run, checks, rng),
        "paths": [parameter_figures.solver_path(*path) for path in paths],
    }


def _curves_section(run: Run, draws: Draws) -> dict[str, Any]:
    """What the template needs to show the prior, the likelihood and the posterior of the main parameters."""
    rows = curves.drawable(run, draws)
    drawn = curves.curves_of(run, curves.main_parameters(run, rows), draws)
    return {"drawn": drawn, "panels": [parameter_curves.draw(one) for one in drawn], "undrawn": len(rows) - len(drawn)}


def _answer_intervals(result: Result) -> list[Panel]:
    """A figure for each question about levels, if it has few enough rows."""
    return [
        answer_figures.intervals(block.question, block.rows, from_zero=_is_difference(block.rows[0]))
        for block in answer_tables.blocks(result.answers, result)
        if block.question and 1 < len(block.rows) <= MOST_ANSWERS and any(row.se for row in block.rows)
    ]


def _is_difference(row: Answer) -> bool:
    """Whether a row is of `effect`, which weighs it against 0, and not of `means`."""
    return row.p_value is not None or row.probability is not None


def _bayes_factor_curves(result: Result) -> list[Panel]:
    rows = [row for row in result.answers if sum(one is not None for one in row.log_bayes_factor_by_width) > 1]
    return [
        answer_figures.against_width(
            f"For an effect of {row.label}" if row.label else f"Against {row.question}",
            WIDTHS,
            row.log_bayes_factor_by_width,
        )
        for row in rows[:MOST_ANSWERS]
    ]


def picture(run: Run) -> tuple[Figure, str]:
    """Both fits over the data, and a caption. Call it within `canvas.styled()`."""
    model = run.model
    sheet = Sheet(run.mle, run.draws, model.request.level, model.size, model.weights)
    if _pictures_robust_intervals(run):
        sheet.robust = remedies.robust_coefficients(run)
    model.draw(sheet, run, run.origin)
    figure, caption = sheet.finished()
    if run.result.bayesian and not run.draws:
        caption += " There is no posterior to draw."
    if run.result.verdict == "unreliable":
        caption += " The computation did not converge, so do not rely on it."
    return figure, caption


def _pictures_robust_intervals(run: Run) -> bool:
    """Whether the run has robust intervals, for a single mean, on a table whose sandwich is quick to find again."""
    model = run.model
    if not (run.result.robust and isinstance(model, HasDesign)):
        return False
    return model.link != "softmax" and model.data[0].size <= LARGEST_ROBUST_DESIGN


def _varying_draws(run: Run) -> Draws:
    """Arrays (chain, draw) by parameter, without those that are constants of the model."""
    if run.chains is None:
        return {}
    flat = np.moveaxis(run.model.layout.flatten(run.chains, leading=2), -1, 0)
    rows = zip(run.result.parameters, flat, strict=True)
    return {row.name: draws for row, draws in rows if row.sd and row.r_hat is not None}


def _computation_in_doubt(result: Result) -> bool:
    """Whether the solver or the sampler gave any sign of trouble."""
    solver = result.frequentist
    if solver.exists and not solver.converged:
        return True
    if result.bayesian and result.bayesian.divergences:
        return True
    return any(result.has_finding(code) for code in DOUBTS)


def _least_ess(row: ParameterRow) -> float:
    return min(row.ess_bulk or 0, row.ess_tail or 0)


def _gap_section(run: Run, draws: Draws) -> dict[str, Any] | None:
    """What the template needs to say where the gap comes from; None if no parameter has one."""
    gaps = gap.gaps([row for row in run.result.parameters if row.name in draws])
    if not gaps:
        return None
    causes = gap.averaging_causes(run, gaps[: tables.MOST_LISTED], draws)
    explained = [one for one in gaps[:MOST_EXPLAINED] if one.size > one.floor]
    met = [words for cause, words in gap_sentences.AVERAGING.items() if cause in causes.values() and words.meaning]
    largest = gaps[:MOST_BARS]
    parts = np.array([(one.pull, one.averaging, one.error) for one in largest])
    labels = [run.result.labels.get(one.name, one.name) for one in largest]
    return {
        "overview": gap_sentences.overview(gaps, unsplit=len(draws) - len(gaps)),
        "sentences": {one.name: gap_sentences.explain(one, causes[one.name]) for one in explained},
        "causes": met,
        "bars": parameter_figures.gap_bars(labels, *parts.T) if explained else None,
        "more": len(gaps) > MOST_BARS,
        "table": tables.gaps(gaps, causes),
    }
