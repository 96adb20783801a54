"""What a study was asked to do, checked. This file loads without NumPy, so that usage errors come at once."""

import difflib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reports.core.catalogue import MODELS, model_name
from reports.core.errors import InputError
from reports.core.options import WholeNumber
from reports.core.request import LARGEST_SEED, Request

KINDS = {
    "coverage": "bias, RMSE, interval coverage and width of both schools, as n grows",
    "calibration": "simulation-based calibration of the PyMC model under each sampler",
    "optimizers": "Newton, gradient descent and SGD; or EM from many starts",
    "classifiers": "learning curves on held-out rows, plug-in against posterior predictive",
    "coding": "categorical columns compressed and restored, beside entropy and marginal likelihood",
}
MOST_ROWS, MOST_SIZES, MOST_REPLICATES, MOST_WORKERS = 1_000_000, 20, 100_000, 256


@dataclass(frozen=True)
class StudyRequest:
    """All that decides the rows, besides the source. Where the work is done has no part in it."""

    kind: str
    sizes: tuple[int, ...] = ()  # empty for the kind's default
    replicates: int | None = None
    seed: int = Request.seed

    @classmethod
    def checked(cls, kind: str, sizes: Any, replicates: Any, seed: Any) -> "StudyRequest":
        name = str(kind).strip().lower()
        if name not in KINDS:
            close = difflib.get_close_matches(name, KINDS, n=1)
            advice = f"did you mean {close[0]}?" if close else f"choose from {', '.join(KINDS)}."
            raise InputError(f"There is no study called {kind!r}; {advice}")
        return cls(
            name,
            () if sizes is None else _sizes(sizes),
            None if replicates is None else whole_number("replicates", replicates, 1, MOST_REPLICATES),
            cls.seed if seed is None else whole_number("seed", seed, 0, LARGEST_SEED),
        )


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    return WholeNumber("", low=low, high=high).checked(name, value)


def _sizes(given: Any) -> tuple[int, ...]:
    listed = given if hasattr(given, "__iter__") and not isinstance(given, str) else [given]
    sizes = sorted({whole_number("sizes", size, 2, MOST_ROWS) for size in listed})
    if not 1 <= len(sizes) <= MOST_SIZES:
        raise InputError(f"--sizes takes from 1 to {MOST_SIZES} sample sizes, not {len(sizes)}.")
    return tuple(sizes)


def check_engine(workers: Any, scheduler: Any) -> None:
    if workers is not None:
        whole_number("workers", workers, 1, MOST_WORKERS)
    if scheduler is not None and (not isinstance(scheduler, str) or not scheduler.strip()):
        raise InputError(f"--scheduler takes an address such as tcp://127.0.0.1:8786, not {scheduler!r}.")
    if workers is not None and scheduler is not None:
        raise InputError("--workers is for this machine and --scheduler for a cluster; give only one of them.")


def model_or_folder(given: str | Path) -> str | Path:
    """A model's name always means its demo, so a run folder of the same name is written ./NAME."""
    if not isinstance(given, str):
        return Path(given)
    is_name = given.strip().lower().replace("_", "-") in MODELS
    return Path(given) if not is_name and (os.path.exists(given) or Path(given).name != given) else model_name(given)
