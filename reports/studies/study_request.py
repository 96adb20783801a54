"""The options of `study`, for the command line and Python. This file loads without NumPy, so errors come at once."""

import math
import os
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Annotated, Any

from reports.core import options
from reports.core.catalogue import MODELS, as_listed, model_name
from reports.core.errors import InputError
from reports.core.options import Number, Option, Several, WholeNumber, flag
from reports.core.request import LARGEST_SEED
from reports.core.wording import suggestion

KINDS = {
    "coverage": "how close each school's estimates come, and how often its intervals hold the truth",
    "calibration": "whether each sampler returns the true posterior (simulation-based calibration)",
    "optimizers": "how fast Newton's method, gradient descent and SGD are, or how many starts EM needs",
    "classifiers": "which classifier best predicts held-out rows, as its training set grows",
    "coding": "how many bits three codes need to compress the categorical columns",
    "stopping": "false alarms, power and sample size of each school's rule, if you look as rows arrive",
}
TRUTHS = ("fitted", "rows", "prior")
OWN_OPTIONS = {"coverage": ("truth",), "stopping": ("ask", "looks", "threshold", "effect")}
MOST_SIZES = 20
ONE_SIZE = WholeNumber("a number of rows", low=2, high=1_000_000)


class Sizes(Option):
    """One sample size or several, which are sorted."""

    def checked(self, name: str, value: Any) -> tuple[int, ...]:
        given = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        sizes = sorted({ONE_SIZE.checked(name, size) for size in given})
        if not 1 <= len(sizes) <= MOST_SIZES:
            raise InputError(f"{flag(name)} takes from 1 to {MOST_SIZES} sample sizes, not {len(sizes)}.")
        return tuple(sizes)

    def parsing(self) -> dict[str, Any]:
        return {"metavar": self.metavar, "nargs": "+", "type": integers, "action": JoinLists}


def integers(text: str) -> list[int]:
    """Return the numbers between commas. `1,000` could be one number or two, so it is refused."""
    words = text.split(",")
    if not any(word.startswith("0") for word in words[1:]):
        with suppress(ValueError):
            return [int(word) for word in words]
    raise ArgumentTypeError(f"cannot read {text!r}; give whole numbers with no thousands separator, as in: 100 1000")


class JoinLists(Action):
    """Collect into one list the lists that an option's words are parsed as."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, lists: Any, option: str | None = None) -> None:
        earlier = getattr(namespace, self.dest) or []
        setattr(namespace, self.dest, earlier + [item for items in lists for item in items])


class TruthWords(Several):
    """One of TRUTHS, or any number of words NAME=VALUE."""

    def checked(self, name: str, value: Any) -> tuple[str, ...]:
        words = tuple(word.strip() for word in super().checked(name, value))
        if len(words) == 1 and words[0].lower() in TRUTHS:
            return (words[0].lower(),)
        for word in words:
            name_and_value(word)
        return words


def name_and_value(word: str) -> tuple[str, float]:
    """Return the two sides of NAME=VALUE. A label in the name may hold an equals sign of its own."""
    name, _, number = word.rpartition("=")
    with suppress(ValueError):
        if name.strip() and math.isfinite(float(number)):
            return name.strip(), float(number)
    raise InputError(
        f"Cannot read {word!r} in --truth; give just one of {', '.join(TRUTHS)}, or values such as 'beta[dose]=0'."
    )


class Effect(Option):
    """A number of either sign."""

    def checked(self, name: str, value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 < abs(float(value)) < math.inf:
            raise InputError(f"{flag(name)} must be a number other than 0, such as 0.02 or -5, not {value!r}.")
        return float(value)

    def parsing(self) -> dict[str, Any]:
        return {"metavar": self.metavar, "type": float}


class Address(Option):
    def checked(self, name: str, value: Any) -> str:
        if not isinstance(value, str) or not value.strip():
            raise InputError(f"{flag(name)} takes an address such as tcp://127.0.0.1:8786, not {value!r}.")
        return value


class Folder(Option):
    def checked(self, name: str, value: Any) -> Path:
        return Path(value)


@dataclass(frozen=True)
class StudyRequest:
    kind: str

    # With the model and its rows, these decide every number.
    sizes: Annotated[tuple[int, ...], Sizes("sample sizes (default: around the data's own size)", "N")] = ()
    replicates: Annotated[
        int | None,
        WholeNumber("repetitions at each size (default: about a minute's worth on two cores)", low=1, high=100_000),
    ] = None
    truth: Annotated[
        tuple[str, ...],
        TruthWords(
            "for coverage: simulate from the 'fitted' model, resample the real 'rows', draw from the 'prior', or "
            "simulate from NAME=VALUE … (default: rows if the model fits badly or there are clusters, else fitted)",
            "TRUTH",
        ),
    ] = ()
    ask: Annotated[
        str | None, Option("for stopping: the hypothesis (default: the run's first, or no difference)", "QUESTION")
    ] = None
    looks: Annotated[
        int | None, WholeNumber("for stopping: how many times the data are tested (default: 5)", low=1, high=1000)
    ] = None
    threshold: Annotated[
        float | None, Number("for stopping: the Bayes factor to stop at (default: 10)", "K", above=1, example=10)
    ] = None
    effect: Annotated[
        float | None,
        Effect(
            "for stopping: the true value minus the tested one (default: what gives one test about 80% power)", "SIZE"
        ),
    ] = None
    seed: Annotated[int, WholeNumber("the seed of the random numbers", low=0, high=LARGEST_SEED)] = 1

    # These say where the work is done and kept, and change no number.
    workers: Annotated[
        int | None, WholeNumber("processes on this machine (default: one for each core)", low=1, high=256)
    ] = None
    scheduler: Annotated[str | None, Address("run on this Dask scheduler instead", "ADDRESS")] = None
    out: Annotated[Path | None, Folder("the study's folder (default: under ppl-compare-runs)", "DIR")] = None

    @staticmethod
    def checked(kind: str, **given: Any) -> "StudyRequest":
        """Return a request from a user's keywords, where None stands for the default. Raises InputError."""
        name = str(kind).strip().lower()
        if name not in KINDS:
            raise InputError(f"There is no study called {kind!r}; {suggestion(name, list(KINDS))}")
        request = StudyRequest(name, **options.checked(StudyRequest, given))
        if request.workers is not None and request.scheduler is not None:
            raise InputError("--workers is for this machine and --scheduler for a cluster; give only one of them.")
        for owner, own in OWN_OPTIONS.items():
            for option in own:
                if name != owner and getattr(request, option) not in (None, ()):
                    raise InputError(f"{flag(option)} is for a {owner} study, and {name} does not take it.")
        return request


def model_or_folder(given: str | Path) -> str | Path:
    """Return a model's name in the catalogue, or the path of a run folder.

    A model's name always means its demo, so a run folder of the same name is written ./NAME.
    """
    if not isinstance(given, str):
        return Path(given)
    is_model = as_listed(given) in MODELS
    looks_like_path = os.path.exists(given) or Path(given).name != given
    if looks_like_path and not is_model:
        return Path(given)
    return model_name(given)
