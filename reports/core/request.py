"""What was asked for: the options of `fit` and `compare`, checked, and all that is needed to run it again."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import PureWindowsPath
from typing import Annotated, Any

from reports.core import options
from reports.core.catalogue import MODELS, OF_ARMS, model_name
from reports.core.errors import InputError
from reports.core.options import (
    Choice,
    Levels,
    Number,
    NumberOrRange,
    Option,
    Repeated,
    Several,
    Switch,
    WholeNumber,
    flag,
)

MODELLING = "what to model"
READING = "reading the table"
BAYESIAN = "the Bayesian side"
LARGEST_SEED = 2**63 - 1
NOT_FILES = ("demo:", "/dev/std", "/dev/fd/")  # how the names of bundled data and of streams begin


class Preset(Choice):
    """The choice of --priors, which is easily taken for --prior."""

    def checked(self, name: str, value: Any) -> str:
        if isinstance(value, Mapping | list | tuple) or "=" in str(value):
            raise InputError(
                f"--priors chooses a preset ({', '.join(self.choices)}); give your own with "
                "--prior 'mu=Normal(0, 1)', or in Python with prior={'mu': 'Normal(0, 1)'}."
            )
        return super().checked(name, value)


@dataclass(frozen=True)
class Request:
    model: str
    data: str | None = None  # the path as typed, but only the file's name in a result; None for a frame
    sha256: str | None = None  # of the file's bytes
    components_chosen: int | None = field(default=None, kw_only=True)  # by BIC, if `components` is a range

    formula: Annotated[str | None, Option("such as 'y ~ x + group'", group=MODELLING)] = None
    columns: Annotated[
        tuple[str, ...], Several("the variables or features (default: all the others)", "COLUMN", group=MODELLING)
    ] = ()
    target: Annotated[
        str | None, Option("the class to predict, or the outcome of an A/B test or trial", "COLUMN", group=MODELLING)
    ] = None
    given: Annotated[
        str | None, Option("test independence within each level of this column", "COLUMN", group=MODELLING)
    ] = None
    components: Annotated[
        int | str | None,
        NumberOrRange("the number of hidden groups, or a range such as 1-6", "K", low=1, high=30, group=MODELLING),
    ] = None
    covariance: Annotated[
        str,
        Choice(
            "each class or component has its own covariance, all share one, or each has only variances",
            choices=("full", "tied", "diagonal"),
            group=MODELLING,
        ),
    ] = "full"
    event: Annotated[
        str | None,
        Option(
            "the level of the response, --target or --status that counts as the event (default: the last)",
            "LEVEL",
            group=MODELLING,
        ),
    ] = None
    control: Annotated[
        str | None, Option("the arm to compare the others with (default: the first)", "LEVEL", group=MODELLING)
    ] = None
    lower_is_better: Annotated[bool, Switch("the best arm has the lowest rate of the event", group=MODELLING)] = False
    trials: Annotated[
        str | None, Option("the number of trials, if the response counts successes", "COLUMN", group=MODELLING)
    ] = None
    exposure: Annotated[
        str | None,
        Option("the time or size that each count was made over, such as years at risk", "COLUMN", group=MODELLING),
    ] = None
    status: Annotated[
        str | None,
        Option("whether each wait ended in the event, or was cut short (censored)", "COLUMN", group=MODELLING),
    ] = None
    se: Annotated[
        str | None, Option("the standard error of each row's estimate, for a meta-analysis", "COLUMN", group=MODELLING)
    ] = None
    class_prior: Annotated[
        tuple[str, ...], Several("class probabilities, in place of the data's", "CLASS=P", group=MODELLING)
    ] = ()
    solver: Annotated[
        str,
        Choice(
            "for logistic: Newton's method, gradient descent or stochastic gradient descent",
            choices=("newton", "gd", "sgd"),
            group=MODELLING,
        ),
    ] = "newton"
    learning_rate: Annotated[
        float | None,
        Number("make gd or sgd take the textbook's steps, at this fixed rate", "RATE", above=0, group=MODELLING),
    ] = None
    epochs: Annotated[
        int | None,
        WholeNumber(
            "the solver's passes over the rows (default: to convergence)", low=1, high=100_000, group=MODELLING
        ),
    ] = None
    cluster: Annotated[
        str | None,
        Option("allow for dependence between rows that share a value of this column", "COLUMN", group=MODELLING),
    ] = None
    robust: Annotated[
        bool, Switch("show robust intervals, which allow for a wrong model, even if no check fails", group=MODELLING)
    ] = False

    ask: Annotated[
        tuple[str, ...],
        Repeated(
            "a question, such as 'effect(group)', 'terms' or 'beta[x] > 0'; repeatable", "QUESTION", group=MODELLING
        ),
    ] = ()

    counts: Annotated[str | None, Option("how many observations each row stands for", "COLUMN", group=READING)] = None
    categorical: Annotated[
        tuple[str, ...], Several("numeric codes to treat as categories", "COLUMN", group=READING)
    ] = ()
    sheet: Annotated[str | None, Option("the name or number of a workbook's sheet", group=READING)] = None
    levels: Annotated[
        tuple[str, ...],
        Levels("a column's levels in order, even those that no row has; repeatable", "C=A,B", group=READING),
    ] = ()
    missing: Annotated[
        tuple[str, ...], Several("other codes for a missing value, such as -99", "CODE", group=READING)
    ] = ()
    encoding: Annotated[str | None, Option("a text file's encoding, such as cp1250", "NAME", group=READING)] = None
    decimal: Annotated[
        str | None, Choice("the decimal mark, where it is unclear", choices=("point", "comma"), group=READING)
    ] = None
    keep_rows: Annotated[bool, Switch("keep rows that look like totals, labels or notes", group=READING)] = False
    keep_na: Annotated[bool, Switch("read NA in a text column as a level, not as missing", group=READING)] = False

    priors: Annotated[
        str,
        Preset(
            "the priors of all parameters: weak and scaled to the data, flat, or Jeffreys'",
            choices=("default", "flat", "jeffreys"),
            group=BAYESIAN,
        ),
    ] = "default"
    prior: Annotated[
        tuple[str, ...],
        Repeated("a prior of your own, such as 'beta[x]=Normal(0, 10)'; repeatable", "NAME=DIST", group=BAYESIAN),
    ] = ()
    smoothing: Annotated[
        float,
        Number("the pseudo-count added to each cell, and the Dirichlet prior's parameter", above=0, group=BAYESIAN),
    ] = 1.0
    sampler: Annotated[
        str, Choice("how to draw from the posterior", choices=("auto", "nuts", "independence"), group=BAYESIAN)
    ] = "auto"
    draws: Annotated[int, WholeNumber("posterior draws in each chain", low=20, high=1_000_000, group=BAYESIAN)] = 1000
    chains: Annotated[int, WholeNumber("separate runs of the sampler", low=1, high=64, group=BAYESIAN)] = 4
    seed: Annotated[int, WholeNumber("the seed of the random numbers", low=0, high=LARGEST_SEED, group=BAYESIAN)] = 1

    picture: Annotated[tuple[str, ...], Several("the one or two columns for the page to draw", "COLUMN")] = ()
    level: Annotated[
        float, Number("the level of the confidence and credible intervals", above=0, below=1, example=0.95)
    ] = 0.95
    only: Annotated[str | None, Choice("skip the Bayesian side", choices=("mle",))] = None

    @staticmethod
    def checked(model: str, **given: Any) -> "Request":
        """A request from a user's keywords. Raises InputError for one that is wrong, or not for this model."""
        keywords = options.checked(Request, given)
        request = Request(model_name(model), **keywords)
        entry = MODELS[request.model]
        changed = request.options()
        particular = {name for other in MODELS.values() for name in (*other.needs, *other.takes)}
        if unused := sorted((particular & set(changed)) - {*entry.needs, *entry.takes}):
            wanted = " and ".join(map(flag, entry.needs))
            raise InputError(f"{request.model} does not take {flag(unused[0])}; describe the model with {wanted}.")
        if missing := [name for name in entry.needs if name not in changed and name != "columns"]:
            example = Request(request.model, **entry.demo).command()
            raise InputError(f"{request.model} needs {flag(missing[0])}, as in: {example}")
        if request.learning_rate is not None and request.solver == "newton":
            raise InputError("Newton's method has no learning rate; add --solver gd or --solver sgd.")
        if entry.has_arms:
            request._check_arms()
        return request

    def _check_arms(self) -> None:
        if self.target is None and (idle := [name for name in OF_ARMS if name in self.options()]):
            raise InputError(
                f"{self.model} takes {flag(idle[0])} only with --target, which names the outcome, as in: "
                "--columns arm --target converted."
            )
        if self.target is not None and self.given is not None:
            raise InputError(f"With --target, the outcome is given all of --columns; put {self.given!r} among those.")

    @property
    def has_arms(self) -> bool:
        return self.target is not None and self.model in MODELS and MODELS[self.model].has_arms

    @property
    def variant(self) -> str:
        """The name of the three files that answer this request: the model's own, unless an option chooses others."""
        variants = MODELS[self.model].variants if self.model in MODELS else {}
        return next((name for option, name in variants.items() if getattr(self, option) is not None), self.model)

    def rechecked(self) -> "Request":
        """The same request, after the checks that a typed one passes. It is for one that was read from a file."""
        request = Request.checked(self.model, **self.options())
        chosen = self.components_chosen if self.components_chosen in request.component_range else None
        return replace(request, data=self.data, sha256=self.sha256, components_chosen=chosen)

    @property
    def component_range(self) -> range:
        """The numbers of components to choose among. It has one if a number was given, and none for other models."""
        if self.components is None:
            return range(0)
        first, _, last = str(self.components).partition("-")
        return range(int(first), int(last or first) + 1)

    def options(self) -> dict[str, Any]:
        """The options that differ from their defaults, as keywords for `compare`."""
        return {name: value for name, value in self.all_options().items() if value != options.default(Request, name)}

    def all_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in options.declared(Request)}

    @property
    def data_name(self) -> str | None:
        """The data without the folders of its path, which are kept out of all that is saved."""
        if self.data is None or self.data.startswith(NOT_FILES):
            return self.data
        return PureWindowsPath(self.data).name  # which takes both kinds of slash

    def command(self) -> str:
        """The command line that makes this request."""
        return shlex.join(["ppl-compare", "fit", self.model, self.data_name or "DATA", *self.flags(self.options())])

    def flags(self, names: Iterable[str]) -> list[str]:
        """These options, as words of a command line."""
        kinds, values = options.declared(Request), self.all_options()
        return [word for name in names for word in kinds[name].words(name, values[name])]

    def to_json(self) -> dict[str, Any]:
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


@dataclass(frozen=True)
class SavedRequest(Request):
    """A request as result.json holds it, with the paths from that file to the data. Their folders are hashed."""

    data_from_run: str | None = None
    data_from_repository: str | None = None
    data_as_typed: str | None = None
    saved_as: str | None = None  # the folder and name that the file was written with, which tell it from a copy
