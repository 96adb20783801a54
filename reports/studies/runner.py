"""Plan a study, run what is left of it, and sum it up."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import closing
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import numpy as np

from ppl_models.engine.sampling import Progress
from reports.analysis.summary import strict
from reports.comparison import FORMAT, Comparison
from reports.fitting import LIBRARIES
from reports.output import terminal
from reports.storage import run_folder
from reports.studies import cluster, pool, saved
from reports.studies.experiment import Experiment, Outcome, Task
from reports.studies.journal import Journal
from reports.studies.request import StudyRequest, check_engine
from reports.studies.saved import Study
from reports.studies.source import Source


def study(
    kind: str,
    model_or_run: str | Path | Comparison,
    *,
    sizes: Iterable[int] | int | None = None,
    replicates: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
) -> Study:
    """Run a study of a model's demo, a run folder or a comparison. With `out` it is saved, and can be resumed.

    study("coverage", "logistic", sizes=[30, 100], replicates=500).table
    """
    request = StudyRequest.checked(kind, sizes, replicates, seed)
    check_engine(workers, scheduler)
    with terminal.progress_bar() as progress, cluster.connected(scheduler) as client:
        return Run(request, model_or_run).finish(None if out is None else Path(out), workers, client, progress)


class Run:
    def __init__(self, request: StudyRequest, model_or_run: str | Path | Comparison) -> None:
        source = Source.open(model_or_run)
        self.kind, model = request.kind, source.model
        self.experiment: Experiment = import_module(f"reports.studies.kinds.{self.kind}").plan(source, request)
        self.request = {
            **{"kind": self.kind, "source": source.name, "sizes": self.experiment.sizes},
            **{"replicates": self.experiment.replicates, "seed": request.seed, "fit": model.request.to_json()},
            **{"observations": model.size, "digest": model.rows.digest()},
        }
        self.versions = {"python": python_version(), **{name: version(name) for name in LIBRARIES}}

    def default_folder(self) -> Path:
        """Named by the request and the rows, so that only the same study can land there again."""
        name = f"{self.kind}-{self.experiment.model.request.model}-{_fingerprint(self.request)}"
        return run_folder.DEFAULT_PARENT / name

    def finish(self, out: Path | None, workers: int | None, client: Any, progress: Progress) -> Study:
        if out is None:
            return self._summed_up(self._outcomes(None, workers, client, progress))
        saved.check_destination(out)
        source = self.experiment.source
        identity = [self.request | {"source": None}, self.versions, strict([source.mle, source.posterior_mean])]
        journal = Journal(out, _fingerprint(identity))
        finished = self._summed_up(self._outcomes(journal, workers, client, progress))
        progress("Drawing the page", 1.0)
        finished.save(out)
        journal.discard()
        return finished

    def _outcomes(
        self, journal: Journal | None, workers: int | None, client: Any, progress: Progress
    ) -> dict[Task, Outcome]:
        tasks = self.experiment.tasks()
        done = {task: outcome for task in tasks if journal and (outcome := journal.read(task))}
        left = [task for task in tasks if task not in done]
        progress("Starting the workers", len(done) / len(tasks))
        if client is None:
            results = pool.on_this_machine(self.experiment, left, workers)
        else:
            results = cluster.on_cluster(self.experiment, left, client)
        with closing(results):
            for task, outcome in results:
                done[task] = outcome
                if journal:
                    journal.write(task, outcome)
                progress(f"Running the {self.kind} study", len(done) / len(tasks))
        return {task: done[task] for task in tasks}

    def _summed_up(self, done: dict[Task, Outcome]) -> Study:
        stacked = {}
        for n in self.experiment.sizes:
            parts = [outcome for task, outcome in done.items() if task.n == n]
            stacked[n] = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        model = self.experiment.model
        head = {"format": FORMAT, "kind": self.kind, "model": model.request.model, "subject": model.subject}
        sections = self.experiment.summarise(stacked)
        return Study(strict(head | {"request": self.request, **sections, "versions": self.versions}))


def _fingerprint(document: Any) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:12]
