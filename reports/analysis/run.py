"""A fitted run, as the analyses, the pages and the run folder take it."""

from dataclasses import dataclass
from pathlib import Path

from reports.core.parameters import Values
from reports.models.adapter import Adapter
from reports.models.fits import Fits
from reports.models.origin import Origin


@dataclass(frozen=True, eq=False, repr=False)
class Run(Fits):
    """Both fits, with the model and the rows that they are of."""

    model: Adapter
    origin: Origin
    sample_stats: Values  # arrays (chain, draw): whether a transition diverged, the log-likelihood and the log prior
    data_file: Path | None = None  # where the data of a loaded run are now
