"""The protocol that every kind of study follows: one replicate at a time, then a summary of them all."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from reports.core.errors import InputError
from reports.studies.request import StudyRequest
from reports.studies.source import Source

type Outcome = dict[str, Any]  # arrays of fixed shapes, with NaN for no answer; stacked, they begin with the replicate
type Row = dict[str, Any]

BUDGET = 80.0  # seconds of one core that the default number of replicates aims at
TASK_SECONDS = 0.5
MOST_NUMBERS = 5 * 10**7  # in all the outcomes together
FALSE_ALARMS = 0.01  # the chance that a conclusion reports a fault where there is none


class Task(NamedTuple):
    n: int
    start: int
    stop: int


class Experiment(ABC):
    usual_replicates = (30, 1000)  # the least and the most that a default may be
    largest_default = 5000  # of the real size, in choosing default sizes
    needs_truth = True

    def __init__(self, source: Source, request: StudyRequest) -> None:
        self.source, self.model, self.seed = source, source.model, request.seed
        self.sizes = request.sizes or tuple(sorted({max(n, self.least_size) for n in self.default_sizes()}))
        if self.sizes[0] < self.least_size:
            raise InputError(f"--sizes must be at least {self.least_size} for this model, not {self.sizes[0]}.")
        affordable = float(f"{BUDGET / sum(map(self.seconds, self.sizes)):.1g}")
        self.replicates = request.replicates or int(np.clip(affordable, *self.usual_replicates))
        numbers = self.replicates * len(self.sizes) * self.numbers()
        if numbers > MOST_NUMBERS:
            raise InputError(
                f"This study would keep {numbers:,} numbers, and the limit is {MOST_NUMBERS:,}; "
                "ask for fewer --replicates or --sizes."
            )
        self.truth = source.truth if self.needs_truth else {}  # it may take a fit, so find it before workers start

    @property
    def own_size(self) -> int:
        return min(self.model.size, self.largest_default)

    @property
    def least_size(self) -> int:
        """A regression needs more rows than coefficients."""
        return len(self.model.design.names) + 1 if hasattr(self.model, "design") else 2

    @property
    def nearest_size(self) -> int:
        """The size that a conclusion speaks of: the one most like the real one."""
        return min(self.sizes, key=lambda n: abs(math.log(n / self.model.size)))

    def numbers(self) -> int:
        """About how many numbers an outcome holds."""
        return 12 * len(self.model.layout.names)

    @property
    def estimated(self) -> list[tuple[int, str]]:
        """The position and name of each parameter that is neither given nor the weight of a lone component."""
        model = self.model
        given = {*model.fixed, *["weight"] * (model.request.components == 1)}
        return [(j, name) for j, (name, (block, _)) in enumerate(model.layout.elements.items()) if block not in given]

    def default_sizes(self) -> Iterable[int]:
        return [self.own_size]

    @abstractmethod
    def seconds(self, n: int) -> float:
        """A guess at one replicate's cost. A formula, not a clock, so that defaults are the same on every machine."""

    @abstractmethod
    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Outcome: ...

    @abstractmethod
    def summarise(self, outcomes: dict[int, Outcome]) -> dict[str, Any]:
        """From each size's stacked outcomes to the sections of study.json: "rows", "conclusion", "notes" and more."""

    def tasks(self) -> list[Task]:
        tasks = []
        for n in self.sizes:
            step = math.ceil(TASK_SECONDS / self.seconds(n))
            tasks += [Task(n, start, min(start + step, self.replicates)) for start in range(0, self.replicates, step)]
        return tasks

    def perform(self, task: Task) -> Outcome:
        """A replicate's random numbers depend on the seed, its size and its index, and on nothing else."""
        outcomes = []
        for index in range(task.start, task.stop):
            rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(task.n, index)))
            with np.errstate(all="ignore"):
                outcomes.append(self.replicate(task.n, index, rng))
        return {name: np.array([outcome[name] for outcome in outcomes], dtype=float) for name in outcomes[0]}


def average(name: str, values: np.ndarray) -> Row:
    """The mean of the values that exist, and its Monte Carlo error."""
    known = values[~np.isnan(values)]
    with np.errstate(invalid="ignore", over="ignore"):
        error = known.std(ddof=1) / math.sqrt(len(known)) if len(known) > 1 else math.nan
    return {name: known.mean() if len(known) else math.nan, f"{name}_mcse": error}
