"""A run on disk: JSON and plain arrays, enough to serve `load`, `predict`, `rank` and `study` with no pickle."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from reports import catalogue, data_path, files
from reports.comparison import FORMAT, Comparison
from reports.errors import InputError
from reports.inputs import Rows
from reports.models.adapter import Adapter
from reports.parameters import Values
from reports.request import Request
from reports.result_format import is_result

RESULT, PAGE, POSTERIOR, ENCODING, ARRAYS = "result.json", "report.html", "posterior.nc", "encoding.json", "arrays.npz"
DEFAULT_PARENT = Path("ppl-compare-runs")


def default_folder(model: Adapter) -> Path:
    """Named by the request and the rows, so that only the same fit can land there again."""
    request = model.request
    identity = hashlib.sha256(json.dumps([request.to_json(), model.rows.digest()]).encode()).hexdigest()[:12]
    stem = re.sub(r"\W+", "-", Path(request.data or "").stem.removeprefix("demo:")).strip("-")[:40]
    return DEFAULT_PARENT / "-".join(filter(None, [request.model, stem, identity]))


def check_destination(folder: Path) -> None:
    files.check_destination(folder, [RESULT, PAGE, POSTERIOR, ENCODING, ARRAYS], RESULT)


def save(comparison: Comparison, folder: Path) -> Path:
    from reports.page.report import render

    check_destination(folder)
    model, posterior = comparison.model, comparison.posterior
    columns, arrays = model.rows.to_saved()
    for group, values in (("mle", comparison.mle), ("state", comparison.state)):
        arrays |= {f"{group}.{name}": np.asarray(value) for name, value in values.items()}
    writers: dict[str, files.Writer | None] = {
        PAGE: files.text_writer(render(comparison)),
        ENCODING: files.text_writer(files.as_json({"rows": columns, "model": model.encoding()})),
        ARRAYS: lambda path: np.savez(path, allow_pickle=False, **arrays),
        # Built in memory, because HDF5 does not fail cleanly on a full disk.
        POSTERIOR: None if posterior is None else lambda path: path.write_bytes(posterior.to_netcdf(engine="h5netcdf")),
    }
    names = [RESULT, *(name for name, writer in writers.items() if writer)]
    result = saved_result(comparison, folder / RESULT) | {"loo": comparison.loo, "files": names}
    files.write_folder(folder, writers | {RESULT: files.text_writer(files.as_json(result))}, RESULT)
    return folder


def saved_result(comparison: Comparison, file: Path) -> dict[str, Any]:
    """The result, with the way from `file` to its data."""
    request = comparison.result["request"] | data_path.signposts(comparison.model.request.data, file)
    return comparison.result | {"request": request}


def manifest_path(path: Path, name: str = RESULT) -> Path:
    return path / name if path.is_dir() else path


def read_result(path: Path) -> dict[str, Any]:
    """A run's result.json, with every field checked."""
    result = read_manifest(path)
    try:
        if is_result(result) and Request.from_json(result["request"]).model == result["model"]:
            return result
    except InputError:
        pass
    raise InputError(f"{manifest_path(path)} is damaged, or is not the result of a fit; run the fit again.")


def read_manifest(path: Path, name: str = RESULT) -> dict[str, Any]:
    """The JSON of a saved run or study, given its folder or the file itself."""
    try:
        if path.is_dir():
            files.finish_pending(path)
            path = path / name
        saved = json.loads(path.read_text(encoding="utf-8-sig"))
        newer = saved["format"] > FORMAT
        complete = isinstance(saved["request"], dict) and saved["format"] >= 1
    except FileNotFoundError:
        raise InputError(f"There is no saved run at {path}; give a folder that ppl-compare wrote.") from None
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        newer = complete = False
    if newer:
        raise InputError(f"{path} has format {saved['format']}, newer than this version reads; upgrade ppl-compare.")
    if not complete:
        raise InputError(f"{path} is damaged, or was not written by ppl-compare; run the fit again.")
    return saved


def load(folder: str | Path) -> Comparison:
    """Open a saved run. Nothing in it is executed, and PyMC is not imported."""
    folder = Path(folder)
    result = read_manifest(folder)
    folder = folder if folder.is_dir() else folder.parent
    part = RESULT
    try:
        request = Request.from_json(result["request"])
        part = ARRAYS
        with np.load(folder / ARRAYS, allow_pickle=False) as archive:
            arrays = dict(archive)
        part = ENCODING
        encoding = json.loads((folder / ENCODING).read_text(encoding="utf-8"))
        rows = Rows.from_saved(encoding["rows"], arrays)
        model = catalogue.adapter_class(request.model).restore(request, rows, encoding["model"])
        part = RESULT
        _check_result(result, model)
        mle, state = (_group(arrays, group) for group in ("mle", "state"))
        part = POSTERIOR
        chains, stats = (
            _read_posterior(folder / POSTERIOR, model, result) if POSTERIOR in result["files"] else (None, {})
        )
        return Comparison(model, result, model.layout.shaped(mle), state, chains, stats)
    except InputError:
        raise
    except Exception:  # each library has its own ways of failing on a damaged file
        raise InputError(f"{folder / part} is missing or damaged; run the fit again.") from None


def _group(arrays: Values, group: str) -> Values:
    return {key.partition(".")[2]: value for key, value in arrays.items() if key.startswith(f"{group}.")}


def _check_result(result: dict[str, Any], model: Adapter) -> None:
    names = [row["name"] for row in result["parameters"]]
    sections = {"verdict", "findings", "frequentist", "bayesian", "derived", "statements", "subject", "versions"}
    if names != model.layout.names or result["rows"]["digest"] != model.rows.digest() or sections - set(result):
        raise ValueError("the files do not belong together")


def _read_posterior(path: Path, model: Adapter, result: dict[str, Any]) -> tuple[Values, Values]:
    import xarray

    with xarray.open_datatree(path, engine="h5netcdf") as tree:
        chains = {name: tree["posterior"][name].to_numpy() for name in model.layout.blocks}
        stats = {str(name): values.to_numpy() for name, values in tree["sample_stats"].data_vars.items()}
    means, sds = np.array([(row["mean"], row["sd"]) for row in result["parameters"]], dtype=float).T
    if not (
        np.abs(model.layout.flatten(chains, leading=2).mean(axis=(0, 1)) - means) <= 1e-6 * sds + 1e-9 * abs(means)
    ).all():
        raise ValueError("these are another run's draws")
    return model.layout.shaped(chains, leading=2), stats
