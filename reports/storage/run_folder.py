"""A run on disk: JSON and plain arrays, enough to serve `load`, `predict`, `rank` and `study` with no pickle."""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from reports.comparison import FORMAT, Comparison
from reports.core import catalogue
from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.core.request import Request
from reports.core.result_format import is_result
from reports.inputs import Rows
from reports.models.adapter import Adapter
from reports.storage import data_path, files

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


def save(comparison: Comparison, folder: Path) -> dict[str, Any]:
    """Returns what result.json now holds, which includes what the page found."""
    from reports.output.report import render_with_misfit

    check_destination(folder)
    model, posterior = comparison.model, comparison.posterior
    columns, arrays = model.rows.to_saved()
    for group, values in (("mle", comparison.mle), ("state", comparison.state)):
        arrays |= {f"{group}.{name}": np.asarray(value) for name, value in values.items()}
    encoding = files.as_json({"rows": columns, "model": model.encoding()})
    page, misfit = render_with_misfit(comparison)
    writers: dict[str, files.Writer | None] = {
        PAGE: files.text_writer(page),
        ENCODING: files.text_writer(encoding),
        ARRAYS: lambda path: np.savez(path, allow_pickle=False, **arrays),
        POSTERIOR: None if posterior is None else lambda path: path.write_bytes(_as_netcdf(posterior)),
    }
    names = [RESULT, *(name for name, writer in writers.items() if writer)]
    result = saved_result(comparison, folder / RESULT) | {"loo": comparison.loo, "misfit": misfit, "files": names}
    result["fingerprint"] = _fingerprint(encoding, arrays)
    files.write_folder(folder, writers | {RESULT: files.text_writer(files.as_json(result))}, RESULT)
    return result


def _as_netcdf(posterior: Any) -> bytes:
    """Built in memory, because HDF5 does not fail cleanly on a full disk. Its strings cannot hold a NUL."""

    def escaped(group: Any) -> Any:
        labels = {name: axis.to_numpy().tolist() for name, axis in group.coords.items() if axis.dtype.kind in "UO"}
        return group.assign_coords({name: [x.replace("\0", r"\x00") for x in axis] for name, axis in labels.items()})

    return posterior.map_over_datasets(escaped).to_netcdf(engine="h5netcdf")


def _fingerprint(encoding: str, arrays: Values) -> str:
    """Ties result.json to the two files saved with it. It ignores line ends, which Git may rewrite."""
    total = zlib.crc32(json.dumps(json.loads(encoding)).encode())
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]), zlib.crc32(name.encode(), total))
    return f"{total:08x}"


def saved_result(comparison: Comparison, file: Path) -> dict[str, Any]:
    """The result, with the way from `file` to its data."""
    request = comparison.model.request
    signposts = data_path.signposts(request.location or request.data, file)
    return comparison.result | {"request": comparison.result["request"] | signposts}


def manifest_path(path: Path, name: str = RESULT) -> Path:
    return path / name if os.path.isdir(path) else path


def read_result(path: Path) -> dict[str, Any]:
    """A run's result.json, with every field checked."""
    result = read_manifest(path)
    try:
        if is_result(result) and Request.from_json(result["request"]).model == result["model"]:
            return result
    except InputError:
        pass
    raise InputError(f"{manifest_path(path)} is damaged, or is not the result of a fit; run the fit again.")


def read_manifest(path: Path, name: str = RESULT, noun: str = "") -> dict[str, Any]:
    """The JSON of a saved run or study, given its folder or the file itself."""
    try:
        path = manifest_path(path, name)
        with files.opened(path.parent):
            saved = json.loads(path.read_text(encoding="utf-8-sig"))
        newer = saved["format"] > FORMAT
        complete = isinstance(saved.get("request"), dict) and saved["format"] == FORMAT
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"There is no saved {noun or 'run'} at {path}; give a folder that ppl-compare wrote."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        newer = complete = False
    if newer:
        raise InputError(f"{path} has format {saved['format']}, newer than this version reads; upgrade ppl-compare.")
    if not complete:
        raise InputError(f"{path} is damaged, or was not written by ppl-compare; run the {noun or 'fit'} again.")
    return saved


def load(folder: str | Path) -> Comparison:
    """Open a saved run. Nothing in it is executed, and PyMC is not imported."""
    file = manifest_path(Path(folder))
    with files.opened(file.parent):
        result = read_result(file)
        with _reading(file.parent / ARRAYS), np.load(file.parent / ARRAYS, allow_pickle=False) as archive:
            arrays = dict(archive)
        with _reading(file.parent / ENCODING):
            encoding = (file.parent / ENCODING).read_text(encoding="utf-8-sig")
            fingerprint = _fingerprint(encoding, arrays)
        with _reading(file.parent, f"holds files that are damaged or from different runs ({ENCODING}, {ARRAYS})"):
            _require(result.get("fingerprint", fingerprint) == fingerprint)
            model = _restore(result, json.loads(encoding), arrays, data_path.find(result["request"], file))
            mle = model.layout.shaped(_group(arrays, "mle"))
        with _reading(file.parent / POSTERIOR, "is missing, damaged or from another run"):
            sampled = result["parameters"][0]["mean"] is not None
            chains, stats = _read_posterior(file.parent / POSTERIOR, model, result) if sampled else (None, {})
    return Comparison(model, result, mle, _group(arrays, "state"), chains, stats)


@contextmanager
def _reading(path: Path, fault: str = "is missing or damaged") -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception:  # each library has its own ways of failing on a damaged file
        raise InputError(f"{path} {fault}; run the fit again.") from None


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("the files do not belong together")


def _group(arrays: Values, group: str) -> Values:
    return {key.partition(".")[2]: value for key, value in arrays.items() if key.startswith(f"{group}.")}


def _restore(result: dict[str, Any], encoding: dict[str, Any], arrays: Values, data: Path | None) -> Adapter:
    request = replace(Request.from_json(result["request"]), location=str(data) if data else None)
    rows = Rows.from_saved(encoding["rows"], arrays)
    model = catalogue.adapter_class(request.model).restore(request, rows, encoding["model"])
    _require([row["name"] for row in result["parameters"]] == model.layout.names)
    _require(result["rows"]["digest"] == rows.digest())
    return model


def _read_posterior(path: Path, model: Adapter, result: dict[str, Any]) -> tuple[Values, Values]:
    import xarray

    with xarray.open_datatree(path, engine="h5netcdf") as tree:
        chains = {name: tree["posterior"][name].to_numpy() for name in model.layout.blocks}
        stats = {str(name): values.to_numpy() for name, values in tree["sample_stats"].data_vars.items()}
    means, sds = np.array([(row["mean"], row["sd"]) for row in result["parameters"]], dtype=float).T
    found = model.layout.flatten(chains, leading=2).mean(axis=(0, 1))
    _require((np.abs(found - means) <= 1e-6 * sds + 1e-9 * abs(means)).all())
    _require({"diverging", "log_likelihood", "log_prior"} <= set(stats))
    return model.layout.shaped(chains, leading=2), stats
