"""The protocol that every kind of study follows: one replicate at a time, then a summary of them all."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reports.core.errors import InputError
from reports.models.design_capabilities import HasDesign
from reports.studies.records.common import Results, StoppingPlan
from reports.studies.source import Source
from reports.studies.study_request import StudyRequest

type Replicate = Mapping[str, ArrayLike]  # what one replicate measures: arrays of fixed shapes, NaN for no answer
type Measurements = dict[str, np.ndarray]  # the same for several replicates, as arrays (replicate, …)

BUDGET_SECONDS = 80.0  # of one core, which the default number of replicates aims at
TASK_SECONDS = 0.5
MOST_NUMBERS = 5 * 10**7  # in all the measurements together


class Task(NamedTuple):
    """The replicates from `start` up to `stop` at size n, which one worker does in one go."""

    n: int
    start: int
    stop: int


class Experiment(ABC):
    """A kind of study, with its sizes and its number of replicates settled. Each worker gets a copy."""

    default_replicates = (30, 1000)  # the least and the most that a default may be
    largest_default = 5000  # a real size above this counts as this, in choosing default sizes
    needs_truth = True
    truth_words: tuple[str, ...] = ()  # --truth with its default filled in, in a kind that takes it
    stopping_plan: StoppingPlan | None = None  # likewise, a stopping study's own options

    def __init__(self, source: Source, request: StudyRequest) -> None:
        self.source = source
        self.model = source.model
        self.seed = request.seed
        self.sizes = request.sizes or tuple(sorted({max(n, self.least_size) for n in self.default_sizes()}))
        if self.sizes[0] < self.least_size:
            raise InputError(f"--sizes must be at least {self.least_size} for this model, not {self.sizes[0]}.")
        self.replicates = request.replicates or self._affordable_replicates()
        numbers = self.replicates * len(self.sizes) * self.numbers_per_replicate()
        if numbers > MOST_NUMBERS:
            raise InputError(
                f"This study would keep {numbers:,} numbers, and the limit is {MOST_NUMBERS:,}; "
                "ask for fewer --replicates or --sizes."
            )
        self.truth = source.truth if self.needs_truth else {}  # it may take a fit, so find it before workers start

    # What each kind defines

    @abstractmethod
    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Replicate:
        """Return the measurements of one replicate of n rows. All its randomness must come from `rng`."""

    @abstractmethod
    def summarise(self, by_size: dict[int, Measurements]) -> Results:
        """Return the study's records, from all the replicates at each size."""

    @abstractmethod
    def seconds_per_replicate(self, n: int) -> float:
        """Return a guess at the cost. It is a formula, not a timing, so defaults are the same on every machine."""

    def numbers_per_replicate(self) -> int:
        """Return about how many numbers one replicate measures."""
        return 12 * len(self.model.layout.names)

    def default_sizes(self) -> Iterable[int]:
        return [self.base_size]

    # Sizes

    @property
    def real_size(self) -> int:
        """The number of real observations that the study is based on, counted as its sizes are."""
        return self.model.size

    @property
    def base_size(self) -> int:
        """The size that the default sizes lie around: the real one, unless that is very large."""
        return min(self.real_size, self.largest_default)

    @property
    def least_size(self) -> int:
        """The fewest rows that can be fitted. A regression needs at least a row for each coefficient."""
        if isinstance(self.model, HasDesign):
            return max(len(self.model.coefficient_names) + self.model.spare_rows, 2)
        return 2

    @property
    def nearest_size(self) -> int:
        """The size that a conclusion speaks of: the one most like the real one."""
        return min(self.sizes, key=lambda n: abs(math.log(n / self.real_size)))

    def _affordable_replicates(self) -> int:
        affordable = BUDGET_SECONDS / sum(self.seconds_per_replicate(n) for n in self.sizes)
        to_one_digit = float(f"{affordable:.1g}")
        return int(np.clip(to_one_digit, *self.default_replicates))

    # Running

    def tasks(self) -> list[Task]:
        """Return all the replicates, cut into tasks of about TASK_SECONDS."""
        tasks = []
        for n in self.sizes:
            step = math.ceil(TASK_SECONDS / self.seconds_per_replicate(n))
            tasks += [Task(n, start, min(start + step, self.replicates)) for start in range(0, self.replicates, step)]
        return tasks

    def generator(self, n: int, index: int) -> np.random.Generator:
        """Return a replicate's random numbers, which depend on the seed, n and its index alone."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(n, index)))

    def perform(self, task: Task) -> Measurements:
        """Return a task's measurements."""
        replicates = []
        for index in range(task.start, task.stop):
            with np.errstate(all="ignore"):
                replicates.append(self.replicate(task.n, index, self.generator(task.n, index)))
        return {name: np.array([one[name] for one in replicates], dtype=float) for name in replicates[0]}
