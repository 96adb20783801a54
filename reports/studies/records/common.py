"""What every study.json holds: the fields of a `Header`, and beside them those of one kind's `Results`.

A row's fields are in the order of the table's columns. A field `x_mcse` is the Monte Carlo standard error of `x`.
None stands for a number that is undefined or infinite.
"""

import shlex
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from reports.core.json_numbers import Number, finite

NOT_EMPTY = Meta(min_length=1)

type Positive = Annotated[int, Meta(ge=1)]
type Share = Annotated[float, Meta(ge=0, le=1)]


class Record(Struct, frozen=True):
    """A record holds only what JSON can: NumPy's numbers become Python's, and NaN and infinities become None."""

    def __post_init__(self) -> None:
        for name, value in msgspec.structs.asdict(self).items():
            msgspec.structs.force_setattr(self, name, _as_json_holds_it(value))


def _as_json_holds_it(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list):
        return [_as_json_holds_it(item) for item in value]
    if isinstance(value, dict):
        return {key: _as_json_holds_it(item) for key, item in value.items()}
    return finite(value) if isinstance(value, float) else value


class StoppingPlan(Record, frozen=True):
    """The options that only a stopping study takes."""

    ask: str
    looks: Positive
    threshold: Number
    effect: Number


class StudyPlan(Record, frozen=True):
    """What was asked for, with the defaults filled in."""

    kind: str
    source: str | None  # as `ppl-compare study` takes it; None for a comparison in memory
    sizes: Annotated[list[Positive], NOT_EMPTY]
    replicates: Positive
    seed: int
    fit: dict[str, Any]  # the run's options, as in its result.json
    observations: Positive
    digest: str  # of the real rows
    truth: list[str] | UnsetType = UNSET  # a coverage study's, as --truth takes it; release 0.1.0 knew only "fitted"
    stopping: StoppingPlan | UnsetType = UNSET

    def __post_init__(self) -> None:
        super().__post_init__()
        msgspec.convert(self.fit.get("level"), Share)

    @property
    def level(self) -> float:
        """The level of the intervals, which is the only option of the fit that is read back."""
        return self.fit["level"]

    @property
    def command(self) -> str:
        """The command line that runs the study again."""
        options = ["--sizes", *self.sizes, "--replicates", self.replicates, "--seed", self.seed]
        if self.kind == "coverage":
            options += ["--truth", *(self.truth or ["fitted"])]
        if self.stopping:
            options += [f"--{name}={value}" for name, value in msgspec.structs.asdict(self.stopping).items()]
        return shlex.join(["ppl-compare", "study", self.kind, self.source or "RUN", *map(str, options)])


class Header(Record, frozen=True):
    """What was studied, and with which libraries."""

    format: int
    kind: str
    model: str
    subject: str
    request: StudyPlan
    versions: dict[str, str]
    files: list[str] | UnsetType = UNSET  # only in a saved study

    @property
    def title(self) -> str:
        return f"{self.kind.capitalize()} study of {self.model}: {self.subject}"


class Truth(Record, frozen=True):
    """The parameter values that are true of the replicates."""

    origin: str = msgspec.field(name="from")  # "mle", "posterior mean", "given", "rows" or "prior"
    values: dict[str, Number | None]  # none for "prior", where each replicate has its own


class Results(Record, frozen=True):
    """What a study found. Each kind says what its rows are, and may add sections."""

    conclusion: Annotated[list[str], NOT_EMPTY]  # the first sentence is the headline
    notes: Annotated[list[str], NOT_EMPTY]  # the first is printed with the conclusion, and the others on the page
    rows: Sequence[Record]

    def overview(self) -> Sequence[Record]:
        """Return the rows of the table that the terminal prints and the page begins with."""
        return self.rows

    def details(self) -> Sequence[Record]:
        """Return the rows of the table that the page opens on a click, if the overview only sums them up."""
        return []

    def true_values(self) -> Truth | None:
        """Return the parameter values that the page lists as the truth, if it lists any."""
        return None
