"""The two fits of one table, as `compare` and `load` return them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pandas as pd
from msgspec import UNSET

from reports.analysis import arm_numbers, bayesian, datatrees, prediction, scoring
from reports.analysis.advice import advice_of
from reports.analysis.judgement import checks_of, judged
from reports.analysis.labels import labelled
from reports.analysis.loo import leave_one_out
from reports.analysis.misfit import ModelChecks
from reports.analysis.ratios import with_ratios_marked
from reports.analysis.run import Run
from reports.analysis.scores import Scores
from reports.core.parameters import Values
from reports.core.results import LeaveOneOut
from reports.questions.answers import answered, answers_to
from reports.questions.arrival import series
from reports.questions.frame import as_frame
from reports.storage import run_folder

if TYPE_CHECKING:
    import pymc as pm
    from xarray import DataTree


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """What users hold. The analyses that take time are made on first use."""

    run: Run
    made_checks: ModelChecks | None = None  # a loaded run has none, and makes them again if its page needs them

    @classmethod
    def of(cls, run: Run, mode: Values | None = None) -> "Comparison":
        """The comparison of a run that has yet to be checked, advised and asked. `mode` is its MAP."""
        checks = checks_of(run)
        return cls(answered(labelled(judged(run, checks, mode))), checks)

    @cached_property
    def result(self) -> dict[str, Any]:
        """What result.json holds."""
        return self.run.result.to_json()

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each parameter, with the fields of result.json."""
        table = pd.DataFrame(self.result["parameters"]).set_index("name")
        return table.astype({name: float for name in table if name not in ("ci_method", "prior")})

    @property
    def arms(self) -> pd.DataFrame | None:
        """One row for each arm, with its rate and its comparison with the control; None for a model with no arms."""
        summary = self.run.result.arms
        return None if summary is None else arm_numbers.as_frame(summary)

    @property
    def verdict(self) -> str | None:
        return self.run.result.verdict

    @property
    def advice(self) -> dict[str, str]:
        """Which interval to `quote`, and the `reason`."""
        return msgspec.to_builtins(advice_of(self.run.result))

    @property
    def findings(self) -> list[dict[str, str]]:
        return self.result["findings"]

    @property
    def mle(self) -> Values:
        """An array for each parameter. It is NaN, or absent, where an estimate does not exist."""
        return self.run.mle

    @property
    def draws(self) -> Values | None:
        """Posterior draws with the chains pooled, as arrays (draw, …)."""
        return self.run.draws

    @cached_property
    def prior_draws(self) -> Values | None:
        """Draws from the prior, as arrays (draw, …).

        None without a posterior, if a prior has infinite mass, or for a run saved under earlier default priors.
        """
        return bayesian.prior_draws(self.run)

    @cached_property
    def posterior(self) -> "DataTree | None":
        """ArviZ's DataTree, with the groups posterior and sample_stats."""
        return datatrees.draws_tree(self.run)

    def to_arviz(self, draws: int | None = None) -> "DataTree":
        """The DataTree with every group that ArviZ and PyMC ask for, and at most `draws` draws of each chain."""
        return datatrees.full_tree(self.run, draws)

    def to_pymc(self) -> "pm.Model":
        """The PyMC model of these rows under these priors, for use with `to_arviz`."""
        return bayesian.problem_of(self.run.model).build()

    @cached_property
    def loo(self) -> dict[str, Any] | None:
        """Leave-one-out cross-validation, as result.json holds it; None without a posterior."""
        return msgspec.to_builtins(self._leave_one_out)

    @cached_property
    def _leave_one_out(self) -> LeaveOneOut | None:
        saved = self.run.result.loo
        return leave_one_out(self.run) if saved is UNSET else saved

    @cached_property
    def checks(self) -> ModelChecks:
        """The checks of the model against data simulated from it."""
        return self.made_checks or checks_of(self.run)

    @property
    def misfit(self) -> str | None:
        """The statement that the model does not fit; None if no check failed."""
        return self.run.result.misfit or None

    @property
    def checked_run(self) -> Run:
        """The run, with LOO in its result."""
        return replace(self.run, result=msgspec.structs.replace(self.run.result, loo=self._leave_one_out))

    def ask(self, *questions: str | Sequence[str]) -> pd.DataFrame:
        """Both sides' answers to questions such as "effect(group)" or "mu > 0"; by default, to the fit's own."""
        texts = [str(text) for given in questions for text in (given if isinstance(given, list | tuple) else [given])]
        return as_frame(answers_to(texts, self.run) if texts else self.run.result.answers, self.run.result)

    def as_rows_arrive(self, question: str | None = None) -> pd.DataFrame:
        """Both sides' answers to a hypothesis after each of many numbers of rows; by default, to the fit's first."""
        return series.as_frame(question, self.run)

    def predict(
        self, data: Any, sheet: str | None = None, *, encoding: str | None = None, decimal: str | None = None
    ) -> pd.DataFrame:
        """Plug-in and posterior predictions, with one row for each row of a frame or file."""
        prediction.require_predictions(self.run)
        table = prediction.read_new(self.run, data, sheet, encoding, decimal)
        return prediction.predict(self.run, table, data.index if isinstance(data, pd.DataFrame) else None).frame

    def score(
        self, data: Any, sheet: str | None = None, *, encoding: str | None = None, decimal: str | None = None
    ) -> Scores:
        """How well each side predicts new rows that hold the response, and whether they differ by more than noise."""
        return scoring.score(self.run, prediction.read_new(self.run, data, sheet, encoding, decimal))

    def page(self) -> str:
        """The report, as HTML."""
        from reports.output import report  # it imports Matplotlib

        return report.render(self.run, self.checks, lambda: (self.checked_run.result, self.prior_draws))

    def figures(self) -> dict[str, str]:
        """Each figure of the page as the text of an SVG file, by a name such as "picture" or "estimate-mu"."""
        from reports.output.figure_files import figures_of

        return figures_of(self.page())

    def save(self, folder: str | Path) -> Path:
        """Write the run folder, replacing an earlier run there, and return its path."""
        run_folder.check_destination(Path(folder))
        run_folder.save(self.checked_run, self.page(), Path(folder))
        return Path(folder)

    def __repr__(self) -> str:
        from reports.output.terminal import as_text

        return as_text(self.run.result)

    def _repr_html_(self) -> str:
        from reports.output.summary_html import fragment

        return fragment(self.run.result)


def load(folder: str | Path) -> Comparison:
    """The comparison that is saved in a folder. Nothing in it is executed, and PyMC is not imported.

    A run of release 0.1 has no advice, so it is checked and advised now. Its saved numbers stay as they are.
    """
    run = run_folder.open_run(Path(folder))
    return Comparison(run) if run.result.advice else Comparison.of(with_ratios_marked(run))
