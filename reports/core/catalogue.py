"""The list of models. Each has a file of its name in mle_reference, ppl_models and reports.models."""

from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from reports.core.errors import InputError
from reports.core.wording import suggestion


class Entry(NamedTuple):
    summary: str
    needs: tuple[str, ...]  # options that must be given, though --columns defaults to all
    takes: tuple[str, ...]  # options that may be, besides those of every model
    demo: dict[str, Any]  # a request on bundled data
    has_group_term: bool = False  # whether its formula has a term (1 | g)
    variants: Mapping[str, str] = {}  # for an option that changes the likelihood, the name of its own three files
    has_arms: bool = False  # whether, with --target, the levels of its columns are the arms of an experiment


OF_ARMS = ("control", "event", "lower_is_better", "trials")  # options that need the arms that --target makes
BILL = ["bill_length_mm", "bill_depth_mm"]
MODELS = {
    "exponential": Entry(
        "waiting times, censored or not",
        ("columns",),
        ("status", "event"),
        {"data": "demo:strikes", "columns": ["days"]},
        variants={"status": "censored_exponential"},
    ),
    "normal": Entry("a mean and a spread", ("columns",), (), {"data": "demo:nile", "columns": ["volume"]}),
    "mvnormal": Entry(
        "means, covariances and correlations",
        ("columns",),
        ("picture",),
        {"data": "demo:gentoo", "columns": [*BILL, "body_mass_g"]},
    ),
    "linear": Entry(
        "regression of a number",
        ("formula",),
        ("categorical", "cluster", "robust", "picture"),
        {"data": "demo:penguins", "formula": "body_mass_g ~ flipper_length_mm + species + sex"},
    ),
    "logistic": Entry(
        "regression of a yes or no, or of successes in trials",
        ("formula",),
        ("categorical", "event", "trials", "solver", "learning_rate", "epochs", "cluster", "robust", "picture"),
        {"data": "demo:election", "formula": "vote ~ views + degree + age"},
        variants={"trials": "binomial"},
    ),
    "softmax": Entry(
        "regression of a class, among any number",
        ("formula",),
        ("categorical", "cluster", "robust", "picture"),
        {"data": "demo:election", "formula": "party ~ degree + age"},
    ),
    "poisson": Entry(
        "regression of a count or a rate",
        ("formula",),
        ("categorical", "exposure", "cluster", "robust", "picture"),
        {"data": "demo:seatbelts", "formula": "van_drivers_killed ~ law + year", "exposure": "distance"},
    ),
    "multilevel": Entry(
        "regression with a random intercept, and meta-analysis",
        ("formula",),
        ("categorical", "se", "picture"),
        {"data": "demo:schools", "formula": "effect ~ 1 + (1 | school)", "se": "se"},
        has_group_term=True,
    ),
    "categorical": Entry(
        "proportions, A/B tests and independence",
        ("columns",),
        ("categorical", "given", "smoothing", "target", *OF_ARMS),
        {"data": "demo:election", "columns": ["degree", "vote"]},
        variants={"trials": "binomial_arms", "target": "arms"},
        has_arms=True,
    ),
    "bayes-classifier": Entry(
        "a multivariate normal for each class",
        ("target", "columns"),
        ("categorical", "class_prior", "covariance", "smoothing", "picture"),
        {"data": "demo:penguins", "target": "species", "columns": BILL},
    ),
    "naive-bayes": Entry(
        "independent features in each class",
        ("target", "columns"),
        ("categorical", "class_prior", "smoothing", "picture"),
        {"data": "demo:penguins", "target": "species", "columns": ["island", *BILL]},
    ),
    "gaussian-mixture": Entry(
        "hidden groups in numbers",
        ("columns", "components"),
        ("covariance", "smoothing", "picture"),
        {"data": "demo:penguins", "columns": ["flipper_length_mm", "bill_depth_mm"], "components": 2},
    ),
    "latent-class": Entry(
        "hidden groups in categories",
        ("columns", "components"),
        ("categorical", "smoothing"),
        {"data": "demo:election", "columns": ["party", "views", "sees_clinton", "sees_dole"], "components": 2},
    ),
}


class Demo(NamedTuple):
    model: str
    summary: str
    request: dict[str, Any]


# Each model's own demo, and then more cases: the variants, and data on which the two schools differ.
DEMOS = {name: Demo(name, entry.summary, entry.demo) for name, entry in MODELS.items()} | {
    "censoring": Demo(
        "exponential",
        "waiting times of which most are censored",
        {"data": "demo:fans", "columns": ["hours"], "status": "failed"},
    ),
    "overdispersion": Demo(
        "logistic",
        "totals that vary more than binomial counts can",
        {"data": "demo:cane", "formula": "diseased ~ block", "trials": "shoots"},
    ),
    "trial": Demo(
        "categorical",
        "a trial with three arms",
        {
            "data": "demo:colon",
            "columns": ["treatment"],
            "target": "recurred",
            "control": "Observation",
            "lower_is_better": True,
        },
    ),
    "no-events": Demo(
        "poisson",
        "a level with no events",
        {"data": "demo:nitrofen", "formula": "third_brood ~ C(dose)"},
    ),
    "separation": Demo(
        "softmax",
        "a class that a line cuts off from the others",
        {"data": "demo:penguins", "formula": "species ~ bill_depth_mm + flipper_length_mm"},
    ),
}


def as_listed(typed: str) -> str:
    """A name as the catalogue spells it: in lower case, with - for _."""
    return typed.strip().lower().replace("_", "-")


def demo_name(typed: str) -> str:
    """The name of a demo, which may be typed as a model's may."""
    name = as_listed(typed)
    if name in DEMOS:
        return name
    raise InputError(f"There is no model called {typed!r}; {suggestion(name, list(DEMOS), cutoff=0.5)}")


def model_name(typed: str) -> str:
    """The catalogue's name for the model, which may be typed in any letter case and with _ for -."""
    if not isinstance(typed, str):
        raise InputError(
            f"The model's name comes first and the data second, as in compare('linear', data, …); "
            f"the first argument was of type {type(typed).__name__}."
        )
    name = as_listed(typed)
    if name in MODELS:
        return name
    raise InputError(f"There is no model called {typed!r}; {suggestion(name, list(MODELS), cutoff=0.5)}")


def module(package: str, model: str) -> ModuleType:
    """A model's file in one of the three packages."""
    return import_module(f"{package}.{model.replace('-', '_')}")
