"""Optimisers: the logistic solvers side by side, or EM from many starts, whichever the model has."""

from reports.core.catalogue import MODELS
from reports.core.errors import InputError
from reports.studies.experiment import Experiment
from reports.studies.kinds.descent import Descent
from reports.studies.kinds.em_starts import EmStarts
from reports.studies.request import StudyRequest
from reports.studies.source import Source


def plan(source: Source, request: StudyRequest) -> Experiment:
    name = source.model.request.model
    if "solver" in MODELS[name].takes:
        return Descent(source, request)
    if source.model.exchangeable:
        return EmStarts(source, request)
    raise InputError(
        f"{name} is solved in one step, so there are no optimisers to compare; "
        "this study takes a logistic regression or a mixture."
    )
