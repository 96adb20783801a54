"""Plan a study, run what is left of it, and sum it up."""

import hashlib
import json
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from ppl_models.engine.sampling import Progress
from reports.comparison import Comparison
from reports.core.results import STUDY_FORMAT
from reports.core.versions import versions
from reports.output.progress import progress_bar
from reports.storage import run_folder
from reports.studies import saved
from reports.studies.execution import cluster, pool
from reports.studies.execution.journal import Journal
from reports.studies.experiment import Experiment, Measurements, Task
from reports.studies.kinds.calibration import Calibration
from reports.studies.kinds.classifiers import Classifiers
from reports.studies.kinds.coding import Coding
from reports.studies.kinds.coverage import Coverage
from reports.studies.kinds.optimizers import optimizers_experiment
from reports.studies.kinds.stopping import Stopping
from reports.studies.records.common import Header, StudyPlan
from reports.studies.saved import Study
from reports.studies.source import Source
from reports.studies.study_request import StudyRequest

if TYPE_CHECKING:
    from distributed import Client

EXPERIMENTS: dict[str, Callable[[Source, StudyRequest], Experiment]] = {
    "coverage": Coverage,
    "calibration": Calibration,
    "optimizers": optimizers_experiment,
    "classifiers": Classifiers,
    "coding": Coding,
    "stopping": Stopping,
}
EARLIER_PRIORS = (
    "The run was saved under earlier default priors, and this study uses today's. So the study does not describe "
    "that run's credible intervals; fit the run again to compare like with like."
)


def study(kind: str, model_or_run: str | Path | Comparison, **options: Any) -> Study:
    """Run a study of a model's demo, a run folder or a comparison, and return it.

        study("coverage", "logistic", sizes=[30, 100], replicates=500).table

    The options are those of `ppl-compare study`: sizes, replicates, truth, seed, workers, scheduler and out; and for
    "stopping", ask, looks, threshold and effect. With `out` the study is saved, and can be resumed.
    """
    request = StudyRequest.checked(kind, **options)
    with progress_bar() as progress, cluster.connected(request.scheduler) as client:
        return PlannedStudy(request, model_or_run).finish(request.out, client, progress)


class PlannedStudy:
    """A study whose sizes, replicates and truth are settled, and whose replicates have yet to run."""

    def __init__(self, request: StudyRequest, model_or_run: str | Path | Comparison) -> None:
        source = Source.open(model_or_run)
        model = source.model
        self.workers = request.workers
        self.experiment = EXPERIMENTS[request.kind](source, request)
        plan = StudyPlan(
            kind=request.kind,
            source=source.name,
            sizes=list(self.experiment.sizes),
            replicates=self.experiment.replicates,
            seed=request.seed,
            fit=model.request.to_json() | {"data": model.request.data_name},
            observations=self.experiment.real_size,
            digest=source.origin.rows.digest(),
            truth=list(self.experiment.truth_words) or msgspec.UNSET,
            stopping=self.experiment.stopping_plan or msgspec.UNSET,
        )
        self.header = Header(STUDY_FORMAT, request.kind, model.request.model, model.subject, plan, versions())

    def default_folder(self) -> Path:
        """Return a folder named by the request and the rows, so that only the same study can land there again."""
        header = self.header
        return run_folder.DEFAULT_PARENT / f"{header.kind}-{header.model}-{_fingerprint(header.request)}"

    def finish(self, out: Path | None, client: "Client | None", progress: Progress) -> Study:
        """Run the replicates, on a cluster if there is a `client`, and return the study. With `out` it is saved."""
        if out is None:
            return self._sum_up(self._run_tasks(None, client, progress))
        saved.check_destination(out)
        journal = Journal(out, self._identity())
        finished = self._sum_up(self._run_tasks(journal, client, progress))
        progress("Drawing the page", 1.0)
        finished.save(out)
        journal.discard()
        return finished

    def _identity(self) -> str:
        """Return a fingerprint of all that decides the measurements. What the source is called does not."""
        source = self.experiment.source
        plan = msgspec.structs.replace(self.header.request, source=None)
        return _fingerprint([plan, self.header.versions, [source.mle, source.posterior_mean]])

    def _run_tasks(
        self, journal: Journal | None, client: "Client | None", progress: Progress
    ) -> dict[Task, Measurements]:
        """Return every task's measurements, in the tasks' order. Those in the journal are not made again."""
        tasks = self.experiment.tasks()
        done = journal.finished(tasks) if journal else {}
        left = [task for task in tasks if task not in done]
        progress("Starting the workers", len(done) / len(tasks))
        if client is None:
            results = pool.on_this_machine(self.experiment, left, self.workers)
        else:
            results = cluster.on_cluster(self.experiment, left, client)
        with closing(results):
            for task, measurements in results:
                done[task] = measurements
                if journal:
                    journal.write(task, measurements)
                progress(f"Running the {self.header.kind} study", len(done) / len(tasks))
        return {task: done[task] for task in tasks}

    def _sum_up(self, done: dict[Task, Measurements]) -> Study:
        by_size = {}
        for n in self.experiment.sizes:
            parts = [measurements for task, measurements in done.items() if task.n == n]
            by_size[n] = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        results = self.experiment.summarise(by_size)
        if self.experiment.source.has_earlier_priors:
            results = msgspec.structs.replace(results, conclusion=[*results.conclusion, EARLIER_PRIORS])
        return Study(self.header, results)


def _fingerprint(document: object) -> str:
    """Return 12 hexadecimal digits of a hash of records, lists and arrays."""
    plain = msgspec.to_builtins(document, enc_hook=lambda array: array.tolist())
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:12]
