"""A fitted run, as the analyses, the pages and the run folder take it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from reports.core.parameters import Values
from reports.models.adapter import Adapter
from reports.models.fits import Fits
from reports.models.origin import Origin

if TYPE_CHECKING:
    from xarray import DataTree


@dataclass(frozen=True, eq=False, repr=False)
class Run(Fits):
    """Both fits, with the model and the rows that they are of."""

    model: Adapter
    origin: Origin
    sample_stats: Values  # arrays (chain, draw): whether a transition diverged, the log-likelihood and the log prior
    data_file: Path | None = None  # where the data of a loaded run are now

    def as_datatree(self) -> "DataTree | None":
        """ArviZ's DataTree, with the groups posterior and sample_stats; None without a posterior."""
        if self.chains is None:
            return None
        from arviz_base import from_dict

        blocks = self.model.layout.blocks.values()
        return from_dict(
            {"posterior": self.chains, "sample_stats": self.sample_stats},
            dims={block.name: list(block.axes) for block in blocks},
            coords={axis: list(labels) for block in blocks for axis, labels in block.axes.items()},
        )
