"""The three classifiers, each set up on the same rows and labels. The run's own model keeps its formula and priors."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reports import fitting
from reports.core import catalogue
from reports.core.request import Request
from reports.inputs import Column
from reports.models.adapter import Adapter

MOST_CELLS = 200  # in the table of all combinations of levels

type Features = dict[Column, np.ndarray]


class Rival(NamedTuple):
    name: str
    model: Adapter
    note: str = ""


def rivals(own: Any) -> list[Rival]:
    features = {column: own.rows.values[column.name] for column in own.predictors}
    made = [
        Rival("naive-bayes", _generative(own, "naive-bayes", features)),
        _full(own, features),
        _logistic(own, features),
    ]
    return [Rival(r.name, own) if r.name == own.request.model else r for r in made if r is not None]


def _request(own: Adapter, model: str) -> Request:
    """Flat and Jeffreys' priors leave small training sets without a posterior, so a rival has the default ones."""
    return Request(model, smoothing=own.request.smoothing, sampler=own.request.sampler)


def _generative(own: Any, model: str, features: Features) -> Adapter:
    columns = {Column(f"x{j}", column.levels): values for j, (column, values) in enumerate(features.items())}
    columns[Column("y", tuple(map(str, range(len(own.classes)))))] = own.data[1].astype(int)
    rows = replace(own.rows, columns=tuple(columns), values={column.name: v for column, v in columns.items()})
    return catalogue.adapter_class(model)(_request(own, model), rows)


def _full(own: Any, features: Features) -> Rival | None:
    """No independence within a class: a full covariance for numbers or, without any, one table of all combinations."""
    if numeric := {column: values for column, values in features.items() if column.levels is None}:
        note = "The Bayes classifier sees only the numeric columns." * (len(numeric) < len(features))
        return Rival("bayes-classifier", _generative(own, "bayes-classifier", numeric), note)
    shape = [len(column.levels or ()) for column in features]
    if math.prod(shape) > MOST_CELLS:
        return None
    cell = Column("cell", tuple(map(str, range(math.prod(shape)))))
    model = _generative(own, "naive-bayes", {cell: np.ravel_multi_index(list(features.values()), shape)})
    return Rival("bayes-classifier", model, "The Bayes classifier has one table of all combinations for each class.")


def _logistic(own: Any, features: Features) -> Rival:
    """An intercept, each number, and an indicator for each level but the first."""
    terms = [v[:, None] == np.arange(1, len(c.levels)) if c.levels else v for c, v in features.items()]
    X = np.column_stack([np.ones(len(own.rows)), *terms])
    # Only the labels of this stand-in's coefficients are used: `with_data` replaces its rows.
    stand_in = pd.DataFrame(np.eye(X.shape[1] + 1, X.shape[1])).add_prefix("x")
    formula = " + ".join(["x0 ~ 1", *stand_in.columns[1:]])
    model = fitting.read_model(replace(_request(own, "logistic"), formula=formula), stand_in)
    note = "Logistic regression fits each class against the rest, and the probabilities are normalised."
    return Rival("logistic", model.with_data((X, own.data[1]), own.weights), note * (len(own.classes) > 2))
