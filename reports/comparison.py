"""The two fits of one table, as `compare` and `load` return them."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pandas as pd
from msgspec import UNSET

from reports.analysis import bayesian, prediction
from reports.analysis.loo import leave_one_out
from reports.analysis.misfit import ModelChecks, check_model
from reports.analysis.run import Run
from reports.core.parameters import Values
from reports.core.results import LeaveOneOut
from reports.output.headline import misfit_statement
from reports.storage import run_folder

if TYPE_CHECKING:
    from xarray import DataTree


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """What users hold. The analyses that take time are made on first use."""

    run: Run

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
    def verdict(self) -> str | None:
        return self.run.result.verdict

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
        return self.run.as_datatree()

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
        run = self.run
        has_mle = run.result.frequentist.aic is not None
        return check_model(run.model, run.mle if has_mle else None, run.draws)

    @property
    def misfit(self) -> str | None:
        """The statement that the model does not fit; None if no check failed."""
        return misfit_statement(self.checks, self.run.result.verdict)

    @property
    def checked_run(self) -> Run:
        """The run, with LOO and the statement of misfit in its result."""
        return replace(
            self.run, result=msgspec.structs.replace(self.run.result, loo=self._leave_one_out, misfit=self.misfit)
        )

    def predict(
        self, data: Any, sheet: str | None = None, *, encoding: str | None = None, decimal: str | None = None
    ) -> pd.DataFrame:
        """Plug-in and posterior predictions, with one row for each row of a frame or file."""
        return prediction.predict(self.run, data, sheet, encoding, decimal)

    def page(self) -> str:
        """The report, as HTML."""
        from reports.output import report  # it imports Matplotlib

        return report.render(self.checked_run, self.checks)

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
    """The comparison that is saved in a folder. Nothing in it is executed, and PyMC is not imported."""
    return Comparison(run_folder.open_run(Path(folder)))
