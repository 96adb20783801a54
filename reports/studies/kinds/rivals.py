"""The three classifiers, each set up on the same rows and labels. The run's own model keeps its formula and priors."""

import math
from typing import NamedTuple

import numpy as np

from reports.core.request import Request
from reports.inputs import Column
from reports.models import bayes_classifier, logistic, naive_bayes, softmax
from reports.models.capabilities import Classifies
from reports.models.origin import Origin

MOST_CELLS = 200  # in the table of all combinations of levels

type Features = dict[Column, np.ndarray]  # each row's number, or the number of its level


class Rival(NamedTuple):
    name: str
    model: Classifies  # on all the real rows
    note: str = ""
    unseen: tuple[str, ...] = ()  # the predictors that it cannot use


def rivals(own: Classifies, origin: Origin) -> list[Rival]:
    """Return naive Bayes, the Bayes classifier unless it is too large, and a regression. One is `own`."""
    features = {column: origin.rows.values[column.name] for column in origin.predictors}
    candidates = [_naive_bayes(own, features), _bayes_classifier(own, features), _regression(own, features)]
    return [Rival(rival.name, own) if rival.name == own.request.model else rival for rival in candidates if rival]


def _naive_bayes(own: Classifies, features: Features) -> Rival:
    """Return the rival whose features are independent. As in a fit, a column of 0 and 1 is a category."""
    as_read = {}
    for column, values in features.items():
        is_binary = column.levels is None and np.isin(values, (0, 1)).all()
        as_read[Column(column.name, _numbered(2)) if is_binary else column] = values
    return Rival("naive-bayes", _built(naive_bayes.Model, "naive-bayes", own, as_read))


def _bayes_classifier(own: Classifies, features: Features) -> Rival | None:
    """Return the rival that assumes no independence within a class, or None if its table would be too large.

    It has a full covariance for the numbers or, if there are none, one table of all combinations of levels.
    """
    numeric = {column: values for column, values in features.items() if column.levels is None}
    if numeric:
        model = _built(bayes_classifier.Model, "bayes-classifier", own, numeric)
        unseen = tuple(column.name for column in features if column not in numeric)
        note = "The Bayes classifier sees only the numeric columns." if unseen else ""
        return Rival("bayes-classifier", model, note, unseen=unseen)
    shape = [len(column.levels or ()) for column in features]
    if math.prod(shape) > MOST_CELLS:
        return None
    combination = Column("cell", _numbered(math.prod(shape)))
    one_feature = {combination: np.ravel_multi_index([codes.astype(int) for codes in features.values()], shape)}
    model = _built(naive_bayes.Model, "naive-bayes", own, one_feature)
    return Rival("bayes-classifier", model, "The Bayes classifier has one table of all combinations for each class.")


def _regression(own: Classifies, features: Features) -> Rival:
    """Return the regression on an intercept, each number, and an indicator for each level but the first.

    It is logistic for two classes, unless the run's own model is softmax.
    """
    terms = [np.ones(len(own.data[0]))]
    for column, values in features.items():
        if column.levels is None:
            terms.append(values)
        else:
            terms += [values == level for level in range(1, len(column.levels))]
    design = {Column(str(j)): term for j, term in enumerate(terms)}
    if len(own.classes) == 2 and own.request.model != "softmax":
        return Rival("logistic", _built(logistic.Model, "logistic", own, design))
    return Rival("softmax", _built(softmax.Model, "softmax", own, design))


def _built(adapter: type[Classifies], name: str, own: Classifies, features: Features) -> Classifies:
    """Return a model of the run's own labels, given these features.

    It has the default priors, since flat and Jeffreys' priors leave small training sets without a posterior.
    Columns and classes are named by number, so that the user's names cannot make two parameters' names the same.
    """
    request = Request(name, smoothing=own.request.smoothing, sampler=own.request.sampler)
    columns = [Column(f"x{j}", column.levels) for j, column in enumerate(features)]
    response = Column("y", _numbered(len(own.classes)))
    data = (np.column_stack(list(features.values())).astype(float), own.data[1].astype(int))
    return adapter(request, (*columns, response), data, own.weights)


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))
