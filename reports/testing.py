"""`ppl-compare check` as one assertion, for pytest or any other test runner."""

import os
from pathlib import Path

from reports.comparison import Comparison
from reports.core.errors import InputError
from reports.output.check_report import check
from reports.storage import run_folder

UPDATE = "PPL_COMPARE_UPDATE_BASELINES"


def assert_unchanged(comparison: Comparison, baseline_path: str | os.PathLike[str]) -> None:
    """Fail if the answer differs from the baseline's by more than Monte Carlo error, or if there is no baseline.

    The baseline is a .json file or a run folder. With PPL_COMPARE_UPDATE_BASELINES=1 in the environment, it is
    written instead.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    path = Path(baseline_path)
    if os.environ.get(UPDATE) == "1":
        _update(comparison, path)
        return
    if not path.exists():
        raise AssertionError(f"There is no baseline at {path}; run the test once with {UPDATE}=1 to write it.")
    outcome = check(run_folder.read_result(path), comparison.run.result)
    if outcome.changes:
        raise AssertionError(f"{outcome}\nIf the new answer is right, run the test with {UPDATE}=1 to update {path}.")


def _update(comparison: Comparison, path: Path) -> None:
    if path.is_dir() or not (path.suffix == ".json" or path.exists()):
        comparison.save(path)
    elif path.name == run_folder.RESULT and (path.parent / run_folder.ARRAYS).exists():
        comparison.save(path.parent)
    else:
        if os.path.lexists(path):
            try:
                run_folder.read_result(path)
            except InputError:
                raise InputError(
                    f"{path} is not a baseline that this version reads; delete it, or choose another name."
                ) from None
        run_folder.save_result(comparison.run, path)
