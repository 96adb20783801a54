"""The two fits of one table, as `compare` and `load` return them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from reports.analysis.bayesian import pooled, problem_of
from reports.core.parameters import Values
from reports.models.adapter import Adapter

if TYPE_CHECKING:
    from xarray import DataTree

FORMAT = 1
PRIOR_DRAWS = 500


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    model: Adapter
    result: dict[str, Any]  # what result.json holds
    mle: Values  # NaN, or absent, where an estimate does not exist
    state: Values  # what else the frequentist side keeps: covariance, solver traces
    chains: Values | None  # posterior draws, as arrays (chain, draw, …)
    sample_stats: Values

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each parameter, with the fields of result.json."""
        table = pd.DataFrame(self.result["parameters"]).set_index("name")
        return table.astype({name: float for name in table if name not in ("ci_method", "prior")})

    @property
    def verdict(self) -> str | None:
        return self.result["verdict"]

    @property
    def findings(self) -> list[dict[str, str]]:
        return self.result["findings"]

    @cached_property
    def draws(self) -> Values | None:
        """Posterior draws with the chains pooled, as arrays (draw, …)."""
        return pooled(self.chains)

    @cached_property
    def prior_draws(self) -> Values | None:
        """Arrays (draw, …); None without a posterior, or if a prior has infinite mass."""
        drawn = self.chains and problem_of(self.model).prior_draws(PRIOR_DRAWS, self.model.request.seed)
        if not drawn:
            return None
        fixed = {name: np.tile(value, (PRIOR_DRAWS, 1)) for name, value in self.model.fixed.items()}
        return self.model.layout.shaped(drawn, leading=1) | fixed

    @cached_property
    def posterior(self) -> "DataTree | None":
        """ArviZ's DataTree, with the groups posterior and sample_stats."""
        if self.chains is None:
            return None
        from arviz_base import from_dict

        blocks = self.model.layout.blocks.values()
        return from_dict(
            {"posterior": self.chains, "sample_stats": self.sample_stats},
            dims={block.name: list(block.axes) for block in blocks},
            coords={axis: list(labels) for block in blocks for axis, labels in block.axes.items()},
        )

    @cached_property
    def loo(self) -> dict[str, Any] | None:
        """Leave-one-out cross-validation, as result.json holds it; None without a posterior."""
        from reports.analysis.loo import leave_one_out

        return self.result["loo"] if "loo" in self.result else leave_one_out(self)

    def predict(self, data: Any, sheet: str | None = None) -> pd.DataFrame:
        """Plug-in and posterior predictions, with one row for each row of a frame or file."""
        from reports.analysis.prediction import predict

        return predict(self, data, sheet)

    def save(self, folder: str | Path) -> Path:
        """Write the run folder, replacing an earlier run there."""
        from reports.storage.run_folder import save

        save(self, Path(folder))
        return Path(folder)

    def __repr__(self) -> str:
        from reports.output.terminal import as_text

        return as_text(self.result)

    def _repr_html_(self) -> str:
        from reports.output.report import fragment

        return fragment(self)
